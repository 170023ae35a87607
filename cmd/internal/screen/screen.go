// Package screen prints results for a person. Whatever was recorded stays text:
// no control character in it reaches the terminal.
package screen

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/foldlog/foldlog/internal/plain"
)

// Screen takes a result on Out, and remarks about it on Err. It reports no
// failed write: Out is a buffer, whose owner learns of that when flushing it.
type Screen struct {
	Out, Err io.Writer
	Terminal bool // Out is one
	// Failure is why JSON could not print the whole of its value, which may be read as it is printed.
	Failure error
}

// Line prints one line.
func (s *Screen) Line(format string, args ...any) {
	fmt.Fprintln(s.Out, plain.Escape(fmt.Sprintf(format, args...)))
}

// Text prints lines that are already escaped, such as a lineage's.
func (s *Screen) Text(text string) { fmt.Fprint(s.Out, text) }

// Note makes a remark that is no part of the result.
func (s *Screen) Note(message string) { fmt.Fprintln(s.Err, Remark(message)) }

// Remark escapes a message, and keeps its lines and their indentation.
func Remark(message string) string {
	return plain.EscapeLines(strings.ReplaceAll(message, "\n\t", "\n  "))
}

// Table prints rows in aligned columns.
func (s *Screen) Table(indent string, rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = plain.Line(cell)
		}
		fmt.Fprintln(w, indent+strings.Join(row, "\t"))
	}
	_ = w.Flush()
	for line := range strings.Lines(aligned.String()) {
		s.Line("%s", strings.TrimRight(line, " \n"))
	}
}

// Listing prints a table, or remarks that it is empty.
func (s *Screen) Listing(rows [][]string, otherwise string) {
	if len(rows) == 0 {
		s.Note(otherwise)
	}
	s.Table("", rows)
}

// Section prints a table under a title, if it has rows.
func (s *Screen) Section(title string, rows [][]string) {
	if len(rows) > 0 {
		s.Line("")
		s.Line("%s", title)
		s.Table("  ", rows)
	}
}

// Record prints those pairs of a name and a value that have a value, and then a text.
func (s *Screen) Record(pairs [][]string, text string) {
	s.Table("", slices.DeleteFunc(pairs, func(pair []string) bool { return pair[1] == "" }))
	if text != "" {
		s.Line("")
	}
	for line := range strings.Lines(text) {
		s.Line("%s", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
}

// Content prints a file as it is. On a terminal, only its lines and tabs are obeyed.
func (s *Screen) Content(data []byte) {
	if !s.Terminal {
		_, _ = s.Out.Write(data)
		return
	}
	cells := strings.Split(string(data), "\t")
	for i, cell := range cells {
		cells[i] = plain.EscapeLines(cell)
	}
	s.Text(strings.Join(cells, "\t"))
}
