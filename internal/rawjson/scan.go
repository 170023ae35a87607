// Package rawjson validates, normalises and merges JSON without decoding it,
// so that numbers keep their exact spelling and nesting stays bounded.
package rawjson

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
)

// The scanners return the offset just past what they read, or one of these.
const (
	Bad     = -1 // not JSON
	TooDeep = -2 // nested past the limit
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// Space returns the offset of the first byte at or after i that is not white space.
func Space(b []byte, i int) int {
	for i < len(b) && b[i] <= ' ' && (b[i] == ' ' || b[i] == '\t' || b[i] == '\r' || b[i] == '\n') {
		i++
	}
	return i
}

// String scans the string that opens at b[i]. A plain string is ASCII with no
// escapes, so the bytes between its quotes are its text.
func String(b []byte, i int) (end int, plain bool) {
	if i >= len(b) || b[i] != '"' {
		return Bad, false
	}
	i++
	var seen uint64
	for {
		// Eight bytes at a time, up to the first quote, backslash or control byte.
		// With one bit flipped a quote comes right after the control bytes, so one test finds both.
		for i+8 <= len(b) {
			w := binary.LittleEndian.Uint64(b[i : i+8 : i+8])
			stop := (((w ^ ones*('"'^' ')) - ones*(' '+1)) | ((w ^ ones*'\\') - ones)) &^ w & highs
			if stop != 0 {
				seen |= w & (stop&-stop - 1)
				i += bits.TrailingZeros64(stop) / 8
				break
			}
			seen |= w
			i += 8
		}
		if i >= len(b) {
			return Bad, false
		}
		c := b[i]
		switch {
		case c == '"':
			return i + 1, seen&highs == 0
		case c == '\\':
			i = escape(b, i)
			if i < 0 {
				return Bad, false
			}
			seen = highs
		case c < ' ':
			return Bad, false
		default:
			seen |= uint64(c)
			i++
		}
	}
}

func escape(b []byte, i int) int {
	if i+1 >= len(b) {
		return Bad
	}
	switch b[i+1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		if hex4(b[i+2:]) >= 0 {
			return i + 6
		}
	}
	return Bad
}

// hex4 reads four hex digits, or returns -1.
func hex4(b []byte) rune {
	if len(b) < 4 {
		return -1
	}
	var r rune
	for _, c := range b[:4] {
		switch {
		case '0' <= c && c <= '9':
			r = r<<4 | rune(c-'0')
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// Value scans the value that starts at b[i], allowing depth levels of nesting.
func Value(b []byte, i, depth int) int {
	if i >= len(b) {
		return Bad
	}
	switch b[i] {
	case '"':
		end, _ := String(b, i)
		return end
	case '{':
		return container(b, i, depth, '}')
	case '[':
		return container(b, i, depth, ']')
	case 't':
		return literal(b, i, "true")
	case 'f':
		return literal(b, i, "false")
	case 'n':
		return literal(b, i, "null")
	}
	return number(b, i)
}

func container(b []byte, i, depth int, closer byte) int {
	if depth == 0 {
		return TooDeep
	}
	i = Space(b, i+1)
	if i < len(b) && b[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			i, _ = String(b, i)
			if i < 0 {
				return Bad
			}
			i = Colon(b, i)
			if i < 0 {
				return Bad
			}
		}
		i = Value(b, i, depth-1)
		if i < 0 {
			return i
		}
		i = Space(b, i)
		if i >= len(b) {
			return Bad
		}
		if b[i] == closer {
			return i + 1
		}
		if b[i] != ',' {
			return Bad
		}
		i = Space(b, i+1)
	}
}

// Colon scans from the end of a key to the start of its value.
func Colon(b []byte, i int) int {
	i = Space(b, i)
	if i >= len(b) || b[i] != ':' {
		return Bad
	}
	return Space(b, i+1)
}

func literal(b []byte, i int, word string) int {
	end := i + len(word)
	if end <= len(b) && string(b[i:end]) == word {
		return end
	}
	return Bad
}

func number(b []byte, i int) int {
	if b[i] == '-' {
		i++
	}
	if i < len(b) && b[i] == '0' {
		i++
	} else {
		i = digits(b, i)
	}
	if i < 0 {
		return Bad
	}
	if i < len(b) && b[i] == '.' {
		i = digits(b, i+1)
		if i < 0 {
			return Bad
		}
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		i++
		if i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		return digits(b, i)
	}
	return i
}

func digits(b []byte, i int) int {
	start := i
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return Bad
	}
	return i
}

// Validate reports why b is not exactly one JSON value of at most depth levels.
func Validate(b []byte, depth int) error {
	end := Value(b, Space(b, 0), depth)
	if end == TooDeep {
		return fmt.Errorf("JSON nested more than %d levels deep", depth)
	}
	if end >= 0 && Space(b, end) == len(b) {
		return nil
	}
	// The scanner knows only that the value is invalid, so the standard parser supplies the message.
	var syntax *json.SyntaxError
	if err := json.Unmarshal(b, new(json.RawMessage)); errors.As(err, &syntax) {
		return fmt.Errorf("not JSON: %w (byte %d)", err, syntax.Offset)
	}
	return errors.New("not JSON")
}
