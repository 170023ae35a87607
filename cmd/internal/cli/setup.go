package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/agents"
)

func (a *app) setupCommand() *cobra.Command {
	return a.parent("setup", "Give a coding agent a memory in a project", perAgent(func(agent agents.Agent) *cobra.Command {
		p, setup := agent.Profile(), agents.Setup{Agent: agent}
		cmd := a.command(spec{use: p.ID, short: "Register the hooks and the MCP server with " + p.Name, example: "setup " + p.ID},
			func(ctx context.Context, _ []string) error { return a.setup(ctx, setup) })
		cmd.Flags().StringVar(&setup.Project, "project", ".", "the project that the agent works in (`DIR`)")
		cmd.Flags().BoolVar(&setup.Remove, "remove", false, "undo the registration; the agent repo stays")
		if agents.HasPersonalSettings(agent) {
			cmd.Flags().BoolVar(&setup.Shared, "shared", false, "put the hooks in the settings that the whole team commits")
		}
		return cmd
	})...)
}

func (a *app) setup(ctx context.Context, setup agents.Setup) error {
	opts, err := a.options()
	if err != nil {
		return err
	}
	if a.actor != "" && opts.Actor.Kind != "agent" {
		return usage("the hooks and the model write as an agent, so --actor must be agent:ID, and not %s", a.actor)
	}
	setup.Repo, setup.Actor = a.namedDir(), a.actor
	r, err := setup.Run(ctx, opts)
	if errors.Is(err, agents.ErrRepoIsProject) {
		return usage("%w", err)
	}
	if err != nil {
		return err
	}
	return result(a, r, func() { a.printRegistration(r, setup.Agent) })
}

func (a *app) printRegistration(r agents.Registration, agent agents.Agent) {
	var rows [][]string
	if r.Created {
		rows = append(rows, []string{"agent repo", r.Repo, "created"})
	} else if r.Repo != "" {
		rows = append(rows, []string{"agent repo", r.Repo, "kept"})
	}
	for _, change := range r.Changes {
		rows = append(rows, []string{change.Holds, change.Path, change.Action})
	}
	a.table("", rows)
	p := agent.Profile()
	switch {
	case len(rows) == 0:
		a.printf("Nothing of foldlog's is registered with %s in %s.", p.Name, r.Project)
	case r.Repo == "":
		a.printf("%s no longer records here. What it recorded is kept.", p.Name)
	default:
		a.printf("%s `foldlog runs` then lists its conversations.", p.FirstUse)
	}
}
