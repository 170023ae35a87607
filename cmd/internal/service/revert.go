package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

type revert struct {
	Patch  ledger.ID `key:"patch,required" model:"" help:"the promoted patch that was taken back"`
	Reason string    `key:"reason,required" model:"" help:"why"`
	By     ledger.ID `key:"by" model:"the id of the patch that undoes it" help:"the <PATCH> that undoes it"`
}

func (revert) about() About {
	return recording(Model, "revert PATCH", "Record that a promoted patch was taken back", `"$patch" --reason "it drops the last row"`)
}

func (r revert) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.Revert(ctx, r.Patch, ledger.Revert{Reason: r.Reason, By: r.By}))
}

func (revert) print(out *screen.Screen, r Reply) { out.Line("%s", r.ID) }
