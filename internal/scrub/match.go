package scrub

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// clippedRunes is how much of a text's start counts as the text, where an ellipsis follows it.
	clippedRunes = 6
	// encodedBytes is the shortest run of base64 that is taken for a text.
	encodedBytes = 8
	alphanumeric = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

// matcher finds texts, however each of their characters is escaped; see [appendReadings].
// Any white space stands for any other. It also finds their base64, and their clipped start.
type matcher struct {
	patterns [256][]pattern // by their first byte
	known    map[string]bool
}

// pattern is one spelling of a text.
type pattern struct {
	text string
	// alphabet has the characters of the base64 that the text is in. It is empty for a plain text.
	alphabet string
}

func (m *matcher) add(text string) {
	if m.known[text] {
		return
	}
	if m.known == nil {
		m.known = map[string]bool{}
	}
	m.known[text] = true
	spaced := strings.Join(strings.Fields(text), " ")
	for _, spelling := range slices.Compact([]string{norm.NFC.String(spaced), spaced, norm.NFD.String(spaced)}) {
		m.addPattern(pattern{text: spelling})
	}
	// Base64 spells a text in one of three ways, by how many bytes come before it.
	for skip := range 3 {
		whole := []byte(text[skip:])
		whole = whole[:len(whole)/3*3]
		standard, forURLs := base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole)
		if len(standard) < encodedBytes {
			continue
		}
		m.addPattern(pattern{standard, alphanumeric + "+/"})
		if forURLs != standard {
			m.addPattern(pattern{forURLs, alphanumeric + "-_"})
		}
	}
}

func (m *matcher) addPattern(p pattern) { m.patterns[p.text[0]] = append(m.patterns[p.text[0]], p) }

// finds reports whether data has any of the texts.
func (m *matcher) finds(data []byte) bool {
	start, _ := m.next(data)
	return start >= 0
}

// replace puts the mark in place of each text. It returns data itself if there is none.
func (m *matcher) replace(data []byte) []byte {
	var out []byte
	start, end := m.next(data)
	if start < 0 {
		return data
	}
	for ; start >= 0; start, end = m.next(data) {
		out = append(append(out, data[:start]...), Mark...)
		data = data[end:]
	}
	return append(out, data...)
}

// next returns the first match, and of those that start there the longest. Start is -1 if there is none.
// A match in base64 takes in the whole run, since a part of one means nothing.
func (m *matcher) next(data []byte) (start, end int) {
	if m.known == nil {
		return -1, -1
	}
	for start, b := range data {
		if m.patterns[b] == nil && !startsEscape[b] {
			continue
		}
		found, end := m.longestAt(data, start)
		if end <= start {
			continue
		}
		if found.alphabet != "" {
			return len(bytes.TrimRight(data[:start], found.alphabet)), len(data) - len(bytes.TrimLeft(data[end:], found.alphabet+"="))
		}
		return start, end
	}
	return -1, -1
}

func (m *matcher) longestAt(data []byte, start int) (found pattern, end int) {
	try := func(first byte) {
		for _, p := range m.patterns[first] {
			if after := p.match(data, start); after > end {
				found, end = p, after
			}
		}
	}
	if !startsEscape[data[start]] {
		try(data[start])
		return found, end
	}
	var tried [256]bool
	for _, read := range appendReadings(make([]reading, 0, 8), data[start:]) {
		for _, first := range [...]byte{string(read.r)[0], byte(read.r)} {
			if !tried[first] {
				tried[first] = true
				try(first)
			}
		}
	}
	return found, end
}

// progress says that the first matched bytes of a pattern end at an offset in the data.
type progress struct{ matched, offset int }

// match returns where the pattern ends in data if it stands at start, and else -1.
func (p pattern) match(data []byte, start int) int {
	at := progress{0, start}
	for at.matched < len(p.text) && at.offset < len(data) && data[at.offset] == p.text[at.matched] && !startsEscape[data[at.offset]] {
		at = progress{at.matched + 1, at.offset + 1}
	}
	switch {
	case at.matched == len(p.text):
		return at.offset
	case at.offset == len(data) || strings.IndexByte(alphanumeric, data[at.offset]) >= 0: // most tries end here
		return -1
	}
	for at.matched > 0 && !utf8.RuneStart(p.text[at.matched]) {
		at = progress{at.matched - 1, at.offset - 1}
	}
	return p.search(data, at)
}

// search goes on from a partial match along every reading of the data, and returns the furthest end.
func (p pattern) search(data []byte, from progress) int {
	end := -1
	open, seen := append(make([]progress, 0, 8), from), map[progress]bool{}
	readings := make([]reading, 0, 8)
	reach := func(next progress) {
		if next.matched == len(p.text) {
			end = max(end, next.offset)
		} else if !seen[next] {
			seen[next] = true
			open = append(open, next)
		}
	}
	for len(open) > 0 {
		at := open[len(open)-1]
		open = open[:len(open)-1]
		want, width := utf8.DecodeRuneInString(p.text[at.matched:])
		for _, read := range appendReadings(readings, data[at.offset:]) {
			after := at.offset + read.size
			switch {
			case read.r == want, want == ' ' && (unicode.IsSpace(read.r) || read.r == '+'): // as a query string writes it
				reach(progress{at.matched + width, after})
			case read.r == '…' && p.alphabet == "" && utf8.RuneCountInString(p.text[:at.matched]) >= clippedRunes:
				end = max(end, at.offset)
			}
			if read.isByte && byte(read.r) == p.text[at.matched] {
				reach(progress{at.matched + 1, after})
			}
			if at.matched > 0 && p.passesOver(p.text[at.matched-1], read.r) {
				reach(progress{at.matched, after})
			}
		}
	}
	return end
}

// passesOver reports a character that may follow a byte of the pattern without being part of it.
func (p pattern) passesOver(before byte, r rune) bool {
	switch {
	case p.alphabet != "":
		return r == '\n' || r == '\r'
	case before == ' ' && unicode.IsSpace(r):
		return true
	case before == '\'' || before == '"': // SQL and CSV double a quote, and a shell closes and opens its string
		return r == '\'' || r == '"' || r == colour
	}
	return r == colour
}
