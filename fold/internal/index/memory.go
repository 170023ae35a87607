package index

import "bytes"

// layer holds the records numbered after start. A lookup that finds nothing gives 0.
type layer interface {
	start() Counts
	event(i uint32) Event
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
	ops               table[Op]
	names             table[name]
	arena             arena
	eventIDs, nameIDs hashTable
	movedHeads        map[uint32]*heads
}

func (m *memoryLayer) start() Counts        { return m.base }
func (m *memoryLayer) event(i uint32) Event { return *m.events.at(i - m.base.Events - 1) }
func (m *memoryLayer) op(i uint32) Op       { return *m.ops.at(i - m.base.Ops - 1) }
func (m *memoryLayer) name(i uint32) name   { return *m.nameAt(i) }
func (m *memoryLayer) text(t text) []byte   { return m.arena.get(t) }

func (m *memoryLayer) nameAt(i uint32) *name { return m.names.at(i - m.base.Names - 1) }

func (m *memoryLayer) findEvent(id []byte, hash uint32) uint32 {
	return m.eventIDs.find(hash, func(i uint32) bool { return bytes.Equal(m.text(m.event(i).id), id) })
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
