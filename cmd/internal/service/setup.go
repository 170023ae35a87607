package service

import (
	"context"
	"errors"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/autosync"
	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type setup struct {
	Project string `key:"project" default:"\".\"" help:"the project that the agent works in (<DIR>)"`
	Remove  bool   `key:"remove" help:"undo the registration; the agent repo stays"`
	Shared  bool   `key:"shared" help:"put the hooks in the settings that the whole team commits"`
	Team    bool   `key:"team" help:"share the memory, prompts included, on a branch of the project's remote"`

	agent agents.Agent
}

func (r setup) about() About {
	p := r.agent.Profile()
	return About{Usage: "setup " + p.ID, Help: "Register the hooks and the MCP server with " + p.Name}
}

func (r setup) do(ctx context.Context, c *call) (none agents.Registration, _ error) {
	opts, err := c.options()
	switch {
	case err != nil:
		return none, err
	case c.Store != "" && c.Store != noStore:
		return none, Usage("a store's URL is never written into settings; set FOLDLOG_STORE where the coding agent starts")
	case c.Actor != "" && opts.Actor.Kind != "agent":
		return none, Usage("the hooks and the model write as an agent, so --actor must be agent:ID, and not %s", c.Actor)
	case r.Team && (r.Remove || c.storeURL() != ""):
		return none, Usage("--team shares an agent repo, so it goes with neither --remove nor a store")
	case r.Shared && !agents.HasPersonalSettings(r.agent):
		return none, Usage("%s has one file of settings for a project, so there is no choice for --shared to make", r.agent.Profile().Name)
	}
	registration, err := agents.Setup{Agent: r.agent, Project: r.Project, Remove: r.Remove, Shared: r.Shared, Team: r.Team, Repo: c.namedDir(), Actor: c.Actor}.Run(ctx, opts)
	if errors.Is(err, agents.ErrRepoIsProject) {
		err = Usage("%w", err)
	}
	if err == nil && registration.Team != nil {
		err = joinTeam(ctx, c, registration)
	}
	return registration, err
}

// joinTeam does the first sync, and leaves the later ones to the background.
func joinTeam(ctx context.Context, c *call, done agents.Registration) error {
	c.Dir = done.Repo
	if err := c.adoptRepo(ctx); err != nil {
		return err
	}
	first := syncRepo{Auto: autosync.Receive}
	if done.Team.Sends {
		first.Auto = autosync.On
	}
	if _, err := first.do(ctx, c); err != nil {
		return fmt.Errorf("it is set up, but the memory is not synced with the team's: %w", err)
	}
	return nil
}

func printTeam(out *screen.Screen, team *agents.Team) {
	where := "the branch " + team.Branch + " of " + team.Remote
	if team.Sends {
		out.Line("The memory syncs with %s in the background.", where)
		out.Line("Your prompts will be shared with all who can read that remote, and so will the agent's answers, commands and edits, past ones too.")
		return
	}
	out.Line("The team's memory comes from %s. Yours stays here; with --team, your prompts will be shared too.", where)
}

func (r setup) print(out *screen.Screen, done agents.Registration) {
	var rows [][]string
	if done.Created {
		rows = append(rows, []string{"agent repo", done.Repo, "created"})
	} else if done.Repo != "" {
		rows = append(rows, []string{"agent repo", done.Repo, "kept"})
	}
	for _, change := range done.Changes {
		rows = append(rows, []string{change.Holds, change.Path, change.Action})
	}
	out.Table("", rows)
	if done.Team != nil {
		printTeam(out, done.Team)
	}
	p := r.agent.Profile()
	switch {
	case len(rows) == 0:
		out.Line("Nothing of foldlog's is registered with %s in %s.", p.Name, done.Project)
	case done.Repo == "":
		out.Line("%s no longer records here. What it recorded is kept.", p.Name)
	default:
		out.Line("%s `foldlog runs` then lists its conversations.", p.FirstUse)
	}
}
