package edits

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/internal/plain"
)

// Edits are stored as git's unified diff, with two additions. A header line
// gives a [Kind] other than Exact. A line of which only the fingerprint is kept
// reads as the mark, eight hex digits of fingerprint and two of weight.
const (
	kindHeader = "edit "
	hiddenMark = "⌗"
)

// String returns the line as it stands in a diff.
func (l Line) String() string {
	if l.Hidden() {
		return fmt.Sprintf("%c%s%08x%02x", l.Op, hiddenMark, l.Print, l.Weight)
	}
	return string(l.Op) + l.Text
}

// parseLine is the reverse of [Line.String]. It reports false for what is no line of a hunk.
func parseLine(text string) (Line, bool) {
	if text == "" {
		return Line{Op: Kept}, true
	}
	op := Op(text[0])
	if op != Kept && op != Added && op != Removed {
		return Line{}, false
	}
	if digits, marked := strings.CutPrefix(text[1:], hiddenMark); marked && len(digits) == 10 {
		if n, err := strconv.ParseUint(digits, 16, 40); err == nil {
			return Line{Op: op, Print: Print(n >> 8), Weight: uint8(n)}, true
		}
	}
	return NewLine(op, text[1:]), true
}

// Format returns edits as a unified diff.
func Format(edits []Edit) string {
	var b strings.Builder
	for _, e := range edits {
		from, to := quote("a/"+e.Path), quote("b/"+e.Path)
		fmt.Fprintf(&b, "diff --git %s %s\n", from, to)
		if e.Kind != Exact {
			b.WriteString(kindHeader + string(e.Kind) + "\n")
		}
		fmt.Fprintf(&b, "--- %s\n+++ %s\n", from, to)
		for _, hunk := range e.Hunks {
			alone := Edit{Hunks: []Hunk{hunk}}
			kept := alone.Count(Kept)
			fmt.Fprintf(&b, "@@ -%s +%s @@\n", span(hunk.OldStart, kept+alone.Count(Removed)), span(hunk.NewStart, kept+alone.Count(Added)))
			for _, line := range hunk.Lines {
				b.WriteString(line.String() + "\n")
			}
		}
	}
	return b.String()
}

func span(start, lines int) string {
	if lines == 0 {
		start = 0
	}
	return fmt.Sprintf("%d,%d", start, lines)
}

func quote(path string) string {
	if plain.HasControl(path) || strings.Contains(path, `"`) {
		return strconv.Quote(path)
	}
	return path
}

// Parse reads what [Format] or git wrote, and passes over what it does not know.
// It does not trust the counts in a hunk's header, since redaction may join lines.
func Parse(diff string) (edits []Edit) {
	for section := range strings.SplitSeq("\n"+diff, "\ndiff --git ") {
		header, body, _ := strings.Cut(section, "\n@@")
		var e Edit
		for line := range strings.SplitSeq(header, "\n") {
			name, isKind := strings.CutPrefix(line, kindHeader)
			if isKind {
				e.Kind = Kind(name)
			} else if strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ") {
				e.Path = cmp.Or(parsePath(line[4:]), e.Path)
			}
		}
		if body != "" {
			e.Hunks = ParseHunks("@@" + body)
		}
		if e.Path != "" {
			edits = append(edits, e)
		}
	}
	return edits
}

func parsePath(name string) string {
	name = strings.TrimRight(name, "\t\r")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	if !strings.HasPrefix(name, "a/") && !strings.HasPrefix(name, "b/") { // /dev/null
		return ""
	}
	return name[2:]
}

// ParseHunks reads the hunks of one file. Their headers may lack numbers, and the first may have none.
func ParseHunks(text string) (hunks []Hunk) {
	for row := range strings.Lines(text) {
		row = strings.TrimSuffix(row, "\n")
		if strings.HasPrefix(row, "@@") {
			hunks = append(hunks, Hunk{OldStart: numberAfter(row, "@@ -"), NewStart: numberAfter(row, " +")})
			continue
		}
		line, ok := parseLine(row)
		if !ok {
			continue
		}
		if hunks == nil {
			hunks = []Hunk{{}}
		}
		hunks[len(hunks)-1].Lines = append(hunks[len(hunks)-1].Lines, line)
	}
	return hunks
}

func numberAfter(header, mark string) int {
	_, rest, _ := strings.Cut(header, mark)
	n, _ := strconv.Atoi(strings.TrimSuffix(rest, strings.TrimLeft(rest, "0123456789")))
	return n
}
