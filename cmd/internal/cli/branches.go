package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) branchCommands() []*cobra.Command {
	return []*cobra.Command{a.syncCommand(), a.forkCommand(), a.switchCommand(), a.branchesCommand(), a.diffCommand(), a.mergeCommand()}
}

func (a *app) syncCommand() *cobra.Command {
	var opts gitstore.SyncOptions
	cmd := a.writing(spec{use: "sync", short: "Fetch, replay our runs after the remote's, and push", example: "sync"},
		func(ctx context.Context, l *ledger.Ledger, _ []string) error {
			synced, err := a.sync(ctx, l, opts)
			if err != nil {
				return err
			}
			return result(a, synced, func() {
				a.printf("In step with %s: received %s, sent %d.", synced.Upstream, plain.Count(synced.Received, "commit"), synced.Sent)
				if status, _ := l.Repo().Status(); status.UncommittedEvents+status.UncommittedFacts > 0 {
					left := plain.Count(status.UncommittedEvents, "event")
					if status.UncommittedFacts > 0 {
						left += " and " + plain.Count(status.UncommittedFacts, "change") + " to the memory"
					}
					a.printf("Not sent, because not committed: %s. Finishing their run, or `foldlog commit`, commits them.", left)
				}
			})
		})
	cmd.Flags().StringVar(&opts.Remote, "remote", "", "the remote's `NAME`; default the branch's own, else origin")
	cmd.Flags().StringVar((*string)(&opts.Prefer), "prefer", "", "whose version of a file that both changed stands: ours or theirs (`SIDE`)")
	return cmd
}

func (a *app) sync(ctx context.Context, l *ledger.Ledger, opts gitstore.SyncOptions) (gitstore.Synced, error) {
	synced, err := l.Sync(ctx, opts)
	a.progress.stop()
	for _, clash := range synced.Clashes {
		a.warn("clash: " + clash.String())
	}
	return synced, err
}

// withSync adds --sync to a command that commits.
func (a *app) withSync(cmd *cobra.Command) *cobra.Command {
	sync := cmd.Flags().Bool("sync", false, "then sync with the remote; the commit may be replayed under another name")
	a.afterCommit = func(ctx context.Context, run ledger.ID, commit *string) error {
		if !*sync {
			return nil
		}
		_, syncErr := a.sync(ctx, a.ledger, gitstore.SyncOptions{})
		commits, err := a.ledger.Repo().RunCommits(ctx, string(run))
		*commit = cmp.Or(commits[string(run)], *commit)
		if syncErr != nil {
			return fmt.Errorf("the run is finished and committed, but not synced: %w", syncErr)
		}
		return err
	}
	return cmd
}

func (a *app) forkCommand() *cobra.Command {
	var fork ledger.ForkSpec
	cmd := a.writing(spec{use: "fork NAME", short: "Make a branch from now or from a past event", example: "fork bolder --dir ../bolder", args: cobra.ExactArgs(1)},
		func(ctx context.Context, l *ledger.Ledger, args []string) error {
			fork.Name = args[0]
			branch, err := l.Fork(ctx, fork)
			if err != nil {
				return err
			}
			return result(a, branch, func() { a.printf("%s", branch.Name) })
		})
	cmd.Flags().StringVar(&fork.At, "at", "", "start just after this event, or at the end of this run (`ID`)")
	cmd.Flags().StringVar(&fork.Dir, "dir", "", "give it its own worktree in `DIR`, to write in parallel")
	return cmd
}

func (a *app) switchCommand() *cobra.Command {
	return a.writing(spec{use: "switch NAME", short: "Go to another branch, first committing what was recorded on this one", example: "switch bolder", args: cobra.ExactArgs(1)},
		func(ctx context.Context, l *ledger.Ledger, args []string) error {
			before, err := l.Graph(ctx)
			if err != nil {
				return err
			} else if err := l.Switch(ctx, args[0]); err != nil {
				return err
			}
			after, err := l.Graph(ctx)
			if err != nil {
				return err
			}
			for run := range before.OpenRuns() {
				if _, here := after.Run(run.ID); !here {
					a.warn(fmt.Sprintf("run %s stays open on the branch that you left; switch back to go on with it", run.ID))
				}
			}
			status, err := l.Repo().Status()
			if err != nil {
				return err
			}
			return result(a, map[string]string{"branch": status.Branch, "commit": status.Commit}, func() { a.printf("On branch %s.", status.Branch) })
		})
}

func (a *app) branchesCommand() *cobra.Command {
	return a.onRepo(spec{use: "branches", short: "List the branches with their last runs", example: "branches"},
		func(_ context.Context, repo *gitstore.Repo, _ []string) error {
			branches, err := repo.Branches()
			if err != nil {
				return err
			}
			return result(a, branches, func() {
				var rows [][]string
				for _, b := range branches {
					name, last, notes := b.Name, "no run yet", []string(nil)
					if b.Current {
						name += " *"
					} else if b.Dir != "" {
						notes = append(notes, "in "+b.Dir)
					}
					if b.LastRun != "" {
						last = b.LastRun + ": " + short(b.Outcome)
					}
					if b.ForkedFrom != "" {
						notes = append(notes, "forked from "+b.ForkedFrom)
					}
					rows = append(rows, []string{name, abbreviate(b.Commit), last, strings.Join(notes, ", ")})
				}
				a.table("", rows)
			})
		})
}

func (a *app) diffCommand() *cobra.Command {
	return a.writing(spec{use: "diff A B", short: "Compare two events, runs or branches", example: "diff main bolder", args: cobra.ExactArgs(2), reads: true},
		func(ctx context.Context, l *ledger.Ledger, args []string) error {
			if a.at != "" {
				return usage("diff takes its two states as arguments, not as --at")
			}
			from, err := l.GraphAt(ctx, args[0])
			if err != nil {
				return err
			}
			to, err := l.GraphAt(ctx, args[1])
			if err != nil {
				return err
			}
			d := fold.Diff(from, to)
			return cmp.Or(from.Err(), to.Err(), result(a, d, func() { a.printDiff(d, from, to) }))
		})
}

func (a *app) printDiff(d fold.Difference, from, to *fold.Graph) {
	if d.Empty() {
		a.printf("No difference.")
	}
	nodes := func(sign string, ids []fold.ID, g *fold.Graph) {
		for _, id := range ids {
			node, _ := g.Node(id)
			a.printf("%s %s %s%s: %s", sign, node.Kind, id, parenthesised(string(node.Status())), short(node.Title()))
		}
	}
	nodes("+", d.AddedNodes, to)
	nodes("-", d.RemovedNodes, from)
	for _, c := range d.Changes {
		a.printf("~ %s %s: %s -> %s", c.ID, c.Field, shownValue(c.Old), shownValue(c.New))
	}
	for _, r := range d.AddedRelations {
		a.printf("+ relation %s", r)
	}
	for _, r := range d.RemovedRelations {
		a.printf("- relation %s", r)
	}
}

func shownValue(value json.RawMessage) string {
	return cmp.Or(plain.Clip(string(value), 120), "(absent)")
}

func (a *app) mergeCommand() *cobra.Command {
	var merge ledger.MergeSpec
	cmd := a.writing(spec{use: "merge NAME", short: "Append what another branch has and this one lacks", example: "merge bolder --dry-run", args: cobra.ExactArgs(1)},
		func(ctx context.Context, l *ledger.Ledger, args []string) error {
			merge.Branch = args[0]
			merged, err := l.Merge(ctx, merge)
			if err != nil && len(merged.Conflicts)+len(merged.ConflictFiles) == 0 {
				return err
			}
			return cmp.Or(result(a, merged, func() { a.printMerged(merged, merge) }), a.out.Flush(), err)
		})
	cmd.Flags().BoolVar(&merge.DryRun, "dry-run", false, "show what would be merged, and change nothing")
	cmd.Flags().StringArrayVar(&merge.Only, "only", nil, "take only this run or fact (`ID`), and what it needs; may be repeated")
	cmd.Flags().StringVar((*string)(&merge.Prefer), "prefer", "", "whose state of a node or file that both changed stands: ours or theirs (`SIDE`)")
	return cmd
}

func (a *app) printMerged(m ledger.Merged, merge ledger.MergeSpec) {
	what := fmt.Sprintf("%s, %s and %s from %s", plain.Count(m.Events, "event"), plain.Count(m.Facts, "fact"), plain.Count(len(m.Files), "file"), merge.Branch)
	switch {
	case m.Commit != "":
		a.printf("Merged %s as commit %s.", what, abbreviate(m.Commit))
	case m.Events+m.Facts+len(m.Files)+len(m.ConflictFiles) == 0:
		a.printf("Nothing to merge from %s.", merge.Branch)
	default:
		a.printf("A merge would take %s.", what)
	}
	for _, run := range m.Runs {
		a.printf("  run %s", run)
	}
	for _, name := range m.Files {
		a.printf("  file %s", name)
	}
	if len(m.Conflicts)+len(m.ConflictFiles) > 0 {
		a.printf("Changed on both sides%s:", parenthesised(strings.TrimPrefix(string(merge.Prefer)+" wins", " wins")))
	}
	for _, c := range m.Conflicts {
		for _, change := range c.Changes {
			a.printf("  %s %s: ours %s, theirs %s", c.ID, change.Field, shownValue(change.Old), shownValue(change.New))
		}
	}
	for _, name := range m.ConflictFiles {
		a.printf("  file %s", name)
	}
}

func (a *app) pruneCommand() *cobra.Command {
	var yes bool
	cmd := a.writing(spec{
		use: "prune [AGE]", short: "Show, and with --yes remove, old caches, superseded snapshots and idle worktrees",
		example: "prune 30d --yes", args: cobra.MaximumNArgs(1),
	}, func(ctx context.Context, l *ledger.Ledger, args []string) error {
		age, ok := parseAge(cmp.Or(strings.Join(args, ""), "30d"))
		if !ok {
			return usage("%q is not an age such as 12h, 30d or 8w", args[0])
		}
		found, err := l.Prune(ctx, age, yes)
		if err != nil {
			return err
		}
		return result(a, found, func() {
			verb, going := map[bool]string{false: "would remove", true: "removed"}[yes], 0
			var rows [][]string
			for _, p := range found {
				if p.Kept != "" {
					rows = append(rows, []string{"kept", p.Kind, p.Path, p.Kept})
				} else {
					rows, going = append(rows, []string{verb, p.Kind, p.Path, fmt.Sprintf("%d KiB", (p.Bytes+1023)>>10)}), going+1
				}
			}
			if a.table("", rows); going == 0 {
				a.printf("Nothing to prune.")
			} else if !yes {
				a.printf("Nothing was changed. Add --yes to do it.")
			}
		})
	})
	cmd.Flags().BoolVar(&yes, "yes", false, "do it")
	return cmd
}
