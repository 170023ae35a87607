package rawjson

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// Nearly every value is clean already, such as all that foldlog wrote. One pass shows
// that, where cleaning takes several. These scanners return [Bad] for any doubt.

// tidyDepth bounds the quick look of [Clean], which has no limit of its own.
const tidyDepth = 64

// isTidy reports that b is valid within the depth, is not ambiguous, and that cleaning would not change it.
func isTidy(b []byte, depth int) bool { return tidyValue(b, 0, depth) == len(b) }

func tidyValue(b []byte, i, depth int) int {
	if i >= len(b) {
		return Bad
	}
	switch b[i] {
	case '"':
		return tidyString(b, i)
	case '{', '[':
		return tidyContainer(b, i, depth)
	case 't', 'f', 'n':
		return Value(b, i, 0)
	}
	end := number(b, i)
	if end < 0 || mayOverflow(b[i:end]) {
		return Bad
	}
	return end
}

func mayOverflow(number []byte) bool { return len(number) > 300 || bytes.ContainsAny(number, "eE") }

func tidyContainer(b []byte, i, depth int) int {
	if depth <= 0 {
		return Bad
	}
	closer := b[i] + ('}' - '{') // and likewise for an array
	i++
	if i < len(b) && b[i] == closer {
		return i + 1
	}
	keys := make([][]byte, 0, 24)
	for {
		if closer == '}' {
			end := tidyString(b, i)
			if end < 0 || end == len(b) || b[end] != ':' || len(keys) == cap(keys) {
				return Bad
			}
			key := b[i:end] // a tidy text has one spelling
			if slices.ContainsFunc(keys, func(other []byte) bool { return bytes.Equal(other, key) }) {
				return Bad
			}
			keys, i = append(keys, key), end+1
		}
		i = tidyValue(b, i, depth-1)
		switch {
		case i < 0 || i == len(b):
			return Bad
		case b[i] == closer:
			return i + 1
		case b[i] != ',':
			return Bad
		}
		i++
	}
}

// tidyString accepts a string that is spelled as [AppendString] would, and has no \u escape.
func tidyString(b []byte, i int) int {
	if i >= len(b) || b[i] != '"' {
		return Bad
	}
	for i++; ; {
		i += plainPrefix(b[i:])
		if i == len(b) {
			return Bad
		}
		switch b[i] {
		case '"':
			return i + 1
		case '\\':
			if i+1 == len(b) || bytes.IndexByte([]byte(`"\nrt`), b[i+1]) < 0 {
				return Bad
			}
			i += 2
		default:
			r, size := utf8.DecodeRune(b[i:])
			if size == 1 || r == '\u0085' || r == '\u2028' || r == '\u2029' {
				return Bad
			}
			i += size
		}
	}
}

// plainPrefix counts the bytes at the start of a text that stand for themselves in a JSON string, and are ASCII.
func plainPrefix[T string | []byte](s T) (n int) {
	for ; n+8 <= len(s); n += 8 {
		e := s[n : n+8]
		w := uint64(e[0]) | uint64(e[1])<<8 | uint64(e[2])<<16 | uint64(e[3])<<24 | uint64(e[4])<<32 | uint64(e[5])<<40 | uint64(e[6])<<48 | uint64(e[7])<<56
		if stop := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ') | w) & highs; stop != 0 {
			return n + bits.TrailingZeros64(stop)/8
		}
	}
	for n < len(s) && s[n]-' ' < 0x60 && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}
