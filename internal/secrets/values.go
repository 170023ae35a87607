package secrets

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// value is what follows a name or a flag.
type value struct {
	text    string
	start   int  // in the text that it was read from
	quoted  bool // so it is no expression of a program
	inProse bool // only a space ties it to its name, so it may be just the next word
}

// shapes are the patterns that values are read and judged by.
var shapes = sync.OnceValue(func() (s struct{ end, placeholder, reference, expression, identifier, uuid, stock *regexp.Regexp }) {
	const uuid = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
	s.uuid = regexp.MustCompile(`(?i)^` + uuid + `$`)
	// An unquoted value ends at the next parameter, a closing tag or an escaped line end.
	s.end = regexp.MustCompile(`[;&,](?:amp;)?[A-Za-z][a-z_]+(?:[A-Z][a-z]+)*=|[;&,][A-Z_]{3,}=|&[a-z]=|;[A-Za-z]+$|</|\\+[nrt"']|\\+$`)
	s.placeholder = regexp.MustCompile(`^(?:\$(?:\{.*|\(.*|\d|[A-Z_][A-Z_\d]*|[a-z_][a-zA-Z_]*\d?|env:\w+)|[#%]?\{[{\w.\[\]'"]*\}*|<[\w -]*>?|<%.*|%\w+%|%\(\w+\)s|%[a-z])$` +
		`|(?i:redacted|example|placeholder|change_?-?(?:me|it)|your[_-]|dummy|x{5}|abcdefg|12345678)|\*{3}|•|\.{3}|…` +
		`|^[\^~]?\d+\.\d+\.\d+$|^0x[0-9a-fA-F]{40}$` + // a version, or a contract's address
		`|^\{[a-z_]+[!:}]|^#[0-9a-fA-F]{6}$|\[\^|\\[sdwu]|\]\{\d|\]\(#`) // a format, a colour, a regular expression or a link
	// A URL, a path, a checksum, a password's hash, a publishable key or the id of a record.
	s.reference = regexp.MustCompile(`^(?:[a-z][a-z0-9+]*://|arn:|ENC\[|sha\d+[:-]|SHA256:|\$(?:2[aby]|argon2\w*|[156y])\$|pk_(?:live|test)_|(?:~|\.\.?|/[a-z]{3,})/|[A-Z]:\\|[a-z_]+_0[0-9A-HJKMNP-TV-Z]{25}$)`)
	s.expression = regexp.MustCompile(`^[*&!@:]?([A-Za-z_][\w.]*?)(?:[(\[{<]|::|->|\?\.|[!?]?$)`)
	// Commit hashes, checksums, UUIDs and ULIDs.
	s.identifier = regexp.MustCompile(`(?i:` + uuid + `)|(?:\b|_)(?:[0-9a-f]{7,}|[0-9A-F]{7,}|0[0-9A-HJKMNP-TV-Z]{25})\b`)
	s.stock = regexp.MustCompile(`(?i)^(?:(?:my|test|dev|db|root|admin|super|local)[_-]?)*(?:p[a@]ss(?:w[o0]rd|wd)?|pwd?|secret(?:password)?|postgres|mysql|redis|mongo|` +
		`rabbitmq|guest|minio(?:admin)?|neo4j|elastic|root|admin|user|test(?:ing)?|dev|local|demo|app|foo|bar)(?:1|12|123|1234|12345|123456)?$`)
	return s
})

// trailing is the punctuation that may follow an unquoted value.
const trailing = ".,;:)]}|"

// readValue reads the value that starts at text[start], with or without quotes.
func readValue(text string, start int) value {
	rest := text[start:min(len(text), start+afterKey)]
	if rest != "" && isQuote(rest[0]) {
		size := span(rest[1:], func(c byte) bool { return c > ' ' && c != rest[0] })
		inner := strings.TrimRight(rest[1:1+size], `\`)
		if after := rest[1+size:]; after != "" && after[0] == ' ' { // a phrase
			return value{text: inner, start: start + 1, inProse: true}
		}
		return value{text: inner, start: start + 1, quoted: true}
	}
	rest = rest[:span(rest, func(c byte) bool { return c > ' ' && c < 0x7f && !isQuote(c) })]
	if end := shapes().end.FindStringIndex(rest); end != nil {
		rest = rest[:end[0]]
	}
	return value{text: strings.TrimRight(rest, trailing), start: start}
}

// isSecret reports whether the value is a secret, under a name that is so suspicious.
func (v value) isSecret(level suspicion) bool {
	const shortestPassword, shortestKey = 6, 12
	if len(v.text) < shortestPassword || len(v.text) < shortestKey && level < passwordName && !hasDigitAndSymbol(v.text) {
		return false
	}
	if level < passwordName && !isRandom(v.text) && !hasDigitAndSymbol(v.text) { // most values stop here, before any pattern
		return false
	}
	s := shapes()
	if s.placeholder.MatchString(v.text) || s.reference.MatchString(v.text) {
		return false
	}
	if m := s.expression.FindStringSubmatch(v.text); m != nil && !v.quoted && isCode(m[1], level) {
		return false
	}
	switch level {
	case vagueName:
		rest := s.identifier.ReplaceAllString(v.text, "")
		return len(rest) >= shortestKey && isRandom(rest)
	case bareToken:
		return isRandom(v.text) && !s.uuid.MatchString(v.text) || v.quoted && hasDigitAndSymbol(v.text) || isMadeUp(v.text) && !v.inProse
	case passwordName:
		return v.isPassword()
	}
	return isRandom(v.text) || len(v.text) < 32 && isMadeUp(v.text) && !v.inProse
}

// isCode reports whether an identifier at the start of an unquoted value is a program's: getenv(…), cfg.db2.password, password2.
func isCode(identifier string, level suspicion) bool {
	if isDotted := strings.Contains(identifier, "."); isDotted && !strings.ContainsAny(identifier, digits) && len(identifier) < 40 {
		return true
	}
	if isRandom(identifier) || len(identifier) < 2 {
		return false
	}
	return level < passwordName || !strings.ContainsAny(identifier, digits) || strings.Contains(identifier, ".") || suspect(identifier, "") != innocent
}

// isUnmistakable reports a value that is no word, number, hash, path or prefixed id, and so needs no name right beside it.
func (v value) isUnmistakable() bool {
	text := v.text
	if len(text) < 8 || text == strings.ToUpper(text) || !strings.ContainsAny(text, digits) && !isScrambled(text) {
		return false
	}
	isLong := len(text) >= 16 || v.quoted && len(text) >= 12
	isGenerated := isLong && text != strings.ToLower(text) && !strings.ContainsFunc(text, isSeparator) && isRandom(text)
	isChosen := strings.ContainsAny(text, "!@#$%^&*") && (v.quoted || !strings.ContainsAny(text, `=[{<`)) && !strings.ContainsAny(text, `./:\`)
	return (isGenerated || isChosen) && v.isSecret(passwordName)
}

// isPlainWord reports a value of small letters that is neither a stock password nor a note about one.
func (v value) isPlainWord() bool {
	s := shapes()
	return len(v.text) >= 8 && span(v.text, isLower) == len(v.text) && !s.stock.MatchString(v.text) && !s.placeholder.MatchString(v.text) &&
		!strings.HasSuffix(v.text, "password") && !strings.HasSuffix(v.text, "ed")
}

func (v value) isPassword() bool {
	if shapes().stock.MatchString(v.text) {
		return false
	}
	if v.inProse {
		return len(v.text) >= 8 && (isRandom(v.text) && (len(v.text) >= 16 || strings.ContainsAny(v.text, digits)) || isScrambled(v.text) || hasDigitAndSymbol(v.text))
	}
	hasLetter := strings.ToLower(v.text) != strings.ToUpper(v.text)
	return hasLetter && strings.ContainsAny(v.text, digits+symbols) || len(v.text) >= 8 && isRandom(v.text)
}

const (
	digits  = "0123456789"
	symbols = "!@#$%^&*+="
)

// isMadeUp reports a text that obeys the usual rules for a password: both cases, a digit and a symbol.
func isMadeUp(text string) bool {
	return text != strings.ToLower(text) && text != strings.ToUpper(text) && hasDigitAndSymbol(text)
}

func hasDigitAndSymbol(text string) bool {
	return strings.ContainsAny(text, digits) && strings.ContainsAny(text, symbols)
}

// isRandom tells a generated text from a name, a path or a slug. Those have most
// of their letters in words, and few numbers or stray letters between two separators.
func isRandom(text string) bool {
	letters, inWords, mostScraps := 0, 0, 0
	for run := range strings.FieldsFuncSeq(text, isSeparator) {
		scraps := 0
		if len(run) <= 4 && strings.ToLower(run) == run && !strings.ContainsAny(run, digits) {
			continue // an abbreviation, such as cfg
		}
		for piece := range pieces(run) {
			if !isDigit(piece[0]) {
				letters += len(piece)
			}
			if isPronounceable(piece) {
				inWords += len(piece)
			} else {
				scraps++
			}
		}
		mostScraps = max(mostScraps, scraps)
	}
	return letters >= 3 && (inWords*100 < letters*65 || mostScraps >= 5 || isScrambled(text)) && entropy(text) > 2.5
}

// isScrambled reports a text whose letters change case far more often than a name's do.
func isScrambled(text string) bool {
	changes := 0
	for i := 1; i < len(text); i++ {
		if isUpper(text[i]) && isLower(text[i-1]) || isLower(text[i]) && isUpper(text[i-1]) {
			changes++
		}
	}
	return len(text) >= 12 && changes*100 >= len(text)*42 && !strings.ContainsAny(text, "./:")
}

func isSeparator(r rune) bool { return r > 127 || !isAlphanumeric(byte(r)) }

// isPronounceable accepts three letters or more that have vowels among them, and none of the rarest letters twice.
func isPronounceable(word string) bool {
	vowels, rare, consonantRun := 0, 0, 0
	for i := range len(word) {
		c := word[i] | 0x20
		if c != 'h' {
			consonantRun++
		}
		if strings.IndexByte("aeiouy", c) >= 0 {
			vowels++
			consonantRun = 0
		}
		if strings.IndexByte("jqxz", c) >= 0 {
			rare++
		}
		if consonantRun > 4 {
			return false
		}
	}
	return len(word) >= 3 && vowels*7 >= len(word) && rare < 2
}

// pieces yields the words and numbers of a text: getAPIKey_2 has get, API, Key and 2.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			size := span(rest, isDigit)
			if size == 0 {
				size = span(rest, isUpper)
				lower := span(rest[size:], isLower)
				if size <= 1 {
					size += lower
				} else if lower > 0 {
					size-- // the last capital starts the next word
				}
			}
			if size > 0 && !yield(rest[:size]) {
				return
			}
			rest = rest[max(size, 1):]
		}
	}
}

// span returns how many bytes at the start of s are of a class, up to afterKey.
func span(s string, in func(byte) bool) (n int) {
	for n < len(s) && n < afterKey && in(s[n]) {
		n++
	}
	return n
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isUpper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool        { return 'a' <= c && c <= 'z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isUpper(c) || isLower(c) }
func isNameByte(c byte) bool     { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }
func isQuote(c byte) bool        { return c == '"' || c == '\'' || c == '`' }
