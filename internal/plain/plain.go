// Package plain keeps recorded text as text wherever it is shown.
package plain

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// hidden reports a rune that moves the cursor, starts a line or reorders what follows.
func hidden(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// HasControl reports whether Escape would change s.
func HasControl(s string) bool { return !utf8.ValidString(s) || strings.ContainsFunc(s, hidden) }

// Escape writes control characters, newlines included, as Go does.
func Escape(s string) string {
	if !HasControl(s) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if hidden(r) {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// EscapeLines is Escape for a message of several lines.
func EscapeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// Line joins s into one line with single spaces, and escapes other control characters.
func Line(s string) string { return Escape(strings.Join(strings.Fields(s), " ")) }

// Clip shortens s to at most limit runes, marking the cut.
func Clip(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	if limit < 1 {
		return ""
	}
	return strings.TrimRight(string([]rune(s)[:limit-1]), " ") + "…"
}

// Markdown returns s as one line in which nothing is markup. Underscores
// inside a word are left, because they are none.
func Markdown(s string) string {
	runes := []rune(Line(s))
	word := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	numbered := true // only digits so far, so a dot would start a list
	for i, r := range runes {
		switch {
		case r == '<':
			b.WriteString("&lt;")
			continue
		case strings.ContainsRune("\\`*[]|~&$", r),
			r == '_' && (!word(i-1) || !word(i+1)),
			i == 0 && strings.ContainsRune("#>-+=", r),
			r == '#' && i == len(runes)-1,
			i > 0 && numbered && (r == '.' || r == ')') && !word(i+1):
			b.WriteByte('\\')
		}
		numbered = numbered && unicode.IsDigit(r)
		b.WriteRune(r)
	}
	return b.String()
}

// Count returns a number with its noun, in the plural where needed.
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "sis"):
		noun = strings.TrimSuffix(noun, "is") + "es"
	case strings.HasSuffix(noun, "ch"), strings.HasSuffix(noun, "sh"):
		noun += "es"
	case len(noun) > 1 && strings.HasSuffix(noun, "y") && !strings.ContainsAny(noun[len(noun)-2:], "aeiou"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
