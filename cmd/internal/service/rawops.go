package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordOps struct {
	Ops []ledger.Op `key:"ops,required" help:"a <JSON> array of ops"`
	silent
}

func (recordOps) about() About {
	return recording(Stream, "record ops", "Record raw graph ops", `--ops '[{"UpdateNode":{"id":"g1","props":{"due":"May"}}}]'`)
}

func (r recordOps) do(ctx context.Context, c *call) (Reply, error) {
	return reply("", c.recorder.Apply(ctx, r.Ops...))
}
