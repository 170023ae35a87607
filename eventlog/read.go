package eventlog

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/foldlog/foldlog/internal/envelope"
)

// Read implements [Reader]. It takes no lock, and leaves an unfinished tail where it is.
func (f *Files) Read(ctx context.Context, stream Stream, from Cursor, visit func(Part) error) (Cursor, error) {
	end, tail, err := f.read(ctx, stream, from, visit)
	if err == nil && tail.size > 0 && !f.beingWritten(stream, end, tail) {
		f.warn("%s: ignoring %s after line %d (%d bytes); %s", f.name(stream, end.Segment), tail.kind, end.Line, tail.size, tail.fate())
	}
	return end, err
}

func (f *Files) read(ctx context.Context, stream Stream, from Cursor, visit func(Part) error) (Cursor, tail, error) {
	if f.bare != "" && stream != Events {
		return from, tail{}, nil
	}
	count, err := f.countSegments(stream)
	if err != nil {
		return from, tail{}, err
	}
	if from.Segment >= count {
		return from, tail{}, ErrReplaced
	}
	var at Cursor
	for at.Segment < from.Segment {
		whole, err := f.checksum(stream, at.Segment)
		if err != nil {
			return from, tail{}, err
		}
		at.Offset, at.Sum = whole.Offset, whole.Sum
		at = at.seal()
	}
	if at.Sealed != from.Sealed {
		return from, tail{}, ErrReplaced
	}
	ahead := make([]int64, count)
	for i := count - 1; i > from.Segment; i-- {
		if info, err := os.Stat(f.path(stream, i)); err == nil {
			ahead[i-1] = ahead[i] + info.Size()
		}
	}
	for at = from; ; at = at.seal() {
		var t tail
		if err = ctx.Err(); err == nil {
			at, t, err = f.readSegment(stream, at, at.Segment == count-1, func(part Part) error {
				part.Ahead = ahead[part.Segment]
				return visit(part)
			})
		}
		if err != nil {
			return from, t, err
		}
		if at.Segment == count-1 {
			return at, t, nil
		}
	}
}

// readSegment visits one segment from a cursor to its end, or in the last one to its tail.
func (f *Files) readSegment(stream Stream, from Cursor, last bool, visit func(Part) error) (Cursor, tail, error) {
	var t tail
	file, err := os.Open(f.path(stream, from.Segment))
	if errors.Is(err, fs.ErrNotExist) {
		switch {
		case from.Offset > 0 || from.Segment > 0:
			return from, t, ErrReplaced
		case !last:
			return from, t, &DamageError{File: string(stream), Cause: errors.New("the first segment is missing")}
		}
		return from, t, nil
	}
	if err != nil {
		return from, t, err
	}
	defer file.Close()
	stamp, err := stampOf(file.Stat())
	if err != nil {
		return from, t, err
	}
	sums, settled := f.checksums(stream), stamp.settled()
	if from.Offset == 0 && startsUTF16(file) {
		return from, t, &DamageError{File: f.name(stream, from.Segment), Line: 1, Cause: envelope.ErrUTF16}
	}
	if err := sums.verify(file, stamp, from); err != nil {
		return from, t, err
	}
	if last {
		t, err = f.findTail(file, stream, from, stamp.size)
	}
	if errors.Is(err, ErrReplaced) { // a writer cut the tail while we measured it
		if now, statErr := stampOf(file.Stat()); statErr == nil && now != stamp {
			return f.readSegment(stream, from, last, visit)
		}
	}
	if err != nil {
		return from, t, err
	}
	r := newCursorReader(file, from, stamp.size-t.size)
	if size := r.end - from.Offset; size > 0 {
		part := Part{Reader: r, Name: f.name(stream, from.Segment), Segment: from.Segment, Line: from.Line, Size: size}
		if err := visit(part); err != nil {
			return from, t, err
		}
	}
	if whole, known := sums.get(from.Segment, stamp); known && t.size == 0 {
		whole.Sealed = from.Sealed
		if r.at.Offset == r.end && r.at != whole { // edited while we read
			return from, t, ErrReplaced
		}
		return whole, t, nil
	}
	end, err := r.drain()
	if err == nil && t.size == 0 && settled {
		sums.put(stamp, end)
	}
	return end, t, err
}

func startsUTF16(file io.ReaderAt) bool {
	var start [4]byte
	n, _ := file.ReadAt(start[:], 0)
	return envelope.IsUTF16(start[:n])
}

// cursorReader reads a file up to a fixed end, advancing a cursor as it goes.
type cursorReader struct {
	file io.ReaderAt
	at   Cursor
	end  int64
}

func newCursorReader(file io.ReaderAt, from Cursor, end int64) *cursorReader {
	return &cursorReader{file: file, at: from, end: end}
}

func (r *cursorReader) Read(b []byte) (int, error) {
	if r.at.Offset >= r.end {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(b[:min(int64(len(b)), r.end-r.at.Offset)], r.at.Offset)
	r.at = r.at.Advance(b[:n])
	return n, shrunk(err)
}

// drain reads what is left and returns the cursor at the end.
func (r *cursorReader) drain() (Cursor, error) {
	buf := make([]byte, min(r.end-r.at.Offset, 256<<10))
	for r.at.Offset < r.end {
		if _, err := r.Read(buf); err != nil {
			return r.at, err
		}
	}
	return r.at, nil
}

// shrunk explains an early end of file: someone cut the file while we read it.
func shrunk(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrReplaced
	}
	return err
}
