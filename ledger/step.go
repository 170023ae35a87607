package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// StepSpec describes a step. It names at most one of a model, a tool and an
// eval. With none, the step is recorded as a call of a tool named as its key.
type StepSpec struct {
	// Key names the step within its run. Its node has the id RUN:KEY.
	Key   string
	Model string
	Tool  string
	Eval  string // what is run
	Patch ID     // what the eval tests
	// Repeatable declares that running it twice does no harm. It is then run again
	// where no result can be returned: if it is in doubt, failed, or was redacted.
	Repeatable bool
	// Claim tells one call of [Recorder.StartStep] from another. With the same
	// claim, a call whose answer was lost can be repeated without being in doubt.
	Claim string
}

// StepReport is what a step says of itself, beside its output.
type StepReport struct {
	Usage  Usage  // of a model call
	Status Status // of an eval, which must set it; Failed also marks a tool call as unsuccessful
	Score  *float64
}

// The reasons for which a step is not run, and has no result to return. Each matches [ErrConflict].
var (
	ErrStepInDoubt  = fmt.Errorf("%w: in doubt", ErrConflict)         // it started and never finished
	ErrStepChanged  = fmt.Errorf("%w: another input", ErrConflict)    // its key was used with another input
	ErrStepFailed   = fmt.Errorf("%w: it failed before", ErrConflict) // its function returned an error
	ErrStepRedacted = fmt.Errorf("%w: redacted", ErrConflict)         // its stored output is not the original
)

// Step calls f once for a run and a key, and stores the input and the output
// durably. A later call, in any process or clone, returns the stored output.
// In a fork it replays what the source recorded, until an input differs.
//
// The output is always decoded from its JSON, so the first call returns just
// what a later one will. If f fails, that is recorded; if it fails because ctx
// has ended, or panics, the step stays in doubt.
func Step[In, Out any](ctx context.Context, run *Run, spec StepSpec, input In, f func(context.Context, *StepReport) (Out, error)) (out Out, err error) {
	encoded, err := json.Marshal(input)
	if err != nil {
		return out, fmt.Errorf("%w input of the step %q: %w", ErrInvalid, spec.Key, err)
	}
	step, err := run.StartStep(ctx, spec, encoded)
	if err == nil && !step.Finished {
		step, err = runStep(ctx, run, step.ID, f)
	}
	if err != nil {
		return out, err
	}
	err = json.Unmarshal(step.Output, &out)
	if err != nil {
		return out, fmt.Errorf("%w: the output of the step %q does not fit a %T: %w", ErrInvalid, step.ID, out, err)
	}
	return out, nil
}

func runStep[Out any](ctx context.Context, run *Run, id ID, f func(context.Context, *StepReport) (Out, error)) (StepRecord, error) {
	var result StepResult
	out, failure := f(ctx, &result.StepReport)
	if failure != nil && ctx.Err() != nil {
		return StepRecord{}, failure
	}
	if failure == nil {
		result.Output, failure = json.Marshal(out)
	}
	if failure != nil {
		result.Error = fmt.Sprintf("%.4000s", failure.Error())
		if result.Error == "" {
			result.Error = "it failed"
		}
	}
	step, err := run.FinishStep(context.WithoutCancel(ctx), id, result)
	if err != nil {
		return step, errors.Join(failure, err)
	}
	return step, failure
}
