package words

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// piece is a stretch of a name, in bytes.
type piece struct {
	start, end, length int // the length is in characters
	digits             bool
}

// nameParts returns the parts of a name such as parseHTTPHeader or OAuth2Client. A single
// letter or digit is no part alone, but joins its neighbour: OAuth, Auth2, OAuth2, S3.
func nameParts(name string) (parts []piece) {
	pieces := humps(name)
	numbers := 0
	for _, p := range pieces {
		if p.digits {
			numbers++
		}
	}
	if numbers > 2 || numbers > 0 && isHex(name) || isOrdinal(name, pieces) { // the pieces of an id mean nothing
		return nil
	}
	for i, first := range pieces {
		hasWord := false
		for _, last := range pieces[i:] {
			isWord := !last.digits && last.length > 1
			if hasWord && !last.digits {
				break
			}
			hasWord = hasWord || isWord
			part := piece{start: first.start, end: last.end}
			if (last != first || first.length > 1) && part.end-part.start < len(name) {
				parts = append(parts, part)
			}
			if last.digits {
				break
			}
		}
	}
	return parts
}

// humps cuts a name where its case changes or digits begin or end. It returns nil for a plain word.
func humps(name string) (pieces []piece) {
	if !strings.ContainsFunc(name, unicode.IsDigit) && !strings.ContainsFunc(name[1:], unicode.IsUpper) {
		return nil
	}
	name, _, _ = strings.Cut(strings.Replace(name, "’", "'", 1), "'")
	runes, offset := []rune(name), 0
	lower := func(i int) bool { return i < len(runes) && unicode.IsLower(runes[i]) }
	for i, r := range runes {
		digit := unicode.IsDigit(r)
		if i == 0 || digit != unicode.IsDigit(runes[i-1]) || unicode.IsUpper(r) && (lower(i-1) || lower(i+1) && lower(i+2)) {
			pieces = append(pieces, piece{start: offset, digits: digit})
		}
		offset += utf8.RuneLen(r)
		last := &pieces[len(pieces)-1]
		last.end = offset
		last.length++
	}
	if len(pieces) == 1 {
		return nil
	}
	return pieces
}

func isHex(name string) bool {
	return len(name) >= 7 && strings.Trim(name, "0123456789abcdefABCDEF") == ""
}

func isOrdinal(name string, pieces []piece) bool {
	if len(pieces) != 2 || !pieces[0].digits {
		return false
	}
	ending := name[pieces[1].start:]
	return ending == "st" || ending == "nd" || ending == "rd" || ending == "th"
}
