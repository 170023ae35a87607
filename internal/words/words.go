// Package words turns any text into the terms that it is searched by.
package words

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	// Form marks a part that is another reading of the word with the same Start, such as that word without its article.
	Form bool
}

// Splitter splits texts, and remembers the stems that it has worked out. It is for one goroutine.
type Splitter struct {
	// Languages are those of [Languages] whose stems a word in Latin script gets as forms.
	Languages []string

	known map[string]reduced
}

// reduced is what a spelling is searched by.
type reduced struct {
	term  string
	stop  bool
	forms []string
	parts []piece
}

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
				more = unspacedRun(text, i, end, yield)
			case symbol:
				more = yield(Word{Term: text[i:end], Start: i, End: end})
			case letter:
				end = runEnd(text, i, letter)
				end += suffix(text[i:end], text[end:])
				more = s.spacedWord(text, i, end, yield)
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
	case unicode.IsMark(r), r == 'ﾞ', r == 'ﾟ':
		return mark
	case r < 0xe00 && unicode.IsLetter(r):
		return letter
	case unicode.IsLetter(r) && (r == 'ー' || r == 'ｰ' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)):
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
	for _, sign := range [...]string{"++", "#", "＋＋", "＃", "♯"} {
		after, ok := strings.CutPrefix(rest, sign)
		first, size := utf8.DecodeRuneInString(word)
		next, _ := utf8.DecodeRuneInString(after)
		if ok && size == len(word) && unicode.IsLetter(first) && (classOf(next) != letter || unicode.IsDigit(next)) {
			return len(sign)
		}
	}
	return 0
}

// spacedWord yields a word, its other forms, and its parts.
func (s *Splitter) spacedWord(text string, start, end int, yield func(Word) bool) bool {
	r := s.reduce(text[start:end])
	w := Word{Term: r.term, Start: start, End: end, Stop: r.stop || isElided(text[start:end], text[end:])}
	if w.Term == "net" && isDotNet(text[:start], text[start:end]) {
		w.Term = "dotnet"
	}
	if !yield(w) {
		return false
	}
	for _, form := range r.forms {
		if !yield(Word{Term: form, Start: start, End: end, Stop: w.Stop, Part: true, Form: true}) {
			return false
		}
	}
	for _, part := range r.parts {
		r := s.reduce(text[start+part.start : start+part.end])
		if !yield(Word{Term: r.term, Start: start + part.start, End: start + part.end, Stop: r.stop, Part: true}) {
			return false
		}
	}
	return true
}

// isDotNet tells .NET and ASP.NET from example.net, and from a sentence that starts with "Net".
func isDotNet(before, spelling string) bool {
	for _, dot := range [...]string{".", "．"} {
		if rest, ok := strings.CutSuffix(before, dot); ok {
			last, _ := utf8.DecodeLastRuneInString(rest)
			return classOf(last) != letter || spelling == strings.ToUpper(spelling) || strings.EqualFold(rest[max(0, len(rest)-3):], "asp")
		}
	}
	return false
}

func (s *Splitter) reduce(spelling string) reduced {
	if isPlainID(spelling) { // most come once, and would crowd out the words
		return reduced{term: strings.ToLower(spelling), parts: nameParts(spelling)}
	}
	r, ok := s.known[spelling]
	if !ok {
		if s.known == nil || len(s.known) > maxKnown {
			s.known = map[string]reduced{}
		}
		spelling = strings.Clone(spelling)
		r = reduce(spelling, s.Languages)
		r.parts = nameParts(spelling)
		s.known[spelling] = r
	}
	return r
}

// isPlainID reports a spelling of ASCII letters and digits, with some digit. It has no stem but itself.
func isPlainID(spelling string) bool {
	digit := false
	for i := range len(spelling) {
		c := spelling[i]
		if '0' <= c && c <= '9' {
			digit = true
		} else if c|0x20 < 'a' || c|0x20 > 'z' {
			return false
		}
	}
	return digit && len(spelling) <= maxTermBytes
}

func reduce(spelling string, languages []string) reduced {
	word := strings.ReplaceAll(Fold(norm.NFKC.String(spelling)), "’", "'")
	word, ending, _ := strings.Cut(word, "'")
	r := reduced{stop: ending == "t" || isStop(word) && !isAcronym(spelling)}
	if ending == "t" {
		word += ending
	}
	if len(word) <= maxTermBytes {
		word, r.forms = stems(word, languages)
	}
	r.term = asTerm(word)
	if r.term == "" {
		return reduced{term: "\ufffd", stop: true}
	}
	for i, form := range r.forms {
		r.forms[i] = asTerm(form)
	}
	slices.Sort(r.forms)
	r.forms = slices.DeleteFunc(slices.Compact(r.forms), func(form string) bool { return form == "" || form == r.term })
	return r
}

// asTerm makes a word one token to FTS5.
func asTerm(word string) string {
	term := strings.Map(func(r rune) rune {
		switch {
		case r == '+':
			return 'p'
		case r == '#':
			return '♯'
		case r < utf8.RuneSelf && classOf(r) == gap:
			return -1
		}
		return r
	}, unaccented(word))
	return strings.ToValidUTF8(term[:min(len(term), maxTermBytes)], "")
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
		case 0x300 <= r && r <= 0x36f, 0x591 <= r && r <= 0x5c7, 0x64b <= r && r <= 0x65f, r == 'ـ', 0xfe00 <= r && r <= 0xfe0f:
			return -1
		case r == 'ø':
			return 'o'
		case r == 'ł':
			return 'l'
		case r == 'đ':
			return 'd'
		case r == 'ı':
			return 'i'
		case r == 'ی':
			return 'ي'
		case r == 'ک':
			return 'ك'
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}
