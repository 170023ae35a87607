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
	trunk *Index // of a branch, which has no lower layers of its own

	// Rebuild folds the checkpoint's events again, or fails if the log no longer starts
	// with them. It is called at most once, when a checkpoint page turns out to be damaged.
	Rebuild func(events uint32) (*Index, error)
	healing sync.Once
	failure atomic.Pointer[error]
}

// New returns an empty index.
func New() *Index {
	ix := &Index{top: newMemoryLayer(Counts{})}
	ix.lower.Store(new([]layer))
	return ix
}

// Hash is the hash by which ids and names are found.
func Hash(b []byte) uint32 { return uint32(xxhash.Sum64(b)) }

// Counts returns how many records each table holds.
func (ix *Index) Counts() Counts { return ix.top.end() }

// Err reports that a checkpoint was damaged and the log could not replace it,
// so that some answers were empty.
func (ix *Index) Err() error {
	if ix.trunk != nil {
		return ix.trunk.Err()
	}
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
		if ix.healIfDamaged(l) {
			return below(ix, ask)
		}
		if found {
			return got
		}
	}
	return answer
}

func (ix *Index) healIfDamaged(l layer) bool {
	file, ok := l.(*fileLayer)
	damaged := ok && file.damaged.Load()
	if damaged {
		ix.healing.Do(ix.heal)
	}
	return damaged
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

// inLayer calls get with the layer that holds a record. Count picks the record's table.
func inLayer[T any](ix *Index, i uint32, count func(Counts) uint32, get func(layer) T) T {
	switch {
	case i > count(ix.top.base):
		return get(&ix.top)
	case ix.trunk != nil:
		return inLayer(ix.trunk, i, count, get)
	}
	return below(ix, func(l layer) (none T, found bool) {
		if i <= count(l.start()) {
			return none, false
		}
		return get(l), true
	})
}

func (c Counts) events() uint32 { return c.Events }
func (c Counts) marks() uint32  { return c.Marks }
func (c Counts) ops() uint32    { return c.Ops }
func (c Counts) names() uint32  { return c.Names }

// Event returns an event.
func (ix *Index) Event(i uint32) Event {
	if i > ix.top.base.Events {
		return ix.top.event(i)
	}
	return inLayer(ix, i, Counts.events, func(l layer) Event { return l.event(i) })
}

// EventID returns an event's id.
func (ix *Index) EventID(i uint32) []byte {
	return inLayer(ix, i, Counts.events, func(l layer) []byte { return l.event(i).id.in(l) })
}

// Mark returns a mark.
func (ix *Index) Mark(i uint32) Mark {
	return inLayer(ix, i, Counts.marks, func(l layer) Mark { return l.mark(i) })
}

// MarkPayload returns the payload of a mark's event.
func (ix *Index) MarkPayload(i uint32) []byte {
	return inLayer(ix, i, Counts.marks, func(l layer) []byte { return l.text(l.mark(i).payload) })
}

// Op returns an op.
func (ix *Index) Op(i uint32) Op {
	if i > ix.top.base.Ops {
		return ix.top.op(i)
	}
	return inLayer(ix, i, Counts.ops, func(l layer) Op { return l.op(i) })
}

// OpData returns what was kept with an op.
func (ix *Index) OpData(i uint32) []byte {
	return inLayer(ix, i, Counts.ops, func(l layer) []byte { return l.text(l.op(i).data) })
}

// Name returns the text of a name; that of 0 is empty.
func (ix *Index) Name(i uint32) []byte {
	return inLayer(ix, i, Counts.names, func(l layer) []byte { return l.text(l.name(i).text) })
}

// Head returns the newest record on one of a name's lists.
func (ix *Index) Head(name uint32, list List) uint32 {
	switch {
	case name > ix.top.base.Names:
		return ix.top.nameAt(name).heads[list]
	case ix.trunk != nil && ix.top.movedHeads[name] == nil:
		return ix.rewind(list, ix.trunk.Head(name, list))
	}
	return ix.heads(name)[list]
}

func (ix *Index) heads(name uint32) (h heads) {
	switch {
	case name == 0:
		return h
	case name > ix.top.base.Names:
		return ix.top.nameAt(name).heads
	case ix.top.movedHeads[name] != nil:
		return *ix.top.movedHeads[name]
	case ix.trunk != nil:
		for list := range lists {
			h[list] = ix.Head(name, list)
		}
		return h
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
	i := ix.top.findEvent(id, hash)
	switch {
	case i != 0 || ix.top.base.Events == 0:
		return i
	case ix.trunk != nil:
		return within(ix.trunk.FindEvent(id, hash), ix.top.base.Events)
	}
	return below(ix, func(l layer) (uint32, bool) {
		i := l.findEvent(id, hash)
		return i, i != 0
	})
}

// FindName returns the number of a name, or 0.
func (ix *Index) FindName(s []byte) uint32 { return ix.findName(s, Hash(s)) }

func (ix *Index) findName(s []byte, hash uint32) uint32 {
	i := ix.top.findName(s, hash)
	switch {
	case i != 0 || ix.top.base.Names == 0:
		return i
	case ix.trunk != nil:
		return within(ix.trunk.findName(s, hash), ix.top.base.Names)
	}
	return below(ix, func(l layer) (uint32, bool) {
		i := l.findName(s, hash)
		return i, i != 0
	})
}

// Intern returns the number of a name, adding it if it is new.
func (ix *Index) Intern(s []byte) uint32 {
	hash := Hash(s)
	i := ix.findName(s, hash)
	if i == 0 {
		i = ix.top.addName(s, hash)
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
		h = new(ix.heads(name))
		ix.top.movedHeads[name] = h
	}
	return h
}

// AddEvent appends an event, and reports whether its id is new.
func (ix *Index) AddEvent(e Event, id []byte, hash uint32) (unique bool) {
	unique = ix.FindEvent(id, hash) == 0
	ix.top.addEvent(e, id)
	if unique {
		ix.top.eventIDs.add(hash, ix.top.base.Events+ix.top.events.n)
	}
	return unique
}

// AddMark appends a mark.
func (ix *Index) AddMark(mark Mark, payload []byte) { ix.top.addMark(mark, payload) }

// AddOp appends an op.
func (ix *Index) AddOp(op Op, data []byte) { ix.top.addOp(op, data) }

// Prefetch loads the places where ids and names with these hashes are looked up. In a large
// index each is a miss in the processor's cache, and it can wait for many at once.
func (ix *Index) Prefetch(eventIDs, names []uint32) {
	ix.top.eventIDs.prefetch(eventIDs)
	ix.top.nameIDs.prefetch(names)
}

// Expect makes room at once for the top layer to grow by a factor, which spares growing it in steps.
func (ix *Index) Expect(factor float64) {
	for _, h := range [...]*hashTable{&ix.top.eventIDs, &ix.top.nameIDs} {
		h.reserve(int(float64(h.n) * factor))
	}
}
