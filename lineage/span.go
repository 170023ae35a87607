package lineage

import (
	"iter"
	"slices"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/survey"
)

// Span is a stretch of time, both ends included. A zero time leaves that end open.
type Span struct{ Since, Until time.Time }

func (s Span) holds(ms int64) bool {
	return (s.Since.IsZero() || ms >= s.Since.UnixMilli()) && (s.Until.IsZero() || ms <= s.Until.UnixMilli())
}

// Work is the runs and nodes of a span. A run belongs to the time of its start, a
// patch to the time when it got its present status, and any other node to the time
// when it was made. Withdrawn nodes are left out.
type Work struct {
	g    *fold.Graph
	span Span
	// before counts the events that precede the span.
	before int
	// among has the only nodes that need reading. It is nil if all do.
	among []survey.Ref
	// forGoal says that among also lists the runs, so that no others count.
	forGoal bool
}

// WorkIn returns the work of a span. It reads no node that last changed before the span.
func WorkIn(g *fold.Graph, span Span) *Work {
	w := &Work{g: g, span: span}
	if !span.Since.IsZero() {
		w.before = g.EventsBefore(span.Since)
		w.among = append([]survey.Ref{}, survey.Of(g).Touched(w.before)...)
	}
	return w
}

func (w *Work) runs(s *scan) iter.Seq[survey.Run] {
	return func(yield func(survey.Run) bool) {
		take := func(run survey.Run) bool {
			outside := w.span != (Span{}) && !w.span.holds(s.EventAt(run.Seq).TimeMS)
			return outside || yield(run)
		}
		if w.forGoal {
			for _, ref := range w.among {
				if run := s.Run(ref); run.Seq != 0 && !take(run) {
					return
				}
			}
			return
		}
		for run := range s.Runs() {
			if run.Seq <= w.before || !take(run) {
				return
			}
		}
	}
}

// Newest yields the nodes of a kind, the last made first.
func (w *Work) Newest(kind string) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		s := scanOf(w.g)
		for found := range w.newest(s, s.Find(kind)) {
			node, _ := w.g.Node(s.id(found.Ref))
			if !yield(node) {
				return
			}
		}
	}
}

// summary returns the summary of the work. That of the whole history comes from the cache.
func (w *Work) summary(s *scan) *summary {
	if w.among == nil && w.span == (Span{}) {
		return wholeSummary(s)
	}
	d := &summary{words: new(lexicon)}
	d.extend(s, w.newest(s, s.patch, s.eval, s.modelCall))
	return d
}

func (w *Work) newest(s *scan, kinds ...survey.Ref) iter.Seq[survey.Node] {
	return func(yield func(survey.Node) bool) {
		for node := range w.candidates(s, kinds) {
			if node.Tombstoned || w.span != (Span{}) && !w.span.holds(s.date(node)) {
				continue
			}
			if !yield(node) {
				return
			}
		}
	}
}

func (w *Work) candidates(s *scan, kinds []survey.Ref) iter.Seq[survey.Node] {
	if w.among == nil {
		return s.Newest(kinds...)
	}
	type made struct {
		node survey.Node
		seq  int
	}
	var nodes []made
	for _, ref := range w.among {
		if node := s.Node(ref); slices.Contains(kinds, node.Kind) {
			nodes = append(nodes, made{node, s.Origin(ref).Seq})
		}
	}
	slices.SortStableFunc(nodes, func(a, b made) int { return a.seq - b.seq })
	return func(yield func(survey.Node) bool) {
		for _, m := range slices.Backward(nodes) {
			if !yield(m.node) {
				return
			}
		}
	}
}
