package service

import (
	"context"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

type recordToolCall struct {
	Tool    string `key:"tool" help:"the tool's name"`
	Input   string `key:"input" help:"a summary of its input"`
	Output  string `key:"output" help:"a summary of its output"`
	Success *bool  `key:"success" help:"whether it worked"`
	created
}

func (recordToolCall) about() About {
	return recording(Stream, "record tool-call", "Record a use of a tool, or with --id its later result", `--tool shell --input "go test" --output FAIL --success=false`)
}

func (r recordToolCall) do(ctx context.Context, c *call) (Reply, error) {
	hasResult := r.Output != "" || r.Success != nil
	if hasResult && c.continuesCall(r.ID, fold.KindToolCall, prop{"tool", r.Tool}, prop{"input_summary", r.Input}) {
		return reply(r.ID, c.recorder.FinishCall(ctx, r.ID, ledger.CallResult{Output: r.Output, Success: r.Success, Metadata: r.Metadata}))
	}
	return reply(c.recorder.RecordToolCall(ctx, ledger.ToolCall{ID: r.ID, Tool: r.Tool, Input: r.Input, Output: r.Output, Success: r.Success, Metadata: r.Metadata}))
}
