package fold

import (
	"encoding/json"
	"iter"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
)

// Origin is the event behind a change: the domain event, if the change came in a pair.
type Origin struct {
	EventID string         `json:"event_id"`
	Kind    string         `json:"event_kind"`
	TimeMS  int64          `json:"ts_ms"`
	Actor   eventlog.Actor `json:"actor"`
	RunID   ID             `json:"run_id"` // empty outside a run
	// Seq is the event's place in the log, from 1. It, and not the time, orders events.
	Seq int `json:"seq"`
	// Segment is the segment of the log that holds the event.
	Segment int `json:"-"`
}

// Time returns the event's advisory time, in UTC.
func (o Origin) Time() time.Time { return time.UnixMilli(o.TimeMS).UTC() }

// Change is one op in a node's history.
type Change struct {
	Origin
	Op string `json:"op"` // such as CreateNode
	// Data is the props that the op set or merged, or the artifact that it attached.
	Data json.RawMessage `json:"data"`
}

func (g *Graph) origin(event uint32) Origin {
	e := g.t.Event(event)
	from := g.t.sourceOf(e)
	return Origin{
		EventID: string(g.t.EventID(event)), Kind: string(from.kind), TimeMS: e.Time,
		Actor: eventlog.Actor{Kind: string(from.actorKind), ID: string(from.actorID)}, RunID: ID(g.text(e.Run)),
		Seq: int(event), Segment: g.t.segmentOf(event),
	}
}

func (g *Graph) originOfOp(op uint32) Origin { return g.origin(g.eventBehind(g.t.Index, op)) }

// eventBehind returns the domain event that an op was paired with, or else the op's own event.
// Unpaired ops in a run name the run's start as their cause, and that does not count as a pair.
func (g *Graph) eventBehind(in records, op uint32) uint32 {
	event := in.Op(op).Event
	if cause := in.Event(event).Cause; cause != 0 {
		kind := g.t.sourceOf(in.Event(cause)).kind
		if cause == event-1 && string(kind) != envelope.OpsApplied || envelope.Creates[string(kind)] != "" {
			return cause
		}
	}
	return event
}

// Origin returns the event that first created a node.
func (g *Graph) Origin(id ID) (Origin, bool) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	first := g.t.Head(g.find(id), index.First)
	if first == 0 || first > g.limit.Ops {
		return Origin{}, false
	}
	return g.originOfOp(first), true
}

// History returns every op that changed a node, oldest first.
func (g *Graph) History(id ID) []Change {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	var ops []uint32
	for _, list := range [...]index.List{index.Changes, index.Artifacts} {
		for i := g.head(g.find(id), list); i != 0; i = g.t.Op(i).Prev {
			ops = append(ops, i)
		}
	}
	slices.Sort(ops)
	history := make([]Change, len(ops))
	for n, i := range ops {
		history[n] = g.change(i)
	}
	return history
}

// Event returns the first event with an id.
func (g *Graph) Event(id string) (Origin, bool) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	event := g.t.FindEvent([]byte(id), index.Hash([]byte(id)))
	if event == 0 || event > g.limit.Events {
		return Origin{}, false
	}
	return g.origin(event), true
}

// EventAt returns the event at a place in the log, counting from 1.
func (g *Graph) EventAt(seq int) (Origin, bool) {
	if seq < 1 || seq > g.Events() {
		return Origin{}, false
	}
	return read(g, func() Origin { return g.origin(uint32(seq)) }), true
}

// At returns the graph just after an event, or at the end of a run. A pair is
// never split: the ops that a domain event caused are included.
func (g *Graph) At(id string) (*Graph, error) {
	if event, ok := g.Event(id); ok {
		return g.Through(event.Seq), nil
	}
	run, ok := g.Run(ID(id))
	switch {
	case !ok:
		return nil, g.notFound("event or run", ID(id))
	case run.Finished == nil:
		return g, nil
	}
	return g.Through(run.Finished.Seq), nil
}

// Through returns the graph after the first events of the log, and the pair of the last.
func (g *Graph) Through(events int) *Graph {
	if events > 0 && events < g.Events() && read(g, func() bool {
		next := g.t.Event(uint32(events) + 1)
		return next.Cause == uint32(events) && g.t.isOps(next)
	}) {
		events++
	}
	return g.Prefix(events)
}

// count works out the totals of a past graph.
func (g *Graph) count() totals {
	t := totals{Kinds: map[uint32]int{}, Relations: len(g.allRelations())}
	for _, change := range g.allNodes() {
		t.Kinds[g.t.Op(change).Label]++
	}
	for start := g.lastMark(envelope.RunStarted); start != 0; start = g.t.Mark(start).PrevKind {
		run := g.t.Event(g.t.Mark(start).Event).Run
		if g.mark(run) == start {
			t.Open = append(t.Open, run)
		}
	}
	slices.Reverse(t.Open)
	return t
}

// Touched returns the nodes that changed, and the relations that were created
// or deleted, after the first events of the log.
func (g *Graph) Touched(after int) (nodes []ID, relations []Relation) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	seen := map[triple]bool{}
	for i := g.firstOpAfter(after); i <= g.limit.Ops; i++ {
		op := g.t.Op(i)
		key, isRelation := triple{from: op.Node}, envelope.OpType(op.Type).IsRelation()
		if isRelation {
			key = triple{op.Node, op.Label, op.To}
		}
		switch {
		case seen[key]:
		case isRelation:
			relations = append(relations, g.relation(i))
		default:
			nodes = append(nodes, ID(g.text(op.Node)))
		}
		seen[key] = true
	}
	return nodes, relations
}

func (g *Graph) firstOpAfter(events int) uint32 {
	return 1 + uint32(sort.Search(int(g.limit.Ops), func(i int) bool { return int(g.t.Op(uint32(i+1)).Event) > events }))
}

// Recent yields the ops that set a node's props or flags, newest first. Unlike
// [Graph.History] it costs only as much as is taken from it.
func (g *Graph) Recent(id ID) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		for i := read(g, func() uint32 { return g.head(g.find(id), index.Changes) }); i != 0; {
			if !yield(read(g, func() Change {
				change := g.change(i)
				i = g.t.Op(i).Prev
				return change
			})) {
				return
			}
		}
	}
}

func (g *Graph) change(op uint32) Change {
	t := envelope.OpType(g.t.Op(op).Type)
	return Change{Origin: g.originOfOp(op), Op: t.String(), Data: clean(changeOf(t, dataOf(g.t.Index, op)))}
}

// Prefix returns the graph of exactly the first events of the log, even where that splits a pair.
func (g *Graph) Prefix(events int) *Graph {
	if events >= g.Events() {
		return g
	}
	last := uint32(max(0, events))
	past := &Graph{t: g.t, limit: g.limit, goals: g.goals}
	past.limit.Events, past.limit.Ops = last, read(g, func() uint32 { return g.t.Event(last + 1).Ops })
	past.totals = sync.OnceValue(func() totals { return read(past, past.count) })
	return past
}
