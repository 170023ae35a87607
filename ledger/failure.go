package ledger

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/fold"
)

// Failure is something that went wrong.
type Failure struct {
	ID             ID
	Title, Summary string
	Blocks         ID // the goal or task that it stands in the way of
	Metadata       json.RawMessage
}

// RecordFailure records a failure. Outside a run it must name what it blocks.
func (r Recorder) RecordFailure(ctx context.Context, failure Failure) (ID, error) {
	return r.create(ctx, failure.draft())
}

func (f Failure) draft() *draft {
	d := newDraft("failure.observed", fold.KindFailure, f.ID)
	d.titled(f.Title, f.Summary)
	if len(f.Metadata) > 0 {
		d.metadata(f.Metadata)
	}
	d.payload = d.payload.Text("failure_id", string(d.id))
	d.to(fold.Blocks, f.Blocks, fold.KindGoal, fold.KindTask)
	return d
}

// Observation is something that the agent noticed.
type Observation struct {
	ID             ID
	Title, Summary string
	Observes       ID // usually a failure; the run by default
	Metadata       json.RawMessage
}

// RecordObservation records an observation.
func (r Recorder) RecordObservation(ctx context.Context, observation Observation) (ID, error) {
	d := newDraft("observation.created", fold.KindObservation, observation.ID)
	d.titled(observation.Title, observation.Summary)
	d.metadata(observation.Metadata)
	d.payload = d.payload.Nullable("observed_in", string(r.by.Run))
	d.to(fold.Observes, cmp.Or(observation.Observes, r.by.Run))
	return r.create(ctx, d)
}

// Hypothesis is a possible explanation.
type Hypothesis struct {
	ID             ID
	Title, Summary string
	Explains       ID       // usually a failure
	Confidence     *float64 // from 0 to 1
	Metadata       json.RawMessage
}

// RecordHypothesis records a hypothesis.
func (r Recorder) RecordHypothesis(ctx context.Context, hypothesis Hypothesis) (ID, error) {
	d := newDraft("hypothesis.created", fold.KindHypothesis, hypothesis.ID)
	d.titled(hypothesis.Title, hypothesis.Summary)
	if c := hypothesis.Confidence; c != nil && (*c < 0 || *c > 1) {
		d.fail("its confidence must be from 0 to 1, not %v", *c)
	}
	d.number("confidence", hypothesis.Confidence)
	d.metadata(hypothesis.Metadata)
	d.to(fold.Explains, hypothesis.Explains)
	return r.create(ctx, d)
}
