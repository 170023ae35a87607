package index

const (
	pageRecords = 1 << 9
	chunkBytes  = 1 << 16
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

// arena holds text. Entry i of chunks is the memory from offset i*chunkBytes
// to the end of its allocation, so no text is ever split.
type arena struct {
	chunks [][]byte
	used   uint64
}

func (a *arena) add(b []byte) text {
	if len(b) == 0 {
		return 0
	}
	end := uint64(len(a.chunks)) * chunkBytes
	if a.used+uint64(len(b)) > end {
		// Allocations grow with the arena, up to 16 chunks.
		n := max((len(b)+chunkBytes-1)/chunkBytes, min(len(a.chunks)/4, 16))
		memory := make([]byte, n*chunkBytes)
		for i := range n {
			a.chunks = append(a.chunks, memory[i*chunkBytes:])
		}
		a.used = end
	}
	t := text(a.used<<textLenBits) | text(len(b))
	copy(a.chunks[a.used/chunkBytes][a.used%chunkBytes:], b)
	a.used += uint64(len(b))
	return t
}

func (a *arena) get(t text) []byte {
	offset, size := t.span()
	if size == 0 {
		return nil
	}
	return a.chunks[offset/chunkBytes][offset%chunkBytes:][:size:size]
}

// hashTable maps hashes to record numbers by linear probing. A slot holds the
// hash in its upper half, so growing never looks at the keys.
type hashTable struct {
	slots []uint64
	n     int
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
	if h.n*10 > len(h.slots)*7 {
		h.resize(max(64, 2*len(h.slots)))
	}
	h.place(uint64(hash)<<32 | uint64(number))
}

func (h *hashTable) resize(size int) {
	old := h.slots
	h.slots = make([]uint64, size)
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
