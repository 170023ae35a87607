package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/mcp"
	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/internal/project"
)

func (a *app) mcpCommand() *cobra.Command {
	var dir string
	cmd := a.command(spec{use: "mcp", short: "Serve the agent's memory to a model, as an MCP server on stdin and stdout", example: "-C ~/agents/builder mcp --project ."},
		func(ctx context.Context, _ []string) error {
			// A host passes on the environment of the person who started it.
			if actor := os.Getenv("FOLDLOG_ACTOR"); a.actor == "" && actor != "" && !strings.HasPrefix(actor, "agent:") {
				a.warn("$FOLDLOG_ACTOR is " + actor + ", and is ignored: a model writes as the agent")
				_ = os.Unsetenv("FOLDLOG_ACTOR")
			}
			if dir != "" {
				work, err := project.Open(ctx, dir)
				if dir = work.Top; err != nil {
					return err
				}
			}
			l, err := a.open(ctx)
			if err != nil {
				return err
			}
			model, err := request.NewModel(a.session(l), dir)
			if err != nil {
				return err
			}
			return mcp.Server{Ledger: l, Memory: a.memory, Model: model, Version: version()}.Serve(ctx, a.stdin, os.Stdout)
		})
	cmd.Flags().StringVar(&dir, "project", "", "the one git work tree (`DIR`) that patches may be read from and checked against")
	return cmd
}
