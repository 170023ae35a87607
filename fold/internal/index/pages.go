package index

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"
)

// A layer file is pages, each ending in a checksum that is salted with the
// layer and the page's place. So no stale, moved or half-written page is
// believed, and the file needs no fsync.
const (
	pageBytes   = 4096
	pagePayload = pageBytes - 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func pageSum(salt uint32, number uint64, payload []byte) uint32 {
	return crc32.Update(salt+uint32(number), castagnoli, payload)
}

// pageWriter cuts a stream of bytes into pages.
type pageWriter struct {
	w       io.Writer
	salt    uint32
	written uint64 // payload bytes
	buf     []byte
	err     error
}

func (p *pageWriter) write(b []byte) {
	for len(b) > 0 {
		n := min(len(b), int(pagePayload-p.written%pagePayload))
		p.buf, b, p.written = append(p.buf, b[:n]...), b[n:], p.written+uint64(n)
		if p.written%pagePayload == 0 {
			p.buf = binary.LittleEndian.AppendUint32(p.buf, pageSum(p.salt, p.written/pagePayload-1, p.buf[len(p.buf)-pagePayload:]))
			if len(p.buf) >= 64*pageBytes {
				p.flush()
			}
		}
	}
}

func (p *pageWriter) flush() {
	if p.err == nil {
		_, p.err = p.w.Write(p.buf)
	}
	p.buf = p.buf[:0]
}

func (p *pageWriter) close() error {
	p.write(make([]byte, (pagePayload-p.written%pagePayload)%pagePayload))
	p.flush()
	return p.err
}

// pageReader reads and keeps pages as they are needed. A read that fails gives
// zeros and sets damaged.
type pageReader struct {
	file    *os.File
	salt    uint32
	size    uint64 // of all the payload
	groups  []atomic.Pointer[pageGroup]
	loaded  atomic.Int64 // how many times a page was read
	damaged atomic.Bool
}

// Pages are found in two steps, so that opening a large file costs next to nothing.
type pageGroup [groupPages]atomic.Pointer[[pageBytes]byte]

const groupPages = 128

// keptPages bounds the memory of a question that reads much of a large file.
const keptPages = 16 << 20 / pageBytes

func (p *pageReader) page(number uint64) []byte {
	if number/groupPages >= uint64(len(p.groups)) {
		return nil
	}
	group := p.groups[number/groupPages].Load()
	if group == nil {
		group = new(pageGroup)
		p.groups[number/groupPages].Store(group) // the loser of a race only reads its page again
	}
	slot := &group[number%groupPages]
	page := slot.Load()
	if page == nil {
		page = new([pageBytes]byte)
		_, err := p.file.ReadAt(page[:], int64(number*pageBytes))
		if err != nil || !p.sound(number, page[:]) {
			return nil
		}
		slot.Store(page)
		if p.loaded.Add(1)%keptPages == 0 {
			p.forget()
		}
	}
	return page[:pagePayload]
}

func (p *pageReader) forget() {
	for i := range p.groups {
		p.groups[i].Store(nil)
	}
}

func (p *pageReader) read(offset uint64, into []byte) {
	for rest := into; len(rest) > 0; {
		page := p.page(offset / pagePayload)
		if page == nil {
			p.damaged.Store(true)
			clear(into)
			return
		}
		n := copy(rest, page[offset%pagePayload:])
		rest, offset = rest[n:], offset+uint64(n)
	}
}

// readThrough is read for many pages at once, which it passes through scratch and does not keep.
// It reports whether they were sound.
func (p *pageReader) readThrough(offset uint64, into []byte, scratch *[]byte) bool {
	number, within := offset/pagePayload, int(offset%pagePayload)
	size := (within + len(into) + pagePayload - 1) / pagePayload * pageBytes
	*scratch = slices.Grow((*scratch)[:0], size)[:size]
	if _, err := p.file.ReadAt(*scratch, int64(number*pageBytes)); err != nil {
		return false
	}
	for page := range slices.Chunk(*scratch, pageBytes) {
		if !p.sound(number, page) {
			return false
		}
		into = into[copy(into, page[within:pagePayload]):]
		number, within = number+1, 0
	}
	return true
}

func (p *pageReader) sound(number uint64, page []byte) bool {
	return binary.LittleEndian.Uint32(page[pagePayload:]) == pageSum(p.salt, number, page[:pagePayload])
}

// record is what can be stored as its bytes in memory: it holds no pointers.
type record interface {
	Event | Mark | Op | name | movedName | uint64 | byte
}

func bytesOf[T record](records []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(records))), uintptr(len(records))*unsafe.Sizeof(*new(T)))
}

func readRecord[T record](p *pageReader, section, i uint64) T {
	var r [1]T
	p.read(section+i*uint64(unsafe.Sizeof(r)), bytesOf(r[:]))
	return r[0]
}
