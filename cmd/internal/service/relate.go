package service

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

type relate struct {
	From string `key:"from,required" help:"an entity or a fact"`
	Type string `key:"rel,required" flag:"type" help:"the type of the relation"`
	To   string `key:"to,required" help:"an entity or a fact"`
	Note string `key:"note" help:"what is known about the relation, or why it ends"`
	End  bool   `key:"end" help:"the relation no longer holds"`
	learning
}

func (relate) about() About {
	return recording(Stream, "relate FROM TYPE TO", "Join two entities or facts, or end their relation", `billing depends-on postgres --note "for invoices"`)
}

func (r relate) do(ctx context.Context, c *call) (memory.Receipt, error) {
	receipt, err := c.learner().Relate(ctx, memory.RelationChange{From: r.From, Type: r.Type, To: r.To, Note: r.Note, End: r.End})
	if errors.Is(err, ledger.ErrNotFound) && !r.End {
		err = remedy.Run(err, "create an entity", "foldlog", "entity", "set", "KEY")
	}
	return receipt, err
}
