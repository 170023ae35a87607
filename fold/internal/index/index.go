package index

import (
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// Index is the tables of one log. The bytes that it returns must not be changed.
type Index struct {
	top   memoryLayer
	lower atomic.Pointer[[]layer] // oldest first
	saved checkpoint

	// Rebuild folds the checkpoint's events again, or fails if the log no longer starts
	// with them. It is called at most once, when a checkpoint page turns out to be damaged.
	Rebuild func(events uint32) (*Index, error)
	healing sync.Once
	failure atomic.Pointer[error]
}

// New returns an empty index.
func New() *Index {
	ix := &Index{top: memoryLayer{movedHeads: map[uint32]*heads{}}}
	ix.lower.Store(new([]layer))
	return ix
}

// Hash is the hash by which ids and names are found.
func Hash(b []byte) uint32 { return uint32(xxhash.Sum64(b)) }

// Counts returns how many records each table holds.
func (ix *Index) Counts() Counts {
	t := &ix.top
	return Counts{Events: t.base.Events + t.events.n, Ops: t.base.Ops + t.ops.n, Names: t.base.Names + t.names.n}
}

// Err reports that a checkpoint was damaged and the log could not replace it,
// so that some answers were empty.
func (ix *Index) Err() error {
	if err := ix.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// below asks the checkpoint layers, newest first, until one answers. If a
// page is damaged it replaces them all by a fresh fold and asks again.
func below[T any](ix *Index, ask func(layer) (T, bool)) (answer T) {
	layers := ix.lower.Load()
	for i := len(*layers) - 1; i >= 0; i-- {
		l := (*layers)[i]
		got, found := ask(l)
		if file, ok := l.(*fileLayer); ok && file.damaged.Load() {
			ix.healing.Do(ix.heal)
			return below(ix, ask)
		}
		if found {
			return got
		}
	}
	return answer
}

// heal replaces the checkpoint layers by a fresh fold, or records why it cannot.
func (ix *Index) heal() {
	ix.saved.discard()
	fresh, err := ix.Rebuild(ix.top.base.Events)
	if err != nil {
		ix.failure.Store(&err)
		ix.lower.Store(new([]layer))
		return
	}
	ix.lower.Store(&[]layer{&fresh.top})
}

func onEvent[T any](ix *Index, i uint32, get func(layer, Event) T) T {
	if i > ix.top.base.Events {
		return get(&ix.top, ix.top.event(i))
	}
	return below(ix, func(l layer) (none T, found bool) {
		if i <= l.start().Events {
			return none, false
		}
		return get(l, l.event(i)), true
	})
}

func onOp[T any](ix *Index, i uint32, get func(layer, Op) T) T {
	if i > ix.top.base.Ops {
		return get(&ix.top, ix.top.op(i))
	}
	return below(ix, func(l layer) (none T, found bool) {
		if i <= l.start().Ops {
			return none, false
		}
		return get(l, l.op(i)), true
	})
}

// Event returns an event.
func (ix *Index) Event(i uint32) Event {
	if i > ix.top.base.Events {
		return ix.top.event(i)
	}
	return onEvent(ix, i, func(_ layer, e Event) Event { return e })
}

// EventID returns an event's id.
func (ix *Index) EventID(i uint32) []byte {
	return onEvent(ix, i, func(l layer, e Event) []byte { return l.text(e.id) })
}

// EventData returns the payload that was kept with an event, if any.
func (ix *Index) EventData(i uint32) []byte {
	return onEvent(ix, i, func(l layer, e Event) []byte { return l.text(e.data) })
}

// Op returns an op.
func (ix *Index) Op(i uint32) Op {
	if i > ix.top.base.Ops {
		return ix.top.op(i)
	}
	return onOp(ix, i, func(_ layer, op Op) Op { return op })
}

// OpData returns an op's props, reason or artifact.
func (ix *Index) OpData(i uint32) []byte {
	return onOp(ix, i, func(l layer, op Op) []byte { return l.text(op.data) })
}

// OpWhole returns the node's whole props after an op, if they were kept.
func (ix *Index) OpWhole(i uint32) []byte {
	return onOp(ix, i, func(l layer, op Op) []byte { return l.text(op.whole) })
}

// Name returns the text of a name; that of 0 is empty.
func (ix *Index) Name(i uint32) []byte {
	if i > ix.top.base.Names {
		return ix.top.text(ix.top.nameAt(i).text)
	}
	return below(ix, func(l layer) ([]byte, bool) {
		if i <= l.start().Names {
			return nil, false
		}
		return l.text(l.name(i).text), true
	})
}

// Head returns the newest record on one of a name's lists.
func (ix *Index) Head(name uint32, list List) uint32 {
	if name > ix.top.base.Names {
		return ix.top.nameAt(name).heads[list]
	}
	if h := ix.top.movedHeads[name]; h != nil {
		return h[list]
	}
	return ix.lowerHeads(name)[list]
}

func (ix *Index) lowerHeads(name uint32) heads {
	if name == 0 {
		return heads{}
	}
	return below(ix, func(l layer) (heads, bool) {
		if name > l.start().Names {
			return l.name(name).heads, true
		}
		return l.moved(name)
	})
}

// FindEvent returns the first event with an id, or 0.
func (ix *Index) FindEvent(id []byte, hash uint32) uint32 {
	if i := ix.top.findEvent(id, hash); i != 0 || ix.top.base.Events == 0 {
		return i
	}
	return below(ix, func(l layer) (uint32, bool) {
		i := l.findEvent(id, hash)
		return i, i != 0
	})
}

// FindName returns the number of a name, or 0.
func (ix *Index) FindName(s []byte) uint32 { return ix.findName(s, Hash(s)) }

func (ix *Index) findName(s []byte, hash uint32) uint32 {
	if i := ix.top.findName(s, hash); i != 0 || ix.top.base.Names == 0 {
		return i
	}
	return below(ix, func(l layer) (uint32, bool) {
		i := l.findName(s, hash)
		return i, i != 0
	})
}

// Intern returns the number of a name, adding it if it is new.
func (ix *Index) Intern(s []byte) uint32 {
	hash, t := Hash(s), &ix.top
	i := ix.findName(s, hash)
	if i == 0 {
		t.names.add().text = t.arena.add(s)
		i = t.base.Names + t.names.n
		t.nameIDs.add(hash, i)
	}
	return i
}

// Push makes a record the head of a list, and returns the one that was.
func (ix *Index) Push(name uint32, list List, record uint32) (previous uint32) {
	h := ix.writableHeads(name)
	previous, h[list] = h[list], record
	return previous
}

// writableHeads returns a name's heads in the top layer, copying them up if the name is a lower layer's.
func (ix *Index) writableHeads(name uint32) *heads {
	if name > ix.top.base.Names {
		return &ix.top.nameAt(name).heads
	}
	h := ix.top.movedHeads[name]
	if h == nil {
		h = new(ix.lowerHeads(name))
		ix.top.movedHeads[name] = h
	}
	return h
}

// AddEvent appends an event, and reports whether its id is new.
func (ix *Index) AddEvent(e Event, id []byte, hash uint32, data []byte) (unique bool) {
	t := &ix.top
	unique = ix.FindEvent(id, hash) == 0
	e.id, e.data = t.arena.add(id), t.arena.add(data)
	*t.events.add() = e
	if unique {
		t.eventIDs.add(hash, t.base.Events+t.events.n)
	}
	return unique
}

// AddOp appends an op.
func (ix *Index) AddOp(op Op, data, whole []byte) {
	op.data, op.whole = ix.top.arena.add(data), ix.top.arena.add(whole)
	*ix.top.ops.add() = op
}
