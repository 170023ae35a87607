// Package index is the storage of the folded graph: four append-only tables
// of pointer-free records, threaded by linked lists that run from new to old.
//
// Records never change, so the graph as of any event is the same tables with
// a limit. Records are numbered from 1, and 0 ends a list. The same log always
// gives the same numbers.
//
// An index is a stack of layers. The top one is in memory; those below are
// checkpoint files, read a page at a time as records are asked for. A branch
// has the first records of another index below it instead.
//
// An Index allows many readers or one writer; the caller does the locking.
package index

// Event is one event of the log.
type Event struct {
	id       eventID
	Time     int64
	Checksum uint64 // of its line and all lines before it
	Source   uint32 // name: its kind and its actor
	Run      uint32 // name of the run that it belongs to
	Cause    uint32 // event
	Ops      uint32 // how many ops were applied before it
}

// Mark is an event that starts or finishes a run.
type Mark struct {
	payload  text
	Event    uint32
	PrevRun  uint32 // on the run's Marks list
	PrevKind uint32 // on the Events list of its event's kind
	Starts   bool
	_        [3]uint8
}

// Op is one applied graph op.
type Op struct {
	data     text
	Event    uint32
	Node     uint32 // name: the node, or a relation's from
	To       uint32 // a relation's to (name), or else the op that created the node
	Label    uint32 // name: the node's kind, or a relation's rel
	Prev     uint32 // on the node's Changes, Artifacts or Out list
	PrevTo   uint32 // on a relation's In list, or a creation's OfKind list
	PrevRun  uint32 // on a creation's Made list
	Type     uint8
	Flags    uint8
	Unmerged uint8 // changes since the last op that holds the whole props
	Status   uint8 // a code for the node's status after the op
}

// List names one of the lists that hang from a name.
type List int

// The lists.
const (
	Changes   List = iota // ops that set a node's props
	Artifacts             // ops that attach to a node
	Out                   // relation ops from a node
	In                    // relation ops to a node
	OfKind                // creations of nodes of this kind
	Made                  // creations in this run
	Marks                 // marks of this run
	Events                // marks with this event kind
	First                 // not a list: the op that first created the node
	lists
)

type heads [lists + 1]uint32 // one spare, to fill the record's padding

// name is an interned string: a node id, a kind, a rel or an actor.
type name struct {
	text  text
	heads heads
}

// Counts is the size of each table.
type Counts struct{ Events, Marks, Ops, Names uint32 }

// text locates bytes in one layer's arena.
type text uint64

const textLenBits = 28

// MaxText is the most bytes that one record can hold.
const MaxText = 1<<textLenBits - 1

func (t text) span() (offset uint64, size int) { return uint64(t >> textLenBits), int(t & MaxText) }
