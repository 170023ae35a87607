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

// data returns an op's props, reason or artifact.
func (t *tables) data(op uint32) []byte {
	data, _, _ := bytes.Cut(t.OpData(op), wholeFollows)
	return data
}

// props merges a node's props as of one of its changes.
func (t *tables) props(change uint32) []byte {
	op := t.Op(change)
	switch {
	case op.To == change || op.Type == 0:
		return t.OpData(change)
	case op.Unmerged == 0:
		_, whole, _ := bytes.Cut(t.OpData(change), wholeFollows)
		return whole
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
