// Package codex knows Codex: its settings, its hooks and its transcripts, which it calls rollouts.
package codex

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// Agent is Codex.
type Agent struct{}

const id = "codex"

// Profile implements agents.Agent.
func (Agent) Profile() wire.Profile {
	return wire.Profile{
		ID: id, Name: "Codex",
		ContextBytes: 9000, // within the 2,500 tokens or so that it takes from a hook
		FirstUse:     "Start Codex here, trust the project, and trust the hooks with /hooks.",
	}
}

// hooks leaves out PreToolUse, which would double the cost. Time-outs are in seconds.
var hooks = []settings.Hook{
	{Event: "SessionStart", Timeout: 15},
	{Event: "UserPromptSubmit", Timeout: 15},
	{Event: "PostToolUse", Timeout: 15, Matcher: "*"},
	{Event: "Stop", Timeout: 15},
	{Event: "SessionEnd", Timeout: 3}, // the most that it allows
}

// Settings implements agents.Agent.
func (Agent) Settings(w settings.Wanted) []settings.File {
	return []settings.File{
		w.HookFile(".codex/hooks.json", id, hooks),
		{Path: ".codex/config.toml", Holds: settings.Server, Edit: func(old []byte) ([]byte, error) { return editServer(w, old) }},
	}
}

// ReadHook implements agents.Agent.
func (Agent) ReadHook(p wire.Payload) steps.Delivery {
	d := p.Delivery()
	if d.Kind == steps.SessionEnd {
		d.Patience = 2 * time.Second // which leaves time to keep the event
	}
	if d.Kind == steps.Prompt {
		unwrap(&d.Step)
	}
	if d.Kind != steps.Call {
		return d
	}
	readCall(&d.Step, p["tool_name"].Str, p["tool_input"])
	response := p["tool_response"]
	if d.Files != nil {
		readOutput(&d.Step, wire.ResponseText(response))
		return d
	}
	d.Text = steps.Window(wire.ResponseText(response)) // a command's own words, which do not give its exit code
	if response.Get("isError").Bool() {
		d.Outcome = steps.Failed
	} else if response.Get("content").IsArray() {
		d.Outcome = steps.Succeeded
	}
	return d
}

// unwrap takes an editor's context off a prompt.
func unwrap(prompt *steps.Step) {
	_, request, found := strings.Cut(prompt.Text, "\n## My request for Codex:")
	if found && strings.HasPrefix(prompt.Text, "# ") {
		prompt.Reword(request)
	}
}

// AddContext implements agents.Agent.
func (Agent) AddContext(event, text string) []byte { return wire.AddContext(event, text) }

// IsTranscript implements agents.Reader.
func (Agent) IsTranscript(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".zst"), ".jsonl")
}

// Subagents implements agents.Reader. Their rollouts lie among the later ones of the same day. One that begins after midnight is read by itself.
func (Agent) Subagents(transcript string) (paths []string) {
	dir, name := filepath.Split(transcript)
	entries, _ := os.ReadDir(filepath.Clean(dir))
	session := readMeta(transcript).Get("id").Str
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if session != "" && strings.HasPrefix(name, "rollout-") && entry.Name() > name && parentOf(readMeta(path)) == session {
			paths = append(paths, path)
		}
	}
	return paths
}

// readMeta returns the start of a rollout's first line, which has the ids before the long instructions.
func readMeta(path string) gjson.Result {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return gjson.Result{}
	}
	file, err := os.Open(path)
	if err != nil {
		return gjson.Result{}
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2<<10))
	return gjson.GetBytes(start, "payload")
}

// Parser implements agents.Reader.
func (Agent) Parser(from steps.Setting, emit func(steps.Step)) wire.Parser {
	return &parser{emit: emit, now: steps.Step{Setting: from}, running: map[string]string{}, polls: map[string]string{}}
}
