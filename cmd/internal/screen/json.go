package screen

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/foldlog/foldlog/internal/plain"
)

// jsonWriter is a value that may be too large to encode in memory.
type jsonWriter interface {
	WriteJSON(io.Writer) error
}

// JSON prints a value, indented.
func (s *Screen) JSON(value any) {
	if large, ok := value.(jsonWriter); ok {
		s.Failure = large.WriteJSON(&jsonEscaper{w: s.Out})
		return
	}
	encoder := Encoder(s.Out)
	encoder.SetIndent("", "  ")
	s.Failure = encoder.Encode(value)
}

// Encoder writes one value a line, in a form that is safe on a terminal.
func Encoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(&jsonEscaper{w: w})
	encoder.SetEscapeHTML(false)
	return encoder
}

// jsonEscaper escapes the control characters that JSON lets a string hold as
// they are, and that a terminal obeys: DEL, the C1 set and those that reorder text.
type jsonEscaper struct {
	w       io.Writer
	partial []byte // the start of a character that the last write cut
}

func (e *jsonEscaper) Write(p []byte) (int, error) {
	text := p
	if len(e.partial) > 0 {
		text = append(e.partial, p...)
		e.partial = nil
	}
	start := 0
	for i := 0; i < len(text); i++ {
		if text[i] < 0x7f {
			continue
		}
		if !utf8.FullRune(text[i:]) {
			e.partial = append(e.partial, text[i:]...)
			text = text[:i]
			break
		}
		r, size := utf8.DecodeRune(text[i:])
		if plain.HasControl(string(r)) {
			if _, err := fmt.Fprintf(e.w, `%s\u%04x`, text[start:i], r); err != nil {
				return 0, err
			}
			start = i + size
		}
		i += size - 1
	}
	_, err := e.w.Write(text[start:])
	return len(p), err
}

// Flush passes on what is buffered beneath, for a value that is written as it happens.
func (e *jsonEscaper) Flush() error {
	if buffered, ok := e.w.(interface{ Flush() error }); ok {
		return buffered.Flush()
	}
	return nil
}
