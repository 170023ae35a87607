package eventlog

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/foldlog/foldlog/internal/durable"
)

// stamp identifies one state of a file without reading it.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

func stampOf(info fs.FileInfo, err error) (stamp, error) {
	if err != nil {
		return stamp{}, err
	}
	s := stamp{size: info.Size(), modified: info.ModTime().UnixNano()}
	s.inode, s.changed = identity(info)
	return s, nil
}

// settled reports whether any further write would give the file another stamp.
// Only what is read after that is known to belong to this one.
func (s stamp) settled() bool { return durable.Settled(time.Unix(0, s.modified)) }

// checksums remembers, across processes, the cursor at the end of each segment
// and the stamp that the file had then. It is how a cursor is verified without
// reading the history. It is only a cache: any fault in it costs one reading.
type checksums struct {
	mu    sync.Mutex
	path  string // empty keeps them in memory
	file  *os.File
	slots []byte
}

// A slot is eight little-endian words; the last is a checksum of the others.
const slotSize = 64

func (f *Files) checksums(stream Stream) *checksums {
	f.mu.Lock()
	defer f.mu.Unlock()
	sums := f.sums[stream]
	if sums == nil {
		sums = &checksums{}
		if f.opts.Local != "" {
			sums.path = filepath.Join(f.opts.Local, "cache", strings.ReplaceAll(stream.folder(), "/", "-")+".sums")
		}
		f.sums[stream] = sums
	}
	return sums
}

// checksum returns the cursor at the end of a segment, less its Sealed field.
func (f *Files) checksum(stream Stream, segment int) (Cursor, error) {
	path, sums := f.path(stream, segment), f.checksums(stream)
	s, err := stampOf(os.Stat(path))
	if err != nil {
		return Cursor{}, ErrReplaced
	}
	if end, known := sums.get(segment, s); known {
		return end, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Cursor{}, err
	}
	defer file.Close()
	settled := s.settled()
	end, err := newCursorReader(file, Cursor{Segment: segment}, s.size).drain()
	if err == nil && settled {
		sums.put(s, end)
	}
	return end, err
}

// verify checks that the file starts with what the cursor has seen.
func (c *checksums) verify(file io.ReaderAt, s stamp, at Cursor) error {
	if at.Offset == 0 {
		return nil
	}
	if at.Offset > s.size {
		return ErrReplaced
	}
	if at.MidLine && at.Offset < s.size {
		var next [1]byte
		if _, err := file.ReadAt(next[:], at.Offset); err != nil {
			return shrunk(err)
		}
		if next[0] != '\n' && next[0] != '\r' && next[0] != 0 { // the last line has grown
			return ErrReplaced
		}
	}
	// Hash whichever is known to suffice: the rest of the file, or the prefix itself.
	start, want := Cursor{}, at
	if whole, known := c.get(at.Segment, s); known {
		start, want = at, whole
	}
	got, err := newCursorReader(file, start, want.Offset).drain()
	if err == nil && got.Sum != want.Sum {
		return ErrReplaced
	}
	return err
}

func (c *checksums) get(segment int, s stamp) (Cursor, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	end, known := c.slot(segment, s)
	if !known && c.path != "" { // another process may know
		if slots, err := os.ReadFile(c.path); err == nil {
			c.slots = append(slots, c.slots[min(len(slots), len(c.slots)):]...)
			end, known = c.slot(segment, s)
		}
	}
	return end, known
}

func (c *checksums) slot(segment int, s stamp) (Cursor, bool) {
	if len(c.slots) < (segment+1)*slotSize {
		return Cursor{}, false
	}
	slot := c.slots[segment*slotSize:][:slotSize]
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(slot[8*i:]) }
	end := Cursor{Segment: segment, Offset: s.size, Line: int(word(4)), Sum: uint32(word(5)), MidLine: word(6) == 1}
	return end, string(slot) == string(encodeSlot(s, end))
}

func encodeSlot(s stamp, end Cursor) []byte {
	var midLine uint64
	if end.MidLine {
		midLine = 1
	}
	slot := make([]byte, 0, slotSize)
	for _, word := range [...]uint64{uint64(s.size), uint64(s.modified), uint64(s.changed), s.inode, uint64(end.Line), uint64(end.Sum), midLine} {
		slot = binary.LittleEndian.AppendUint64(slot, word)
	}
	return binary.LittleEndian.AppendUint64(slot, uint64(crc32.Checksum(slot, castagnoli)))
}

func (c *checksums) put(s stamp, end Cursor) {
	if !s.settled() || s.size != end.Offset {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	slot, offset := encodeSlot(s, end), end.Segment*slotSize
	c.slots = append(c.slots, make([]byte, max(0, offset+slotSize-len(c.slots)))...)
	copy(c.slots[offset:], slot)
	if c.file == nil && c.path != "" && os.MkdirAll(filepath.Dir(c.path), 0o777) == nil {
		c.file, _ = os.OpenFile(c.path, os.O_WRONLY|os.O_CREATE, 0o666)
	}
	if c.file != nil {
		_, _ = c.file.WriteAt(slot, int64(offset))
	}
}

func (c *checksums) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		_ = c.file.Close()
		c.file = nil
	}
}
