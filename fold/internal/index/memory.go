package index

import "bytes"

// layer holds the records numbered after start. A lookup that finds nothing gives 0.
type layer interface {
	start() Counts
	event(i uint32) Event
	mark(i uint32) Mark
	op(i uint32) Op
	name(i uint32) name
	text(t text) []byte
	findEvent(id []byte, hash uint32) uint32
	findName(s []byte, hash uint32) uint32
	// moved returns the heads of a lower layer's name, if this layer changed them.
	moved(name uint32) (heads, bool)
}

// memoryLayer is the layer that is written to.
type memoryLayer struct {
	base              Counts
	events            table[Event]
	marks             table[Mark]
	ops               table[Op]
	names             table[name]
	arena             arena
	eventIDs, nameIDs hashTable
	movedHeads        map[uint32]*heads
}

func newMemoryLayer(base Counts) memoryLayer {
	return memoryLayer{base: base, movedHeads: map[uint32]*heads{}}
}

func (m *memoryLayer) end() Counts {
	return Counts{Events: m.base.Events + m.events.n, Marks: m.base.Marks + m.marks.n, Ops: m.base.Ops + m.ops.n, Names: m.base.Names + m.names.n}
}

func (m *memoryLayer) addEvent(e Event, id []byte) {
	var packed bool
	if e.id, packed = packID(id); !packed {
		e.id = eventID{high: uint64(m.arena.add(idShelf, id))}
	}
	*m.events.add() = e
}

func (m *memoryLayer) addMark(mark Mark, payload []byte) {
	mark.payload = m.arena.add(markShelf, payload)
	*m.marks.add() = mark
}

func (m *memoryLayer) addOp(op Op, data []byte) {
	op.data = m.arena.addShared(firstOpShelf+op.Label%(shelves-firstOpShelf), data)
	*m.ops.add() = op
}

func (m *memoryLayer) addName(s []byte, hash uint32) (number uint32) {
	m.names.add().text = m.arena.add(nameShelf, s)
	number = m.base.Names + m.names.n
	m.nameIDs.add(hash, number)
	return number
}

func (m *memoryLayer) start() Counts        { return m.base }
func (m *memoryLayer) event(i uint32) Event { return *m.events.at(i - m.base.Events - 1) }
func (m *memoryLayer) mark(i uint32) Mark   { return *m.marks.at(i - m.base.Marks - 1) }
func (m *memoryLayer) op(i uint32) Op       { return *m.ops.at(i - m.base.Ops - 1) }
func (m *memoryLayer) name(i uint32) name   { return *m.nameAt(i) }
func (m *memoryLayer) text(t text) []byte   { return m.arena.get(t) }

func (m *memoryLayer) nameAt(i uint32) *name { return m.names.at(i - m.base.Names - 1) }

func (m *memoryLayer) findEvent(id []byte, hash uint32) uint32 {
	return m.eventIDs.find(hash, func(i uint32) bool { return m.event(i).id.is(m, id) })
}

func (m *memoryLayer) findName(s []byte, hash uint32) uint32 {
	return m.nameIDs.find(hash, func(i uint32) bool { return bytes.Equal(m.text(m.nameAt(i).text), s) })
}

func (m *memoryLayer) moved(name uint32) (heads, bool) {
	if h := m.movedHeads[name]; h != nil {
		return *h, true
	}
	return heads{}, false
}
