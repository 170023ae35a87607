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
	// NoUsage leaves the sum of the model calls out.
	NoUsage bool
	// Incoming keeps the relations to the node in a result that is only printed.
	Incoming bool
}

func (Lineage) about() About {
	return reading(Model, "lineage ID", "Explain why a node or a fact exists", `"$patch"`)
}

func (r Lineage) do(ctx context.Context, c *call) (*lineage.Report, error) {
	if countTrue(!c.scope.Printed, r.Markdown, r.Mermaid, r.DOT) > 1 {
		return nil, Usage("choose one of --json, --markdown, --mermaid and --dot")
	}
	id, opts, err := c.subject(ctx, r.ID, r.NoFacts)
	if err != nil {
		return nil, err
	}
	opts.Depth, opts.All, opts.StoryOnly, opts.NoUsage = r.Depth, r.All, c.scope.Printed, r.NoUsage
	opts.NoIncoming = c.scope.Printed && !r.Markdown && !r.Incoming
	return opts.Why(c.graph, id)
}

// subject returns the id that a name stands for, and options with the facts that bear on it.
func (c *call) subject(ctx context.Context, name fold.ID, noFacts bool) (fold.ID, lineage.Options, error) {
	opts := lineage.Options{Prices: c.prices}
	if noFacts {
		return name, opts, nil
	}
	id, facts, err := c.factsOf(ctx, name)
	for _, f := range facts {
		opts.Facts = append(opts.Facts, storyFact(f))
	}
	opts.Used = func(id fold.ID) (lineage.Fact, bool) { return c.usedFact(ctx, id) }
	return id, opts, err
}

// factsOf returns what a run taught, or the versions of a fact, oldest first.
func (c *call) factsOf(ctx context.Context, name fold.ID) (fold.ID, []memory.Fact, error) {
	if _, isRun := c.graph.Run(name); isRun {
		taught, err := c.memory.List(ctx, memory.Filter{Run: name, All: true})
		if errors.Is(err, ledger.ErrDamaged) { // the log's own story does not rest on the facts
			c.warn("what the run taught is left out: " + remedy.Explain(err))
			return name, nil, nil
		}
		slices.Reverse(taught)
		return name, withoutRetagged(taught), err
	}
	found, err := c.find(ctx, name)
	if err != nil {
		return name, nil, err
	}
	if found.Node != nil {
		return found.Node.ID, nil, nil
	}
	return fold.ID(found.Fact.ID), found.Fact.Chain, nil
}

// usedFact returns the very version of a fact that a record used. A retagging does not count as superseding it.
func (c *call) usedFact(ctx context.Context, id fold.ID) (lineage.Fact, bool) {
	detail, err := c.memory.Show(ctx, string(id))
	if err != nil {
		c.warn("a fact that was used is left out: " + remedy.Explain(err))
		return lineage.Fact{}, false
	}
	fact := storyFact(detail.Fact)
	fact.ID = id
	return fact, true
}

func storyFact(f memory.Fact) lineage.Fact {
	return lineage.Fact{
		ID: fold.ID(f.ID), Title: f.Title, Text: f.Text, Status: fold.Status(f.Status),
		TimeMS: f.TimeMS, DerivedFrom: f.DerivedFrom, Supersedes: fold.ID(f.Supersedes),
	}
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
