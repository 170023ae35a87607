// Package claudecode knows Claude Code: its settings, its hooks and its transcripts.
package claudecode

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// Agent is Claude Code.
type Agent struct{}

const id = "claude-code"

// Profile implements agents.Agent.
func (Agent) Profile() wire.Profile {
	return wire.Profile{ID: id, Name: "Claude Code", ProjectVariable: "CLAUDE_PROJECT_DIR", UndatedNames: true, FirstUse: "Start Claude Code here and approve the foldlog server."}
}

// hooks leaves out PreToolUse, which would double the cost. Time-outs are in seconds.
var hooks = []settings.Hook{
	{Event: "SessionStart", Timeout: 15},
	{Event: "UserPromptSubmit", Timeout: 15},
	{Event: "PostToolUse", Timeout: 15, Matcher: "*"},
	{Event: "PostToolUseFailure", Timeout: 15, Matcher: "*"},
	{Event: "Stop", Timeout: 15},
	{Event: "StopFailure", Timeout: 15},
	{Event: "SessionEnd", Timeout: 15},
}

// Settings implements agents.Agent.
func (Agent) Settings(w settings.Wanted) []settings.File {
	usedPath, unusedPath := ".claude/settings.local.json", ".claude/settings.json"
	if w.Shared {
		usedPath, unusedPath = unusedPath, usedPath
	}
	used, unused := w.HookFile(usedPath, id, hooks), w.HookFile(unusedPath, id, nil)
	used.Personal, unused.Unused = !w.Shared, true
	return []settings.File{used, unused, {Path: ".mcp.json", Holds: settings.Server, Edit: w.EditServer}}
}

// borrowed reports a payload from another client that reads Claude Code's settings, as Cursor and Copilot do.
// Some of their events differ only in having a time, and no transcript that is named after the session.
func borrowed(p wire.Payload) bool {
	foreign := slices.ContainsFunc([]string{"cursor_version", "tool_result", "sessionId"}, func(field string) bool { return p[field].Exists() })
	file := filepath.ToSlash(p["transcript_path"].Str)
	ownFile := strings.Contains(file, "/projects/") && strings.HasSuffix(file, "/"+p["session_id"].Str+".jsonl")
	return foreign || p["timestamp"].Exists() && !ownFile
}

// ReadHook implements agents.Agent.
func (Agent) ReadHook(p wire.Payload) steps.Delivery {
	d := p.Delivery()
	if borrowed(p) {
		return steps.Delivery{Event: cmp.Or(d.Event, "an event of another client")}
	}
	if d.Kind == steps.Prompt && !readNotification(&d.Step, d.Text) {
		d.Text = steps.Window(typed(p["prompt"].Str))
		if d.Text == "" && p["prompt"].Str != "" {
			d.Kind = 0
		}
	}
	if d.Kind != steps.Call || d.ResultOnly {
		return d
	}
	readCall(&d.Step, p["tool_name"].Str, p["tool_input"])
	response := p["tool_response"]
	switch {
	case d.Starting:
	case d.Event == "PostToolUseFailure":
		readResult(&d.Step, p["error"].Str, true, response)
		if p["is_interrupt"].Bool() && d.Outcome != steps.Refused {
			d.Outcome = steps.Interrupted
		}
	case d.Command != "" && response.Type == gjson.Null: // nothing shows that it ran to its end
	default:
		readResult(&d.Step, "", false, response)
	}
	return d
}

// AddContext implements agents.Agent.
func (Agent) AddContext(event, text string) []byte { return wire.AddContext(event, text) }

// subagentDir is the folder, within one named after a transcript, that holds the transcripts of its subagents.
const subagentDir = "subagents"

// IsTranscript implements agents.Reader.
func (Agent) IsTranscript(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".zst"), ".jsonl") && !slices.Contains(strings.Split(name, "/"), subagentDir)
}

// Subagents implements agents.Reader.
func (Agent) Subagents(transcript string) (paths []string) {
	dir := filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), subagentDir)
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error { // most transcripts have no such folder
		if strings.HasSuffix(name, ".jsonl") {
			paths = append(paths, filepath.Join(dir, name))
		}
		return err
	})
	return paths
}

// Parser implements agents.Reader.
func (Agent) Parser(from steps.Setting, emit func(steps.Step)) wire.Parser {
	return newParser(from, emit)
}
