package request

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// Lineage tells the story of a node, a fact or an entity. A run's story has
// what it taught, and a fact's leads to its run. With no memory it is [lineage.Options.Why].
func Lineage(ctx context.Context, g *fold.Graph, m *memory.Memory, id fold.ID, opts lineage.Options) (*lineage.Report, error) {
	var facts []memory.Fact
	_, isNode := g.Kind(id)
	if _, isRun := g.Run(id); isRun && m != nil {
		taught, err := m.List(ctx, memory.Filter{Run: id, All: true})
		if err != nil && !errors.Is(err, ledger.ErrDamaged) { // the log's own story does not rest on the facts
			return nil, err
		}
		slices.Reverse(taught)
		facts = lastOfEach(taught)
	} else if !isNode && m != nil {
		detail, err := m.Show(ctx, string(id))
		if err == nil {
			id, facts = fold.ID(detail.ID), detail.Chain
		} else if strings.HasPrefix(string(id), "fact_") || !errors.Is(err, ledger.ErrNotFound) && !errors.Is(err, ledger.ErrDamaged) {
			return nil, err
		}
	}
	opts.Facts = nil
	for _, f := range facts {
		opts.Facts = append(opts.Facts, lineage.Fact{
			ID: fold.ID(f.ID), Title: f.Title, Text: f.Text, Status: fold.Status(f.Status), TimeMS: f.TimeMS, DerivedFrom: f.DerivedFrom, Supersedes: fold.ID(f.Supersedes),
		})
	}
	return opts.Why(g, id)
}

// lastOfEach drops the versions that a later one in the list only retags.
func lastOfEach(facts []memory.Fact) []memory.Fact {
	next := map[string]string{}
	for _, f := range facts {
		next[f.Supersedes] = f.Title + "\n" + f.Text
	}
	return slices.DeleteFunc(facts, func(f memory.Fact) bool { return next[f.ID] == f.Title+"\n"+f.Text })
}
