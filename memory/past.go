package memory

import (
	"context"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory/internal/cache"
)

// past is a moment that a memory is read as of. The zero value is now.
type past struct {
	graph *fold.Graph
	time  time.Time
}

// AsOf returns the memory as it stood at a time, for reading: later lines are not
// in it, so what they superseded is live. The graph is the ledger's as of then.
// Facts have no place in the order of events, so their own dates decide, and an
// undated one is always there. It builds an index of its own; close it after use.
func (m *Memory) AsOf(g *fold.Graph, t time.Time) *Memory {
	then := *m
	then.past, then.facts, then.nodes = past{g, t}, &cache.Cache{Schema: factsSchema}, &cache.Cache{Schema: nodesSchema}
	return &then
}

// has reports whether a line of the stream had been written.
func (p past) has(line []byte) bool {
	return p.time.IsZero() || decode(line).TimeMS <= p.time.UnixMilli()
}

// doubts tells which facts came from work that has been reverted.
func (m *Memory) doubts(ctx context.Context) (*standing.Doubts, error) {
	if m.past.graph != nil {
		return standing.DoubtsIn(m.past.graph), nil
	}
	g, err := m.ledger.Graph(ctx)
	return standing.DoubtsIn(g), err
}

// Doubt says why a fact calls for review, or is empty if it does not.
func (f Fact) Doubt() string { return standing.Doubt(f.Review) }

// revertedLately reports whether a patch may have been reverted since the last digest was made.
func (m *Memory) revertedLately(ctx context.Context) bool {
	g, err := m.ledger.Graph(ctx)
	if err != nil {
		return false
	}
	since, runs := 0, 0
	for run := range g.FinishedRuns() {
		runs++
		if runs == 2 { // the first may be the one that is finishing
			since = run.Finished.Seq
			break
		}
	}
	touched, _ := g.Touched(since)
	for _, id := range touched {
		kind, _ := g.Kind(id)
		if kind != fold.KindPatch {
			continue
		}
		patch, _ := g.Node(id)
		if lineage.StatusOf(patch) == lineage.Reverted {
			return true
		}
	}
	return false
}
