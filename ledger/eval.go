package ledger

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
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
	d := evalDraft("eval.finished", eval)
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

func evalDraft(event string, eval Eval) *draft {
	d := newDraft(event, fold.KindEval, eval.ID)
	d.required("command", eval.Command)
	d.status(eval.Status)
	d.number("score", eval.Score)
	d.metadata(eval.Metadata)
	d.from(eval.Patch, fold.ValidatedBy, fold.KindPatch)
	return d
}

// evalStarted is the event of an eval that foldlog itself sees through to its end.
const evalStarted = "eval.started"

// endOfEval returns the pair that gives a started eval its result. It makes the
// node anew, as the format asks of an eval.finished, so its readers see a whole
// eval. The write path does not scan it: more must be free of secrets.
func endOfEval(node fold.Node, status Status, score *float64, more rawjson.Object, artifacts []Artifact) (record.Pair, error) {
	d := newDraft("eval.finished", fold.KindEval, node.ID)
	d.text("command", node.Text("command"))
	if !slices.Contains([]Status{Passed, Failed, Errored, Skipped}, canonical(d.kind, status)) {
		d.fail("its result must be Passed, Failed, Error or Skipped, and not %.40q", status)
	}
	d.status(status)
	d.number("score", score)
	props := rawjson.Merge(rawjson.Merge(node.Props, d.props), rawjson.OrEmpty(more))
	d.payload = d.payload.Raw("metadata", rawjson.OrEmpty(rawjson.Member(props, "metadata")))
	artifacts = slices.Concat(node.Artifacts, artifacts)
	if len(artifacts) > 0 {
		d.attach(artifacts)
	}
	ops := append([]envelope.Op{record.Create(node.ID, fold.KindEval, props)}, d.links...)
	return record.Pair{Kind: d.event, Payload: d.payload, Ops: ops, About: node.ID, Revision: true}, d.err
}
