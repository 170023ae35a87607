package settings

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// document is a settings file, edited in place so that all else in it stays as it was. After an error, edits do nothing.
type document struct {
	text string
	err  error
}

func (d *document) get(path string) gjson.Result { return gjson.Get(d.text, path) }

func (d *document) set(path string, value []byte) {
	if d.err == nil {
		d.text, d.err = sjson.SetRaw(d.text, path, string(value))
	}
}

// remove deletes a value, and then each of the containers given that this leaves empty.
func (d *document) remove(path string, containers ...string) {
	if d.err == nil {
		d.text, d.err = sjson.Delete(d.text, path)
	}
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

func editJSON(old []byte, edit func(*document)) ([]byte, error) {
	start := cmp.Or(string(bytes.TrimSpace(old)), "{}")
	if start != "{}" {
		if err := checkObject(old); err != nil {
			return nil, err
		}
	}
	d := &document{text: start}
	edit(d)
	switch {
	case d.err != nil || d.text == start:
		return old, d.err
	case isEmpty(d.text):
		return nil, nil
	case start == "{}":
		return []byte(indented(d.text, "  ") + "\n"), nil
	}
	// A file that is laid out by hand keeps its layout, and gains ours on one line.
	_, second, _ := strings.Cut(start, "\n")
	indent := strings.TrimSuffix(second, strings.TrimLeft(second, " \t"))
	if indented(start, indent) == start {
		d.text = indented(d.text, indent)
	}
	return bytes.Replace(old, []byte(start), []byte(d.text), 1), nil
}

func indented(text, indent string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(text), "", indent)
	return b.String()
}

// EditServer registers the MCP server under mcpServers in a JSON file, or removes it.
func (w Wanted) EditServer(old []byte) ([]byte, error) {
	const at = "mcpServers.foldlog"
	return editJSON(old, func(d *document) {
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
