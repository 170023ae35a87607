package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/conformance"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

func (a *app) repoCommands() []*cobra.Command {
	return []*cobra.Command{a.checkCommand(), a.repairCommand(), a.snapshotCommand(), a.segmentsCommand(), a.identityCommand(), a.pruneCommand()}
}

func (a *app) checkCommand() *cobra.Command {
	return a.command(spec{use: "check [DIR]", short: "Run the seven conformance checks", example: "check", args: cobra.MaximumNArgs(1)},
		func(ctx context.Context, args []string) (err error) {
			dir := strings.Join(args, "")
			if dir == "" {
				if dir, err = a.repoDir(); err != nil {
					return err
				}
			}
			report, err := conformance.Options{Progress: a.progress.update}.Check(ctx, dir)
			if a.progress.stop(); err != nil {
				return err
			}
			if err := result(a, report, func() { a.printChecks(report) }); err != nil || report.Passed() {
				return err
			}
			return exitCode(1)
		})
}

func (a *app) printChecks(report conformance.Report) {
	passed := 0
	for _, r := range report {
		verdict := "FAIL"
		if r.Passed {
			verdict, passed = "pass", passed+1
		}
		a.printf("%s  %d %s", verdict, r.Number, r.Name)
		for _, failure := range r.Failures {
			a.printf("        %s", failure)
		}
		for _, note := range r.Notes {
			a.printf("        note: %s", note)
		}
	}
	a.printf("%d of %d checks passed", passed, len(report))
}

// onRepo makes a command that works on the repo without folding its log.
func (a *app) onRepo(s spec, run func(ctx context.Context, repo *gitstore.Repo, args []string) error) *cobra.Command {
	return a.command(s, func(ctx context.Context, args []string) error {
		dir, err := a.repoDir()
		if err != nil {
			return err
		}
		repo, err := gitstore.Open(dir, gitstore.Options{Warn: a.warn, Progress: a.progress.update})
		if err != nil {
			return err
		}
		return errors.Join(run(ctx, repo, args), repo.Close())
	})
}

func (a *app) repairCommand() *cobra.Command {
	var yes bool
	cmd := a.onRepo(spec{use: "repair", short: "Show how a damaged log can be mended, and with --yes mend it", example: "repair --yes"},
		func(ctx context.Context, repo *gitstore.Repo, _ []string) error {
			repair := repo.PlanRepair
			if yes {
				repair = repo.Repair
			}
			plan, err := repair(ctx)
			if err != nil {
				return err
			}
			return result(a, plan, func() { a.printRepair(plan) })
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "do it, keeping a backup")
	return cmd
}

func (a *app) printRepair(plan gitstore.Repair) {
	for _, f := range plan.Files {
		a.printf("%s", f.Path)
		for _, fix := range f.Fixes {
			a.printf("  %s", fix)
		}
		if f.RewritesHistory {
			a.printf("  The damage is committed, so mending it is a commit that rewrites the file, and check 4 will record that rewrite.")
		}
	}
	switch {
	case len(plan.Files) == 0:
		a.printf("Nothing to repair.")
	case plan.Backup == "":
		a.printf("Nothing was changed. `foldlog repair --yes` does this, keeping every whole event and a backup.")
	default:
		a.printf("Mended %s. The backup is in %s", plain.Count(len(plan.Files), "file"), plan.Backup)
	}
}

func (a *app) snapshotCommand() *cobra.Command {
	return a.writing(spec{use: "snapshot", short: "Write a GASP snapshot of the graph, for other runtimes", example: "snapshot"},
		func(ctx context.Context, l *ledger.Ledger, _ []string) error {
			path, err := l.Snapshot(ctx)
			if err != nil {
				return err
			}
			return result(a, map[string]string{"path": path}, func() { a.printf("%s", path) })
		})
}

func (a *app) segmentsCommand() *cobra.Command {
	return a.parent("segments", "Let the log grow past what git hosts allow one file",
		a.onRepo(spec{use: "enable", short: "Continue the log in numbered files; runtimes without the extension see only the first", example: "segments enable"},
			func(ctx context.Context, repo *gitstore.Repo, _ []string) error {
				commit, err := repo.EnableSegments(ctx)
				if err != nil {
					return err
				}
				return a.printCommit(commit, "segments are enabled already")
			}))
}

func (a *app) identityCommand() *cobra.Command {
	var approvedBy, reason string
	update := a.command(spec{
		use: "update", short: "Commit an edit under identity/ with its new hash and who approved it",
		example: `identity update --approved-by maintainer --reason "a narrower remit"`,
	}, func(ctx context.Context, _ []string) error {
		if a.storeURL() != "" {
			return a.updateSharedIdentity(ctx, approvedBy, reason)
		}
		l, err := a.open(ctx)
		if err != nil {
			return err
		}
		commit, err := l.UpdateIdentity(ctx, approvedBy, reason)
		if err != nil {
			return err
		}
		return a.printCommit(commit, "")
	})
	update.Flags().StringVar(&approvedBy, "approved-by", "", "the person who approved it (`WHO`; required)")
	update.Flags().StringVar(&reason, "reason", "", "why (required)")
	_ = update.MarkFlagRequired("approved-by")
	_ = update.MarkFlagRequired("reason")
	return a.parent("identity", "Change who the agent is, with a person's approval", update)
}
