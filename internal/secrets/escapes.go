package secrets

import (
	"html"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync"
)

// escape matches, at the start of a text, a terminal's control sequence (itself
// escaped or not), a percent escape, a backslash escape or an HTML entity.
// Escaping twice over is matched too.
var escape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:\x1b|\\+(?:e|033|x1[bB]|u001[bB]))(\[[0-9;:?]*[A-Za-z]|\(B)` +
		`|(?:%(?:25)*|\\+(?:x|u00))([0-7][0-9a-fA-F])` +
		`|\\+([nrt"'/])` +
		`|&(?:amp;)?(quot|apos|amp|lt|gt|#\d{2,3}|#x[0-9a-fA-F]{2});)`)
})

var startsEscape = [256]bool{0x1b: true, '%': true, '\\': true, '&': true}

// unescaped is a text as a person would see it, with the way back to the original.
type unescaped struct {
	text string
	// ends has, for each escape, the offset just after it in text and in the original.
	ends []struct{ here, original int }
	// glued means that a control sequence stood between two word characters.
	glued bool
}

// unescape decodes the escapes in a text, and writes gap in place of each control sequence.
func unescape(text, gap string) (u unescaped) {
	var b strings.Builder
	done := 0
	for i := 0; i+1 < len(text); i++ {
		if !startsEscape[text[i]] || text[i+1] <= ' ' {
			continue
		}
		m := escape().FindStringSubmatch(text[i:min(len(text), i+48)])
		if m == nil {
			continue
		}
		b.WriteString(text[done:i])
		done = i + len(m[0])
		switch control, code, letter, entity := m[1], m[2], m[3], m[4]; {
		case control != "":
			u.glued = u.glued || b.Len() > 0 && done < len(text) && isNameByte(b.String()[b.Len()-1]) && isNameByte(text[done])
			b.WriteString(gap)
		case code != "":
			c, _ := strconv.ParseUint(code, 16, 8)
			b.WriteByte(byte(c))
		case letter != "":
			b.WriteByte("\n\r\t\"'/"[strings.Index(`nrt"'/`, letter)])
		default:
			b.WriteString(html.UnescapeString("&" + entity + ";"))
		}
		u.ends = append(u.ends, struct{ here, original int }{b.Len(), done})
		i = done - 1
	}
	if done > 0 {
		u.text = b.String() + text[done:]
	}
	return u
}

// original returns the offset in the original text that an offset in u.text stands for.
func (u unescaped) original(offset int) int {
	before := sort.Search(len(u.ends), func(i int) bool { return u.ends[i].here > offset })
	if before == 0 {
		return offset
	}
	end := u.ends[before-1]
	return end.original + offset - end.here
}

// find returns the secrets in u.text, with their places in the original.
func (u unescaped) find() []Finding {
	found := find(u.text)
	for i := range found {
		found[i].Start, found[i].End = u.original(found[i].Start), u.original(found[i].End)
	}
	return found
}
