package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordEval struct {
	Command string        `key:"command,required" model:"" help:"what was run"`
	Status  ledger.Status `key:"status,required" model:"" help:"passed, failed, error, skipped or started"`
	Patch   ledger.ID     `key:"patch" model:"" help:"the <ID> of the patch"`
	Score   *float64      `key:"score" model:"its measured result, if it has one" help:"a <number>"`
	created
}

func (recordEval) about() About {
	return recording(Model, "record eval", "Record a test of a patch", `--patch "$patch" --command "go test ./..." --status passed`)
}

func (r recordEval) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordEval(ctx, ledger.Eval{ID: r.ID, Patch: r.Patch, Command: r.Command, Status: r.Status, Score: r.Score, Metadata: r.Metadata}))
}
