package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordSnapshot struct {
	Repo string `key:"repo,required" help:"the project's name"`
	checkout
	created
}

func (recordSnapshot) about() About {
	return recording(Stream, "record snapshot", "Record the state of a project", `--repo shop --branch main --commit 4f2a9c1`)
}

func (r recordSnapshot) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordProjectSnapshot(ctx, ledger.ProjectSnapshot{ID: r.ID, Project: r.of(r.Repo), Metadata: r.Metadata}))
}
