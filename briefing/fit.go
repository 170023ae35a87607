package briefing

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/foldlog/foldlog/internal/plain"
)

// section is one heading, with its lines in order of use.
type section struct {
	title string
	// weight is its share of the budget, while the others still have lines to show.
	weight int
	lines  []string
	// total counts all that there is, if that is more than the lines; partial says that it too is only a floor.
	total   int
	partial bool
	// inline joins the lines with commas, and prose leaves them uncounted.
	inline, prose bool

	shown, used int
	full        bool
}

func (s *section) add(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

// heading says how much is left out when only so many lines are shown.
func (s *section) heading(shown int) string {
	total, note := max(s.total, len(s.lines)), ""
	switch {
	case s.partial:
		note = fmt.Sprintf(" (%d shown)", shown)
	case shown < total && s.prose:
		note = " (start)"
	case shown < total:
		note = fmt.Sprintf(" (%d of %d)", shown, total)
	}
	return "\n## " + s.title + note + "\n"
}

// nextCost is what one more line would add.
func (s *section) nextCost() int {
	cost := length(s.lines[s.shown]) + 1 + length(s.heading(s.shown+1))
	if s.shown > 0 {
		cost -= length(s.heading(s.shown))
		if s.inline {
			cost++
		}
	}
	return cost
}

const (
	nothing = "\nNothing has been recorded yet.\n"
	more    = "\nThere is more: use foldlog's recall (facts), search (past work) and lineage (why, by id).\n"
)

// fit gives each section its first line, in order, and then shares what is left by weight.
func fit(preamble string, sections []*section, budget int) string {
	sections = slices.DeleteFunc(sections, func(s *section) bool { return len(s.lines) == 0 })
	if len(sections) == 0 {
		return preamble + nothing
	}
	left, footer := budget-length(preamble), ""
	if left > 5*len(more) {
		left, footer = left-len(more), more
	}
	for {
		var next *section
		for _, s := range sections {
			if !s.full && s.shown < len(s.lines) && (next == nil || s.used*next.weight < next.used*s.weight) {
				next = s
			}
		}
		if next == nil {
			break
		}
		cost := next.nextCost()
		if next.full = cost > left; !next.full {
			next.shown, next.used, left = next.shown+1, next.used+cost, left-cost
		}
	}
	var b strings.Builder
	b.WriteString(preamble)
	whole := true
	for _, s := range sections {
		whole = whole && !s.partial && s.shown >= max(s.total, len(s.lines))
		separator := "\n"
		if s.inline {
			separator = ", "
		}
		if s.shown > 0 {
			b.WriteString(s.heading(s.shown) + strings.Join(s.lines[:s.shown], separator) + "\n")
		}
	}
	if !whole {
		b.WriteString(footer)
	}
	return b.String()
}

func length(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// quote returns recorded text as one line in double quotes. Nothing in it can
// close the quotes, or a tag that a host has put around the briefing.
func quote(text string, limit int) string {
	if text = strings.TrimSpace(text); len(text) > 8*limit {
		text = strings.ToValidUTF8(text[:8*limit], "") + "…"
	}
	text = clip(strings.Join(strings.Fields(text), " "), limit)
	return `"` + inert(strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`)) + `"`
}

// inert escapes closing tags, and the characters that a model reads and a person does not see.
func inert(text string) string {
	var b strings.Builder
	for _, r := range strings.ReplaceAll(plain.Escape(text), "</", `<\/`) {
		if r >= 0xe0000 && r <= 0xe0fff {
			fmt.Fprintf(&b, `\U%08x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// clip cuts at the end of a word, if one is near.
func clip(text string, limit int) string {
	clipped := plain.Clip(text, limit)
	if i := strings.LastIndexByte(clipped, ' '); clipped != text && i > len(clipped)*4/5 {
		return strings.TrimRight(clipped[:i], " ,;:—") + "…"
	}
	return clipped
}

// name returns an id as it is if it is one word, and otherwise quoted.
func name[S ~string](id S) string { return quoteName(string(id), 200) }

func quoteName(id string, limit int) string {
	if id == "" || len(id) > limit || strings.ContainsFunc(id, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/@", r)
	}) {
		return quote(id, limit)
	}
	return id
}
