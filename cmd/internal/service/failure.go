package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordFailure struct {
	titled
	Blocks ledger.ID `key:"blocks" model:"" help:"the <ID> of the goal or task that it stands in the way of"`
	created
}

func (recordFailure) about() About {
	return recording(Model, "record failure", "Record something that went wrong", `--title "Export times out" --blocks "$goal"`)
}

func (r recordFailure) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordFailure(ctx, ledger.Failure{ID: r.ID, Title: r.Title, Summary: r.Summary, Blocks: r.Blocks, Metadata: r.Metadata}))
}
