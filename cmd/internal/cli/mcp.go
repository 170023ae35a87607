package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/mcp"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/project"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the agent's memory to a model, as an MCP server on stdin and stdout",
		Example: "  foldlog -C ~/agents/builder mcp --project .", GroupID: service.TopicAgents, Args: arguments{}.check,
	}
	dir := cmd.Flags().String("project", "", "the one git work tree (`DIR`) that patches may be read from and checked against")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s := a.start(service.Model)
		if *dir != "" {
			work, err := project.Open(cmd.Context(), *dir)
			if err != nil {
				return err
			}
			s.Project = work.Top
		}
		return mcp.Serve(cmd.Context(), s, version(), os.Stdin, os.Stdout)
	}
	return cmd
}
