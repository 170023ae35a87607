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
	source []byte // scratch
	recent struct {
		id    []byte // of the last event
		cause []byte // the last cause that was looked up, and its event
		event uint32
		names recentNames
	}
}

func newBuilder(ix *index.Index) *builder {
	return &builder{tables: &tables{mu: new(sync.RWMutex), Index: ix}, totals: totals{Kinds: map[uint32]int{}}}
}

// place says where a line is, for messages.
type place struct {
	file string
	line int
}

func (b *builder) apply(line *parsed, at place) {
	e := &line.Event
	b.Checksum = bits.RotateLeft64(b.Checksum*goldenRatio, 31) ^ line.lineHash
	counts := b.Counts()
	number := counts.Events + 1
	b.source = source{e.Kind, e.ActorKind, e.ActorID}.encode(b.source[:0])
	record := index.Event{
		Time: e.Time, Checksum: b.Checksum, Source: b.intern(b.source), Cause: b.cause(e.Cause, number), Ops: counts.Ops,
	}
	b.noteTime(number, e.Time)
	if string(e.Kind) == forkCreated {
		b.Forks = append(b.Forks, number)
	}
	record.Run = b.markRun(e, number)
	if record.Run == 0 {
		record.Run = b.runOf(e, record.Cause, number)
	}
	if !b.AddEvent(record, e.ID, line.idHash) {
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

// markRun notes the start or finish of a run. It returns the run, or 0 if e is neither.
func (b *builder) markRun(e *envelope.Event, number uint32) (run uint32) {
	started := string(e.Kind) == envelope.RunStarted
	if !started && string(e.Kind) != envelope.RunFinished {
		return 0
	}
	id := rawjson.Member(e.Payload, "run_id")
	if !rawjson.IsString(id) {
		return 0
	}
	run = b.intern(rawjson.View(id))
	next := b.Counts().Marks + 1
	mark := index.Mark{
		Event: number, Starts: started, PrevRun: b.Push(run, index.Marks, next), PrevKind: b.Push(b.intern(e.Kind), index.Events, next),
	}
	b.AddMark(mark, e.Payload)
	if mark.PrevRun != 0 {
		b.Open = slices.DeleteFunc(b.Open, func(open uint32) bool { return open == run })
	}
	if started {
		b.Open = append(b.Open, run)
	}
	return run
}

// runOf finds the run that an event belongs to: the one that it names, else
// that of its cause, if they are a pair or the cause starts a run that is still open.
func (b *builder) runOf(e *envelope.Event, cause, number uint32) uint32 {
	if e.Correlation != nil {
		run := b.findName(e.Correlation)
		if b.Head(run, index.Marks) != 0 {
			return run
		}
	}
	if cause == 0 {
		return 0
	}
	run := b.Event(cause).Run
	if e.IsOps() && cause == number-1 {
		return run
	}
	last := b.Mark(b.Head(run, index.Marks))
	if last.Starts && last.Event == cause {
		return run
	}
	return 0
}

// applyOp adds an op to the tables. It skips one that needs an absent node, and returns false.
func (b *builder) applyOp(op *envelope.Op, event, run uint32) bool {
	number := b.Counts().Ops + 1
	record := index.Op{Type: uint8(op.Type), Event: event}
	data := op.Data
	switch op.Type {
	case envelope.CreateNode:
		b.createNode(op, &record, number, run)
	case envelope.CreateRelation, envelope.DeleteRelation:
		b.changeRelation(op, &record, number)
	default:
		record.Node = b.findName(op.ID)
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
		record.Status = statusAfter(op, last.Status)
		if record.Unmerged >= mergeEvery {
			record.Unmerged = mergeEvery
			merged := rawjson.Merge(props(b.Index, head), changeOf(op.Type, op.Data))
			if len(data)+len(merged) < index.MaxText {
				record.Unmerged, data = 0, slices.Concat(data, wholeFollows, merged)
			}
		}
		record.Prev = b.Push(record.Node, index.Changes, number)
	}
	b.AddOp(record, data)
	return true
}

func (b *builder) createNode(op *envelope.Op, record *index.Op, number, run uint32) {
	record.Node, record.Label, record.To = b.intern(op.ID), b.intern(op.Label), number
	record.Status = statusAfter(op, noStatus)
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
	record.Node, record.Label, record.To = b.intern(op.ID), b.intern(op.Label), b.intern(op.To)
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
