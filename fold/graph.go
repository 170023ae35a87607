package fold

import (
	"fmt"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Graph is the fold of a log up to some event. It never changes, and is safe
// for concurrent use while the log grows.
type Graph struct {
	t      *tables
	limit  index.Counts
	totals func() totals
	goals  func() map[ID]ID // nil, unless it is from WithGoals
}

// read runs f under the tables' read lock.
func read[T any](g *Graph, f func() T) T {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	return f()
}

// each yields get of the records that list picks. No lock is held while the caller's loop body runs.
func each[T any](g *Graph, list func() []uint32, get func(uint32) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, i := range read(g, list) {
			if !yield(read(g, func() T { return get(i) })) {
				return
			}
		}
	}
}

// Version returns how many ops were applied.
func (g *Graph) Version() int { return int(g.limit.Ops) }

// Events returns how many events were folded.
func (g *Graph) Events() int { return int(g.limit.Events) }

// Checksum identifies the lines that were folded, and is 0 for none. Keep it
// beside anything that is derived from a graph: it differs once one of those
// lines is edited, removed or moved. It is not cryptographic.
func (g *Graph) Checksum() uint64 {
	if g.limit.Events == 0 {
		return 0
	}
	return read(g, func() uint64 { return g.t.Event(g.limit.Events).Checksum })
}

// Err is nil unless the graph's checkpoint proved damaged while it was read
// and the log could not replace it. Then some answers were empty.
func (g *Graph) Err() error { return g.t.Err() }

// Size counts the nodes of each kind, and the relations.
func (g *Graph) Size() (nodes map[string]int, relations int) {
	totals := g.totals()
	return read(g, func() map[string]int {
		nodes := map[string]int{}
		for kind, count := range totals.Kinds {
			if count > 0 {
				nodes[g.text(kind)] = count
			}
		}
		return nodes
	}), totals.Relations
}

// Warnings describes what folded but should not be in a log.
func (g *Graph) Warnings() (warnings []string) {
	totals := g.totals()
	if o := totals.Repeated; o.Count > 0 {
		warnings = append(warnings, fmt.Sprintf("events that repeat an earlier id were folded again: %d, the first at %s", o.Count, o.First))
	}
	if o := totals.Skipped; o.Count > 0 {
		warnings = append(warnings, fmt.Sprintf("ops on absent nodes were skipped: %d, the first at %s", o.Count, o.First))
	}
	return warnings
}

func (g *Graph) text(name uint32) string { return string(g.t.Name(name)) }

func (g *Graph) find(id ID) uint32 { return g.t.FindName([]byte(id)) }

// head returns the newest op within the graph's limit on a node's Changes or Artifacts list.
func (g *Graph) head(node uint32, list index.List) uint32 {
	i := g.t.Head(node, list)
	for i > g.limit.Ops {
		i = g.t.Op(i).Prev
	}
	return i
}

// Kind returns the kind of a node, and whether it exists.
func (g *Graph) Kind(id ID) (string, bool) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	change := g.head(g.find(id), index.Changes)
	if change == 0 {
		return "", false
	}
	return g.text(g.t.Op(change).Label), true
}

// Node returns a node, and whether it exists.
func (g *Graph) Node(id ID) (Node, bool) {
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	change := g.head(g.find(id), index.Changes)
	if change == 0 {
		return Node{}, false
	}
	return g.node(change), true
}

// node builds a node from its newest change.
func (g *Graph) node(change uint32) Node {
	op := g.t.Op(change)
	n := Node{
		ID: ID(g.text(op.Node)), Kind: g.text(op.Label), Props: clean(props(g.t.Index, change)),
		Stale: op.Flags&flagStale != 0, Tombstoned: op.Flags&flagTombstoned != 0, Artifacts: []Artifact{},
	}
	for i := g.head(op.Node, index.Artifacts); i > op.To; i = g.t.Op(i).Prev {
		n.Artifacts = append(n.Artifacts, parseArtifact(g.t.OpData(i)))
	}
	slices.Reverse(n.Artifacts)
	return n
}

func clean(data []byte) []byte { return rawjson.Clean(rawjson.OrEmpty(data)) }

// current returns the newest change of the node that an op created, or 0 if it was created again since.
func (g *Graph) current(creation uint32) uint32 {
	change := g.head(g.t.Op(creation).Node, index.Changes)
	if change == creation || change != 0 && g.t.Op(change).To == creation {
		return change
	}
	return 0
}

// Nodes yields every node, oldest first.
func (g *Graph) Nodes() iter.Seq[Node] { return each(g, g.allNodes, g.node) }

func (g *Graph) allNodes() (changes []uint32) {
	for i := uint32(1); i <= g.limit.Ops; i++ {
		if envelope.OpType(g.t.Op(i).Type) == envelope.CreateNode {
			if change := g.current(i); change != 0 {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// Newest yields the nodes of a kind, or of every kind if it is empty, newest
// first. Stopping early saves the work of the rest.
func (g *Graph) Newest(kind string) iter.Seq[Node] { return newest(g, kind, g.node) }

// newest yields get of the newest change of each node of a kind.
func newest[T any](g *Graph, kind string, get func(change uint32) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		next := g.limit.Ops
		if kind != "" {
			next = read(g, func() uint32 { return g.t.Head(g.find(ID(kind)), index.OfKind) })
		}
		for next != 0 {
			var item T
			found := read(g, func() bool {
				i := next
				op := g.t.Op(i)
				next = op.PrevTo
				if kind == "" {
					next = i - 1
				}
				if i > g.limit.Ops || envelope.OpType(op.Type) != envelope.CreateNode {
					return false
				}
				change := g.current(i)
				if change != 0 {
					item = get(change)
				}
				return change != 0
			})
			if found && !yield(item) {
				return
			}
		}
	}
}

// Out yields the relations from a node, in log order.
func (g *Graph) Out(id ID) iter.Seq[Relation] { return g.edges(id, index.Out) }

// In yields the relations to a node, in log order.
func (g *Graph) In(id ID) iter.Seq[Relation] { return g.edges(id, index.In) }

func (g *Graph) edges(id ID, list index.List) iter.Seq[Relation] {
	return each(g, func() []uint32 { return g.t.liveRelations(g.find(id), list, g.limit.Ops) }, g.relation)
}

func (g *Graph) relation(i uint32) Relation {
	op := g.t.Op(i)
	return Relation{From: ID(g.text(op.Node)), Rel: g.text(op.Label), To: ID(g.text(op.To)), Props: clean(g.t.OpData(i))}
}

// Relations yields every relation, in log order.
func (g *Graph) Relations() iter.Seq[Relation] { return each(g, g.allRelations, g.relation) }

func (g *Graph) allRelations() (live []uint32) {
	deleted := map[triple]bool{}
	for i := g.limit.Ops; i > 0; i-- {
		op := g.t.Op(i)
		key := (triple{op.Node, op.Label, op.To})
		if envelope.OpType(op.Type) == envelope.DeleteRelation {
			deleted[key] = true
		} else if envelope.OpType(op.Type) == envelope.CreateRelation && !deleted[key] {
			live = append(live, i)
		}
	}
	slices.Reverse(live)
	return live
}
