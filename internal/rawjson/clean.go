package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Clean returns a compact copy of a valid value that every parser reads alike:
// the last of duplicate keys wins, and broken text becomes U+FFFD.
func Clean(b []byte) []byte {
	if isTidy(b, tidyDepth) {
		return bytes.Clone(b)
	}
	var c cleaner
	return c.value(make([]byte, 0, len(b)), bytes.TrimSpace(b))
}

// Strict validates and cleans a value that is about to be written. It refuses
// what readers reject or disagree on: deep nesting, duplicate keys and numbers
// beyond float64.
func Strict(b []byte, depth int) ([]byte, error) {
	if isTidy(b, depth) {
		return bytes.Clone(b), nil
	}
	if err := Validate(b, depth); err != nil {
		return nil, err
	}
	var c cleaner
	out := c.value(make([]byte, 0, len(b)), bytes.TrimSpace(b))
	return out, c.ambiguous
}

// Lossless returns an error if a valid value would change on being decoded and encoded again.
func Lossless(b []byte) error {
	var c cleaner
	c.value(nil, bytes.TrimSpace(b))
	if c.ambiguous == nil && c.brokenText {
		return errors.New("a string holds invalid UTF-8 or a lone surrogate")
	}
	return c.ambiguous
}

type cleaner struct {
	ambiguous  error
	brokenText bool
}

func (c *cleaner) value(dst, b []byte) []byte {
	switch b[0] {
	case '{':
		return c.object(dst, b)
	case '[':
		dst = append(dst, '[')
		start := len(dst)
		for _, element := range Members(b) {
			if len(dst) > start {
				dst = append(dst, ',')
			}
			dst = c.value(dst, element)
		}
		return append(dst, ']')
	case '"':
		if _, plain := String(b, 0); !plain {
			text, exact := Unquote(b)
			c.brokenText = c.brokenText || !exact
			return AppendString(dst, text)
		}
	case 't', 'f', 'n':
	default:
		if mayOverflow(b) {
			if _, err := strconv.ParseFloat(string(b), 64); err != nil {
				c.ambiguous = fmt.Errorf("the number %.40s is beyond float64", b)
			}
		}
	}
	return append(dst, b...)
}

func (c *cleaner) object(dst, b []byte) []byte {
	object, repeated := membersOf(b, new(fewMembers))
	if repeated != nil {
		c.ambiguous = fmt.Errorf("duplicate JSON key %.40q", repeated)
	}
	replaced := func(m member) bool { return bytes.ContainsRune(m.key, '\uFFFD') }
	if !c.brokenText && slices.ContainsFunc(object.list, replaced) {
		c.brokenText = !exactText(b)
	}
	dst = append(dst, '{')
	for i, m := range object.list {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = c.value(append(AppendString(dst, m.key), ':'), m.value)
	}
	return append(dst, '}')
}

// exactText reports whether every string in a valid value decodes without replacement.
func exactText(b []byte) bool {
	for {
		i := bytes.IndexByte(b, '"')
		if i < 0 {
			return true
		}
		end, _ := String(b, i)
		if _, exact := Unquote(b[i:end]); !exact {
			return false
		}
		b = b[end:]
	}
}
