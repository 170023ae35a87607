package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/foldlog/foldlog/internal/plain"
)

// Writes to a.out fail together, when Main flushes it.

// printf prints a line. Control characters in its arguments are escaped.
func (a *app) printf(format string, args ...any) {
	fmt.Fprintln(a.out, plain.Escape(fmt.Sprintf(format, args...)))
}

func printJSON[T any](a *app, value T) error {
	encoder := json.NewEncoder(a.jsonOut())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (a *app) jsonOut() io.Writer { return &jsonEscaper{w: a.out} }

// jsonEscaper escapes the control characters that JSON lets a string hold as
// they are, and that a terminal obeys: DEL, the C1 set and those that reorder text.
type jsonEscaper struct {
	w       io.Writer
	partial []byte // the start of a character that the last write cut
}

func (e *jsonEscaper) Write(p []byte) (int, error) {
	text := p
	if len(e.partial) > 0 {
		text, e.partial = append(e.partial, p...), nil
	}
	start := 0
	for i := 0; i < len(text); i++ {
		if text[i] < 0x7f {
			continue
		} else if !utf8.FullRune(text[i:]) {
			text, e.partial = text[:i], append(e.partial, text[i:]...)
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

// result prints a value as JSON with --json, and otherwise calls text.
func result[T any](a *app, value T, text func()) error {
	if a.json {
		return printJSON(a, value)
	}
	text()
	return nil
}

// table prints rows in aligned columns.
func (a *app) table(indent string, rows [][]string) {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = plain.Line(cell)
		}
		fmt.Fprintln(w, indent+strings.Join(row, "\t"))
	}
	_ = w.Flush()
	for line := range strings.Lines(b.String()) {
		a.printf("%s", strings.TrimRight(line, " \n"))
	}
}

func short(text string) string { return plain.Clip(plain.Line(text), 80) }

func when(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02 15:04") }

func abbreviate(commit string) string { return commit[:min(10, len(commit))] }
