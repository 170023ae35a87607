package claudecode

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// parser reads the lines of a Claude Code transcript.
type parser struct {
	emit    func(steps.Step)
	calls   wire.Waiting
	reply   *steps.Step // spans lines, so it is held until something else comes
	answer  *steps.Step // the end of the turn, if the model says no more
	command *steps.Step // a slash command, which is a prompt only if the model answers it
	last    steps.Setting
	remarks wire.Remarks
	// subagents reads the messages of each subagent that the transcript relays as progress.
	subagents map[string]*parser
}

// bookkeeping lists the types of line that tell nothing worth recording.
var bookkeeping = []string{
	"progress", "file-history-snapshot", "summary", "queue-operation", "attachment", "last-prompt",
	"custom-title", "ai-title", "agent-name", "permission-mode", "pr-link", "tag",
}

func (p *parser) Line(line gjson.Result) (unknown string) {
	kind := line.Get("type").Str
	if kind == "progress" && line.Get("data.type").Str == "agent_progress" {
		p.relayed(line)
	}
	if slices.Contains(bookkeeping, kind) {
		return ""
	}
	if kind != "user" && kind != "assistant" && kind != "system" {
		return cmp.Or(kind, wire.NoType)
	}
	step := steps.Step{Time: wire.Time(line), Setting: steps.Setting{
		Session: cmp.Or(line.Get("sessionId").Str, p.last.Session), Dir: cmp.Or(line.Get("cwd").Str, p.last.Dir), Branch: line.Get("gitBranch").Str,
	}}
	if line.Get("isSidechain").Bool() {
		step.Subagent = cmp.Or(line.Get("agentId").Str, "subagent")
	}
	p.last = step.Setting
	switch kind {
	case "user":
		p.user(step, line)
	case "assistant":
		p.assistant(step, line)
	default:
		subtype := line.Get("subtype").Str
		if step.Subagent == "" && (subtype == "stop_hook_summary" || subtype == "turn_duration") {
			p.endTurn()
		}
	}
	return ""
}

// relayed reads a message of a subagent. Where that also has a transcript of its own, the ids are the same.
func (p *parser) relayed(line gjson.Result) {
	id, message := cmp.Or(line.Get("data.agentId").Str, "subagent"), line.Get("data.message")
	if p.subagents[id] == nil {
		p.subagents[strings.Clone(id)] = &parser{emit: p.emit}
	}
	step := steps.Step{Time: wire.Time(line), Setting: p.last}
	step.Subagent, step.Dir = id, cmp.Or(line.Get("cwd").Str, step.Dir)
	switch message.Get("type").Str {
	case "user":
		p.subagents[id].user(step, message)
	case "assistant":
		p.subagents[id].assistant(step, message)
	}
}

func (p *parser) user(step steps.Step, line gjson.Result) {
	p.release(&p.reply)
	var words []string
	results := false
	for _, block := range line.Get("message.content").Array() {
		text := strings.TrimSpace(cmp.Or(block.Str, block.Get("text").Str))
		if block.Get("type").Str == "tool_result" {
			if call := p.calls.Take(block.Get("tool_use_id").Str); call != nil {
				readResult(call, wire.Text(block.Get("content")), block.Get("is_error").Bool(), line.Get("toolUseResult"))
				p.emit(*call)
			}
			results = true
		} else if text != "" && !injected(text) {
			words = append(words, text)
		}
	}
	step.Kind, step.Text = steps.Prompt, steps.Window(strings.Join(words, "\n"))
	switch {
	case step.Text == "" || step.Subagent != "" || line.Get("isMeta").Bool() || line.Get("isCompactSummary").Bool():
	case strings.HasPrefix(step.Text, interruption):
		p.answer = &steps.Step{Kind: steps.TurnEnd, Setting: step.Setting, Time: step.Time, Outcome: steps.Interrupted}
		p.endTurn()
	case results:
	case wire.StartsWithAny(step.Text, "<local-command-", "<bash-"):
		p.command = nil
	case wire.StartsWithAny(step.Text, "<command-name>", "<command-message>"):
		p.endTurn()
		step.Text = strings.TrimSpace(tagged(step.Text, "command-name") + " " + tagged(step.Text, "command-args"))
		p.command = &step
	default:
		p.endTurn()
		p.command = nil
		p.emit(step)
	}
}

const interruption = "[Request interrupted by user"

// injected reports text that the program put in the user's mouth.
func injected(text string) bool {
	return wire.StartsWithAny(text, "<system-reminder>", "<ide_", "<task-notification>", "<user-prompt-submit-hook>")
}

func tagged(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inside, _, _ := strings.Cut(rest, "</"+tag+">")
	return inside
}

func (p *parser) assistant(step steps.Step, line gjson.Result) {
	message := line.Get("message")
	step.Model, step.ID = message.Get("model").Str, cmp.Or(message.Get("id").Str, line.Get("uuid").Str)
	if line.Get("isApiErrorMessage").Bool() && step.Subagent == "" {
		p.answer = &steps.Step{Kind: steps.TurnEnd, Setting: step.Setting, Time: step.Time, Outcome: steps.Failed, Text: steps.Window(wire.Text(message.Get("content")))}
		return
	}
	if step.Model == "<synthetic>" {
		return
	}
	p.release(&p.command)
	if p.reply == nil || p.reply.ID != step.ID {
		p.release(&p.reply)
		p.reply = new(step)
		p.reply.Kind = steps.Reply
	}
	usage := message.Get("usage")
	p.reply.TokensIn = usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + usage.Get("cache_read_input_tokens").Int()
	p.reply.TokensOut = usage.Get("output_tokens").Int()
	for _, block := range message.Get("content").Array() {
		if text := strings.TrimSpace(cmp.Or(block.Str, block.Get("text").Str)); text != "" {
			p.reply.Text = steps.Window(p.reply.Text + "\n" + text)
			p.remarks.Add(text)
		} else if block.Get("type").Str == "tool_use" {
			call := steps.Step{Kind: steps.Call, Setting: step.Setting, Time: step.Time, ID: strings.Clone(block.Get("id").Str), Said: p.remarks.String()}
			readCall(&call, block.Get("name").Str, block.Get("input"))
			p.calls, p.reply.Tool = append(p.calls, &call), call.Tool
		}
	}
	if step.Subagent == "" {
		p.answer = nil
		if p.reply.Text != "" && p.reply.Tool == "" && message.Get("stop_reason").Str != "tool_use" {
			p.answer = &steps.Step{Kind: steps.TurnEnd, Setting: step.Setting, Time: step.Time, Outcome: steps.Succeeded, Text: p.reply.Text}
		}
	}
}

// release emits a step that was held back, if there is one.
func (p *parser) release(held **steps.Step) {
	if *held != nil {
		p.emit(**held)
		*held = nil
	}
}

func (p *parser) End() {
	for _, id := range slices.Sorted(maps.Keys(p.subagents)) {
		p.subagents[id].endTurn()
	}
	p.endTurn()
}

func (p *parser) endTurn() {
	p.remarks = wire.Remarks{}
	p.release(&p.reply)
	for _, call := range p.calls {
		p.emit(*call)
	}
	p.calls = nil
	p.release(&p.answer)
}
