package scrub

import (
	"bytes"
	"encoding/base64"
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// clippedRunes is how much of a text's start counts as the text, where an ellipsis follows it.
	clippedRunes = 6
	// encodedBytes is the shortest run of base64 that is taken for a text.
	encodedBytes = 8
	base64Bytes  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
)

// matcher finds texts, however each of their characters is escaped: with any
// number of backslashes, as a percent code or as an HTML entity. Any white space
// stands for any other. It also finds their base64, and their clipped start.
type matcher struct {
	texts   map[rune][][]rune // by their first character
	starts  [256]bool         // the bytes at which a match can begin
	encoded [][]byte
	known   map[string]bool
}

func (m *matcher) add(text string) {
	if m.known[text] {
		return
	}
	if m.known == nil {
		m.known, m.texts = map[string]bool{}, map[rune][][]rune{}
	}
	m.known[text] = true
	spaced := strings.Join(strings.Fields(text), " ")
	runes := []rune(spaced)
	m.texts[runes[0]] = append(m.texts[runes[0]], runes)
	for _, b := range [...]byte{spaced[0], '\\', '%', '&'} {
		m.starts[b] = true
	}
	// Base64 spells a text in one of three ways, by how many bytes come before it.
	for skip := range 3 {
		whole := text[skip:]
		core := base64.StdEncoding.AppendEncode(nil, []byte(whole[:len(whole)/3*3]))
		if len(core) >= encodedBytes {
			m.encoded = append(m.encoded, core)
		}
	}
}

// finds reports whether data has any of the texts.
func (m *matcher) finds(data []byte) bool {
	for _, core := range m.encoded {
		if bytes.Contains(data, core) {
			return true
		}
	}
	start, _ := m.next(data)
	return start >= 0
}

// replace puts the mark in place of each text. It returns data itself if there is none.
func (m *matcher) replace(data []byte) []byte {
	if !m.finds(data) {
		return data
	}
	var out []byte
	for {
		start, end := m.next(data)
		if start < 0 {
			break
		}
		out = append(append(out, data[:start]...), Mark...)
		data = data[end:]
	}
	out = append(out, data...)
	for _, core := range m.encoded {
		out = replaceEncoded(out, core)
	}
	return out
}

// replaceEncoded replaces each whole run of base64 that holds core, since a part of one means nothing.
func replaceEncoded(data, core []byte) (out []byte) {
	for {
		before, after, found := bytes.Cut(data, core)
		if !found {
			return append(out, data...)
		}
		out = append(append(out, bytes.TrimRight(before, strings.TrimSuffix(base64Bytes, "="))...), Mark...)
		data = bytes.TrimLeft(after, base64Bytes)
	}
}

// next returns the first match, and of those that start there the longest. Start is -1 if there is none.
func (m *matcher) next(data []byte) (start, end int) {
	for start, b := range data {
		if !m.starts[b] {
			continue
		}
		literal, _ := utf8.DecodeRune(data[start:])
		escaped, size := unescape(data[start:])
		end = m.longest(literal, data, start)
		if size > 0 && escaped != literal {
			end = max(end, m.longest(escaped, data, start))
		}
		if end > start {
			return start, end
		}
	}
	return -1, -1
}

func (m *matcher) longest(first rune, data []byte, start int) int {
	end := -1
	for _, text := range m.texts[first] {
		end = max(end, match(text, 0, data, start))
	}
	return end
}

// match returns where the characters of a text from k on end in data, if they stand at i, or else -1.
func match(text []rune, k int, data []byte, i int) int {
	for ; k < len(text); k++ {
		want, rest := text[k], data[i:]
		literal, width := utf8.DecodeRune(rest)
		escaped, size := unescape(rest)
		switch {
		case want == ' ' && spaces(rest) > 0:
			i += spaces(rest)
		case want == '\\' && literal == '\\':
			return matchBackslashes(text, k, data, i)
		case size > 0 && escaped == want:
			if literal != want {
				i += size
				continue
			}
			if end := match(text, k+1, data, i+size); end >= 0 { // %25 may be one character or three
				return end
			}
			i += width
		case width > 0 && literal == want:
			i += width
		case k >= clippedRunes && (literal == '…' || escaped == '…'):
			return i
		default:
			return -1
		}
	}
	return i
}

// matchBackslashes lets a run of backslashes stand for any other. Its last may escape what follows.
func matchBackslashes(text []rune, k int, data []byte, i int) int {
	for k < len(text) && text[k] == '\\' {
		k++
	}
	run := backslashes(data[i:])
	end := match(text, k, data, i+run)
	if end < 0 && run > 1 {
		return match(text, k, data, i+run-1)
	}
	return end
}

func backslashes(data []byte) (n int) {
	for n < len(data) && data[n] == '\\' {
		n++
	}
	return n
}

// spaces measures the white space at the start of data, escaped or not.
func spaces(data []byte) (n int) {
	if len(data) > 1 && data[0] == '+' && data[1] != ' ' { // as a query string writes it
		return 1
	}
	for {
		r, size := unescape(data[n:])
		if size == 0 {
			r, size = utf8.DecodeRune(data[n:])
		}
		if !unicode.IsSpace(r) {
			return n
		}
		n += size
	}
}

// unescape reads the escaped character at the start of data. The size is 0 if there is none.
func unescape(data []byte) (r rune, size int) {
	if len(data) < 2 {
		return 0, 0
	}
	switch data[0] {
	case '\\':
		return unescapeBackslash(data)
	case '%':
		return unescapeBytes(data, "%")
	case '&':
		end := bytes.IndexByte(data[:min(len(data), 12)], ';') + 1
		if runes := []rune(html.UnescapeString(string(data[:end]))); len(runes) == 1 {
			return runes[0], end
		}
	}
	return 0, 0
}

func unescapeBackslash(data []byte) (r rune, size int) {
	const deepest = 64 // six levels of JSON
	n := backslashes(data[:min(len(data), deepest)])
	if n == len(data) {
		return 0, 0
	}
	switch c := data[n]; c {
	case 'n', 'r', 't':
		return ' ', n + 1
	case 'x':
		if r, size = unescapeBytes(data[n-1:], `\x`); size > 0 {
			return r, n - 1 + size
		}
	case 'u':
		r, ok := hexAt(data, n+1, 4)
		second := n + 5 + n + 1
		if low, paired := hexAt(data, second, 4); ok && paired && utf16.IsSurrogate(r) {
			return utf16.DecodeRune(r, low), second + 4
		}
		if ok {
			return r, n + 5
		}
	default:
		if c != '\\' && c < utf8.RuneSelf && (c == ' ' || unicode.IsPunct(rune(c)) || unicode.IsSymbol(rune(c))) {
			return rune(c), n + 1
		}
	}
	return 0, 0
}

// unescapeBytes reads a character whose bytes are each written as a prefix and two hex digits.
func unescapeBytes(data []byte, prefix string) (r rune, size int) {
	var decoded []byte
	for !utf8.FullRune(decoded) {
		b, ok := hexAt(data, size+len(prefix), 2)
		if !ok || !bytes.HasPrefix(data[size:], []byte(prefix)) {
			return 0, 0
		}
		decoded = append(decoded, byte(b))
		size += len(prefix) + 2
	}
	r, _ = utf8.DecodeRune(decoded)
	return r, size
}

func hexAt(data []byte, i, digits int) (rune, bool) {
	if i+digits > len(data) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(data[i:i+digits]), 16, 16)
	return rune(n), err == nil
}
