package fold

import (
	"bytes"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Flags of an op that changes a node: the node's state after it.
const (
	flagStale = 1 << iota
	flagTombstoned
)

// Props are merged when they are read. So that no read merges a long history,
// every mergeEvery-th change keeps the whole.
const mergeEvery = 64

// goldenRatio is odd, so multiplying by it mixes a checksum and loses none of it.
const goldenRatio = 0x9e3779b97f4a7c15

// tables is an index with the lock that lets frozen graphs read it as it grows.
type tables struct {
	mu sync.RWMutex
	*index.Index
}

// totals are kept up to date during the fold, because working them out later would
// take a scan of the whole graph. Each frozen graph has its own copy.
type totals struct {
	Kinds     map[uint32]int // nodes, by the name of their kind
	Relations int
	Checksum  uint64   // of the last event; only the builder reads it
	Open      []uint32 // names of the open runs, oldest first
	Skipped   oddity   // ops on absent nodes
	Repeated  oddity   // events with an id that was seen before
}

// oddity counts lines of one sort that fold but deserve a warning, and says where the first is.
type oddity struct {
	Count int
	First string
}

func (t totals) clone() totals {
	t.Kinds, t.Open = maps.Clone(t.Kinds), slices.Clone(t.Open)
	return t
}

// builder applies events to tables. Its caller holds the write lock.
type builder struct {
	*tables
	totals
	actor  []byte // scratch
	recent struct {
		id    []byte // of the last event
		cause []byte // the last cause that was looked up, and its event
		event uint32
	}
}

func newBuilder(ix *index.Index) *builder {
	return &builder{tables: &tables{Index: ix}, totals: totals{Kinds: map[uint32]int{}}}
}

// place says where a line is, for messages.
type place struct {
	file          string
	segment, line int
}

func (b *builder) apply(line *parsed, at place) {
	e := &line.Event
	b.Checksum = bits.RotateLeft64(b.Checksum*goldenRatio, 31) ^ line.lineHash
	counts := b.Counts()
	number := counts.Events + 1
	b.actor = append(append(append(b.actor[:0], e.ActorKind...), 0), e.ActorID...)
	record := index.Event{
		Time: e.Time, Checksum: b.Checksum, Kind: b.Intern(e.Kind), Actor: b.Intern(b.actor),
		Cause: b.cause(e.Cause, number), Ops: counts.Ops, Segment: uint32(at.segment),
	}
	var kept []byte
	if b.markRun(e, &record, number) {
		kept = e.Payload
	} else {
		record.Run = b.runOf(e, record.Cause, number)
	}
	if !b.AddEvent(record, e.ID, line.idHash, kept) {
		b.Repeated.Count++
		if b.Repeated.Count == 1 {
			b.Repeated.First = fmt.Sprintf("%s line %d, %q", at.file, at.line, e.ID)
		}
	}
	b.recent.id = append(b.recent.id[:0], e.ID...)
	for i := range e.Ops {
		if op := &e.Ops[i]; !b.applyOp(op, number, record.Run) {
			b.Skipped.Count++
			if b.Skipped.Count == 1 {
				b.Skipped.First = fmt.Sprintf("%s line %d, %s of %q", at.file, at.line, op.Type, op.ID)
			}
		}
	}
}

// cause returns the number of the event with an id. That is nearly always the previous
// event or the start of its run, so both are tried before the index.
func (b *builder) cause(id []byte, number uint32) uint32 {
	switch {
	case id == nil:
		return 0
	case b.Repeated.Count == 0 && len(id) > 0 && bytes.Equal(id, b.recent.id):
		return number - 1
	case b.recent.event == 0 || !bytes.Equal(id, b.recent.cause):
		b.recent.cause, b.recent.event = append(b.recent.cause[:0], id...), b.FindEvent(id, index.Hash(id))
	}
	return b.recent.event
}

// markRun notes the start or finish of a run, and reports whether e is one.
func (b *builder) markRun(e *envelope.Event, record *index.Event, number uint32) bool {
	started := string(e.Kind) == envelope.RunStarted
	if !started && string(e.Kind) != envelope.RunFinished {
		return false
	}
	id, ok := rawjson.Text(e.Payload, "run_id")
	if !ok {
		return false
	}
	record.Run = b.Intern([]byte(id))
	record.PrevMark = b.Push(record.Run, index.Marks, number)
	record.PrevKind = b.Push(record.Kind, index.Events, number)
	if record.PrevMark != 0 {
		b.Open = slices.DeleteFunc(b.Open, func(run uint32) bool { return run == record.Run })
	}
	if started {
		b.Open = append(b.Open, record.Run)
	}
	return true
}

// runOf finds the run that an event belongs to: the one that it names, else
// that of its cause, if they are a pair or the cause starts a run that is still open.
func (b *builder) runOf(e *envelope.Event, cause, number uint32) uint32 {
	if e.Correlation != nil {
		run := b.FindName(e.Correlation)
		if b.Head(run, index.Marks) != 0 {
			return run
		}
	}
	if cause == 0 {
		return 0
	}
	c := b.Event(cause)
	if e.IsOps() && cause == number-1 || b.Head(c.Run, index.Marks) == cause && slices.Contains(b.Open, c.Run) {
		return c.Run
	}
	return 0
}

// applyOp adds an op to the tables. It skips one that needs an absent node, and returns false.
func (b *builder) applyOp(op *envelope.Op, event, run uint32) bool {
	number := b.Counts().Ops + 1
	record := index.Op{Type: uint8(op.Type), Event: event}
	var whole []byte
	switch op.Type {
	case envelope.CreateNode:
		b.createNode(op, &record, number, run)
	case envelope.CreateRelation, envelope.DeleteRelation:
		b.changeRelation(op, &record, number)
	default:
		record.Node = b.FindName(op.ID)
		head := b.Head(record.Node, index.Changes)
		if head == 0 {
			return false
		}
		last := b.Op(head)
		record.To, record.Label = last.To, last.Label
		if op.Type == envelope.AttachArtifact {
			record.Prev = b.Push(record.Node, index.Artifacts, number)
			break
		}
		record.Flags, record.Unmerged = last.Flags|flagOf(op.Type), last.Unmerged+1
		if record.Unmerged >= mergeEvery {
			record.Unmerged = mergeEvery
			merged := rawjson.Merge(b.props(head), changeOf(op.Type, op.Data))
			if len(merged) <= index.MaxText {
				record.Unmerged, whole = 0, merged
			}
		}
		record.Prev = b.Push(record.Node, index.Changes, number)
	}
	b.AddOp(record, op.Data, whole)
	return true
}

func (b *builder) createNode(op *envelope.Op, record *index.Op, number, run uint32) {
	record.Node, record.Label, record.To = b.Intern(op.ID), b.Intern(op.Label), number
	record.PrevTo = b.Push(record.Label, index.OfKind, number)
	record.Prev = b.Push(record.Node, index.Changes, number)
	if record.Prev != 0 {
		b.Kinds[b.Op(record.Prev).Label]--
	} else {
		b.Push(record.Node, index.First, number)
		if run != 0 {
			record.PrevRun = b.Push(run, index.Made, number)
		}
	}
	b.Kinds[record.Label]++
}

func (b *builder) changeRelation(op *envelope.Op, record *index.Op, number uint32) {
	record.Node, record.Label, record.To = b.Intern(op.ID), b.Intern(op.Label), b.Intern(op.To)
	if op.Type == envelope.CreateRelation {
		b.Relations++
	} else {
		for _, i := range b.liveRelations(record.Node, index.Out, number) {
			live := b.Op(i)
			if live.Label == record.Label && live.To == record.To {
				b.Relations--
			}
		}
	}
	record.Prev = b.Push(record.Node, index.Out, number)
	record.PrevTo = b.Push(record.To, index.In, number)
}

func flagOf(t envelope.OpType) uint8 {
	switch t {
	case envelope.MarkStale:
		return flagStale
	case envelope.TombstoneNode:
		return flagTombstoned
	}
	return 0
}

// changeOf returns what an op merges into a node's props.
func changeOf(t envelope.OpType, data []byte) []byte {
	switch t {
	case envelope.MarkStale:
		return rawjson.Object{}.Raw("stale_reason", data)
	case envelope.TombstoneNode:
		return rawjson.Object{}.Raw("tombstone_reason", data)
	}
	return data
}

// props merges a node's props as of one of its changes.
func (t *tables) props(change uint32) []byte {
	op := t.Op(change)
	switch {
	case op.To == change || op.Type == 0:
		return t.OpData(change)
	case op.Unmerged == 0:
		return t.OpWhole(change)
	}
	return rawjson.Merge(t.props(op.Prev), changeOf(envelope.OpType(op.Type), t.OpData(change)))
}

type triple struct{ from, rel, to uint32 }

// liveRelations lists, oldest first, the creations on a node's Out or In list
// that are not deleted as of the op numbered limit.
func (t *tables) liveRelations(node uint32, list index.List, limit uint32) (live []uint32) {
	var deleted map[triple]bool
	for i := t.Head(node, list); i != 0; {
		op := t.Op(i)
		key := (triple{op.Node, op.Label, op.To})
		switch {
		case i > limit:
		case envelope.OpType(op.Type) == envelope.DeleteRelation:
			if deleted == nil {
				deleted = map[triple]bool{}
			}
			deleted[key] = true
		case !deleted[key]:
			live = append(live, i)
		}
		i = op.Prev
		if list == index.In {
			i = op.PrevTo
		}
	}
	slices.Reverse(live)
	return live
}
