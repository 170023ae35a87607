package settings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"mvdan.cc/sh/v3/syntax"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Hook is an event that foldlog is to be called on.
type Hook struct {
	Event   string
	Matcher string // which tools, for an event that has them
	Timeout int64  // in the agent's own unit
}

// HookFile returns a JSON file that holds an agent's hooks.
func (w Wanted) HookFile(path, agent string, hooks []Hook) File {
	program := func(content []byte) string {
		for _, command := range gjson.GetBytes(pretty.Spec(content), "hooks.@values.@flatten.#.hooks|@flatten|#.command").Array() {
			if found := ourProgram(command.Str, agent); found != "" {
				return found
			}
		}
		return ""
	}
	return File{Path: path, Holds: Hooks, Edit: w.editHooks(agent, hooks), Program: program}
}

// editHooks returns the edit that leaves one hook of ours on each event, and none on any other.
// A hook that is already right is not touched, since an agent may trust it by its hash.
func (w Wanted) editHooks(agent string, hooks []Hook) func(old []byte) ([]byte, error) {
	if w.Command == nil {
		hooks = nil
	}
	return func(old []byte) ([]byte, error) {
		command, err := shellLine(w.HookCommand(agent))
		if err != nil {
			return nil, err
		}
		return w.editJSON(old, func(d *document) {
			for _, hook := range d.updateHooks(agent, command, hooks) {
				d.addHook(hook, command)
			}
		})
	}
}

func shellLine(words []string) (line string, err error) {
	for i, word := range words {
		words[i], err = syntax.Quote(word, syntax.LangBash)
		if err != nil {
			return "", fmt.Errorf("%w command: %w", eventlog.ErrInvalid, err)
		}
	}
	return strings.Join(words, " "), nil
}

// updateHooks corrects or removes each hook of ours that is there, and returns the wanted ones that are not.
func (d *document) updateHooks(agent, command string, wanted []Hook) (missing []Hook) {
	missing = slices.Clone(wanted)
	for event, groups := range d.get("hooks").ForEach {
		eventPath := "hooks." + gjson.Escape(event.Str)
		// Going backwards, a removal does not shift what is still to come.
		for i, group := range slices.Backward(groups.Array()) {
			groupPath := fmt.Sprint(eventPath, ".", i)
			for j, hook := range slices.Backward(group.Get("hooks").Array()) {
				hookPath, found := fmt.Sprint(groupPath, ".hooks.", j), hook.Get("command").Str
				k := slices.IndexFunc(missing, func(h Hook) bool { return h.Event == event.Str })
				switch {
				case ourProgram(found, agent) == "":
				case k >= 0:
					missing = slices.Delete(missing, k, k+1)
					if found != command {
						d.set(hookPath+".command", rawjson.AppendString(nil, command))
					}
				case len(d.get(groupPath+".hooks").Array()) > 1:
					d.remove(hookPath)
				default:
					d.remove(groupPath, eventPath, "hooks")
				}
			}
		}
	}
	return missing
}

func (d *document) addHook(hook Hook, command string) {
	eventPath := "hooks." + hook.Event
	d.expect("hooks", "an object", gjson.Result.IsObject)
	d.expect(eventPath, "a list", gjson.Result.IsArray)
	if !d.get(eventPath).Exists() {
		d.set(eventPath, []byte("[]"))
	}
	var group rawjson.Object
	if hook.Matcher != "" {
		group = group.Text("matcher", hook.Matcher)
	}
	entry := rawjson.Object{}.Text("type", "command").Text("command", command).Int("timeout", hook.Timeout)
	d.set(eventPath+".-1", group.Raw("hooks", rawjson.Array([]rawjson.Object{entry})))
}

// ourProgram returns the program of a hook of ours, or the empty string for another's.
// Ours is known by its program and its last words, wherever the program and the repo were then.
func ourProgram(command, agent string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 || !strings.HasSuffix(command, " hook "+agent) {
		return ""
	}
	call, isCall := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 || len(call.Assigns) > 0 {
		return ""
	}
	program := command[:call.Args[0].End().Offset()]
	if !IsFoldlog(program) {
		return ""
	}
	return strings.Trim(program, `'"`)
}
