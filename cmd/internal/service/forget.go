package service

import (
	"context"

	"github.com/foldlog/foldlog/memory"
)

type forget struct {
	ID     string `key:"id,required" model:"the fact, as recall returned it" help:"the fact or the entity"`
	Reason string `key:"reason,required" model:"" help:"why it no longer holds"`
	learning
}

func (forget) about() About {
	return recording(Model, "forget ID", "Withdraw a fact or an entity; its history stays", `"$fact" --reason "the API is gone"`)
}

func (r forget) do(ctx context.Context, c *call) (memory.Receipt, error) {
	return c.learner().Forget(ctx, r.ID, r.Reason)
}
