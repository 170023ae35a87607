package service

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

// stepKeys has what the requests that start a step share.
type stepKeys struct {
	Key        string    `key:"key,required" help:"the <KEY> that names it within its run"`
	Model      string    `key:"model" help:"record it as a call of this <MODEL>"`
	Tool       string    `key:"tool" help:"record it as a call of this <TOOL>; by default of one named as its key"`
	Patch      ledger.ID `key:"patch" help:"the <ID> of the patch that it tests, if it is an eval"`
	Repeatable bool      `key:"repeatable" help:"running it twice does no harm, so run it again if it is in doubt or left no result to replay"`
}

func (k stepKeys) spec(eval string) ledger.StepSpec {
	return ledger.StepSpec{Key: k.Key, Model: k.Model, Tool: k.Tool, Eval: eval, Patch: k.Patch, Repeatable: k.Repeatable}
}

// stepState is the reply to either half of a step.
type stepState struct {
	ID ledger.ID `json:"id"`
	// State is started or finished, or with a refusal in_doubt, changed, failed or redacted.
	State  string          `json:"state"`
	Output json.RawMessage `json:"output,omitempty"`
}

func stateOf(step ledger.StepRecord, err error) (stepState, error) {
	refusals := map[error]string{
		ledger.ErrStepInDoubt: "in_doubt", ledger.ErrStepChanged: "changed", ledger.ErrStepFailed: "failed", ledger.ErrStepRedacted: "redacted",
	}
	for refusal, state := range refusals {
		if errors.Is(err, refusal) {
			return stepState{ID: step.ID, State: state}, partial(err)
		}
	}
	if step.Finished {
		return stepState{step.ID, "finished", step.Output}, err
	}
	return stepState{ID: step.ID, State: "started"}, err
}

type startStep struct {
	stepKeys
	Eval  string  `key:"eval" help:"record it as an eval of this <COMMAND>"`
	Input anyJSON `key:"input,stdin" help:"all that its result depends on, as <JSON>, or - for stdin"`
	Claim string  `key:"claim" help:"a random <TOKEN>; a request that is sent again with it is not in doubt"`
}

func (startStep) about() About {
	return recording(Stream, "record step-start", "Start a step that you run yourself, or get its stored output", `--key plan --model small-1 --input '"why is it slow?"'`)
}

func (r startStep) do(ctx context.Context, c *call) (stepState, error) {
	spec := r.spec(r.Eval)
	spec.Claim = r.Claim
	return stateOf(c.recorder.StartStep(ctx, spec, []byte(r.Input)))
}

func (startStep) print(out *screen.Screen, s stepState) { out.JSON(s) }

type finishStep struct {
	ID     ledger.ID     `key:"id,required" help:"the <ID> of the step"`
	Output anyJSON       `key:"output,stdin" help:"its whole result, as <JSON>, or - for stdin"`
	Error  string        `key:"error" help:"why it has no result"`
	Status ledger.Status `key:"status" help:"of an eval: passed, failed, error or skipped"`
	Score  *float64      `key:"score" help:"of an eval: a <number>"`
	usageKeys
}

func (finishStep) about() About {
	return About{
		Usage: "record step-finish", Help: "Store how a started step ended", Example: `--id run_1:plan --output '"it buffers"'`,
		Caller: Stream, needs: needsLedger,
	}
}

func (r finishStep) do(ctx context.Context, c *call) (stepState, error) {
	report := ledger.StepReport{Usage: r.usage(), Status: r.Status, Score: r.Score}
	return stateOf(c.recorder.FinishStep(ctx, r.ID, ledger.StepResult{Output: []byte(r.Output), Error: r.Error, StepReport: report}))
}

func (finishStep) print(out *screen.Screen, s stepState) { out.Line("%s", s.ID) }
