// Package demo records a small story with the public API, restores it elsewhere and explains it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

// The nodes of the story that others refer to.
const (
	RejectedPatch ledger.ID = "patch_longer_timeout"
	PromotedPatch ledger.ID = "patch_stream_rows"
	goal          ledger.ID = "goal_exports"
	failure       ledger.ID = "failure_timeout"
)

// Result says what the demo made.
type Result struct {
	Recorded string          `json:"recorded"`
	Restored string          `json:"restored"`
	Lineage  *lineage.Report `json:"lineage"`
}

// Run records in dir/agent, and restores into dir/restored.
func Run(ctx context.Context, dir string) (r Result, err error) {
	r.Recorded, r.Restored = filepath.Join(dir, "agent"), filepath.Join(dir, "restored")
	for _, path := range []string{r.Recorded, r.Restored} {
		if _, err := os.Lstat(path); err == nil {
			return r, fmt.Errorf("%s %w; give the demo a new folder", path, ledger.ErrExists)
		}
	}
	l, err := ledger.Init(ctx, r.Recorded, ledger.Options{Agent: "builder"})
	if err != nil {
		return r, err
	}
	if err := errors.Join(Record(ctx, l), l.Close()); err != nil {
		return r, err
	}
	if l, err = ledger.Restore(ctx, ledger.Source{URL: r.Recorded}, r.Restored, ledger.Options{}); err != nil {
		return r, err
	}
	g, err := l.Graph(ctx)
	if err == nil {
		r.Lineage, err = lineage.Why(g, PromotedPatch)
	}
	return r, errors.Join(err, l.Close())
}

// Record tells the story: a first fix is rejected, and a second is promoted.
func Record(ctx context.Context, l *ledger.Ledger) error {
	if _, err := l.RecordGoal(ctx, ledger.Goal{ID: goal, Title: "Every export finishes"}); err != nil {
		return err
	}
	if err := firstTry(ctx, l); err != nil {
		return err
	}
	return secondTry(ctx, l)
}

func done(_ ledger.ID, err error) error { return err }

var maintainer = ledger.Actor{Kind: "user", ID: "maintainer"}

func firstTry(ctx context.Context, l *ledger.Ledger) error {
	run, err := l.StartRun(ctx, ledger.RunSpec{ID: "run_1", Goal: goal, Task: "fix the export time-out"})
	if err != nil {
		return err
	}
	err = errors.Join(
		done(run.RecordFailure(ctx, ledger.Failure{ID: failure, Title: "Large exports time out", Summary: "no answer in 30 s above 1M rows", Blocks: goal})),
		done(run.ProposePatch(ctx, ledger.Patch{ID: RejectedPatch, Title: "Raise the time-out to 5 minutes", Addresses: []ledger.ID{failure}, Advances: goal})),
		done(run.RecordEval(ctx, ledger.Eval{ID: "eval_1", Patch: RejectedPatch, Command: "go test ./export", Status: ledger.Failed})),
		done(run.RecordObservation(ctx, ledger.Observation{ID: "obs_memory", Title: "Memory climbs to 2 GB before the first byte is sent", Observes: failure})),
		done(run.RecordDecision(ctx, ledger.Decision{ID: "decision_1", Target: RejectedPatch, Status: ledger.Rejected, Reason: "it now runs out of memory instead"})),
		run.SetStatus(ctx, RejectedPatch, ledger.Rejected, "it now runs out of memory instead"),
	)
	if err != nil {
		return err
	}
	_, err = run.Finish(ctx, "rejected")
	return err
}

func secondTry(ctx context.Context, l *ledger.Ledger) error {
	run, err := l.StartRun(ctx, ledger.RunSpec{ID: "run_2", Goal: goal, Task: "find out where the memory goes"})
	if err != nil {
		return err
	}
	err = errors.Join(
		done(run.RecordHypothesis(ctx, ledger.Hypothesis{ID: "hyp_buffer", Title: "All rows are buffered before any is written", Explains: failure, Confidence: new(0.8)})),
		done(run.ProposePatch(ctx, ledger.Patch{ID: PromotedPatch, Title: "Stream rows as they are read", Addresses: []ledger.ID{failure}, Advances: goal})),
		done(run.RecordEval(ctx, ledger.Eval{ID: "eval_2", Patch: PromotedPatch, Command: "go test ./export", Status: ledger.Passed})),
		done(run.As(maintainer).RecordDecision(ctx, ledger.Decision{
			ID: "decision_2", Target: PromotedPatch, Status: ledger.Approved, Reason: "5M rows export in 11 s with flat memory",
		})),
		run.SetStatus(ctx, PromotedPatch, ledger.Promoted, ""),
		run.SetStatus(ctx, goal, ledger.Satisfied, ""),
	)
	if err != nil {
		return err
	}
	_, err = run.Finish(ctx, "promoted")
	return err
}
