package transcript

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Delivery is what an agent gives a hook.
type Delivery struct {
	Step              // of no kind, for an event that tells nothing worth recording
	Event      string // as the agent names it
	Transcript string // the path of the conversation's file, if there is one
}

// ParseHook reads a hook's standard input.
func ParseHook(agent Agent, data []byte) (d Delivery, err error) {
	data = bytes.TrimSpace(envelope.TrimBOM(data))
	if err := rawjson.Validate(data, maxDepth); err != nil {
		return d, fmt.Errorf("%w payload: a hook takes one JSON object on stdin: %w", eventlog.ErrInvalid, err)
	}
	fields := gjson.ParseBytes(data).Map()
	d.Event, d.Transcript = fields["hook_event_name"].Str, fields["transcript_path"].Str
	d.Setting = Setting{
		Session: fields["session_id"].Str, Turn: fields["turn_id"].Str + fields["prompt_id"].Str, Subagent: fields["agent_id"].Str,
		Dir: fields["cwd"].Str, Model: fields["model"].Str,
	}
	switch d.Event {
	case "":
		return d, fmt.Errorf("%w payload: it has no hook_event_name", eventlog.ErrInvalid)
	case "SessionStart":
		d.Kind = SessionStart
	case "UserPromptSubmit":
		if d.Text = window(fields["prompt"].Str); d.Subagent == "" && !injected(d.Text) {
			d.Kind = Prompt
		}
	case "PreToolUse", "PostToolUse", "PostToolUseFailure":
		if d.Kind, d.ID = Call, fields["tool_use_id"].Str; d.ID == "" { // then the same call twice cannot be told from one delivered twice
			d.ID = fields["tool_input"].Raw + fields["tool_response"].Raw + fields["error"].Raw + fields["tool_name"].Raw
		}
		d.call(agent, fields)
	case "Stop":
		d.Kind, d.Outcome, d.Text = TurnEnd, Succeeded, window(fields["last_assistant_message"].Str)
	case "StopFailure":
		d.Kind, d.Outcome, d.Text = TurnEnd, Failed, window(fields["last_assistant_message"].Str)
	case "SessionEnd":
		d.Kind = SessionEnd
	}
	if d.Kind != 0 && strings.TrimSpace(d.Session) == "" {
		return d, fmt.Errorf("%w payload: it has no session_id", eventlog.ErrInvalid)
	} else if d.Kind == Call && d.Tool == "" {
		return d, fmt.Errorf("%w payload: it has no tool_name", eventlog.ErrInvalid)
	}
	return d, nil
}

func (d *Delivery) call(agent Agent, fields map[string]gjson.Result) {
	tool, input, response := fields["tool_name"].Str, fields["tool_input"], fields["tool_response"]
	if agent == Codex {
		d.codexCall(tool, input)
	} else {
		d.claudeCall(tool, input)
	}
	switch {
	case d.Event == "PreToolUse":
	case d.Event == "PostToolUseFailure":
		if d.claudeResult(fields["error"].Str, true, response); fields["is_interrupt"].Bool() {
			d.Outcome = Interrupted
		}
	case d.Command != "" && response.Type == gjson.Null: // nothing shows that it ran to its end
	case agent == ClaudeCode:
		d.claudeResult("", false, response)
	case d.Files != nil:
		d.codexOutput(responseText(response))
	default:
		d.Text = window(responseText(response)) // a command's own words, so they prove nothing
		if response.Get("isError").Bool() {
			d.Outcome = Failed
		} else if response.Get("content").IsArray() {
			d.Outcome = Succeeded
		}
	}
}
