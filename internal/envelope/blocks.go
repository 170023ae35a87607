package envelope

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

// ErrLongLine marks a line above MaxLine.
var ErrLongLine = fmt.Errorf("the line is longer than %d MiB", MaxLine>>20)

// BlockSize is the usual size of a block: small enough to stay in a core's cache.
const BlockSize = 256 << 10

// Blocks cuts a stream into blocks of whole lines.
type Blocks struct {
	R    io.Reader
	rest []byte // the start of a line that the last block did not finish
	err  error  // what ended the stream; nothing is read after it
}

// Next fills buf, growing it if one line needs more, and returns whole lines
// only. The stream's last line need not end in a newline. It ends with io.EOF.
func (b *Blocks) Next(buf []byte) ([]byte, error) {
	buf = append(buf[:0], b.rest...)
	b.rest = b.rest[:0]
	for b.err == nil {
		if len(buf) == cap(buf) {
			buf = slices.Grow(buf, min(max(len(buf), 4<<10), MaxLine+1-len(buf)))
		}
		// A block is never read past MaxLine, so none of its lines can be longer.
		start, end := len(buf), min(cap(buf), MaxLine+1)
		for len(buf) < end && b.err == nil {
			var n int
			n, b.err = b.R.Read(buf[len(buf):end])
			buf = buf[:len(buf)+n]
		}
		newline := bytes.LastIndexByte(buf[start:], '\n')
		switch {
		case newline < 0 && len(buf) > MaxLine:
			b.err = ErrLongLine
		case errors.Is(b.err, io.EOF) && len(buf) > 0:
			return buf, nil
		case newline >= 0:
			b.rest = append(b.rest, buf[start+newline+1:]...)
			return buf[:start+newline+1], nil
		}
	}
	return nil, b.err
}

// Lines calls visit with each physical line of r, line ending included. The
// line is valid only during the call.
func Lines(r io.Reader, visit func(line []byte) error) error {
	blocks, buf := Blocks{R: r}, make([]byte, 0, 32<<10)
	for {
		var err error
		buf, err = blocks.Next(buf)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for line := range bytes.Lines(buf) {
			if err := visit(line); err != nil {
				return err
			}
		}
	}
}
