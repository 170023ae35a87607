package scrub

import (
	"bytes"
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// reading is one way to read the start of some data as a character.
type reading struct {
	r    rune
	size int
	// isByte says that r may also be one byte of a character, as in %C3%A9.
	isByte bool
}

const (
	// colour is how a terminal's control sequence reads.
	colour rune = -1
	// deepest bounds the escapes on one character. Six levels of JSON need them all.
	deepest = 64
)

// startsEscape marks the bytes that may have another reading than their own.
var startsEscape = [256]bool{'\\': true, '%': true, '&': true, '\x1b': true}

// appendReadings adds every reading of the start of data, the literal one first. The character that
// opens an escape may itself be escaped, in any way, so each reading goes on from the one before.
func appendReadings(all []reading, data []byte) []reading {
	r, size := utf8.DecodeRune(data)
	next := reading{r: r, size: size}
	for depth := 0; next.size > 0 && depth <= deepest; depth++ {
		all = append(all, next)
		read := next.size
		next = unescape(next.r, data[read:])
		if next.size > 0 {
			next.size += read
		}
	}
	return all
}

// decoded returns a text with every escape undone, and without colours.
func decoded(text []byte) (plain []byte) {
	for len(text) > 0 {
		readings := appendReadings(nil, text)
		last := readings[len(readings)-1]
		switch {
		case last.isByte:
			plain = append(plain, byte(last.r))
		case last.r != colour:
			plain = utf8.AppendRune(plain, last.r)
		}
		text = text[last.size:]
	}
	return plain
}

// unescape reads the body of the escape that a character opens. The size is 0 if there is none.
func unescape(opener rune, body []byte) reading {
	if len(body) == 0 {
		return reading{}
	}
	switch opener {
	case '\\':
		return afterBackslash(body)
	case '%':
		return numberAt(body, 0, 2, 16)
	case '&':
		return entity(body)
	case '\x1b':
		end := 1 + bytes.IndexFunc(body[:min(len(body), 32)], unicode.IsLetter)
		if end > 1 && body[0] == '[' {
			return reading{r: colour, size: end}
		}
	}
	return reading{}
}

func afterBackslash(body []byte) reading {
	c := body[0]
	switch {
	case strings.IndexByte("nrte", c) >= 0:
		return reading{r: rune("\n\r\t\x1b"[strings.IndexByte("nrte", c)]), size: 1}
	case c == 'x':
		return numberAt(body, 1, 2, 16)
	case c == 'U':
		return numberAt(body, 1, 8, 16)
	case bytes.HasPrefix(body, []byte("u{")):
		braced := numberAt(body, 2, bytes.IndexByte(body[:min(len(body), 9)], '}')-2, 16)
		if braced.size > 0 {
			braced.size++
		}
		return braced
	case c == 'u':
		return utf16Unit(body)
	case '0' <= c && c <= '3':
		return numberAt(body, 0, 3, 8)
	case c < utf8.RuneSelf && (c == ' ' || unicode.IsPunct(rune(c)) || unicode.IsSymbol(rune(c))):
		return reading{r: rune(c), size: 1}
	}
	return reading{}
}

// utf16Unit reads uXXXX, and with the first half of a surrogate pair also the second.
func utf16Unit(body []byte) reading {
	high := numberAt(body, 1, 4, 16)
	if !utf16.IsSurrogate(high.r) {
		return high
	}
	opener := bytes.IndexByte(body[high.size:min(len(body), high.size+deepest+1)], 'u') // its backslash, however that is escaped
	low := numberAt(body, high.size+opener+1, 4, 16)
	if pair := utf16.DecodeRune(high.r, low.r); opener > 0 && pair != unicode.ReplacementChar {
		return reading{r: pair, size: low.size}
	}
	return high
}

func numberAt(body []byte, start, digits, base int) reading {
	if digits <= 0 || start+digits > len(body) {
		return reading{}
	}
	n, err := strconv.ParseUint(string(body[start:start+digits]), base, 31)
	if err != nil {
		return reading{}
	}
	return reading{r: rune(n), size: start + digits, isByte: digits <= 3 && n < 256}
}

// entity reads the rest of an HTML entity, which may have passed through a URL.
func entity(body []byte) reading {
	const longest = 11
	name := []byte{'&'}
	for i := 0; i < len(body) && len(name) <= longest; {
		c, size := body[i], 1
		if c == '%' {
			code := numberAt(body, i+1, 2, 16)
			c, size = byte(code.r), 3
		}
		name, i = append(name, c), i+size
		if c == ';' {
			if runes := []rune(html.UnescapeString(string(name))); len(runes) == 1 {
				return reading{r: runes[0], size: i}
			}
			break
		}
	}
	return reading{}
}
