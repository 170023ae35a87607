package fold

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// tables is an index with the lock that lets frozen graphs read it as it grows.
type tables struct {
	mu *sync.RWMutex
	*index.Index
	landmarks
	// Those of a branch start with the first shared events of a trunk, and use its lock.
	trunk  *tables
	shared uint32
}

// landmarks find a segment, a time or a fork in the log without a scan.
type landmarks struct {
	Segments []uint32 // how many events precede each segment but the first
	Latest   []int64  // the latest time up to the end of each stretch of events
	Forks    []uint32 // the events that started a branch
}

const stretchEvents = 1 << 13

// reach notes that the log has come to a segment, after so many events.
func (t *tables) reach(segment int, events uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.Segments) < segment {
		t.Segments = append(t.Segments, events)
	}
}

func (l *landmarks) segmentOf(event uint32) int {
	return sort.Search(len(l.Segments), func(i int) bool { return l.Segments[i] >= event })
}

func (l *landmarks) noteTime(event uint32, ms int64) {
	last := len(l.Latest) - 1
	switch {
	case last < 0:
		l.Latest = append(l.Latest, ms)
	case int((event-1)/stretchEvents) > last:
		l.Latest = append(l.Latest, max(ms, l.Latest[last]))
	default:
		l.Latest[last] = max(ms, l.Latest[last])
	}
}

// source is an event's kind and actor. They are kept as one name, because a log has few combinations of them.
type source struct{ kind, actorKind, actorID []byte }

func (s source) encode(into []byte) []byte {
	into = binary.LittleEndian.AppendUint32(into, uint32(len(s.kind)))
	into = binary.LittleEndian.AppendUint32(into, uint32(len(s.actorKind)))
	return append(append(append(into, s.kind...), s.actorKind...), s.actorID...)
}

func (t *tables) sourceOf(e index.Event) source {
	name := t.Name(e.Source)
	if len(name) == 0 { // the checkpoint is damaged, and Err says so
		return source{}
	}
	actor := 8 + binary.LittleEndian.Uint32(name)
	id := actor + binary.LittleEndian.Uint32(name[4:])
	return source{name[8:actor], name[actor:id], name[id:]}
}

func (t *tables) isOps(e index.Event) bool { return string(t.sourceOf(e).kind) == envelope.OpsApplied }

// wholeFollows parts an op's data from the node's whole props, where those are kept too. No JSON holds it.
var wholeFollows = []byte{0}

// dataOf returns an op's props, reason or artifact.
func dataOf(in records, op uint32) []byte {
	data, _, _ := bytes.Cut(in.OpData(op), wholeFollows)
	return data
}

// records is the index, or a reader of it.
type records interface {
	Event(i uint32) index.Event
	Op(i uint32) index.Op
	OpData(i uint32) []byte
	Head(name uint32, list index.List) uint32
}

// props merges a node's props as of one of its changes.
func props(in records, change uint32) []byte {
	op := in.Op(change)
	switch {
	case op.To == change || op.Type == 0:
		return in.OpData(change)
	case op.Unmerged == 0:
		_, whole, _ := bytes.Cut(in.OpData(change), wholeFollows)
		return whole
	}
	return rawjson.Merge(props(in, op.Prev), changeOf(envelope.OpType(op.Type), in.OpData(change)))
}

type triple struct{ from, rel, to uint32 }

// liveList goes down a node's Out or In list, by the creations that are not deleted as of the op numbered limit.
type liveList struct {
	in            records
	list          index.List
	limit, before uint32
	deleted       map[triple]bool

	number uint32 // of the creation that next came to
	op     index.Op
}

func liveOn(in records, node uint32, list index.List, limit uint32) liveList {
	return liveList{in: in, list: list, limit: limit, before: in.Head(node, list)}
}

func (l *liveList) next() bool {
	for l.before != 0 {
		l.number, l.op = l.before, l.in.Op(l.before)
		l.before = l.op.Prev
		if l.list == index.In {
			l.before = l.op.PrevTo
		}
		key := triple{l.op.Node, l.op.Label, l.op.To}
		switch {
		case l.number > l.limit:
		case envelope.OpType(l.op.Type) == envelope.DeleteRelation:
			if l.deleted == nil {
				l.deleted = map[triple]bool{}
			}
			l.deleted[key] = true
		case l.deleted == nil || !l.deleted[key]:
			return true
		}
	}
	return false
}

// liveRelations lists the creations of a [liveList], oldest first.
func (t *tables) liveRelations(node uint32, list index.List, limit uint32) (ops []uint32) {
	for live := liveOn(t, node, list, limit); live.next(); {
		ops = append(ops, live.number)
	}
	slices.Reverse(ops)
	return ops
}
