package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

// GetState asks for a state document.
type GetState struct {
	Key string `key:"key,required" help:"its name"`
}

func (GetState) about() About {
	return reading(Stream, "state get KEY", "Print a state document; --json adds its revision", "loop")
}

func (r GetState) do(_ context.Context, c *call) (ledger.Revision, error) {
	return c.ledger.State(c.graph, r.Key)
}

func (GetState) print(out *screen.Screen, r ledger.Revision) { out.JSON(r.Value) }
