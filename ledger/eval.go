package ledger

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Eval is one test, usually of a patch.
type Eval struct {
	ID        ID
	Patch     ID
	Command   string
	Status    Status // Started, Passed, Failed, Errored or Skipped
	Score     *float64
	Output    []byte // stored in the repo by its hash
	Artifacts []Artifact
	Metadata  json.RawMessage
}

// RecordEval records an eval. Outside a run it must name its patch.
func (r Recorder) RecordEval(ctx context.Context, eval Eval) (ID, error) {
	d := evalDraft(eval)
	return r.createWith(ctx, d, func(t *write.Tx) error {
		artifacts := slices.Clone(eval.Artifacts)
		if len(eval.Output) > 0 {
			artifacts = append(artifacts, d.keep(t, Artifact{Kind: "eval.output"}, "the eval's output", eval.Output))
		}
		if len(artifacts) > 0 {
			d.attach(artifacts)
		}
		return d.stage(t, r.by)
	})
}

func evalDraft(eval Eval) *draft {
	d := newDraft("eval.finished", fold.KindEval, eval.ID)
	d.required("command", eval.Command)
	d.status(eval.Status)
	d.number("score", eval.Score)
	d.metadata(eval.Metadata)
	d.from(eval.Patch, fold.ValidatedBy, fold.KindPatch)
	return d
}

// evalResult returns the event and the props that give a started eval its result.
func evalResult(id ID, status Status, score *float64) (record.Pair, rawjson.Object, error) {
	d := &draft{kind: fold.KindEval, payload: rawjson.Object{}.Text("eval_id", string(id))}
	if d.status(status) == Started {
		d.fail("Started is no result")
	}
	d.number("score", score)
	return record.Pair{Kind: "eval.status_changed", Payload: d.payload.Raw("reason", nil), About: id}, d.props, d.err
}
