package service

import (
	"cmp"
	"context"
	"reflect"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

type recordModelCall struct {
	Model  string `key:"model" help:"the model's name"`
	Prompt string `key:"prompt" help:"a summary of the prompt"`
	Output string `key:"output" help:"a summary of the answer"`
	usageKeys
	created
}

type usageKeys struct {
	InputTokens      int64    `key:"input-tokens" min:"0" help:"<N> tokens in, with those read from or written to a cache"`
	OutputTokens     int64    `key:"output-tokens" min:"0" help:"<N> tokens out"`
	CacheReadTokens  int64    `key:"cache-read-tokens" min:"0" help:"<N> of the input tokens were read from a cache"`
	CacheWriteTokens int64    `key:"cache-write-tokens" min:"0" help:"<N> of the input tokens were written to a cache"`
	Cost             *float64 `key:"cost" help:"what it cost, in <USD>; by default the price file says"`
}

func (k usageKeys) usage() ledger.Usage {
	return ledger.Usage{InputTokens: k.InputTokens, OutputTokens: k.OutputTokens, CacheReadTokens: k.CacheReadTokens, CacheWriteTokens: k.CacheWriteTokens, Cost: k.Cost}
}

func (recordModelCall) about() About {
	return recording(Stream, "record model-call", "Record a request to a model, or with --id its later result", `--model small-1 --prompt "why is it slow?" --output "it buffers"`)
}

func (r recordModelCall) do(ctx context.Context, c *call) (Reply, error) {
	usage := r.usage()
	earlier, _ := c.graph.Node(r.ID)
	hasResult := r.Output != "" || usage != ledger.Usage{} && !reflect.DeepEqual(usage, earlier.Usage())
	if hasResult && c.continuesCall(r.ID, fold.KindModelCall, prop{"model", r.Model}, prop{"prompt_summary", r.Prompt}) {
		output := cmp.Or(r.Output, earlier.Text("output_summary"))
		return reply(r.ID, c.recorder.FinishCall(ctx, r.ID, ledger.CallResult{Output: output, Usage: usage, Metadata: r.Metadata}))
	}
	return reply(c.recorder.RecordModelCall(ctx, ledger.ModelCall{ID: r.ID, Model: r.Model, Prompt: r.Prompt, Output: r.Output, Usage: usage, Metadata: r.Metadata}))
}

// prop is what a request says of a node. An empty value says nothing.
type prop struct{ key, value string }

func (p prop) agreesWith(node fold.Node) bool { return p.value == "" || p.value == node.Text(p.key) }

// continuesCall reports whether a request with a result is about an earlier call, which it does not contradict.
func (c *call) continuesCall(id ledger.ID, kind string, name, input prop) bool {
	if id == "" {
		return false
	}
	node, exists := c.graph.Node(id)
	if !exists {
		return name.value == "" // so that the error is about the id
	}
	return node.Kind == kind && name.agreesWith(node) && input.agreesWith(node)
}
