package service

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

type diff struct {
	From string `key:"from,required" help:"an event, a run, a branch, or a date or time"`
	To   string `key:"to,required" help:"an event, a run, a branch, or a date or time"`
}

type difference struct {
	fold.Difference
	Steps    []stepChange `json:"steps,omitempty"`
	from, to *fold.Graph
}

func (diff) about() About {
	return reading(Stream, "diff FROM TO", "Compare two events, runs, branches or times", "main bolder")
}

func (r diff) do(ctx context.Context, c *call) (difference, error) {
	if c.scope.At != "" {
		return difference{}, Usage("diff takes its two states as arguments, not as --at")
	}
	from, err := c.ledger.GraphAt(ctx, r.From)
	if err != nil {
		return difference{}, err
	}
	to, err := c.ledger.GraphAt(ctx, r.To)
	if err != nil {
		return difference{}, err
	}
	d := fold.Diff(from, to)
	return difference{d, c.compareSteps(from, to, d.ChangedNodes), from, to}, cmp.Or(from.Err(), to.Err())
}

func (diff) print(out *screen.Screen, d difference) {
	if d.Empty() {
		out.Line("No difference.")
	}
	nodes := func(sign string, ids []fold.ID, g *fold.Graph) {
		for _, id := range ids {
			node, _ := g.Node(id)
			out.Line("%s %s %s%s: %s", sign, node.Kind, id, screen.Aside(string(node.Status())), screen.Short(node.Title()))
		}
	}
	nodes("+", d.AddedNodes, d.to)
	nodes("-", d.RemovedNodes, d.from)
	for _, c := range printSteps(out, d.Steps, d.Changes) {
		out.Line("~ %s %s: %s -> %s", c.ID, c.Field, shownValue(c.Old), shownValue(c.New))
	}
	for _, r := range d.AddedRelations {
		out.Line("+ relation %s", r)
	}
	for _, r := range d.RemovedRelations {
		out.Line("- relation %s", r)
	}
}

func shownValue(value json.RawMessage) string {
	return cmp.Or(plain.Clip(string(value), 120), "(absent)")
}
