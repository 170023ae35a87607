package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

// verdict answers a held write.
type verdict struct {
	ID     ledger.ID `key:"id,required" help:"the request"`
	Reason string    `key:"reason" help:"why"`
}

func answering(usage, help string) About {
	return About{Usage: usage, Help: help, Example: `"$request" --actor "user:$USER" --reason "read the diff"`, Caller: Stream, needs: needsLedger}
}

// give records the verdict. It is its giver's, so it joins a run only if the call names one.
func (v verdict) give(ctx context.Context, c *call, record func(ledger.Recorder, context.Context, ledger.ID, string) error) (Reply, error) {
	if c.scope.Run != "" {
		if err := c.joinRun(ctx); err != nil {
			return Reply{}, err
		}
	}
	return reply(v.ID, record(c.recorder, ctx, v.ID, v.Reason))
}

type approve struct{ verdict }

func (approve) about() About { return answering("approve ID", "Let a held write through, once") }

func (r approve) do(ctx context.Context, c *call) (Reply, error) {
	return r.give(ctx, c, ledger.Recorder.Approve)
}

func (approve) print(out *screen.Screen, _ Reply) {
	out.Note("approved; the held call will succeed, once, when it is repeated")
}

type reject struct {
	verdict
	silent
}

func (reject) about() About { return answering("reject ID", "Refuse a held write") }

func (r reject) do(ctx context.Context, c *call) (Reply, error) {
	return r.give(ctx, c, ledger.Recorder.Reject)
}
