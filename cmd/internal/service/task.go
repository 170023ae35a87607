package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordTask struct {
	titled
	Goal   ledger.ID     `key:"goal" model:"" help:"the <ID> of the goal that it serves"`
	Status ledger.Status `key:"status" model:"" help:"open (the default), in-progress, done, blocked, abandoned or stale"`
	created
}

func (recordTask) about() About {
	return recording(Model, "record task", "Record a piece of work", `--title "Stream the export" --goal "$goal"`)
}

func (r recordTask) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordTask(ctx, ledger.Task{ID: r.ID, Title: r.Title, Summary: r.Summary, Status: r.Status, Goal: r.Goal, Metadata: r.Metadata}))
}
