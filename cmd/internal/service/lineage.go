package service

import (
	"context"
	"errors"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// Lineage asks for the story of a node, a fact or an entity. A run's story has what it taught, and a fact's leads to its run.
type Lineage struct {
	ID    fold.ID `key:"id,required" model:"" help:"a record, a run or a fact"`
	Depth int     `key:"depth" min:"0" model:"how many steps from it to go; no limit by default" help:"go at most <N> steps from the node; 0 is no limit"`
	All   bool    `key:"all" help:"list every neighbour of a hub, and shorten no text"`

	Markdown bool `key:"markdown,shell" help:"print Markdown"`
	Mermaid  bool `key:"mermaid,shell" help:"print a Mermaid flowchart"`
	DOT      bool `key:"dot,shell" help:"print a Graphviz graph"`

	// NoFacts leaves the memory out.
	NoFacts bool
}

func (Lineage) about() About {
	return reading(Model, "lineage ID", "Explain why a node or a fact exists", `"$patch"`)
}

func (r Lineage) do(ctx context.Context, c *call) (*lineage.Report, error) {
	if countTrue(!c.scope.Printed, r.Markdown, r.Mermaid, r.DOT) > 1 {
		return nil, Usage("choose one of --json, --markdown, --mermaid and --dot")
	}
	id, facts, err := r.facts(ctx, c)
	if err != nil {
		return nil, err
	}
	opts := lineage.Options{Depth: r.Depth, All: r.All, StoryOnly: c.scope.Printed}
	for _, f := range facts {
		opts.Facts = append(opts.Facts, lineage.Fact{
			ID: fold.ID(f.ID), Title: f.Title, Text: f.Text, Status: fold.Status(f.Status), TimeMS: f.TimeMS, DerivedFrom: f.DerivedFrom, Supersedes: fold.ID(f.Supersedes),
		})
	}
	return opts.Why(c.graph, id)
}

// facts returns those that bear on the story, oldest first, and the id that it is about.
func (r Lineage) facts(ctx context.Context, c *call) (fold.ID, []memory.Fact, error) {
	if r.NoFacts {
		return r.ID, nil, nil
	}
	if _, isRun := c.graph.Run(r.ID); isRun {
		taught, err := c.memory.List(ctx, memory.Filter{Run: r.ID, All: true})
		if errors.Is(err, ledger.ErrDamaged) { // the log's own story does not rest on the facts
			c.warn("what the run taught is left out: " + remedy.Explain(err))
			return r.ID, nil, nil
		}
		slices.Reverse(taught)
		return r.ID, withoutRetagged(taught), err
	}
	found, err := c.find(ctx, r.ID)
	if err != nil || found.Fact == nil {
		return r.ID, nil, err
	}
	return fold.ID(found.Fact.ID), found.Fact.Chain, nil
}

// withoutRetagged drops the versions that a later one in the list only retags.
func withoutRetagged(facts []memory.Fact) []memory.Fact {
	next := map[string]string{}
	for _, f := range facts {
		next[f.Supersedes] = f.Title + "\n" + f.Text
	}
	return slices.DeleteFunc(facts, func(f memory.Fact) bool { return next[f.ID] == f.Title+"\n"+f.Text })
}

func (r Lineage) print(out *screen.Screen, report *lineage.Report) {
	switch {
	case r.Markdown:
		out.Text(report.Markdown())
	case r.Mermaid:
		out.Text(report.Mermaid())
	case r.DOT:
		out.Text(report.DOT())
	default:
		out.Text(report.String())
	}
}
