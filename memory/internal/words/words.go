// Package words turns any text into the terms that it is searched by.
package words

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Word is one term of a text. A term has no spaces and no ASCII punctuation.
type Word struct {
	Term       string
	Start, End int  // bytes of the text
	Stop       bool // too ordinary to say what a text is about
	// Part marks a piece of another word: a hump of a camelCase name, or one character of Chinese.
	Part bool
}

// Splitter splits texts, and remembers the stems that it has worked out. It is for one goroutine.
type Splitter struct{ known map[string]Word }

const (
	maxTermBytes = 64
	maxKnown     = 200_000
)

// Split yields the words of a text in order. Scripts that are written without
// spaces yield each pair of characters, and each character as a part.
func (s *Splitter) Split(text string) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		for i := 0; i < len(text); {
			r, size := utf8.DecodeRuneInString(text[i:])
			end, more := i+size, true
			switch classOf(r) {
			case unspaced:
				end = runEnd(text, i, unspaced)
				more = pairs(text, i, end, yield)
			case symbol:
				more = yield(Word{Term: text[i:end], Start: i, End: end})
			case letter:
				end = runEnd(text, i, letter)
				end += suffix(text[i:end], text[end:])
				more = yield(s.word(text, i, end)) && s.humps(text, i, end, yield)
			}
			i = end
			if !more {
				return
			}
		}
	}
}

type class int

const (
	gap class = iota
	letter
	unspaced
	symbol
	mark
)

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' {
			return letter
		}
	case unicode.IsMark(r):
		return mark
	case unicode.IsLetter(r) && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsNumber(r):
		return letter
	case unicode.Is(unicode.So, r) && r >= 0x2600 && r != utf8.RuneError: // emoji, and not box drawing
		return symbol
	}
	return gap
}

func runEnd(text string, i int, of class) int {
	for j, r := range text[i:] {
		c := classOf(r)
		if c != of && c != mark {
			return i + j
		}
	}
	return len(text)
}

// suffix measures the punctuation and letters that belong to a word: those of "don't", "Ann's", "C++" and "C#".
func suffix(word, rest string) int {
	if rest == "" || rest[0] == ' ' {
		return 0
	}
	for _, apostrophe := range [...]string{"'", "’"} {
		if after, ok := strings.CutPrefix(rest, apostrophe); ok {
			switch end := runEnd(after, 0, letter); strings.ToLower(after[:end]) {
			case "s", "t", "d", "m", "re", "ve", "ll":
				return len(apostrophe) + end
			}
		}
	}
	for _, sign := range [...]string{"++", "#"} {
		if after, ok := strings.CutPrefix(rest, sign); ok && len(word) == 1 && word[0] > '9' && runEnd(after, 0, letter) == 0 {
			return len(sign)
		}
	}
	return 0
}

func pairs(text string, start, end int, yield func(Word) bool) bool {
	var last Word
	for i := start; i < end; {
		size := max(1, norm.NFKC.NextBoundaryInString(text[i:end], true))
		one := Word{Term: strings.ReplaceAll(norm.NFKC.String(text[i:i+size]), " ", ""), Start: i, End: i + size, Part: size < end-start}
		if i > start && !yield(Word{Term: last.Term + one.Term, Start: last.Start, End: one.End}) || !yield(one) {
			return false
		}
		last, i = one, one.End
	}
	return true
}

// humps yields the parts of a name such as parseHTTPHeader.
func (s *Splitter) humps(text string, start, end int, yield func(Word) bool) bool {
	upper := func(i int) bool { return text[i]-'A' < 26 }
	lower := func(i int) bool { return i < end && text[i]-'a' < 26 }
	from := start
	for i := start + 1; i <= end; i++ {
		if i == end && from > start || i < end && upper(i) && (lower(i-1) || upper(i-1) && lower(i+1) && lower(i+2)) {
			part := s.word(text, from, i)
			part.Part, from = true, i
			if !yield(part) {
				return false
			}
		}
	}
	return true
}

func (s *Splitter) word(text string, start, end int) Word {
	w, ok := s.known[text[start:end]]
	if !ok {
		if s.known == nil || len(s.known) > maxKnown {
			s.known = map[string]Word{}
		}
		spelling := strings.Clone(text[start:end])
		w = reduce(spelling)
		s.known[spelling] = w
	}
	w.Start, w.End = start, end
	return w
}

func reduce(spelling string) Word {
	term := strings.ReplaceAll(unaccented(Fold(spelling)), "’", "'")
	term, ending, _ := strings.Cut(term, "'")
	w := Word{Stop: ending == "t" || isStop(term) && !isAcronym(spelling)}
	if ending == "t" {
		term += ending
	}
	term = strings.Map(func(r rune) rune {
		switch {
		case r == '+':
			return 'p'
		case r == '#':
			return '♯'
		case r < utf8.RuneSelf && classOf(r) == gap:
			return -1
		}
		return r
	}, term)
	if !strings.ContainsFunc(term, func(r rune) bool { return r < 'a' || r > 'z' }) && len(term) <= maxTermBytes {
		env := snowballstem.NewEnv(regular(term))
		english.Stem(env)
		term = env.Current()
	}
	w.Term = strings.ToValidUTF8(term[:min(len(term), maxTermBytes)], "")
	if w.Term == "" {
		w.Term, w.Stop = "\ufffd", true
	}
	return w
}

// isAcronym tells IT and US from it and us.
func isAcronym(spelling string) bool {
	return spelling == "IT" || spelling == "US" || spelling == "WHO" || spelling == "CAN" || spelling == "May"
}

// Fold returns the form that two names share if they differ only in letter case or in Unicode encoding.
func Fold(name string) string {
	if isASCII(name) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// unaccented drops accents. It keeps the marks that other scripts spell with.
func unaccented(word string) string {
	if isASCII(word) {
		return word
	}
	return strings.Map(func(r rune) rune {
		switch {
		case 0x300 <= r && r <= 0x36f, 0x591 <= r && r <= 0x5c7, 0x64b <= r && r <= 0x65f, 0xfe00 <= r && r <= 0xfe0f:
			return -1
		case r == 'ø':
			return 'o'
		case r == 'ł':
			return 'l'
		case r == 'đ':
			return 'd'
		case r == 'ı':
			return 'i'
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}
