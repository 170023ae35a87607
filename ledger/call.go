package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// ModelCall is one request to a model. Keep summaries here, not whole prompts.
type ModelCall struct {
	ID             ID
	Model          string
	Prompt, Output string // leave Output empty until it is known
	Metadata       json.RawMessage
	Usage          Usage
}

// RecordModelCall records a model call. It needs a run.
func (r Recorder) RecordModelCall(ctx context.Context, call ModelCall) (ID, error) {
	metadata, err := withUsage(call.Metadata, call.Usage)
	if err != nil {
		return "", err
	}
	d := r.callDraft("model", fold.KindModelCall, call.ID, call.Model, metadata)
	d.text("prompt_summary", call.Prompt)
	d.output(call.Output, call.Output != "")
	return r.create(ctx, d)
}

// ToolCall is one use of a tool. Keep summaries here, not whole files.
type ToolCall struct {
	ID            ID
	Tool          string
	Input, Output string
	Success       *bool // nil until the result is known
	Metadata      json.RawMessage
}

// RecordToolCall records a tool call. It needs a run.
func (r Recorder) RecordToolCall(ctx context.Context, call ToolCall) (ID, error) {
	d := r.callDraft("tool", fold.KindToolCall, call.ID, call.Tool, call.Metadata)
	d.text("input_summary", call.Input)
	d.output(call.Output, call.Output != "" || call.Success != nil)
	d.raw("success", boolJSON(call.Success))
	return r.create(ctx, d)
}

// callDraft starts a call of a model or a tool; callee says which.
func (r Recorder) callDraft(callee, kind string, id ID, name string, metadata json.RawMessage) *draft {
	d := newDraft(callee+".called", kind, id)
	d.text("run_id", string(r.by.Run))
	d.required(callee, name)
	d.metadata(metadata)
	d.to(fold.ProducedBy, r.by.Run)
	return d
}

func (d *draft) output(output string, known bool) {
	if known {
		d.text("output_summary", output)
	} else {
		d.raw("output_summary", nil)
	}
}

func boolJSON(b *bool) []byte {
	if b == nil {
		return nil
	}
	return strconv.AppendBool(nil, *b)
}

// CallResult is how a call ended.
type CallResult struct {
	Output   string
	Success  *bool           // for a tool call; nil if unknown
	Metadata json.RawMessage // merged into the call's
	Usage    Usage           // for a model call
}

// FinishCall records the result of an earlier model call or tool call, on its node.
func (r Recorder) FinishCall(ctx context.Context, id ID, result CallResult) error {
	metadata, err := withUsage(result.Metadata, result.Usage)
	if err != nil {
		return err
	}
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		node, err := t.Graph.Require(id)
		if err != nil {
			return err
		}
		if !strings.HasSuffix(node.Kind, "_call") {
			return fmt.Errorf("%w: %q is a %s, not a model call or a tool call", ErrInvalid, id, node.Kind)
		}
		p, props := endOfCall(node, result.Output, result.Success, metadata)
		p.Ops = []envelope.Op{record.Update(id, props)}
		return t.Record(r.by, p)
	})
}

// endOfCall returns the pair that finishes a call, without its ops, and the props that they are to set.
func endOfCall(node fold.Node, output string, success *bool, metadata []byte) (record.Pair, rawjson.Object) {
	props := rawjson.Object{}.Text("output_summary", output)
	if node.Kind == fold.KindToolCall {
		props = props.Raw("success", boolJSON(success))
	}
	if len(metadata) > 0 {
		props = props.Raw("metadata", metadata)
	}
	callee := strings.TrimSuffix(node.Kind, "_call")
	payload := rawjson.Object{}.Text("id", string(node.ID)).Text("run_id", node.Text("run_id")).Text(callee, node.Text(callee))
	return record.Pair{Kind: callee + ".finished", Payload: rawjson.Merge(payload, props), About: node.ID}, props
}
