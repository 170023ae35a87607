package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// RunSpec describes a run to start.
type RunSpec struct {
	ID       ID
	Task     string
	Goal     ID // the goal that it serves
	Metadata json.RawMessage
}

// Run is a unit of work that closes with one commit. Its helpers record inside
// it. A run lives in the log, so it outlives the process that started it.
type Run struct{ Recorder }

// ID returns the run's id.
func (r *Run) ID() ID { return r.by.Run }

// StartRun starts a run. Many may be open at once.
func (r Recorder) StartRun(ctx context.Context, spec RunSpec) (*Run, error) {
	d := newDraft(envelope.RunStarted, fold.KindRun, spec.ID)
	d.payload = rawjson.Object{}.Text("run_id", string(d.id))
	d.required("task", spec.Task)
	d.props = d.props.Text("status", "started")
	if len(spec.Metadata) > 0 {
		d.metadata(spec.Metadata)
	}
	d.to(fold.Serves, spec.Goal, fold.KindGoal)
	r.by.Run = d.id
	inside := r
	inside.by.Trigger, inside.by.Uses = "", nil
	_, err := r.createWith(ctx, d, func(t *write.Tx) error {
		if record.Finished(t.Graph, d.id) {
			return fmt.Errorf("run %q %w and has finished; choose another id", d.id, ErrExists)
		}
		return d.stage(t, r.by)
	})
	if err != nil {
		return nil, err
	}
	return &Run{inside}, nil
}

// ResumeRun finds a run in the log. One that has finished refuses new records,
// but finishing it again completes a commit that failed.
func (l *Ledger) ResumeRun(ctx context.Context, id ID) (*Run, error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := g.RequireRun(id); err != nil {
		return nil, err
	}
	return &Run{l.in(id)}, nil
}

// Ending describes how a run ended.
type Ending struct {
	Outcome string
	// Include lists more files or folders for the commit, such as a changed
	// skill. Paths are absolute, or relative to the repo's top.
	Include  []string
	Metadata json.RawMessage // merged into the run's
}

// Finish is [Run.FinishWith] for an outcome and any paths to include.
func (r *Run) Finish(ctx context.Context, outcome string, include ...string) (commit string, err error) {
	return r.FinishWith(ctx, Ending{Outcome: outcome, Include: include})
}

// FinishWith records the run's end, appends its journal entry, and returns its
// commit, which is empty over a store without git. If the commit fails the
// events are safe, and finishing again completes it.
func (r *Run) FinishWith(ctx context.Context, end Ending) (commit string, err error) {
	if strings.TrimSpace(end.Outcome) == "" {
		return "", fmt.Errorf("%w: finishing a run needs an outcome", ErrInvalid)
	}
	if err := record.CheckJSON("metadata", end.Metadata); err != nil {
		return "", err
	}
	err = r.ledger.write(ctx, write.Alone, func(t *write.Tx) error {
		files, err := gitops.Collect(t, r.by, end.Include)
		if err != nil {
			return err
		}
		if err := r.finish(t, end); err != nil {
			return err
		}
		r.ledger.project(ctx, t)
		if commit, err = gitops.CloseRuns(t, r.by, r.by.Run, files); err != nil {
			return fmt.Errorf("run %q is finished and its events are safe, but the commit failed; finish it again to complete it: %w", r.by.Run, err)
		}
		return nil
	})
	r.ledger.tidy(ctx)
	return commit, err
}

// finish records run.finished and makes it durable, unless an earlier attempt already did.
func (r *Run) finish(t *write.Tx, end Ending) error {
	run, err := t.Graph.RequireRun(r.by.Run)
	if err != nil {
		return err
	}
	props := rawjson.Object{}.Text("outcome", end.Outcome)
	if run.Finished != nil {
		stored, err := t.Guard().JSON(props)
		outcome, _ := rawjson.Text(stored, "outcome")
		if err != nil || outcome != run.Outcome {
			return fmt.Errorf("%w: run %q has already finished, with the outcome %.200q", ErrConflict, run.ID, run.Outcome)
		}
		t.RelyOnLog()
		return t.Flush()
	}
	if len(end.Metadata) > 0 {
		props = props.Raw("metadata", end.Metadata)
	}
	p := record.Pair{Kind: envelope.RunFinished, Payload: rawjson.Merge(rawjson.Object{}.Text("run_id", string(run.ID)), props)}
	if _, hasNode := t.Graph.Kind(run.ID); hasNode {
		p.Ops = []envelope.Op{record.Update(run.ID, props.Text("status", "finished"))}
	} else { // another runtime started it without one
		p.Ops = []envelope.Op{record.Create(run.ID, fold.KindRun, props.Text("status", "finished").Text("task", run.Task))}
	}
	if err := t.Record(r.by, p); err != nil {
		return err
	}
	return t.Flush()
}
