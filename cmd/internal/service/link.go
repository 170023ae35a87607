package service

import (
	"cmp"
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type edge struct {
	From ledger.ID `key:"from,required" model:"" help:"a node"`
	Rel  string    `key:"rel,required" model:"such as supersedes, depends_on, derived_from, references, serves, blocks, explains or addresses" help:"a relation"`
	To   ledger.ID `key:"to,required" model:"" help:"a node"`
	silent
}

func (e edge) permit(c *call) error { return cmp.Or(c.notVerdict(e.Rel, e.To), c.notApproval(e.From)) }

type link struct{ edge }

func (link) about() About {
	return recording(Model, "link FROM REL TO", "Add a relation", `"$patch" supersedes "$earlier"`)
}

func (r link) do(ctx context.Context, c *call) (Reply, error) {
	return reply(r.From, c.recorder.Link(ctx, r.From, r.Rel, r.To))
}

type unlink struct{ edge }

func (unlink) about() About {
	return recording(Model, "unlink FROM REL TO", "Remove a relation", `"$patch" supersedes "$earlier"`)
}

func (r unlink) do(ctx context.Context, c *call) (Reply, error) {
	return reply(r.From, c.recorder.Unlink(ctx, r.From, r.Rel, r.To))
}
