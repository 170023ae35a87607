package rawjson

import (
	"unicode/utf16"
	"unicode/utf8"
)

// Unquote returns the text of a valid JSON string, quotes included. Invalid
// UTF-8 and lone surrogates become U+FFFD; exact reports that there were none.
func Unquote(quoted []byte) (text []byte, exact bool) {
	s := quoted[1 : len(quoted)-1]
	text, exact = make([]byte, 0, len(s)), true
	for len(s) > 0 {
		plain := plainPrefix(s) // a valid string has no bare quote or control byte
		text, s = append(text, s[:plain]...), s[plain:]
		if len(s) == 0 {
			break
		}
		r, size := utf8.DecodeRune(s)
		if r == '\\' {
			r, size = unescape(s)
		}
		if size == 1 || utf16.IsSurrogate(r) {
			r, exact = utf8.RuneError, false
		}
		text, s = utf8.AppendRune(text, r), s[size:]
	}
	return text, exact
}

func unescape(s []byte) (r rune, size int) {
	switch s[1] {
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'u':
		r = hex4(s[2:])
		if utf16.IsSurrogate(r) && len(s) >= 12 && s[6] == '\\' && s[7] == 'u' {
			pair := utf16.DecodeRune(r, hex4(s[8:]))
			if pair != utf8.RuneError {
				return pair, 12
			}
		}
		return r, 6
	}
	return rune(s[1]), 2
}

// AppendString appends s as a JSON string, with U+FFFD for invalid UTF-8.
func AppendString[T string | []byte](dst []byte, s T) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for len(s) > 0 {
		plain := plainPrefix(s)
		dst, s = append(dst, s[:plain]...), s[plain:]
		if len(s) == 0 {
			break
		}
		r, size := utf8.DecodeRuneInString(string(s[:min(len(s), utf8.UTFMax)]))
		switch s = s[size:]; {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case r < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		case r == '\u2028' || r == '\u2029': // line breaks to some JSONL readers
			dst = append(dst, '\\', 'u', '2', '0', '2', hex[r&15])
		case r == '\u0085':
			dst = append(dst, `\u0085`...)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

// View returns the text of a valid string. It copies only one that needs decoding.
func View(quoted []byte) []byte {
	if _, plain := String(quoted, 0); plain {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := Unquote(quoted)
	return text
}
