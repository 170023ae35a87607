package fold

import (
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Glance is what the graph knows of a node without reading its props. It is for counting and filtering many nodes.
type Glance struct {
	ID         ID
	Kind       string
	Status     Status
	Stale      bool
	Tombstoned bool
}

// Glance returns the outline of a node, and whether it exists.
func (g *Graph) Glance(id ID) (Glance, bool) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	change := g.head(g.find(id), index.Changes)
	if change == 0 {
		return Glance{}, false
	}
	return g.glance(change), true
}

// Glances is [Graph.Newest] for outlines.
func (g *Graph) Glances(kind string) iter.Seq[Glance] { return newest(g, kind, g.glance) }

func (g *Graph) glance(change uint32) Glance {
	op := g.t.Op(change)
	return Glance{
		ID: ID(g.text(op.Node)), Kind: g.text(op.Label), Status: statusOf(g.t.Index, change, op.Status),
		Stale: op.Flags&flagStale != 0, Tombstoned: op.Flags&flagTombstoned != 0,
	}
}

// statusOf returns a node's status after a change that has this code.
func statusOf(in records, change uint32, code uint8) Status {
	if code == otherStatus {
		return Node{Props: clean(props(in, change))}.Status()
	}
	return codedStatuses[code]
}

// An op keeps its node's status as a place in codedStatuses. Checkpoints hold
// those places, so a change to the list needs a new version of their layers.
var codedStatuses = []Status{
	"", "started", "finished", Open, Proposed, Passed, Approved, Promoted, Done, Failed, Rejected, InProgress, Satisfied,
	Abandoned, Blocked, Stale, AppliedInFork, Evaluated, Conflicted, Started, Errored, Skipped, Pending, Superseded, Used,
}

const (
	noStatus    = 0
	otherStatus = 255 // it has to be read from the props
)

// statusAfter returns the code of a node's status after an op.
func statusAfter(op *envelope.Op, before uint8) uint8 {
	switch {
	case op.Type != envelope.CreateNode && op.Type != envelope.UpdateNode:
		return before
	case !rawjson.IsObject(op.Data):
		return otherStatus
	case op.Status == nil:
		return before
	case !rawjson.IsString(op.Status):
		return otherStatus
	}
	text := op.Status[1 : len(op.Status)-1]
	code := slices.IndexFunc(codedStatuses, func(s Status) bool { return string(s) == string(text) })
	if code < 0 {
		return otherStatus
	}
	return uint8(code)
}
