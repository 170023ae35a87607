package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

type recordEvent struct {
	Kind    string    `key:"kind,required" help:"a dotted name"`
	Payload anyJSON   `key:"payload" help:"any <JSON>"`
	Cause   ledger.ID `key:"about" help:"the <ID> of the node that causes it, outside a run"`
}

func (recordEvent) about() About {
	return recording(Stream, "record event", "Record an event of your own kind", `--kind deploy.finished --payload '{"region":"eu"}'`)
}

func (r recordEvent) do(ctx context.Context, c *call) (Reply, error) {
	id, err := c.recorder.RecordEvent(ctx, ledger.Event{Kind: r.Kind, Payload: []byte(r.Payload), About: r.Cause})
	return reply(ledger.ID(id), err)
}

func (recordEvent) print(out *screen.Screen, r Reply) { out.Line("%s", r.ID) }
