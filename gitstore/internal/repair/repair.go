// Package repair salvages every whole line of a damaged stream.
package repair

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/text/encoding/unicode"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Salvager mends the files of one stream, in order.
type Salvager struct {
	// Events says that the lines are events; otherwise any JSON object is whole.
	Events bool

	parser envelope.Parser
	seen   map[string][]byte // the line of each event id
	fixes  []string
}

// Salvage returns a file with only whole lines, and what it did, by line. The
// bytes of a good line do not change. Last says that no file follows.
func (s *Salvager) Salvage(data []byte, last bool) (mended []byte, fixes []string, err error) {
	s.fixes = nil
	if s.seen == nil {
		s.seen = map[string][]byte{}
	}
	if text, ok := fromUTF16(data); ok {
		data = text
		s.fix(1, "convert the file from UTF-16 to UTF-8")
	}
	mended = make([]byte, 0, len(data)+1)
	number := 0
	for line := range bytes.Lines(data) {
		text := line
		number++
		if number == 1 {
			text = envelope.TrimBOM(line)
		}
		if envelope.Blank(text) {
			mended = append(mended, line...)
			continue
		}
		pieces := [][]byte{line}
		if _, fault := s.parse(text); errors.Is(fault, envelope.ErrNewer) { // not ours to throw away
			return nil, nil, fmt.Errorf("line %d: %w", number, fault)
		} else if fault != nil {
			pieces = s.extract(number, text, fault)
		}
		for _, piece := range pieces {
			if !s.repeats(number, piece) {
				mended = append(mended, piece...)
			}
		}
	}
	if !last && len(mended) > 0 && mended[len(mended)-1] != '\n' {
		mended = append(mended, '\n')
		s.fix(number, "end the segment with a newline")
	}
	return mended, s.fixes, nil
}

func (s *Salvager) fix(line int, format string, args ...any) {
	s.fixes = append(s.fixes, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
}

func (s *Salvager) parse(line []byte) (e envelope.Event, err error) {
	if len(line) > envelope.MaxLine {
		return e, envelope.ErrLongLine
	}
	if !s.Events {
		err = rawjson.Validate(line, envelope.MaxDepth)
		if err == nil && !rawjson.IsObject(bytes.TrimSpace(line)) {
			err = errors.New("not a JSON object")
		}
		return e, err
	}
	s.parser.Reset()
	if err = s.parser.Parse(line, &e); err == nil {
		err = e.BadOps
	}
	return e, err
}

// extract finds the whole events in a bad line.
func (s *Salvager) extract(number int, line []byte, fault error) (pieces [][]byte) {
	kept := 0
	// In a valid line, a nested event is someone's payload and not a fused line.
	nested := rawjson.Validate(line, envelope.MaxDepth) == nil && rawjson.IsObject(bytes.TrimSpace(line))
	for i, tries := 0, 0; !nested && tries < 1<<16; tries++ {
		next := bytes.IndexByte(line[i:], '{')
		if next < 0 {
			break
		}
		i += next
		end := rawjson.Value(line, i, envelope.MaxDepth)
		if end < 0 || !s.whole(line[i:end]) {
			i++
			continue
		}
		pieces, kept, i = append(pieces, slices.Concat(line[i:end], []byte{'\n'})), kept+end-i, end
	}
	dropped := len(bytes.TrimSpace(line)) - kept
	switch {
	case len(pieces) == 0:
		s.fix(number, "drop it (%v)", fault)
	case dropped == 0:
		s.fix(number, "put its %s on lines of their own", plain.Count(len(pieces), "whole record"))
	default:
		s.fix(number, "keep its %s, and drop the %s around", plain.Count(len(pieces), "whole record"), plain.Count(dropped, "byte"))
	}
	return pieces
}

func (s *Salvager) whole(object []byte) bool {
	_, err := s.parse(object)
	return err == nil && (s.Events || rawjson.Member(object, "text") != nil || rawjson.Member(object, "takeaway") != nil)
}

// repeats reports an event that is already there with the same content, as a
// bad merge leaves them. One with the same id and other content is kept.
func (s *Salvager) repeats(number int, line []byte) bool {
	if !s.Events {
		return false
	}
	line = bytes.TrimSpace(envelope.TrimBOM(line))
	e, err := s.parse(line)
	if err != nil {
		return false
	}
	earlier, seen := s.seen[string(e.ID)]
	if !seen {
		s.seen[string(e.ID)] = line
	} else if rawjson.Equal(earlier, line) {
		s.fix(number, "drop it (an exact repeat of the event %.80q)", e.ID)
		return true
	}
	return false
}

// fromUTF16 decodes a file that an editor saved with a UTF-16 byte-order mark.
func fromUTF16(data []byte) ([]byte, bool) {
	if !bytes.HasPrefix(data, []byte{0xff, 0xfe}) && !bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return nil, false
	}
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
	return text, err == nil
}
