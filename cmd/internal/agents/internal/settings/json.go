package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// document is a settings file, edited in place so that all else in it stays as it was. After an error, edits do nothing.
type document struct {
	text    string // with spaces in place of any comments
	written string // with the comments
	err     error
}

// change takes a text that differs from the present one in one place, and makes that change around the comments too.
func (d *document) change(text string, err error) {
	d.err = cmp.Or(d.err, err)
	if d.err != nil {
		return
	}
	head, tail, shorter := 0, 0, min(len(text), len(d.text))
	for head < shorter && text[head] == d.text[head] {
		head++
	}
	for head+tail < shorter && text[len(text)-1-tail] == d.text[len(d.text)-1-tail] {
		tail++
	}
	d.text, d.written = text, d.written[:head]+text[head:len(text)-tail]+d.written[len(d.written)-tail:]
	if string(pretty.Spec([]byte(d.written))) != text {
		d.err = fmt.Errorf("%w settings: a trailing comma or a comment stands where foldlog's entry goes", eventlog.ErrInvalid)
	}
}

func (d *document) get(path string) gjson.Result { return gjson.Get(d.text, path) }

func (d *document) set(path string, value []byte) {
	d.change(sjson.SetRaw(d.text, path, string(value)))
}

// remove deletes a value, and then each of the containers given that this leaves empty.
func (d *document) remove(path string, containers ...string) {
	d.change(sjson.Delete(d.text, path))
	if len(containers) > 0 && isEmpty(d.get(containers[0]).Raw) {
		d.remove(containers[0], containers[1:]...)
	}
}

func isEmpty(container string) bool { return strings.Trim(container, "{}[] \t\r\n") == "" }

// expect sets the error if a value is there, and is not of the shape that the agent documents.
func (d *document) expect(path, shape string, is func(gjson.Result) bool) {
	if value := d.get(path); value.Exists() && !is(value) && d.err == nil {
		d.err = fmt.Errorf("%w settings: %s should be %s", eventlog.ErrInvalid, path, shape)
	}
}

func checkObject(text []byte) error {
	err := json.Unmarshal(text, new(map[string]json.RawMessage))
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w JSON on line %d: %w", eventlog.ErrInvalid, 1+bytes.Count(text[:fault.Offset], []byte("\n")), err)
	}
	if err != nil || bytes.TrimSpace(text)[0] != '{' {
		return fmt.Errorf("%w settings: they should be a JSON object", eventlog.ErrInvalid)
	}
	if _, err := rawjson.Strict(bytes.TrimSpace(text), 100); err != nil {
		return fmt.Errorf("%w settings: %w", eventlog.ErrInvalid, err)
	}
	return nil
}

func (w Wanted) editJSON(old []byte, edit func(*document)) ([]byte, error) {
	whole := old
	if len(bytes.TrimSpace(old)) == 0 {
		whole = []byte("{}\n")
	}
	bare := whole
	if w.Comments {
		bare = pretty.Spec(whole) // it keeps every offset
	}
	if err := checkObject(bare); err != nil {
		return nil, err
	}
	from, to := bytes.IndexByte(bare, '{'), bytes.LastIndexByte(bare, '}')+1
	start := string(bare[from:to])
	d := &document{text: start, written: string(whole[from:to])}
	edit(d)
	switch {
	case d.err != nil || d.text == start:
		return old, d.err
	case isEmpty(d.text) && bytes.Equal(bare, whole):
		return nil, nil
	}
	// A file that is laid out by hand keeps its layout, and gains ours on one line.
	_, second, _ := strings.Cut(start, "\n")
	indent := cmp.Or(strings.TrimSuffix(second, strings.TrimLeft(second, " \t")), "  ")
	if indented(start, indent) == string(whole[from:to]) {
		d.written = indented(d.text, indent)
	}
	return slices.Concat(whole[:from], []byte(d.written), whole[to:]), nil
}

func indented(text, indent string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(text), "", indent)
	return b.String()
}

// EditServer registers the MCP server under mcpServers in a JSON file, or removes it.
func (w Wanted) EditServer(old []byte) ([]byte, error) {
	const at = "mcpServers.foldlog"
	return w.editJSON(old, func(d *document) {
		server := d.get(at)
		ours := IsFoldlog(server.Get("command").Str)
		switch {
		case w.Command == nil && ours:
			d.remove(at, "mcpServers")
		case w.Command == nil:
		case server.Exists() && !ours:
			d.err = ErrNameTaken
		default:
			d.expect("mcpServers", "an object", gjson.Result.IsObject)
			args, _ := json.Marshal(w.ServerArgs())
			if server.Get("command").Str != w.Command[0] || !rawjson.Equal([]byte(cmp.Or(server.Get("args").Raw, "[]")), args) {
				d.set(at+".command", rawjson.AppendString(nil, w.Command[0]))
				d.set(at+".args", args)
			}
		}
	})
}
