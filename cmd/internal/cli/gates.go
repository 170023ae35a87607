package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) gateCommands() []*cobra.Command {
	return []*cobra.Command{
		a.approvalsCommand(),
		a.verdictCommand("approve", "Let a held write through, once", ledger.Approved, ledger.Recorder.Approve),
		a.verdictCommand("reject", "Refuse a held write", ledger.Rejected, ledger.Recorder.Reject),
		a.stateCommand(),
	}
}

func (a *app) approvalsCommand() *cobra.Command {
	var all bool
	cmd := a.reading(spec{use: "approvals", short: "List the writes that wait for approval", example: "approvals"},
		func(_ context.Context, g *fold.Graph, _ []string) error {
			list := slices.DeleteFunc(slices.AppendSeq([]ledger.Approval{}, ledger.Approvals(g)), func(r ledger.Approval) bool {
				return !all && r.Status != ledger.Pending
			})
			return result(a, list, func() {
				if len(list) == 0 {
					a.printf("Nothing waits for approval.")
					return
				}
				for _, r := range list {
					a.printf("%s  %s  asked by %s on %s", r.ID, r.Status, r.RequestedBy, when(r.TimeMS))
					a.printf("  to %s", plain.Line(r.Title))
					a.printf("  held by: %s", plain.Line(r.Summary))
				}
				a.note("`foldlog show ID` has the exact content; answer with `foldlog approve ID` or `foldlog reject ID`, and --actor user:NAME")
			})
		})
	cmd.Flags().BoolVar(&all, "all", false, "also those that are approved, rejected or used")
	return cmd
}

func (a *app) verdictCommand(name, short string, status ledger.Status, give func(ledger.Recorder, context.Context, ledger.ID, string) error) *cobra.Command {
	var reason string
	cmd := a.writing(spec{use: name + " ID", short: short, example: name + ` "$request" --actor "user:$USER" --reason "read the diff"`, args: cobra.ExactArgs(1)},
		func(ctx context.Context, l *ledger.Ledger, args []string) error {
			r, err := l.Recorder, error(nil) // a verdict is its giver's, and no part of whichever run is open
			if a.run != "" {
				r, err = a.session(l).Recorder(ctx)
			}
			if err == nil {
				err = give(r, ctx, ledger.ID(args[0]), reason)
			}
			if err != nil {
				return err
			}
			return result(a, request.Reply{ID: ledger.ID(args[0])}, func() {
				if status == ledger.Approved {
					a.note("approved; the held call will succeed, once, when it is repeated")
				}
			})
		})
	cmd.Flags().StringVar(&reason, "reason", "", "why")
	return cmd
}

func waiting(g *fold.Graph) (requests []ledger.ID) {
	requests = []ledger.ID{}
	for r := range ledger.Approvals(g) {
		if r.Status == ledger.Pending {
			requests = append(requests, r.ID)
		}
	}
	return requests
}
