package frontmatter

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// Header is fields being written, each on one line, where grep finds it whole.
type Header struct{ b strings.Builder }

// JSON adds a field whose value is valid JSON.
func (h *Header) JSON(key string, value []byte) { h.add(key, flow(value)) }

// Text adds a field, unless the text is empty.
func (h *Header) Text(key, text string) {
	if text != "" {
		h.add(key, scalar(text))
	}
}

// Date adds a date such as 2026-05-01, or null for the empty string.
func (h *Header) Date(key, date string) {
	if date == "" {
		date = "null"
	}
	h.add(key, date)
}

func (h *Header) add(key, value string) { h.b.WriteString(scalar(key) + ": " + value + "\n") }

// Page returns the fields and a body as a page.
func (h *Header) Page(body string) string {
	if body != "" {
		body = "\n" + body + "\n"
	}
	return "---\n" + h.b.String() + "---\n" + body
}

func flow(value []byte) string {
	if rawjson.IsString(value) {
		text, _ := rawjson.Unquote(value)
		return scalar(string(text))
	}
	if !rawjson.IsArray(value) && !rawjson.IsObject(value) {
		return string(value)
	}
	var members []string
	for key, member := range rawjson.Members(value) {
		if rawjson.IsObject(value) {
			members = append(members, scalar(string(key))+": "+flow(member))
		} else {
			members = append(members, flow(member))
		}
	}
	return string(value[0]) + strings.Join(members, ", ") + string(value[len(value)-1])
}

// scalar quotes a text unless every YAML reader takes it for that text. Go's escapes are all YAML's too.
func scalar(text string) string {
	bare := text != "" && !strings.HasSuffix(text, " ") &&
		!slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(text))
	for i, r := range text {
		bare = bare && (unicode.IsLetter(r) || i > 0 && (unicode.IsDigit(r) || strings.ContainsRune(" -_./()+", r)))
	}
	if bare {
		return text
	}
	return strconv.Quote(text)
}
