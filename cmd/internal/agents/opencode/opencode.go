// Package opencode knows OpenCode. It has plugins in place of hooks, so set-up gives it one that calls foldlog.
// Its conversations are in a database of its own, and are not imported.
package opencode

import (
	"bytes"
	_ "embed" // for the plugin
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
)

// Agent is OpenCode.
type Agent struct{}

const id = "opencode"

//go:embed plugin.js
var plugin string

// Profile implements agents.Agent.
func (Agent) Profile() wire.Profile {
	return wire.Profile{ID: id, Name: "OpenCode", FirstUse: "Start OpenCode here."}
}

// Settings implements agents.Agent.
func (Agent) Settings(w settings.Wanted) []settings.File {
	edit := func(old []byte) ([]byte, error) { return editPlugin(w, old) }
	return []settings.File{{Path: ".opencode/plugins/foldlog.js", Holds: settings.Both, Edit: edit, Program: program}}
}

func program(content []byte) string {
	_, command, _ := bytes.Cut(content, []byte("\nconst hook = "))
	return gjson.GetBytes(command, "0").Str
}

func editPlugin(w settings.Wanted, old []byte) ([]byte, error) {
	foreign := len(old) > 0 && !settings.IsFoldlog(program(old))
	switch {
	case foreign && w.Command == nil:
		return old, nil
	case foreign:
		return nil, fmt.Errorf("a plugin named foldlog %w, and is not the one that set-up writes", eventlog.ErrExists)
	case w.Command == nil:
		return nil, nil
	}
	hook, _ := json.Marshal(w.HookCommand(id))
	server, _ := json.Marshal(append([]string{w.Command[0]}, w.ServerArgs()...))
	return []byte(strings.NewReplacer(`["HOOK"]`, string(hook), `["SERVER"]`, string(server), "\r", "").Replace(plugin)), nil
}

// ReadHook implements agents.Agent.
func (Agent) ReadHook(p wire.Payload) steps.Delivery {
	d := p.Delivery()
	words := steps.Window(p["words"].Str)
	switch d.Event {
	case "session.start":
		d.Kind = steps.SessionStart
	case "chat.message":
		d.Kind, d.Text, d.Steers = steps.Prompt, steps.Window(unquoted(p["prompt"].Str)), p["steers"].Bool()
	case "tool.execute.after", "tool.execute.error":
		d.Kind, d.ID, d.Said = steps.Call, p["tool_use_id"].Str, words
		readCall(&d.Step, p["tool_name"].Str, p["tool_input"])
		readResult(&d.Step, p["tool_response"], p["error"].Str)
	case "message.updated":
		info := p["info"]
		d.ID, d.Model, d.Usage = info.Get("id").Str, info.Get("modelID").Str, readUsage(info)
		if info.Get("finish").Str != "tool-calls" { // or the words may be those of an earlier reply
			d.Text = words
		}
		if d.Usage != (fold.Usage{}) || !info.Get("error").Exists() {
			d.Kind = steps.Reply
		}
	case "session.idle":
		d.Kind, d.Outcome, d.Text = steps.TurnEnd, steps.Succeeded, words
	case "session.error":
		d.Kind, d.Outcome, d.Text = steps.TurnEnd, steps.Failed, steps.Window(p["error"].Get("data.message").Str)
		if p["error"].Get("name").Str == "MessageAbortedError" {
			d.Outcome = steps.Interrupted
		}
	case "session.end":
		d.Kind = steps.SessionEnd
	}
	if d.Subagent != "" && d.Kind != steps.Call && d.Kind != steps.Reply {
		d.Kind = 0
	}
	return d
}

// unquoted undoes what `opencode run` does to an argument with a space in it.
func unquoted(prompt string) string {
	inside, opens := strings.CutPrefix(prompt, `"`)
	inside, closes := strings.CutSuffix(inside, `"`)
	if !opens || !closes || strings.Count(inside, `"`) != strings.Count(inside, `\"`) {
		return prompt
	}
	return strings.ReplaceAll(inside, `\"`, `"`)
}

func readUsage(message gjson.Result) fold.Usage {
	count := func(name string) int64 { return message.Get("tokens." + name).Int() }
	usage := fold.Usage{CacheReadTokens: count("cache.read"), CacheWriteTokens: count("cache.write"), OutputTokens: count("output") + count("reasoning")}
	usage.InputTokens = count("input") + usage.CacheReadTokens + usage.CacheWriteTokens
	if cost := message.Get("cost").Num; cost > 0 { // zero also stands for a model with no known price
		usage.Cost = &cost
	}
	return usage
}

// AddContext implements agents.Agent. The plugin takes plain text.
func (Agent) AddContext(_, text string) []byte { return []byte(text) }
