package index

import (
	"bytes"
	"math/bits"
)

const (
	pageRecords = 1 << 9
	chunkBytes  = 1 << 12
)

// table grows by pages, so that it never copies and never holds twice its size.
type table[T any] struct {
	pages []*[pageRecords]T
	n     uint32
}

func (t *table[T]) at(i uint32) *T { return &t.pages[i/pageRecords][i%pageRecords] }

func (t *table[T]) add() *T {
	if t.n%pageRecords == 0 {
		t.pages = append(t.pages, new([pageRecords]T))
	}
	t.n++
	return t.at(t.n - 1)
}

// Text of one sort goes on one shelf of the arena, so that reading many names, or
// the props of one kind of node, touches few pages. Ops are shelved by their label.
const (
	idShelf = iota
	markShelf
	nameShelf
	firstOpShelf
	shelves = 32
)

// arena holds text. Entry i of chunks is the memory from offset i*chunkBytes
// to the end of its allocation, so no text is ever split.
type arena struct {
	chunks  table[[]byte]
	shelves [shelves]shelf
	short   [48]text // by size, the last text that went through addShared
}

// shelf is what is free of an allocation, and how many chunks it has had in all.
type shelf struct {
	next, end uint64
	chunks    int
}

func (a *arena) add(onShelf uint32, b []byte) text {
	if len(b) == 0 {
		return 0
	}
	s := &a.shelves[onShelf]
	if s.next+uint64(len(b)) > s.end {
		// Allocations grow with the shelf, up to 64 chunks.
		n := max((len(b)+chunkBytes-1)/chunkBytes, min(s.chunks/4, 64))
		start, memory := uint64(a.chunks.n)*chunkBytes, make([]byte, n*chunkBytes)
		for i := range n {
			*a.chunks.add() = memory[i*chunkBytes:]
		}
		*s = shelf{next: start, end: start + uint64(len(memory)), chunks: s.chunks + n}
	}
	t := text(s.next<<textLenBits) | text(len(b))
	copy(a.get(t), b)
	s.next += uint64(len(b))
	return t
}

// addShared is add for text that often repeats if it is short, as a change of status does.
func (a *arena) addShared(onShelf uint32, b []byte) text {
	if len(b) >= len(a.short) {
		return a.add(onShelf, b)
	}
	last := &a.short[len(b)]
	if !bytes.Equal(a.get(*last), b) {
		*last = a.add(onShelf, b)
	}
	return *last
}

func (a *arena) get(t text) []byte {
	offset, size := t.span()
	if size == 0 {
		return nil
	}
	return (*a.chunks.at(uint32(offset / chunkBytes)))[offset%chunkBytes:][:size:size]
}

// hashTable maps hashes to record numbers by linear probing. A slot holds the
// hash in its upper half, so growing never looks at the keys.
type hashTable struct {
	slots []uint64
	n     int
	seen  uint64 // keeps the compiler from dropping the loads of prefetch
}

// probe returns the first number under hash that match accepts, or 0.
func probe(size uint64, slot func(i uint64) uint64, hash uint32, match func(number uint32) bool) uint32 {
	for i := uint64(hash); size > 0; i++ {
		s := slot(i & (size - 1))
		if s == 0 {
			break
		}
		if uint32(s>>32) == hash && match(uint32(s)) {
			return uint32(s)
		}
	}
	return 0
}

func (h *hashTable) find(hash uint32, match func(number uint32) bool) uint32 {
	return probe(uint64(len(h.slots)), func(i uint64) uint64 { return h.slots[i] }, hash, match)
}

func (h *hashTable) add(hash, number uint32) {
	h.n++
	h.reserve(h.n)
	h.place(uint64(hash)<<32 | uint64(number))
}

func (h *hashTable) prefetch(hashes []uint32) {
	if len(h.slots) == 0 {
		return
	}
	var seen uint64
	for _, hash := range hashes {
		seen |= h.slots[int(hash)&(len(h.slots)-1)]
	}
	h.seen = seen
}

// copy adds the entry in a slot of another table, if there is one.
func (h *hashTable) copy(slot uint64) {
	if slot != 0 {
		h.add(uint32(slot>>32), uint32(slot))
	}
}

// reserve makes room for n entries in all, with three slots in ten left empty.
func (h *hashTable) reserve(n int) {
	if n <= len(h.slots)/10*7 {
		return
	}
	old := h.slots
	h.slots = make([]uint64, max(64, 1<<bits.Len(uint(n/7*10+20))))
	for _, s := range old {
		if s != 0 {
			h.place(s)
		}
	}
}

func (h *hashTable) place(s uint64) {
	mask := uint64(len(h.slots) - 1)
	i := s >> 32 & mask
	for h.slots[i] != 0 {
		i = (i + 1) & mask
	}
	h.slots[i] = s
}
