package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/hooks"
	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
)

// registration is what a setup did.
type registration struct {
	Project string         `json:"project"`
	Repo    string         `json:"repo,omitempty"`
	Created bool           `json:"created"` // the agent repo is new
	Changes []hooks.Change `json:"changes"`
}

func (a *app) setupCommand() *cobra.Command {
	return a.parent("setup", "Give Claude Code or Codex a memory in a project", perAgent(func(agent transcript.Agent) *cobra.Command {
		setup, remove := hooks.Setup{Agent: agent}, false
		cmd := a.command(spec{use: string(agent), short: "Register the hooks and the MCP server with " + agent.Name(), example: "setup " + string(agent)},
			func(ctx context.Context, _ []string) error { return a.setup(ctx, setup, remove) })
		cmd.Flags().StringVar(&setup.Project, "project", ".", "the project that the agent works in (`DIR`)")
		cmd.Flags().BoolVar(&remove, "remove", false, "undo the registration; the agent repo stays")
		if agent == transcript.ClaudeCode {
			cmd.Flags().BoolVar(&setup.Shared, "shared", false, "put the hooks in .claude/settings.json, for the whole team")
		}
		return cmd
	})...)
}

func (a *app) setup(ctx context.Context, setup hooks.Setup, remove bool) (err error) {
	if setup.Project, err = filepath.Abs(setup.Project); err != nil {
		return err
	} else if info, err := os.Stat(setup.Project); err != nil || !info.IsDir() {
		return fmt.Errorf("project folder %s %w", setup.Project, ledger.ErrNotFound)
	}
	r := registration{Project: setup.Project, Changes: []hooks.Change{}}
	if !remove {
		if r.Repo, setup.Command, err = a.placeRepo(setup.Project); err != nil {
			return err
		}
		setup.WorkTree = a.workTreeFor(ctx, setup.Project)
	}
	changes, err := setup.Plan()
	if err != nil {
		return err
	}
	if !remove {
		if r.Created, err = a.prepareRepo(ctx, setup, r.Repo); err != nil {
			return err
		}
	}
	for _, change := range changes {
		if err := change.Apply(); err != nil {
			return err
		}
		r.Changes = append(r.Changes, change)
	}
	return result(a, r, func() { a.printRegistration(r, setup.Agent) })
}

// placeRepo returns the agent repo for a project, and the command that reaches it from there.
func (a *app) placeRepo(project string) (repo string, command []string, err error) {
	program, err := os.Executable()
	if err != nil {
		return "", nil, err
	}
	if onPath, err := exec.LookPath("foldlog"); err == nil && sameFile(onPath, program) {
		program = "foldlog" // so that the settings serve on other machines, and after an upgrade
	}
	command = []string{filepath.ToSlash(program)}
	if named := a.namedDir(); named != "" {
		repo, err = filepath.Abs(named)
		command = append(command, "-C", filepath.ToSlash(repo))
	} else if repo, _ = gitstore.Find(project); repo != project {
		repo = filepath.Join(project, gitstore.Beside)
	}
	if _, unknown := gitstore.Open(repo, gitstore.Options{}); unknown != nil && sameFile(repo, project) {
		return "", nil, usage("the agent repo is kept apart from the project's history, so -C cannot be the project; name that with --project")
	}
	if a.actor != "" {
		if actor, bad := eventlog.ParseActor(a.actor); bad == nil && actor.Kind != "agent" {
			return "", nil, usage("the hooks and the model write as an agent, so --actor must be agent:ID, and not %s", a.actor)
		}
		command = append(command, "--actor", a.actor)
	}
	return repo, command, err
}

// workTreeFor returns how the MCP server is to name a project, or the empty string if git does not keep it.
func (a *app) workTreeFor(ctx context.Context, dir string) string {
	if _, err := project.Open(ctx, dir); err != nil {
		return ""
	} else if a.namedDir() != "" {
		return filepath.ToSlash(dir)
	}
	return "." // where the server also finds the agent repo, so the settings serve in any clone
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// prepareRepo creates the agent repo if there is none, and hides what is personal from the project's git.
func (a *app) prepareRepo(ctx context.Context, setup hooks.Setup, repo string) (created bool, err error) {
	opts, err := a.options()
	if err != nil {
		return false, err
	}
	_, err = gitstore.Open(repo, gitstore.Options{})
	if created = errors.Is(err, ledger.ErrNotFound); created && filepath.Base(repo) == gitstore.Beside {
		opts.Agent = short(filepath.Base(setup.Project))
	}
	if a.ledger, err = ledger.Init(ctx, repo, opts); err != nil {
		return false, err
	}
	var personal []string
	inside, err := filepath.Rel(setup.Project, repo)
	nested := err == nil && inside != "." && filepath.IsLocal(inside)
	if nested {
		personal = append(personal, filepath.ToSlash(inside)+"/")
	}
	if setup.Agent == transcript.ClaudeCode && !setup.Shared {
		personal = append(personal, hooks.PersonalSettings)
	}
	hidden, err := hooks.Exclude(setup.Project, personal...)
	if nested && !hidden {
		a.warn("the project has no git history yet; once it has, run this again to keep " + inside + " out of it")
	}
	return created, err
}

func (a *app) printRegistration(r registration, agent transcript.Agent) {
	var rows [][]string
	if r.Created {
		rows = append(rows, []string{"agent repo", r.Repo, "created"})
	} else if r.Repo != "" {
		rows = append(rows, []string{"agent repo", r.Repo, "kept"})
	}
	for _, change := range r.Changes {
		rows = append(rows, []string{change.Holds, change.Path, change.Action})
	}
	switch a.table("", rows); {
	case len(rows) == 0:
		a.printf("Nothing of foldlog's is registered with %s in %s.", agent.Name(), r.Project)
	case r.Repo == "":
		a.printf("%s no longer records here. What it recorded is kept.", agent.Name())
	case agent == transcript.Codex:
		a.printf("Start Codex here, trust the project, and trust the hooks with /hooks. `foldlog runs` then lists its conversations.")
	default:
		a.printf("Start Claude Code here and approve the foldlog server. `foldlog runs` then lists its conversations.")
	}
}
