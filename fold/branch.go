package fold

import (
	"context"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
)

// Branch folds another log whose first segments are the same as those of the
// graph's own. It costs only what follows them: it neither reads nor copies the
// shared ones, and it is the caller who vouches for them. The result has no warnings.
func (g *Graph) Branch(ctx context.Context, log eventlog.Reader, shared int) (*Graph, error) {
	if shared == 0 {
		return Log(ctx, log)
	}
	b := read(g, func() *builder { return g.builderAt(shared) })
	if b == nil {
		return nil, eventlog.ErrReplaced
	}
	if _, err := b.foldLog(ctx, laterSegments{log, shared}, eventlog.Cursor{}, 0, nil); err != nil {
		return nil, err
	}
	branch := &Graph{t: b.tables, limit: b.Counts()}
	branch.totals = sync.OnceValue(func() totals { return read(branch, branch.count) })
	return branch, branch.Err()
}

// builderAt returns a builder that stands at the start of a segment, or nil if the graph ends before that.
func (g *Graph) builderAt(segment int) *builder {
	if segment > len(g.t.Segments) || g.t.Segments[segment-1] > g.limit.Events {
		return nil
	}
	events := g.t.Segments[segment-1]
	b := newBuilder(g.t.Branch(events))
	b.mu, b.trunk, b.shared = g.t.mu, g.t, events
	b.Segments, b.Checksum = slices.Clone(g.t.Segments[:segment]), g.t.Event(events).Checksum
	b.Latest, b.Forks = slices.Clone(g.t.Latest[:events/stretchEvents]), g.t.forksUpTo(events)
	for i := events/stretchEvents*stretchEvents + 1; i <= events; i++ {
		b.noteTime(i, g.t.Event(i).Time)
	}
	return b
}

// laterSegments reads a log from one of its segments on.
type laterSegments struct {
	log   eventlog.Reader
	first int
}

func (l laterSegments) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	return l.log.Read(ctx, stream, from, func(part eventlog.Part) error {
		if part.Segment < l.first {
			return nil
		}
		return visit(part)
	})
}

// sharedEvents counts the first events that two graphs are known to have in common.
func sharedEvents(a, b *Graph) int {
	events := min(a.limit.Events, b.limit.Events)
	if a.t == b.t {
		return int(events)
	}
	roots := [...]*tables{a.t, b.t}
	for i := range roots {
		for ; roots[i].trunk != nil; roots[i] = roots[i].trunk {
			events = min(events, roots[i].shared)
		}
	}
	if roots[0] != roots[1] {
		return 0
	}
	return int(events)
}
