package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
)

// layerVersion changes whenever a record, or what the fold makes of a log,
// changes. Written in the machine's byte order, it also tells machines apart.
const layerVersion = 0x666f6c64_00000005

// header ends a layer file. It gives where each section starts in the pages' payload.
type header struct {
	Version, ID, Parent uint64
	Start, End          Counts

	Events, Marks, Ops, Names, Text, EventIDs, NameIDs, Moved, State uint64
	EventSlots, NameSlots, MovedCount, StateSize                     uint64
}

type movedName struct {
	name  uint32
	heads heads
}

// fileLayer is a layer on disk.
type fileLayer struct {
	pageReader
	header
	state []byte // the fold's own, opaque here
}

func (f *fileLayer) start() Counts { return f.Start }

func (f *fileLayer) event(i uint32) Event {
	return readRecord[Event](&f.pageReader, f.Events, uint64(i-f.Start.Events-1))
}

func (f *fileLayer) mark(i uint32) Mark {
	return readRecord[Mark](&f.pageReader, f.Marks, uint64(i-f.Start.Marks-1))
}

func (f *fileLayer) op(i uint32) Op {
	return readRecord[Op](&f.pageReader, f.Ops, uint64(i-f.Start.Ops-1))
}

func (f *fileLayer) name(i uint32) name {
	return readRecord[name](&f.pageReader, f.Names, uint64(i-f.Start.Names-1))
}

func (f *fileLayer) text(t text) []byte {
	offset, size := t.span()
	if size == 0 {
		return nil
	}
	offset += f.Text
	within := int(offset % pagePayload)
	if within+size <= pagePayload {
		if page := f.page(offset / pagePayload); page != nil {
			return page[within:][:size:size]
		}
	}
	b := make([]byte, size)
	f.read(offset, b)
	return b
}

func (f *fileLayer) slots(section uint64) func(uint64) uint64 {
	return func(i uint64) uint64 { return readRecord[uint64](&f.pageReader, section, i) }
}

func (f *fileLayer) findEvent(id []byte, hash uint32) uint32 {
	slots := f.slots(f.EventIDs)
	if f.EventSlots*slotBytes >= keptPages*pageBytes { // lookups fall all over it, so its pages would only push out others
		passing := passingSlots.Get().(*someSlots)
		defer passingSlots.Put(passing)
		slots = passing.of(f, f.EventIDs)
	}
	return probe(f.EventSlots, slots, hash, func(i uint32) bool { return f.event(i).id.is(f, id) })
}

const slotBytes = 8

// someSlots is a few neighbouring slots of a hash table, which are read without keeping their pages.
type someSlots struct {
	slots [16]uint64
	pages []byte
}

var passingSlots = sync.Pool{New: func() any { return new(someSlots) }}

func (s *someSlots) of(f *fileLayer, section uint64) func(uint64) uint64 {
	const few = uint64(len(s.slots))
	held := uint64(math.MaxUint64)
	return func(i uint64) uint64 {
		if i/few != held {
			held = i / few
			if !f.readThrough(section+held*few*slotBytes, bytesOf(s.slots[:]), &s.pages) {
				f.damaged.Store(true)
				clear(s.slots[:])
			}
		}
		return s.slots[i%few]
	}
}

func (f *fileLayer) findName(s []byte, hash uint32) uint32 {
	return probe(f.NameSlots, f.slots(f.NameIDs), hash, func(i uint32) bool { return bytes.Equal(f.text(f.name(i).text), s) })
}

func (f *fileLayer) moved(name uint32) (heads, bool) {
	i := sort.Search(int(f.MovedCount), func(i int) bool { return f.movedAt(i).name >= name })
	if i == int(f.MovedCount) || f.movedAt(i).name != name {
		return heads{}, false
	}
	return f.movedAt(i).heads, true
}

func (f *fileLayer) movedAt(i int) movedName {
	return readRecord[movedName](&f.pageReader, f.Moved, uint64(i))
}

func writeLayer(w io.Writer, m *memoryLayer, id, parent uint64, state []byte) error {
	h := header{
		Version: layerVersion, ID: id, Parent: parent, Start: m.base, End: m.end(),
		EventSlots: uint64(len(m.eventIDs.slots)), NameSlots: uint64(len(m.nameIDs.slots)),
		MovedCount: uint64(len(m.movedHeads)), StateSize: uint64(len(state)),
	}
	p := &pageWriter{w: w, salt: uint32(h.ID)}
	section := func(b []byte) (start uint64) {
		start = p.written
		p.write(b)
		return start
	}
	h.State = section(state)
	h.Events, h.Marks = writeTable(p, &m.events), writeTable(p, &m.marks)
	h.Ops, h.Names = writeTable(p, &m.ops), writeTable(p, &m.names)
	h.EventIDs, h.NameIDs = section(bytesOf(m.eventIDs.slots)), section(bytesOf(m.nameIDs.slots))
	h.Moved = p.written
	for _, name := range slices.Sorted(maps.Keys(m.movedHeads)) {
		p.write(bytesOf([]movedName{{name, *m.movedHeads[name]}}))
	}
	h.Text = p.written
	for i := range m.arena.chunks.n {
		p.write((*m.arena.chunks.at(i))[:chunkBytes])
	}
	if err := p.close(); err != nil {
		return err
	}
	trailer, err := binary.Append(nil, binary.NativeEndian, h)
	if err == nil {
		_, err = w.Write(binary.LittleEndian.AppendUint32(trailer, pageSum(0, 0, trailer)))
	}
	return err
}

func writeTable[T record](p *pageWriter, t *table[T]) (start uint64) {
	start = p.written
	for i, page := range t.pages {
		p.write(bytesOf(page[:min(pageRecords, int(t.n)-i*pageRecords)]))
	}
	return start
}

var errBadLayer = errors.New("not a whole layer of this version")

func openLayer(path string) (*fileLayer, error) {
	// On Windows a file that is opened in this way can be replaced while it is open.
	file, err := os.OpenInRoot(filepath.Split(path))
	if err != nil {
		return nil, err
	}
	f := &fileLayer{pageReader: pageReader{file: file}}
	if err := f.readHeader(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func (f *fileLayer) readHeader() error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	size := binary.Size(header{})
	trailer := make([]byte, size+4)
	body := info.Size() - int64(len(trailer))
	if _, err := f.file.ReadAt(trailer, body); err != nil {
		return err
	}
	_, err = binary.Decode(trailer, binary.NativeEndian, &f.header)
	if err != nil || f.Version != layerVersion || binary.LittleEndian.Uint32(trailer[size:]) != pageSum(0, 0, trailer[:size]) {
		return errBadLayer
	}
	f.salt, f.groups = uint32(f.ID), make([]atomic.Pointer[pageGroup], body/pageBytes/groupPages+1)
	f.size = uint64(body) / pageBytes * pagePayload
	f.state = make([]byte, f.StateSize)
	f.read(f.State, f.state)
	if f.damaged.Load() {
		return errBadLayer
	}
	return nil
}
