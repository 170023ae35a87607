package service

import (
	"context"

	"github.com/foldlog/foldlog/memory"
)

type mergeEntities struct {
	From string `key:"from,required" help:"the entity that goes"`
	Into string `key:"into,required" help:"the entity that stays"`
	learning
}

func (mergeEntities) about() About {
	return recording(Stream, "entity merge FROM INTO", "Join two entities, with their names, relations and history", "pgsql postgres")
}

func (r mergeEntities) do(ctx context.Context, c *call) (memory.Receipt, error) {
	return c.learner().MergeEntities(ctx, r.From, r.Into)
}
