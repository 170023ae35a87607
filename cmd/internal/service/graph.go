package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
)

type wholeGraph struct{}

func (wholeGraph) about() About {
	return reading(Stream, "graph", "Print the whole graph as JSON", "--log events.jsonl")
}

func (wholeGraph) do(_ context.Context, c *call) (*fold.Graph, error) { return c.graph, nil }

func (wholeGraph) print(out *screen.Screen, g *fold.Graph) { out.JSON(g) }
