package service

import (
	"context"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/cmd/internal/screen"
)

// Context asks for a fresh agent's briefing.
type Context struct {
	Budget int `key:"budget" default:"8000" model:"its greatest length in characters, from 300 to 24000; 8000 by default" help:"print at most this many characters (<CHARS>)"`
}

// Briefing is what a fresh agent needs to know.
type Briefing struct {
	Text string `json:"context"`
}

func (Context) about() About {
	return reading(Model, "context", "Print what a fresh agent needs to know, most useful first", "--budget 4000")
}

func (r Context) do(ctx context.Context, c *call) (Briefing, error) {
	text, err := briefing.Of(ctx, c.ledger, c.graph, c.moment, r.Budget)
	return Briefing{text}, err
}

func (Context) print(out *screen.Screen, b Briefing) { out.Text(b.Text) }
