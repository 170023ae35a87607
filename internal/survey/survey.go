// Package survey is how this module's own packages read a large part of a graph. Nodes go by
// number, and nothing is copied or parsed unless it is asked for.
package survey

import (
	"iter"
	"math"
)

// Of starts a survey of a graph. The fold sets it, so that surveys are no part of its public API.
var Of func(g Folded) Graph

// Folded is a *fold.Graph, which this package cannot name.
type Folded interface{ Checksum() uint64 }

// Ref is the number of an id, a kind or a relation's name. Zero is none, and finds nothing.
type Ref uint32

// Node is what is known of a node without its props.
type Node struct {
	Ref, Kind         Ref
	Creation, Change  uint32 // the ops that last created it and last changed it
	Stale, Tombstoned bool
	Status            string
}

// Absent is the Kind of a node that does not exist.
const Absent Ref = math.MaxUint32

// Edge is a relation as seen from one of its ends.
type Edge struct {
	Rel, Other Ref
	Op         uint32 // that created it
}

// Change is an op that set a node's props or flags. Its Data is the props or the reason, and lasts as those of Props do.
type Change struct {
	Op      uint32
	Creates bool
	Data    []byte
}

// Run is the last start of a run.
type Run struct {
	Seq  int // of that event
	Open bool
}

// Event is when something happened, and in what run.
type Event struct {
	Seq    int
	TimeMS int64
	Run    Ref
}

// Graph answers as the methods of the same names on a fold.Graph do. It is not safe for
// concurrent use, and is quickest when what it is asked lies close together in the log.
type Graph interface {
	Find(text string) Ref
	Text(ref Ref) string

	Node(ref Ref) Node
	// Props returns a node's props as the log spells them. They last until the next call of a method.
	Props(node Node) []byte
	Recent(node Node) iter.Seq[Change]
	// Newest yields the nodes of some kinds, the last made first.
	Newest(kinds ...Ref) iter.Seq[Node]
	// Touched returns the nodes that changed after the first events.
	Touched(after int) []Ref
	// Changed says of each Ref whether its node, or a relation at either of its ends, changed after the first events.
	Changed(after int) []bool

	// In and Out append a node's relations to a list, in log order.
	In(ref Ref, list []Edge) []Edge
	Out(ref Ref, list []Edge) []Edge
	// Sources yields the relations to a node, the newest first, each with the node that it comes from.
	Sources(ref Ref) iter.Seq2[Edge, Node]
	// EdgeProps is Props for a relation.
	EdgeProps(edge Edge) []byte

	// Origin returns the zero Event if there is no such node.
	Origin(ref Ref) Event
	// OriginOfOp returns the event behind a change.
	OriginOfOp(op uint32) Event
	EventAt(seq int) Event

	// Runs yields every run, the last started first.
	Runs() iter.Seq[Run]
	// Run has a zero Seq if the log neither starts nor finishes such a run.
	Run(ref Ref) Run
	// Goal returns the goal that a run serves, which need not be a node.
	Goal(run Ref) string
	Made(run Ref) []Ref

	// Keep stores, beside the graph's checkpoint, something that was worked out from the whole graph.
	// It is only an accelerator, so Keep may do nothing. It calls parts for at most eight.
	Keep(version uint32, parts func() [][]byte)
	// Kept returns those parts, and how many events they were made from, if this graph starts with those very events.
	Kept(version uint32) (parts [][]byte, events int)
}
