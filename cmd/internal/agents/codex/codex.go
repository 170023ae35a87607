// Package codex knows Codex: its settings, its hooks and its transcripts, which it calls rollouts.
package codex

import (
	"strings"
	"time"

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
		{Path: ".codex/hooks.json", Holds: settings.Hooks, Edit: w.EditHooks(id, hooks)},
		{Path: ".codex/config.toml", Holds: settings.Server, Edit: func(old []byte) ([]byte, error) { return editServer(w, old) }},
	}
}

// ReadHook implements agents.Agent.
func (Agent) ReadHook(p wire.Payload) steps.Delivery {
	d := p.Delivery()
	if d.Kind == steps.SessionEnd {
		d.Patience = 2 * time.Second // which leaves time to keep the event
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

// AddContext implements agents.Agent.
func (Agent) AddContext(event, text string) []byte { return wire.AddContext(event, text) }

// IsTranscript implements agents.Agent.
func (Agent) IsTranscript(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".zst"), ".jsonl")
}

// Subagents implements agents.Agent. A subagent's rollout stands by itself.
func (Agent) Subagents(string) []string { return nil }

// Parser implements agents.Agent.
func (Agent) Parser(from steps.Setting, emit func(steps.Step)) wire.Parser {
	return &parser{emit: emit, now: steps.Step{Setting: from}, running: map[string]string{}, polls: map[string]string{}}
}
