package ledger

import (
	"cmp"
	"context"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Sink takes the callbacks of an agent loop. The calls carry their own ids, so
// runs and calls may overlap.
type Sink interface {
	RunStarted(ctx context.Context, spec RunSpec) (run ID, err error)
	RunFinished(ctx context.Context, run ID, outcome string) error
	ModelStarted(ctx context.Context, run ID, call ModelCall) (ID, error)
	ModelFinished(ctx context.Context, call ID, result CallResult) error
	ToolStarted(ctx context.Context, run ID, call ToolCall) (ID, error)
	// ToolFinished also records a failure if the result is not a success.
	ToolFinished(ctx context.Context, call ID, result CallResult) error
}

// Sink returns a sink that records in this ledger.
func (l *Ledger) Sink() Sink { return sink{l} }

type sink struct{ ledger *Ledger }

// runOf returns a recorder in the run of a call.
func (s sink) runOf(ctx context.Context, call ID) (Recorder, fold.Node, error) {
	g, err := s.ledger.Graph(ctx)
	if err != nil {
		return Recorder{}, fold.Node{}, err
	}
	node, err := g.Require(call)
	origin, _ := g.Origin(call)
	if record.Finished(g, origin.RunID) { // the result came late
		origin.RunID = ""
	}
	return s.ledger.in(origin.RunID), node, err
}

func (s sink) RunStarted(ctx context.Context, spec RunSpec) (ID, error) {
	run, err := s.ledger.StartRun(ctx, spec)
	if err != nil {
		return "", err
	}
	return run.ID(), nil
}

func (s sink) RunFinished(ctx context.Context, run ID, outcome string) error {
	_, err := (&Run{s.ledger.in(run)}).Finish(ctx, outcome)
	return err
}

func (s sink) ModelStarted(ctx context.Context, run ID, call ModelCall) (ID, error) {
	return s.ledger.in(run).RecordModelCall(ctx, call)
}

func (s sink) ToolStarted(ctx context.Context, run ID, call ToolCall) (ID, error) {
	return s.ledger.in(run).RecordToolCall(ctx, call)
}

func (s sink) ModelFinished(ctx context.Context, call ID, result CallResult) error {
	r, _, err := s.runOf(ctx, call)
	if err != nil {
		return err
	}
	return r.FinishCall(ctx, call, result)
}

func (s sink) ToolFinished(ctx context.Context, call ID, result CallResult) error {
	r, _, err := s.runOf(ctx, call)
	if err == nil {
		err = r.FinishCall(ctx, call, result)
	}
	if err != nil || result.Success == nil || *result.Success {
		return err
	}
	r, node, err := s.runOf(ctx, call)
	if err != nil {
		return err
	}
	output := node.Text("output_summary") // as it was redacted: a title that is cut short could hide half a secret from the scan
	d := newDraft("failure.observed", fold.KindFailure, "failure_"+call)
	first, _, _ := strings.Cut(strings.TrimSpace(output), "\n")
	d.titled(plain.Clip(node.Text("tool")+" failed: "+cmp.Or(first, "no output"), 160), output)
	d.metadata(nil)
	d.to(fold.DerivedFrom, call)
	_, err = r.create(ctx, d)
	return err
}
