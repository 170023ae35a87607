package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordFrame struct {
	titled
	Parent ledger.ID `key:"parent" help:"the <ID> of the frame that contains it"`
	created
}

func (recordFrame) about() About {
	return recording(Stream, "record frame", "Record a grouping of related work", `--title "Profiling" --parent "$frame"`)
}

func (r recordFrame) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordFrame(ctx, ledger.Frame{ID: r.ID, Title: r.Title, Summary: r.Summary, Parent: r.Parent, Metadata: r.Metadata}))
}
