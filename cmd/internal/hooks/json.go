package hooks

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// document is a settings file, edited in place so that all else in it stays as it was. The first fault sticks.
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

// expect faults a value that is there and is not of the shape that the agent documents.
func (d *document) expect(path, shape string, is func(gjson.Result) bool) {
	if value := d.get(path); value.Exists() && !is(value) && d.err == nil {
		d.err = fmt.Errorf("%w settings: %s should be %s", eventlog.ErrInvalid, path, shape)
	}
}

func editJSON(old []byte, edit func(*document)) ([]byte, error) {
	start := cmp.Or(string(bytes.TrimSpace(old)), "{}")
	if err := json.Unmarshal(old, new(map[string]json.RawMessage)); err != nil && start != "{}" || start[0] != '{' {
		if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("%w JSON on line %d: %w", eventlog.ErrInvalid, 1+bytes.Count(old[:fault.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("%w settings: they should be a JSON object", eventlog.ErrInvalid)
	} else if _, err := rawjson.Strict([]byte(start), 100); err != nil {
		return nil, fmt.Errorf("%w settings: %w", eventlog.ErrInvalid, err)
	}
	d := &document{text: start}
	if edit(d); d.err != nil || d.text == start {
		return old, d.err
	} else if isEmpty(d.text) {
		return nil, nil
	} else if start == "{}" {
		return []byte(indented(d.text, "  ") + "\n"), nil
	}
	// A file that is laid out by hand keeps its layout, and gains ours on one line.
	_, second, _ := strings.Cut(start, "\n")
	if indent := second[:len(second)-len(strings.TrimLeft(second, " \t"))]; indented(start, indent) == start {
		d.text = indented(d.text, indent)
	}
	return bytes.Replace(old, []byte(start), []byte(d.text), 1), nil
}

func indented(text, indent string) string {
	var b bytes.Buffer
	_ = json.Indent(&b, []byte(text), "", indent)
	return b.String()
}

// events returns the events to hook. PreToolUse would double the cost and tell nothing more.
func (s Setup) events() []string {
	if s.Command == nil {
		return nil
	} else if s.Agent == transcript.Codex {
		return []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"}
	}
	return []string{"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop", "StopFailure", "SessionEnd"}
}

// editHooks leaves one hook of ours on each event. One that is right is not touched, since Codex trusts it by its hash.
func (s Setup) editHooks(old []byte) ([]byte, error) {
	var words []string
	for _, word := range slices.Concat(s.Command, []string{"hook", string(s.Agent)}) {
		quoted, err := syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return nil, fmt.Errorf("%w command: %w", eventlog.ErrInvalid, err)
		}
		words = append(words, quoted)
	}
	command := strings.Join(words, " ")
	return editJSON(old, func(d *document) {
		missing := s.events()
		for event, groups := range d.get("hooks").ForEach {
			for i, group := range slices.Backward(groups.Array()) {
				for j, hook := range slices.Backward(group.Get("hooks").Array()) {
					list := "hooks." + gjson.Escape(event.Str)
					own := fmt.Sprintf("%s.%d.hooks", list, i)
					at := fmt.Sprint(own, ".", j)
					if found := hook.Get("command").Str; !s.isOurs(found) {
						continue
					} else if k := slices.Index(missing, event.Str); k >= 0 {
						if missing = slices.Delete(missing, k, k+1); found != command {
							d.set(at+".command", rawjson.AppendString(nil, command))
						}
					} else if len(d.get(own).Array()) > 1 {
						d.remove(at)
					} else {
						d.remove(fmt.Sprint(list, ".", i), list, "hooks")
					}
				}
			}
		}
		for _, event := range missing {
			d.expect("hooks", "an object", gjson.Result.IsObject)
			d.expect("hooks."+event, "a list", gjson.Result.IsArray)
			if !d.get("hooks." + event).Exists() {
				d.set("hooks."+event, []byte("[]"))
			}
			d.set("hooks."+event+".-1", s.group(event, command))
		}
	})
}

func (s Setup) group(event, command string) (group rawjson.Object) {
	seconds := int64(15)
	if event == "SessionEnd" && s.Agent == transcript.Codex {
		seconds = 3 // the most that it allows
	} else if strings.HasPrefix(event, "PostToolUse") {
		group = group.Text("matcher", "*")
	}
	return group.Raw("hooks", rawjson.Array([]rawjson.Object{rawjson.Object{}.Text("type", "command").Text("command", command).Int("timeout", seconds)}))
}

// isOurs knows a hook by its program and its last words, wherever the program and the repo were then.
func (s Setup) isOurs(command string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 || !strings.HasSuffix(command, " hook "+string(s.Agent)) {
		return false
	}
	call, is := file.Stmts[0].Cmd.(*syntax.CallExpr)
	return is && len(call.Args) > 0 && len(call.Assigns) == 0 && isFoldlog(command[:call.Args[0].End().Offset()])
}

func isFoldlog(program string) bool {
	return strings.HasPrefix(path.Base(strings.ReplaceAll(strings.Trim(program, `'"`), `\`, "/")), "foldlog")
}

func (s Setup) serverArgs() []string {
	args := slices.Concat(s.Command[1:], []string{"mcp"})
	if s.WorkTree != "" {
		args = append(args, "--project", s.WorkTree)
	}
	return args
}

var errNameTaken = fmt.Errorf("an MCP server named foldlog %w, and runs another program; rename or remove it", eventlog.ErrExists)

func (s Setup) editJSONServer(old []byte) ([]byte, error) {
	const at = "mcpServers.foldlog"
	return editJSON(old, func(d *document) {
		server := d.get(at)
		switch ours := isFoldlog(server.Get("command").Str); {
		case s.Command == nil && ours:
			d.remove(at, "mcpServers")
		case s.Command == nil:
		case server.Exists() && !ours:
			d.err = errNameTaken
		default:
			d.expect("mcpServers", "an object", gjson.Result.IsObject)
			args, _ := json.Marshal(s.serverArgs())
			if server.Get("command").Str != s.Command[0] || !rawjson.Equal([]byte(cmp.Or(server.Get("args").Raw, "[]")), args) {
				d.set(at+".command", rawjson.AppendString(nil, s.Command[0]))
				d.set(at+".args", args)
			}
		}
	})
}
