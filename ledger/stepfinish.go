package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/step"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// StepResult is how a step ended.
type StepResult struct {
	Output json.RawMessage
	// Error says why it has no result. Such a step is not replayed.
	Error string
	StepReport
}

// ending is a result with its output checked.
type ending struct {
	StepResult
	output   step.Value
	replayed bool
}

// FinishStep is the second half of [Step]. It returns the step with the output to
// go on with: the one given, secrets and all, unless another caller finished it first.
func (r Recorder) FinishStep(ctx context.Context, id ID, result StepResult) (finished StepRecord, err error) {
	output, err := step.Parse(step.Output, result.Output)
	if err != nil {
		return finished, err
	}
	err = r.ledger.write(ctx, write.Grouped, func(t *write.Tx) (err error) {
		finished, err = r.finishStep(t, id, ending{StepResult: result, output: output})
		return err
	})
	finished.Input = nil
	return finished, err
}

func (r Recorder) finishStep(t *write.Tx, id ID, end ending) (StepRecord, error) {
	node, err := t.Graph.Require(id)
	if err != nil {
		return StepRecord{}, err
	}
	s, isStep := StepOf(node)
	if !isStep {
		return s, errNoStep(node)
	}
	if s.Finished {
		t.RelyOnLog()
		if s.replayable() {
			return readStep(&r.ledger.bodies, t.Graph, node)
		}
		s.Output = bytes.Clone(end.output.JSON)
		return s, nil
	}
	r.by.Run = s.Run
	p, err := r.endOfStep(t, node, end)
	if err == nil {
		err = t.Record(r.by, p)
	}
	node, _ = t.Graph.Node(id)
	s, _ = StepOf(node)
	s.Output = bytes.Clone(end.output.JSON)
	return s, err
}

// endOfStep returns the pair that finishes a step.
func (r Recorder) endOfStep(t *write.Tx, node fold.Node, end ending) (p record.Pair, err error) {
	guard := t.Guard()
	output, redacted, err := end.output.Safe(*guard)
	if err != nil {
		return p, err
	}
	guard.Redact = true // an error's text can no more be asked for again than an output
	own, err := guard.JSON(rawjson.Clean(rawjson.Object{}.Nullable("error", end.Error)))
	if err != nil {
		return p, err
	}
	failure, _ := rawjson.Text(own, "error")
	if end.replayed {
		own = rawjson.Object(own).Raw("replayed", []byte("true"))
	}
	body, files := r.ledger.bodies.Make(t.Graph, node.Kind, step.Output, output)
	body.Redacted = redacted
	more := rawjson.Object{}.Raw(step.Prop, rawjson.Object(own).Raw(string(step.Output), body.JSON()))
	if end.Error != "" {
		end.Status = Errored
	}
	if node.Kind == fold.KindEval {
		p, err = endOfEval(node, end.Status, end.Score, more, bodyArtifacts(step.Output, files))
	} else {
		p, err = end.ofCall(node, cmp.Or(failure, step.Summary(output)), more, bodyArtifacts(step.Output, files))
	}
	p.Files = files
	return p, err
}

// ofCall returns the pair that finishes a call. The write path does not scan
// its props, as the edits of a body can look like a secret: all must be free of them.
func (end ending) ofCall(node fold.Node, summary string, more rawjson.Object, artifacts []Artifact) (record.Pair, error) {
	status := canonical(fold.KindEval, end.Status)
	metadata, err := withUsage(nil, end.Usage)
	p, props := endOfCall(node, summary, new(status != Failed && status != Errored), metadata)
	p.Vetted = [2][]byte{p.Payload, rawjson.Merge(props, more)}
	p.Ops = []envelope.Op{record.Update(node.ID, p.Vetted[1])}
	for _, artifact := range artifacts {
		p.Ops = append(p.Ops, record.Attach(node.ID, artifact))
	}
	return p, err
}
