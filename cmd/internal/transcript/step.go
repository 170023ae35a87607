// Package transcript reads what coding agents tell of their conversations, in
// hook payloads and in transcript files, as one vocabulary of steps. Their
// formats change often, so unknown fields and types are never an error.
package transcript

import (
	"cmp"
	"strings"
	"time"

	"github.com/acarl005/stripansi"
	"github.com/tidwall/gjson"
)

// Agent is a coding agent whose formats are known.
type Agent string

// The agents, as the command line names them.
const (
	ClaudeCode Agent = "claude-code"
	Codex      Agent = "codex"
)

// Name returns the agent's name in prose.
func (a Agent) Name() string {
	if a == Codex {
		return "Codex"
	}
	return "Claude Code"
}

// Kind says what a step is.
type Kind int

// The kinds of step. Only hooks report a session's start and end.
const (
	SessionStart Kind = iota + 1
	Prompt
	Reply // one answer of the model, which may only ask for tools
	Call
	TurnEnd
	SessionEnd
)

// Outcome is how a call or a turn ended.
type Outcome int

// The outcomes.
const (
	Unknown Outcome = iota // no result yet, or one that does not say
	Succeeded
	Failed
	Interrupted // stopped or refused by the user
)

// Step is one thing that happened in a conversation. Its text is bounded, but may hold secrets.
type Step struct {
	Kind Kind
	Setting
	Time time.Time // zero for now
	ID   string    // of a call or a reply
	// Text is the prompt, the reply, the output of a call, or a turn's last words.
	Text    string
	Outcome Outcome

	Tool    string
	Input   string   // what the call was given, without the content of files
	Command string   // the script of a shell call
	Files   []string // what the call edits
	Exit    *int     // nil unless the agent stated the code
	// Detached marks a command that went on running after its call returned.
	Detached bool

	TokensIn, TokensOut int64
}

// Setting is where a step happened. Any field may be empty.
type Setting struct {
	Session, Turn, Subagent string
	Dir, Branch, Commit     string
	Model                   string
}

func (s *Step) exited(code int) {
	if s.Exit, s.Outcome = &code, Succeeded; code != 0 {
		s.Outcome = Failed
	}
}

// windowBytes is kept from each end of a text. It is far more than is recorded,
// so that a secret which starts or ends in the recorded part is seen whole.
const windowBytes = 16 << 10

// window returns the ends of a text without its colours, sharing no memory with the line that held it.
func window(text string) string {
	if text = strings.TrimSpace(text); len(text) > 2*windowBytes {
		text = text[:windowBytes] + "\n…\n" + text[len(text)-windowBytes:]
	}
	if strings.Contains(text, "\x1b[") {
		return stripansi.Strip(text)
	}
	return strings.Clone(text)
}

// textOf returns a string, or the text of a list of content blocks.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, block := range content.Array() {
		if text := cmp.Or(block.Str, block.Get("text").Str); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

// describe words a tool's arguments as name=value.
func describe(input gjson.Result) string {
	if !input.IsObject() {
		return window(input.String())
	}
	var parts []string
	for name, value := range input.ForEach {
		parts = append(parts, name.Str+"="+value.String())
	}
	return window(strings.Join(parts, " "))
}

func timeOf(line gjson.Result) time.Time {
	when, _ := time.Parse(time.RFC3339Nano, line.Get("timestamp").Str)
	return when
}

// waiting holds the calls that have no result yet, in the order they were made.
type waiting []*Step

func (w *waiting) take(match func(*Step) bool) *Step {
	for i, call := range *w {
		if match(call) {
			*w = append((*w)[:i], (*w)[i+1:]...)
			return call
		}
	}
	return nil
}

func withID(id string) func(*Step) bool { return func(call *Step) bool { return call.ID == id } }
