package eventlog

import (
	"bytes"
	"io"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// tail is what a crash left unfinished at the end of a stream.
type tail struct {
	size      int64
	kind      string
	committed bool // some of it is in version control, so a writer may not cut it
}

func (t tail) fate() string {
	if t.committed {
		return "it is committed, so writes are refused. " + Remedy{Purpose: "mend it", Command: []string{"foldlog", "repair"}}.String()
	}
	return "the next write moves it to quarantine"
}

// findTail measures the unfinished tail among the bytes after from.
func (f *Files) findTail(file io.ReaderAt, stream Stream, from Cursor, size int64) (tail, error) {
	back := backwards{file: file, floor: from.Offset, end: size}
	var t tail
	line, err := back.line()
	if text := bytes.TrimRight(line, "\x00"); len(text) < len(line) && endsWhole(text) {
		t.kind = "NUL bytes"
		back.end += int64(len(text))
		t.size = size - back.end
		line, err = back.line()
	}
	for err == nil && holed(line) {
		t.kind, t.size = "NUL bytes", size-back.end
		line, err = back.line()
	}
	if err == nil && !endsWhole(line) {
		t.kind, t.size = "a torn line", size-back.end
		line, err = back.line()
	}
	for err == nil && len(line) > 0 && envelope.Blank(line) {
		line, err = back.line()
	}
	halfPair := err == nil && stream == Events && awaitsPair(line)
	if err != nil || t.size == 0 && !halfPair {
		return t, err
	}

	var committed int64
	if f.opts.Committed != nil {
		if committed, err = f.opts.Committed(f.name(stream, from.Segment)); err != nil {
			return t, err
		}
	}
	if halfPair && back.end >= committed {
		t.kind, t.size = "an unfinished pair", size-back.end
	}
	t.committed = t.size > 0 && size-t.size < committed
	return t, nil
}

// holed reports a line in which a crash left NUL bytes in place of data. It is false
// if a whole event comes before them, which must be kept, and for UTF-16 text.
func holed(line []byte) bool {
	before, after, found := bytes.Cut(line, []byte{0})
	scattered := bytes.IndexByte(bytes.TrimLeft(after, "\x00"), 0) >= 0 && !bytes.Contains(line, make([]byte, 8))
	return found && !scattered && !startsWhole(before)
}

// endsWhole reports false only for a last line that looks like an interrupted write.
func endsWhole(line []byte) bool {
	text := envelope.TrimBOM(line)
	return bytes.HasSuffix(line, []byte{'\n'}) || envelope.Blank(text) || startsWhole(text) || envelope.IsUTF16(text) ||
		!rawjson.IsObject(text[rawjson.Space(text, 0):]) // junk that no writer left: damage
}

func startsWhole(line []byte) bool {
	line = envelope.TrimBOM(line)
	return rawjson.Value(line, rawjson.Space(line, 0), envelope.MaxDepth) != rawjson.Bad
}

func awaitsPair(line []byte) bool {
	var parser envelope.Parser
	var e envelope.Event
	return len(line) > 0 && parser.Parse(envelope.TrimBOM(line), &e) == nil && e.AwaitsPair()
}

// backwards reads the lines between floor and end, last first.
type backwards struct {
	file       io.ReaderAt
	floor, end int64
}

// line returns the line that ends at end, and moves end to its start. It
// returns nothing at the floor, and at a line too long to read.
func (b *backwards) line() ([]byte, error) {
	for window := int64(4 << 10); b.end > b.floor; window = min(window*8, envelope.MaxLine+1) {
		buf := make([]byte, min(window, b.end-b.floor))
		if _, err := b.file.ReadAt(buf, b.end-int64(len(buf))); err != nil {
			return nil, shrunk(err)
		}
		start := bytes.LastIndexByte(buf[:len(buf)-1], '\n') + 1
		if start > 0 || int64(len(buf)) == b.end-b.floor {
			b.end -= int64(len(buf) - start)
			return buf[start:], nil
		}
		if window > envelope.MaxLine {
			break
		}
	}
	return nil, nil
}
