package scrub_test

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/scrub"
)

const facts = string(eventlog.Facts)

func scrubber(t *testing.T, texts ...string) *scrub.Scrubber {
	s, err := scrub.New(texts, nil)
	require.NoError(t, err)
	return s
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func TestEveryEscaping(t *testing.T) {
	const text = `p"a<s&s_* é\w😀%41`
	for name, form := range map[string]string{
		"plain": text, "JSON": inJSON(text), "JSON in JSON": inJSON(inJSON(inJSON(text))),
		"ASCII JSON": `p\"a\u003Cs&s_* \u00e9\\w\ud83d\ude00%41`, "Go": strings.Trim(strconv.Quote(text), `"`),
		"Markdown": plain.Markdown(text), "HTML": html.EscapeString(text), "query": url.QueryEscape(text), "path": url.PathEscape(text),
		"wrapped": strings.Replace(text, " ", "\r\n\t", 1), "base64": base64.StdEncoding.EncodeToString([]byte("user:" + text)),
	} {
		assert.Equal(t, "a "+scrub.Mark+" b", string(scrubber(t, text).Text([]byte("a "+form+" b"))), name)
	}
	s := scrubber(t, text)
	assert.Equal(t, "a "+scrub.Mark+"…", string(s.Text([]byte(plain.Clip("a "+text, 12)))))
	assert.Equal(t, text[:9], string(s.Text([]byte(text[:9]))), "a start that is not clipped is another text")
}

func TestEscapingsOnTopOfEachOther(t *testing.T) {
	const text = `Zoë O'Hara "z" >>> 42😀???`
	encodings := map[string]func(string) string{
		"none": strings.Clone, "JSON": inJSON, "HTML": html.EscapeString, "query": url.QueryEscape,
		"ASCII": func(s string) string { return strings.TrimSuffix(strconv.QuoteToASCII(s)[1:], `"`) },
	}
	forms := map[string]string{
		"SQL": strings.ReplaceAll(text, "'", "''"), "CSV": strings.ReplaceAll(text, `"`, `""`),
		"shell": strings.ReplaceAll(text, "'", `'\''`), "Python's shell": strings.ReplaceAll(text, "'", `'"'"'`),
		"grep's colours": strings.ReplaceAll(text, "Har", "\x1b[01;31m\x1b[KHar\x1b[m\x1b[K"),
		"decomposed":     strings.ReplaceAll(text, "ë", "e\u0308"), "git's octal": strings.ReplaceAll(text, "ë", `\303\253`),
		"Python's bytes": strings.ReplaceAll(text, "ë", `\xc3\xab`), "Python's ASCII": strings.ReplaceAll(text, "ë", `\xeb`),
		"Rust": strings.ReplaceAll(text, "😀", `\u{1f600}`), "surrogates": strings.ReplaceAll(text, "😀", `\ud83d\ude00`),
	}
	s := scrubber(t, text)
	purged := func(form string) string { return string(s.Text([]byte("a " + form + " b"))) }
	for outer, encode := range encodings {
		for inner, first := range encodings {
			assert.Equal(t, "a "+scrub.Mark+" b", purged(encode(first(text))), "%s in %s", inner, outer)
		}
	}
	for name, form := range forms {
		assert.Equal(t, "a "+scrub.Mark+" b", purged(form), name)
		assert.Equal(t, "a "+scrub.Mark+" b", purged(inJSON(form)), "%s in JSON", name)
	}
	for _, before := range []string{"abc", "abcd", "abcde"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + text))
		assert.Equal(t, "a "+scrub.Mark+" b", purged(base64.RawURLEncoding.EncodeToString([]byte(before+text))))
		assert.Equal(t, "a "+scrub.Mark+" b", purged(encoded[:20]+"\r\n"+encoded[20:]))
		assert.Contains(t, purged(url.QueryEscape(encoded)), scrub.Mark)
	}
	assert.Equal(t, `a Zoë OHara "z" >>> 42😀??? b`, purged(strings.ReplaceAll(text, "'", "")))
}

func TestStructureStays(t *testing.T) {
	s := scrubber(t, "alice", "bobby", "4111111111111111", "text")
	line := `{"id":"fact_alice", "ts_ms":1,"text":"ask alice","extra":{"alice":1,"bobby":2,"card":4111111111111111}}` + "\r\n"
	want := `{"id":"fact_alice", "ts_ms":1,"text":"ask «purged»","extra":{"«purged»":1,"«purged» 2":2,"card":"«purged»"}}` + "\r\n"
	assert.Equal(t, want, string(s.Unit(facts, []byte(line))))
	left := s.Report().Left
	require.Len(t, left, 1)
	assert.Equal(t, "fact_«purged»", left[0].Name)
}

func TestFactWithoutIDStaysWithdrawn(t *testing.T) {
	idOf := func(line string) string { // the report names a fact as the memory does
		s := scrubber(t, "lesson")
		s.Unit(facts, []byte(line))
		return s.Report().Places[0].Name
	}
	const old, now = `{"title":"lesson of alice"}`, `{"title":"lesson of «purged»"}`
	stream := func(line string) string { return line + "\n" + `{"id":"w","supersedes":"` + idOf(line) + `"}` + "\n" }
	assert.Equal(t, stream(now), string(scrubber(t, "alice").Stream(facts, []byte(stream(old)))))
}

func TestLearnsOnlyWhatIsCertain(t *testing.T) {
	s := scrubber(t)
	s.LearnFile([]byte("call Alice Smith Bob Jones now"), []byte("call «purged» «purged» now"))
	s.LearnFile([]byte("the key hunter22 opens it"), []byte("the key «purged» opens it"))
	assert.Equal(t, "Alice has «purged»", string(s.Text([]byte("Alice has hunter22"))))
}

func TestLearnsATextFromItsEscapedForm(t *testing.T) {
	s := scrubber(t)
	s.LearnFile([]byte("to zo%C3%AB%40example.com now"), []byte("to «purged» now"))
	assert.Equal(t, "ask «purged»", string(s.Text([]byte("ask zoë@example.com"))))
}

func TestBadTexts(t *testing.T) {
	for _, text := range []string{"abc", "    ", "purged", "a «erased» b", "bad \xff byte", strings.Repeat("x", 5000)} {
		_, err := scrub.New([]string{text}, nil)
		assert.ErrorIs(t, err, eventlog.ErrInvalid)
	}
}

// FuzzUnit holds that a valid record stays valid, and that a text put in a string is gone from it.
func FuzzUnit(f *testing.F) {
	f.Add(`a","b`, `{"x":["a","b"],"y":{"a\",\"b":null}}`)
	f.Add(`\u00e9\\%25&amp;`, `{"id":"e","schema_version":1,"ts_ms":1,"actor":{"kind":"user","id":"u"},"kind":"state.ops_applied","payload":[{"UpdateNode":{"id":"n","props":{"step":{"input":{"hash":"h","edits":[]}}}}}]}`)
	f.Fuzz(func(t *testing.T, text, line string) {
		s, err := scrub.New([]string{text}, nil)
		if err != nil {
			return
		}
		isRecord := json.Valid([]byte(line)) && rawjson.IsObject([]byte(line))
		for _, name := range []string{facts, string(eventlog.Events)} {
			scrubbed := s.Unit(name, []byte(line))
			assert.True(t, !isRecord || json.Valid(scrubbed), "%s", scrubbed)
		}
		got, _ := rawjson.Text(s.Unit(facts, rawjson.Object{}.Text("text", text)), "text")
		assert.Contains(t, got, scrub.Mark)
	})
}
