// Package edits describes changes to files line by line. A line is known by a
// fingerprint of its content, so that it is found again wherever git has since
// put it, and however a formatter has laid it out.
package edits

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Print is the fingerprint of a line. A blank line's is zero.
type Print uint32

// Fold drops what formatters change: white space, commas, semicolons and the kind of quotes.
func Fold(text string) string { return strings.Map(foldRune, text) }

// foldRune returns -1 for a rune that is dropped.
func foldRune(r rune) rune {
	switch {
	case r == ',' || r == ';' || r == '\ufeff' || unicode.IsSpace(r):
		return -1
	case r == '\'':
		return '"'
	}
	return r
}

// Op says what an edit does to a line, as in a unified diff.
type Op byte

// The ops.
const (
	Kept    Op = ' '
	Added   Op = '+'
	Removed Op = '-'
)

// Line is one line of a file or a hunk.
type Line struct {
	Op    Op
	Text  string // empty if only the fingerprint is kept
	Print Print
	// Weight counts its letters and digits, up to 255. The heavier a line is, the less likely two authors both wrote it.
	Weight uint8
}

// NewLine returns a line with its fingerprint. Fingerprints are stored, so their method can never change.
func NewLine(op Op, text string) Line {
	const offset, prime = 2166136261, 16777619 // of FNV-1a, here over runes
	line := Line{Op: op, Text: strings.TrimSuffix(text, "\r")}
	for _, r := range text {
		r = foldRune(r)
		if r < 0 {
			continue
		}
		line.Print = (cmp.Or(line.Print, offset) ^ Print(r)) * prime
		if line.Weight < math.MaxUint8 && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			line.Weight++
		}
	}
	return line
}

// Blank reports a line with nothing but what [Fold] drops.
func (l Line) Blank() bool { return l.Print == 0 }

// Hidden reports a line of which only the fingerprint is kept.
func (l Line) Hidden() bool { return l.Text == "" && !l.Blank() }

// Trivial reports a line such as `}` or `else`, which says nothing without its neighbours.
func (l Line) Trivial() bool { return l.Weight < 6 }

// Split returns the lines of a text.
func Split(text string) []Line {
	lines := make([]Line, 0, strings.Count(text, "\n")+1)
	for line := range strings.Lines(text) {
		lines = append(lines, NewLine(Kept, strings.TrimSuffix(line, "\n")))
	}
	return lines
}

// Hunk is a run of changed lines, with those around them.
type Hunk struct {
	OldStart, NewStart int // zero where the place is not known
	Lines              []Line
}

// Kind says how far an edit can be taken at its word.
type Kind string

// The kinds of edit.
const (
	Exact Kind = ""
	// Fragment replaces a piece of text, which may begin or end in the middle of a line.
	Fragment Kind = "fragment"
	// Overwrite gives a whole file whose earlier content is not known, so some of its lines may be old.
	Overwrite Kind = "overwrite"
	// Restore is git bringing lines back. Nobody wrote them then.
	Restore Kind = "restore"
	// Discard throws away what is uncommitted in a file or a folder. It has no hunks.
	Discard Kind = "discard"
)

// Edit is a change to one file.
type Edit struct {
	Path  string
	Kind  Kind
	Hunks []Hunk
}

// Lines yields the lines of every hunk, which the caller may change.
func (e Edit) Lines() iter.Seq[*Line] {
	return func(yield func(*Line) bool) {
		for _, hunk := range e.Hunks {
			for i := range hunk.Lines {
				if !yield(&hunk.Lines[i]) {
					return
				}
			}
		}
	}
}

// Count returns how many lines an op applies to.
func (e Edit) Count(op Op) (n int) {
	for line := range e.Lines() {
		if line.Op == op {
			n++
		}
	}
	return n
}

const (
	contextLines = 3
	// maxLines is the length of the longest file that is compared.
	maxLines = 20_000
)

// Compare returns the hunks that turn one file into another. Lines with the same fingerprint count as the same.
func Compare(before, after []Line) []Hunk {
	if len(before) > maxLines || len(after) > maxLines {
		return nil
	}
	symbols := map[Print]rune{}
	spell := func(lines []Line) (spelled []rune) {
		for _, line := range lines {
			if symbols[line.Print] == 0 {
				symbols[line.Print] = rune(len(symbols) + 1)
			}
			spelled = append(spelled, symbols[line.Print])
		}
		return spelled
	}
	var all []Line
	for _, run := range diffmatchpatch.New().DiffMainRunes(spell(before), spell(after), false) {
		for range utf8.RuneCountInString(run.Text) {
			var line Line
			switch run.Type {
			case diffmatchpatch.DiffDelete:
				line, before = before[0], before[1:]
				line.Op = Removed
			case diffmatchpatch.DiffInsert:
				line, after = after[0], after[1:]
				line.Op = Added
			default:
				line, before, after = after[0], before[1:], after[1:]
			}
			all = append(all, line)
		}
	}
	return group(all)
}

// group keeps the lines that are changed, or near one that is.
func group(all []Line) (hunks []Hunk) {
	oldAt, newAt, open := 1, 1, false
	for i, line := range all {
		around := all[max(0, i-contextLines):min(len(all), i+contextLines+1)]
		near := slices.ContainsFunc(around, func(l Line) bool { return l.Op != Kept })
		if near && !open {
			hunks = append(hunks, Hunk{OldStart: oldAt, NewStart: newAt})
		}
		if near {
			hunks[len(hunks)-1].Lines = append(hunks[len(hunks)-1].Lines, line)
		}
		open = near
		if line.Op != Added {
			oldAt++
		}
		if line.Op != Removed {
			newAt++
		}
	}
	return hunks
}

// Replace returns the hunks that put one piece of text for another, somewhere in a file.
func Replace(before, after string) []Hunk {
	hunks := Compare(Split(strings.Clone(before)), Split(strings.Clone(after)))
	for i := range hunks {
		hunks[i].OldStart, hunks[i].NewStart = 0, 0
	}
	return hunks
}

// Write returns the edit that gives a file all of its content.
func Write(path string, kind Kind, content string) Edit {
	return Edit{Path: path, Kind: kind, Hunks: Compare(nil, Split(strings.Clone(content)))}
}
