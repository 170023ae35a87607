package frontmatter

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLooseYAML(t *testing.T) {
	for page, want := range map[string][2]string{ // the JSON of the field a, and the body
		"---\na: x: y\nb: 1\n---\nbody":         {`"x: y"`, "body"},
		"---\na: Issue #42\n---\n":              {`"Issue #42"`, ""},
		"---\na: x # a comment\n---\n":          {`"x"`, ""},
		"---\na: [WIP] x\n---\n":                {`"[WIP] x"`, ""},
		"---\na:\n\t- x\n\t- 007\n---\n":        {`["x","007"]`, ""},
		"---\na: {{date}}\n---\n":               {`"{{date}}"`, ""},
		"---\na: [[A page]]\n---\n":             {`"[[A page]]"`, ""},
		"---\na:\n- {name}\n- [[x]]\n---\n":     {`["{name}","[[x]]"]`, ""},
		"---\na: !important note\n---\n":        {`"!important note"`, ""},
		"---\na: [[1], [2]]\n---\n":             {`[[1],[2]]`, ""},
		"---\na: {b: {c: d}}\n---\n":            {`{"b":{"c":"d"}}`, ""},
		"---\na:x\n---\n":                       {`"x"`, ""},
		"---\na: 1\nloose words\n---\nbody":     {`1`, "loose words\nbody"},
		" ---  \ra: 1\r---\rbody":               {`1`, "body"},
		"---\na: 1\n\nnever closed":             {`1`, "\nnever closed"},
		"---\nb: &v [1]\na: *v\n...\n":          {`[1]`, ""},
		"---\na: |\n  x\n  ---\nb: c: d\n---\n": {`"x\n---\n"`, ""},
		"---\nonly a rule\n---\n":               {``, "---\nonly a rule\n---\n"},
	} {
		p := Read(page)
		assert.Equal(t, want, [2]string{string(p.Fields["a"].JSON), p.Body}, "%q", page)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("---\na: &x [*x]\nb: c: d\n---\nbody")
	f.Add("x: y\u0085#z")
	f.Fuzz(func(t *testing.T, text string) {
		for _, field := range Read(text).Fields {
			require.True(t, json.Valid(field.JSON), "%q", field.JSON)
		}
		if utf8.ValidString(text) && text != "" {
			var h Header
			h.Text("a", text)
			require.Equal(t, 3, strings.Count(h.Page(""), "\n"))
			require.Equal(t, text, Read(h.Page("")).Fields["a"].Text)
		}
	})
}
