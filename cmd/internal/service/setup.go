package service

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type setup struct {
	Project string `key:"project" default:"\".\"" help:"the project that the agent works in (<DIR>)"`
	Remove  bool   `key:"remove" help:"undo the registration; the agent repo stays"`
	Shared  bool   `key:"shared" help:"put the hooks in the settings that the whole team commits"`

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
	case r.Shared && !agents.HasPersonalSettings(r.agent):
		return none, Usage("%s has one file of settings for a project, so there is no choice for --shared to make", r.agent.Profile().Name)
	}
	registration, err := agents.Setup{Agent: r.agent, Project: r.Project, Remove: r.Remove, Shared: r.Shared, Repo: c.namedDir(), Actor: c.Actor}.Run(ctx, opts)
	if errors.Is(err, agents.ErrRepoIsProject) {
		err = Usage("%w", err)
	}
	return registration, err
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
