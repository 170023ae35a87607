// Package frontmatter reads and writes Markdown pages that start with YAML fields.
// Models write such pages and nothing checks them, so reading never fails.
package frontmatter

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// Page is a page's fields and its Markdown.
type Page struct {
	Fields map[string]Field
	Body   string
}

// Field is one value.
type Field struct {
	JSON []byte
	// Text is the value as it was written, less any quotes, so that 1.10 and [WIP] can be labels. It is empty for null.
	Text string
}

// Read splits a page. Lines at the top that are not fields stay in the body.
func Read(text string) Page {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	p := Page{Fields: map[string]Field{}, Body: text}
	lines := strings.Split(strings.TrimLeft(text, " \t\n"), "\n")
	if strings.TrimSpace(lines[0]) != "---" {
		return p
	}
	lines = lines[1:]
	end, body := closing(lines)
	stray := ""
	if !p.parse(lines[:end]) {
		stray = p.parseEach(lines[:end])
	}
	if len(p.Fields) > 0 || stray == "" { // otherwise the dashes were a rule
		p.Body = stray + strings.Join(lines[body:], "\n")
	}
	return p
}

// closing finds where the fields end and the body starts: at the fence, or without one at the first blank line.
func closing(lines []string) (end, body int) {
	blank := len(lines)
	for i, line := range lines {
		line = strings.TrimRight(line, " \t")
		if line == "---" || line == "..." {
			return i, i + 1
		}
		if line == "" {
			blank = min(blank, i)
		}
	}
	return blank, blank
}

// parse reads lines that are a YAML mapping, or adds nothing.
func (p Page) parse(lines []string) bool {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(strings.Join(lines, "\n")+"\n"), &doc) != nil || len(doc.Content) != 1 || doc.Content[0].Kind != yaml.MappingNode {
		return false
	}
	fields, pairs, budget := map[string]Field{}, doc.Content[0].Content, 1<<20
	for i := 0; i < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		if value.Alias != nil {
			value = value.Alias
		}
		keepNotation(value, lines)
		// In `label: Issue #42` the writer meant no comment.
		comment := value.LineComment
		if value.Kind == yaml.ScalarNode && value.Style == 0 && len(comment) > 1 && comment[1] != ' ' {
			value.Value, value.Tag = value.Value+" "+comment, "!!str"
		}
		f := Field{JSON: toJSON(value, 0, &budget)}
		if value.Kind != yaml.ScalarNode && key.Line <= len(lines) {
			_, f.Text, _ = strings.Cut(lines[key.Line-1], ": ")
		} else if string(f.JSON) != "null" {
			f.Text = value.Value
		}
		fields[key.Value] = f
		if budget < 0 || key.Kind != yaml.ScalarNode {
			return false
		}
	}
	for key, f := range fields {
		p.Fields[key] = f
	}
	return true
}

// keepNotation turns back into text what YAML happens to parse, but was written in
// another notation: {{date}}, {name}, [[a link]] or !important.
func keepNotation(n *yaml.Node, lines []string) {
	if n.Style&(yaml.FlowStyle|yaml.TaggedStyle) == 0 {
		for _, child := range n.Content {
			keepNotation(child, lines)
		}
		return
	}
	if n.Line > len(lines) {
		return
	}
	line := []rune(lines[n.Line-1])
	written := strings.TrimSpace(string(line[min(len(line), n.Column-1):]))
	if !json.Valid([]byte(written)) && notation().MatchString(written) {
		*n = yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Tag: "!!str", Value: written}
	}
}

var notation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:![^!]|\{[^:{}]+\}$|[^"']*\{\{.*\}\}|[^"']*\[\[.*\]\])`)
})

// parseEach reads one field at a time. What is not YAML is the text after its colon, and what has no colon is returned.
func (p Page) parseEach(lines []string) (stray string) {
	for len(lines) > 0 {
		n := 1
		for n < len(lines) && (lines[n] == "" || strings.ContainsAny(lines[n][:1], " \t-]}")) {
			n++
		}
		chunk := make([]string, n)
		for i, line := range lines[:n] {
			rest := strings.TrimLeft(line, "\t")
			chunk[i] = strings.Repeat("  ", len(line)-len(rest)) + rest
		}
		text := strings.TrimSpace(strings.Join(chunk, "\n"))
		key, value, found := strings.Cut(strings.Replace(text, "：", ":", 1), ":")
		switch lines = lines[n:]; {
		case text == "" || text[0] == '#' && n == 1 || p.parse(chunk):
		case !found || key == "" || strings.ContainsAny(key, "\n#") || strings.HasPrefix(value, "//"):
			stray += text + "\n"
		case !p.parse(strings.Split(key+": "+value, "\n")):
			value = strings.Join(strings.Fields(value), " ")
			p.Fields[strings.TrimSpace(key)] = Field{rawjson.AppendString(nil, value), value}
		}
	}
	return stray
}

// toJSON keeps numbers and dates as they were written. The budget bounds what aliases can expand to.
func toJSON(n *yaml.Node, depth int, budget *int) []byte {
	*budget -= 1 + len(n.Value)
	if depth > 64 || *budget < 0 {
		*budget = -1
		return nil
	}
	switch n.Kind {
	case yaml.AliasNode:
		return toJSON(n.Alias, depth+1, budget)
	case yaml.SequenceNode:
		items := make([][]byte, len(n.Content))
		for i, item := range n.Content {
			items[i] = toJSON(item, depth+1, budget)
		}
		return rawjson.Array(items)
	case yaml.MappingNode:
		var o rawjson.Object
		for i := 0; i < len(n.Content); i += 2 {
			o = o.Raw(n.Content[i].Value, toJSON(n.Content[i+1], depth+1, budget))
		}
		return rawjson.OrEmpty(o)
	}
	switch n.ShortTag() {
	case "!!null":
		return []byte("null")
	case "!!bool":
		return strconv.AppendBool(nil, strings.EqualFold(n.Value, "true"))
	case "!!int", "!!float":
		if _, err := strconv.ParseFloat(n.Value, 64); err == nil && json.Valid([]byte(n.Value)) {
			return []byte(n.Value)
		}
	}
	return rawjson.AppendString(nil, n.Value)
}
