package eventlog

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
)

// Stream names an append-only sequence of lines by its path in an agent repo.
type Stream string

// The streams of the GASP format.
const (
	Events Stream = "state/events.jsonl"
	Facts  Stream = "memory/facts.jsonl"
)

// Store holds streams. Its methods are safe for concurrent use.
//
// A store that wraps another, and a writer that wraps another, should have a
// method Unwrap that returns the inner Store or Writer, so that a ledger finds
// what else that can do. A repo or a PostgreSQL store is found without one too,
// and keeps its rules and commits, as long as the wrapper passes each context on.
type Store interface {
	Reader
	// Lock waits until no other writer, in any process, holds the store.
	Lock(ctx context.Context) (Writer, error)
	Close() error
}

// Reader reads streams.
type Reader interface {
	// Read visits everything whole that follows from, and returns the cursor
	// after it. A visitor need not read its part. If the stream does not start
	// with what from has seen, Read visits nothing and fails with ErrReplaced.
	Read(ctx context.Context, stream Stream, from Cursor, visit func(Part) error) (Cursor, error)
}

// Writer is exclusive access to a store. Its Read also clears an unfinished tail.
type Writer interface {
	Reader
	// Append adds lines, each ending in a newline, at the end that Read just
	// returned. When it returns nil they, and all before them, are durable.
	Append(ctx context.Context, stream Stream, end Cursor, lines []byte) (Cursor, error)
	Unlock() error
}

// Part is a run of whole lines from one segment of a stream.
type Part struct {
	io.Reader
	Name    string // for messages
	Segment int    // from 0
	Line    int    // how many lines of the segment come before
	Size    int64
	Ahead   int64 // how many bytes this Read will visit afterwards
}

// Cursor is a place in a stream, with a checksum of all that comes before. The
// zero Cursor is the start. Only stores interpret it; anyone may keep it.
type Cursor struct {
	Segment int
	Offset  int64  // bytes into the segment
	Line    int    // newlines in those bytes
	Sum     uint32 // their CRC-32C
	Sealed  uint64 // a checksum of the earlier segments
	MidLine bool   // the last line read had no newline
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Advance returns the cursor after the given bytes of its segment.
func (c Cursor) Advance(b []byte) Cursor {
	if len(b) > 0 {
		c.Offset += int64(len(b))
		c.Line += bytes.Count(b, []byte{'\n'})
		c.Sum = crc32.Update(c.Sum, castagnoli, b)
		c.MidLine = b[len(b)-1] != '\n'
	}
	return c
}

// seal returns the start of the segment after the one that c has finished.
func (c Cursor) seal() Cursor {
	const prime = 1099511628211
	return Cursor{Segment: c.Segment + 1, Sealed: ((c.Sealed^uint64(c.Sum))*prime ^ uint64(c.Offset)) * prime}
}
