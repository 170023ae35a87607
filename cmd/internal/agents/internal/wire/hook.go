package wire

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Payload is the fields of a hook's input.
type Payload map[string]gjson.Result

// Delivery reads the events and fields that Claude Code defined and other agents
// took over. A call's input and result are left to the agent's own package.
func (p Payload) Delivery() steps.Delivery {
	d := steps.Delivery{Event: p["hook_event_name"].Str, Transcript: p["transcript_path"].Str}
	d.Setting = steps.Setting{
		Session: p["session_id"].Str, Turn: p["turn_id"].Str + p["prompt_id"].Str, Subagent: p["agent_id"].Str,
		Dir: p["cwd"].Str, Model: p["model"].Str,
	}
	switch d.Event {
	case "SessionStart":
		d.Kind = steps.SessionStart
	case "UserPromptSubmit":
		if d.Subagent == "" {
			d.Kind, d.Text = steps.Prompt, steps.Window(p["prompt"].Str)
		}
	case "PreToolUse", "PostToolUse", "PostToolUseFailure":
		d.Kind, d.ID = steps.Call, p["tool_use_id"].Str
		d.Starting, d.Took = d.Event == "PreToolUse", time.Duration(p["duration_ms"].Int())*time.Millisecond
		if d.ID == "" { // the same call made twice then counts as one that was delivered twice
			d.ID = p["tool_input"].Raw + p["tool_response"].Raw + p["error"].Raw + p["tool_name"].Raw
		}
	case "Stop":
		d.Kind, d.Outcome, d.Text = steps.TurnEnd, steps.Succeeded, steps.Window(p["last_assistant_message"].Str)
	case "StopFailure":
		d.Kind, d.Outcome, d.Text = steps.TurnEnd, steps.Failed, steps.Window(p["last_assistant_message"].Str)
	case "SessionEnd":
		d.Kind = steps.SessionEnd
	}
	return d
}

// AddContext returns the output with which a hook adds text to the model's context.
func AddContext(event, text string) []byte {
	output := rawjson.Object{}.Text("hookEventName", event).Text("additionalContext", text)
	return rawjson.Object{}.Raw("hookSpecificOutput", output)
}
