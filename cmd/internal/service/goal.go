package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordGoal struct {
	titled
	Status ledger.Status `key:"status" model:"" help:"open (the default), in-progress, satisfied, abandoned, blocked or stale"`
	created
}

func (recordGoal) about() About {
	return recording(Model, "record goal", "Record something that the agent wants", `--title "Exports finish"`)
}

func (r recordGoal) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordGoal(ctx, ledger.Goal{ID: r.ID, Title: r.Title, Summary: r.Summary, Status: r.Status, Metadata: r.Metadata}))
}
