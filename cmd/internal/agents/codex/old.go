package codex

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// oldLine reads a line of the first format, which has only what the model saw: no events, no tokens, and one time for all.
// It reports whether the line is known.
func (p *parser) oldLine(line gjson.Result) bool {
	switch line.Get("type").Str {
	case "":
		header := line.Get("id").Exists() && line.Get("instructions").Exists()
		if header {
			p.now.Time = wire.Time(line)
			p.begin(line)
		}
		return header || line.Get("record_type").Exists()
	case "message":
		p.oldMessage(line)
	case "function_call", "custom_tool_call":
		p.called(line)
		p.answered = false
	case "function_call_output", "custom_tool_call_output":
		p.returned(line)
	case "reasoning":
	default:
		return false
	}
	return true
}

func (p *parser) oldMessage(line gjson.Result) {
	text := strings.TrimSpace(wire.Text(line.Get("content")))
	switch role := line.Get("role").Str; {
	case role == "assistant":
		p.said(text)
		step := p.step(steps.Reply)
		step.ID, step.Text = cmp.Or(line.Get("id").Str, p.words), p.words
		p.reply, p.answered = steps.Step{}, true
		p.emit(*step)
	case strings.HasPrefix(text, "<environment_context>"):
		_, dir, _ := strings.Cut(text, "<cwd>")
		dir, _, _ = strings.Cut(dir, "</cwd>")
		p.now.Dir = cmp.Or(strings.Clone(dir), p.now.Dir)
	case role == "user" && !wire.StartsWithAny(text, "<user_instructions>", "# AGENTS.md instructions"):
		p.endOldTurn()
		p.prompted("old", text)
	}
}

// endOldTurn ends a turn whose last line was an answer.
func (p *parser) endOldTurn() {
	if p.answered {
		p.answered = false
		p.ended(steps.Succeeded, p.words, "")
	}
}
