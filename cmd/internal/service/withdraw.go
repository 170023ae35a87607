package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type withdrawal struct {
	ID     ledger.ID `key:"id,required" model:"" help:"the node"`
	Reason string    `key:"reason,required" model:"" help:"why"`
	silent
}

func (w withdrawal) permit(c *call) error { return c.mayChange(w.ID) }

type markStale struct{ withdrawal }

func (markStale) about() About {
	return recording(Model, "mark-stale ID", "Note that a node is out of date", `"$patch" --reason "its base moved"`)
}

func (r markStale) do(ctx context.Context, c *call) (Reply, error) {
	return reply(r.ID, c.recorder.MarkStale(ctx, r.ID, r.Reason))
}

type tombstone struct{ withdrawal }

func (tombstone) about() About {
	return recording(Model, "tombstone ID", "Withdraw a node; it stays in history", `"$task" --reason "a duplicate"`)
}

func (r tombstone) do(ctx context.Context, c *call) (Reply, error) {
	return reply(r.ID, c.recorder.Tombstone(ctx, r.ID, r.Reason))
}
