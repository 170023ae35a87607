package agents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/worktree"
	"github.com/foldlog/foldlog/ledger"
)

// Setup registers foldlog with an agent, for one project.
type Setup struct {
	Agent   Agent
	Project string
	Repo    string // the agent repo; empty for one in the project
	Actor   string // who the hooks and the model write as; empty for the repo's agent
	Shared  bool   // put the hooks in the settings that a team commits
	Team    bool   // let the memory travel in the project's remote
	Remove  bool   // undo the registration, and leave the repo
}

// Registration is what a set-up did.
type Registration struct {
	Project string            `json:"project"`
	Repo    string            `json:"repo,omitempty"`
	Created bool              `json:"created"` // the agent repo is new
	Changes []settings.Change `json:"changes"`
	Team    *Team             `json:"team,omitempty"` // set if this set-up tied the memory to the project's remote
}

// ErrRepoIsProject refuses to turn the project itself into an agent repo.
var ErrRepoIsProject = errors.New("the agent repo is kept apart from the project's history, so it cannot be the project itself")

// HasPersonalSettings reports whether [Setup.Shared] makes a difference to an agent.
func HasPersonalSettings(agent Agent) bool {
	return len(personalFiles(agent, settings.Wanted{})) > 0
}

func personalFiles(agent Agent, wanted settings.Wanted) (paths []string) {
	for _, file := range agent.Settings(wanted) {
		if file.Personal {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// Run does the set-up. It opens the agent repo, or creates it, with the options.
func (s Setup) Run(ctx context.Context, opts ledger.Options) (r Registration, err error) {
	r.Project, err = filepath.Abs(s.Project)
	if err != nil {
		return r, err
	}
	if info, err := os.Stat(r.Project); err != nil || !info.IsDir() {
		return r, fmt.Errorf("project folder %s %w", r.Project, ledger.ErrNotFound)
	}
	wanted := settings.Wanted{Shared: s.Shared}
	if !s.Remove {
		if r.Repo, err = s.repoFor(r.Project); err != nil {
			return r, err
		}
		if wanted, err = s.wanted(ctx, r); err != nil {
			return r, err
		}
	}
	if r.Changes, err = plan(s.Agent, r.Project, wanted); err != nil {
		return r, err
	}
	if !s.Remove {
		if r.Team, err = s.findTeam(ctx, r); err != nil {
			return r, err
		}
		if r.Created, err = prepareRepo(ctx, r, personalFiles(s.Agent, wanted), opts); err != nil {
			return r, err
		}
	}
	for _, change := range r.Changes {
		if err := change.Apply(); err != nil {
			return r, err
		}
	}
	return r, nil
}

// plan works out every change before any is made, so that one bad file leaves all as they were.
func plan(agent Agent, dir string, wanted settings.Wanted) ([]settings.Change, error) {
	changes := []settings.Change{}
	for _, file := range agent.Settings(wanted) {
		change, err := file.Plan(dir)
		if err != nil {
			return nil, err
		}
		if change.Action != settings.Unchanged || wanted.Command != nil && !file.Unused {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// repoFor returns the absolute path of a project's agent repo.
func (s Setup) repoFor(dir string) (string, error) {
	if s.Repo == "" {
		found, _ := gitstore.Find(dir)
		if found == dir || found == filepath.Join(dir, gitstore.Beside) {
			return found, nil
		}
		return filepath.Join(worktree.Counterpart(dir), gitstore.Beside), nil
	}
	if _, err := gitstore.Open(s.Repo, gitstore.Options{}); err != nil && sameFile(s.Repo, dir) {
		return "", remedy.Repeat(ErrRepoIsProject, "name the project", "project", "DIR")
	}
	return filepath.Abs(s.Repo)
}

// wanted returns how the agent is to start foldlog. Where it can, that names no
// path of this machine, so that the settings serve in any clone and after an upgrade.
func (s Setup) wanted(ctx context.Context, r Registration) (settings.Wanted, error) {
	program, err := os.Executable()
	if err != nil {
		return settings.Wanted{}, err
	}
	if onPath, err := exec.LookPath("foldlog"); err == nil && sameFile(onPath, program) {
		program = "foldlog"
	}
	w := settings.Wanted{Command: []string{filepath.ToSlash(program)}, WorkTree: ".", Shared: s.Shared}
	if s.Repo != "" {
		w.Command, w.WorkTree = append(w.Command, "-C", filepath.ToSlash(r.Repo)), filepath.ToSlash(r.Project)
	}
	if s.Actor != "" {
		w.Command = append(w.Command, "--actor", s.Actor)
	}
	if _, notInGit := project.Open(ctx, r.Project); notInGit != nil {
		w.WorkTree = ""
	}
	return w, nil
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// prepareRepo creates the agent repo if there is none, and hides it and the personal files from the project's git.
func prepareRepo(ctx context.Context, r Registration, personal []string, opts ledger.Options) (created bool, err error) {
	_, err = gitstore.Open(r.Repo, gitstore.Options{})
	created = errors.Is(err, ledger.ErrNotFound)
	if r.Team != nil {
		if err := r.Team.bring(ctx, r.Repo); err != nil {
			return false, err
		}
	}
	if created && filepath.Base(r.Repo) == gitstore.Beside && (r.Team == nil || !r.Team.published) {
		opts.Agent = plain.Clip(plain.Line(filepath.Base(filepath.Dir(r.Repo))), 80)
	}
	l, err := ledger.Init(ctx, r.Repo, opts)
	if err != nil {
		return false, err
	}
	inside, err := filepath.Rel(r.Project, r.Repo)
	if r.Repo == filepath.Join(worktree.Counterpart(r.Project), gitstore.Beside) { // all work trees share one list of what is hidden
		inside, err = gitstore.Beside, nil
	}
	nested := err == nil && inside != "." && filepath.IsLocal(inside)
	if nested {
		personal = append([]string{filepath.ToSlash(inside) + "/"}, personal...)
	}
	hidden, err := project.Exclude(ctx, r.Project, personal...)
	if nested && !hidden && opts.Warn != nil {
		opts.Warn("the project has no git history yet; once it has, repeat the set-up to keep " + inside + " out of it")
	}
	if err = errors.Join(err, l.Close()); err == nil && r.Team != nil {
		err = r.Team.tie(ctx, r.Repo)
	}
	return created, err
}
