package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/briefing"
)

func (a *app) contextCommand() *cobra.Command {
	var budget int
	cmd := a.command(spec{use: "context", short: "Print what a fresh agent needs to know, most useful first", example: "context --budget 4000", reads: true},
		func(ctx context.Context, _ []string) error {
			l, err := a.open(ctx)
			if err != nil {
				return err
			}
			text, err := briefing.At(ctx, l, a.at, budget)
			if err != nil {
				return err
			}
			return result(a, map[string]string{"context": text}, func() { fmt.Fprint(a.out, text) })
		})
	cmd.Flags().IntVar(&budget, "budget", briefing.DefaultBudget, "print at most this many characters (`CHARS`)")
	return cmd
}
