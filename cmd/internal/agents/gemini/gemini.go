// Package gemini knows Gemini CLI: its settings, its hooks and its transcripts.
package gemini

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// Agent is Gemini CLI.
type Agent struct{}

const id = "gemini"

// Profile implements agents.Agent.
func (Agent) Profile() wire.Profile {
	return wire.Profile{ID: id, Name: "Gemini CLI", ProjectVariable: "GEMINI_PROJECT_DIR", FirstUse: "Start Gemini CLI here and trust the folder."}
}

// Time-outs are in milliseconds.
var hooks = []settings.Hook{
	{Event: "SessionStart", Timeout: 15_000},
	{Event: "BeforeAgent", Timeout: 15_000},
	{Event: "AfterTool", Timeout: 15_000, Matcher: "*"},
	{Event: "AfterAgent", Timeout: 15_000},
	{Event: "SessionEnd", Timeout: 15_000},
}

// Settings implements agents.Agent.
func (Agent) Settings(w settings.Wanted) []settings.File {
	w.Comments = true
	file := w.HookFile(".gemini/settings.json", id, hooks)
	editHooks := file.Edit
	file.Holds = settings.Both
	file.Edit = func(old []byte) ([]byte, error) {
		edited, err := editHooks(old)
		if err != nil {
			return nil, err
		}
		return w.EditServer(edited)
	}
	return []settings.File{file}
}

// ReadHook implements agents.Agent.
func (Agent) ReadHook(p wire.Payload) steps.Delivery {
	d := p.Delivery()
	switch d.Event {
	case "BeforeAgent":
		d.Transcript = "" // calls are numbered from the transcript's start, so the turn must be read from there
		d.Text = steps.Window(typed(p["prompt"].Str))
		if d.Text != "" {
			d.Kind = steps.Prompt
		}
	case "AfterTool":
		response := p["tool_response"]
		d.Time, _ = time.Parse(time.RFC3339Nano, p["timestamp"].Str)
		readCall(&d.Step, p["tool_name"].Str, p["tool_input"])
		readResult(&d.Step, wire.Text(response.Get("llmContent")), response.Get("error").IsObject(), response.Get("returnDisplay"))
	case "AfterAgent":
		d.Kind, d.Outcome, d.Text = steps.TurnEnd, steps.Succeeded, steps.Window(p["prompt_response"].Str)
	}
	return d
}

// AddContext implements agents.Agent.
func (Agent) AddContext(event, text string) []byte { return wire.AddContext(event, text) }

// IsTranscript implements agents.Reader. Older versions wrote one JSON document.
func (Agent) IsTranscript(name string) bool {
	name = strings.TrimSuffix(path.Base(name), ".zst")
	return strings.HasPrefix(name, "session-") && strings.HasSuffix(strings.TrimSuffix(name, "l"), ".json")
}

// Subagents implements agents.Reader. Their folder is named after the session, and a transcript's name ends with the start of that.
func (Agent) Subagents(transcript string) (paths []string) {
	dir, name := filepath.Split(strings.TrimSuffix(transcript, ".jsonl"))
	session := name[strings.LastIndex(name, "-")+1:]
	names, _ := fs.Glob(os.DirFS(filepath.Clean(dir)), session+"-*/*.jsonl") // a name that is no pattern has none
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// Parser implements agents.Reader.
func (Agent) Parser(from steps.Setting, emit func(steps.Step)) wire.Parser {
	return &parser{emit: emit, setting: from, told: map[string]bool{}, made: map[string]int{}}
}

// typed returns a message without what the program put around it, or in its place.
func typed(text string) string {
	for strings.Contains(text, "<hook_context>") {
		before, rest, _ := strings.Cut(text, "<hook_context>")
		_, after, _ := strings.Cut(rest, "</hook_context>")
		text = before + after
	}
	text, _, _ = strings.Cut(text, "--- Content from referenced files ---")
	text = strings.TrimSpace(text)
	if wire.StartsWithAny(text, "<session_context>", "<state_snapshot>", "<scratchpad>", "System: ", "I ran the following shell command:",
		"Here is the user's editor context", "Here is a summary of changes in the user's editor context") {
		return ""
	}
	return text
}
