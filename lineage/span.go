package lineage

import (
	"iter"
	"slices"
	"time"

	"github.com/foldlog/foldlog/fold"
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
	// among has the only ids that need reading, by kind. It is nil if all do.
	among map[string][]fold.ID
	runs  iter.Seq[fold.Run]
	// sketched is a kind of which [Sketches] will do.
	sketched string
}

// WorkIn returns the work of a span. It reads no node that last changed before the span.
func WorkIn(g *fold.Graph, span Span) *Work {
	w := &Work{g: g, span: span, runs: g.Runs()}
	if span.Since.IsZero() {
		return w
	}
	before := g.EventsBefore(span.Since)
	touched, _ := g.Touched(before)
	w.keepTo(touched)
	w.runs = func(yield func(fold.Run) bool) {
		for run := range g.Runs() {
			if run.Started.Seq <= before || !yield(run) {
				return
			}
		}
	}
	return w
}

// workForGoal returns the work of a span that is for a goal.
func workForGoal(goals *Goals, goal fold.ID, span Span) (*Work, error) {
	ids, err := goals.workFor(goal)
	w := &Work{g: goals.g, span: span}
	w.keepTo(ids)
	w.runs = func(yield func(fold.Run) bool) {
		for _, id := range ids {
			run, isRun := w.g.Run(id)
			if isRun && !yield(run) {
				return
			}
		}
	}
	return w, err
}

func (w *Work) keepTo(ids []fold.ID) {
	w.among = map[string][]fold.ID{}
	for _, id := range ids {
		kind, _ := w.g.Kind(id)
		w.among[kind] = append(w.among[kind], id)
	}
}

// Runs yields the runs.
func (w *Work) Runs() iter.Seq[fold.Run] {
	return func(yield func(fold.Run) bool) {
		for run := range w.runs {
			if w.span.holds(run.Started.TimeMS) && !yield(run) {
				return
			}
		}
	}
}

// Newest yields the nodes of a kind, the last made first.
func (w *Work) Newest(kind string) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		for node := range w.candidates(kind) {
			if node.Tombstoned || w.span != (Span{}) && !w.span.holds(dateOf(w.g, node)) {
				continue
			}
			if !yield(node) {
				return
			}
		}
	}
}

func (w *Work) candidates(kind string) iter.Seq[fold.Node] {
	if w.among == nil && kind == w.sketched && kind != "" {
		return Sketches(w.g, kind)
	}
	if w.among == nil {
		return w.g.Newest(kind)
	}
	ids, made := slices.Clone(w.among[kind]), map[fold.ID]int{}
	for _, id := range ids {
		origin, _ := w.g.Origin(id)
		made[id] = origin.Seq
	}
	slices.SortStableFunc(ids, func(a, b fold.ID) int { return made[a] - made[b] })
	return func(yield func(fold.Node) bool) {
		for _, id := range slices.Backward(ids) {
			node, _ := w.g.Node(id)
			if !yield(node) {
				return
			}
		}
	}
}

// dateOf returns the time that a node belongs to.
func dateOf(g *fold.Graph, node fold.Node) int64 {
	if node.Kind == fold.KindPatch {
		return Settled(g, node).TimeMS
	}
	origin, _ := g.Origin(node.ID)
	return origin.TimeMS
}
