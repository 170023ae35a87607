package gemini

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
)

// parser reads a transcript. A message is written again each time that it
// changes, and all of them after a rewind. What a rewind takes back still happened.
type parser struct {
	emit    func(steps.Step)
	setting steps.Setting
	reply   gjson.Result // the latest form of the model's last message
	answer  *steps.Step  // the end of the turn, if the model says no more
	remarks wire.Remarks
	told    map[string]bool // messages, by id
	made    map[string]int  // how often each call was made
}

func (p *parser) Line(line gjson.Result) (unknown string) {
	switch {
	case line.Get("projectHash").Exists():
		p.begin(line)
	case line.Get("$set").Exists():
		line = line.Get("$set")
	case line.Get("$rewindTo").Exists():
	case line.Get("id").Exists() && line.Get("content").Exists():
		return p.message(line)
	default:
		return cmp.Or(line.Get("type").Str, wire.NoType)
	}
	for _, message := range line.Get("messages").Array() {
		p.message(message)
	}
	return ""
}

func (p *parser) begin(header gjson.Result) {
	p.End()
	session := strings.Clone(header.Get("sessionId").Str)
	p.setting.Dir = cmp.Or(p.setting.Dir, strings.Clone(header.Get("directories.0").Str))
	if header.Get("kind").Str == "subagent" { // it does not name its parent
		p.setting.Subagent, session = session, cmp.Or(p.setting.Session, session)
	}
	p.setting.Session = session
}

func (p *parser) message(message gjson.Result) (unknown string) {
	id, kind := message.Get("id").Str, message.Get("type").Str
	if p.reply.Exists() && p.reply.Get("id").Str == id {
		if message.Get("tokens").IsObject() || !p.reply.Get("tokens").IsObject() {
			p.reply = message
		}
		return ""
	}
	if p.told[id] {
		return ""
	}
	p.told[strings.Clone(id)] = true
	step := steps.Step{Setting: p.setting, Time: wire.Time(message), Text: steps.Window(wire.Text(message.Get("content")))}
	switch kind {
	case "gemini":
		p.endReply()
		p.reply = message
	case "user":
		p.user(step, message)
	case "error", "info", "warning":
		p.notice(step, kind)
	default:
		return cmp.Or(kind, wire.NoType)
	}
	return ""
}

func (p *parser) user(step steps.Step, message gjson.Result) {
	text := wire.Text(message.Get("content"))
	if _, folders, found := strings.Cut(text, "**Workspace Directories:**\n"); found && p.setting.Dir == "" {
		first, _, _ := strings.Cut(folders, "\n")
		p.setting.Dir = strings.Clone(strings.TrimPrefix(strings.TrimSpace(first), "- "))
	}
	step.Kind, step.Text = steps.Prompt, steps.Window(typed(text))
	if step.Text != "" && step.Subagent == "" && !message.Get("content.0.functionResponse").Exists() {
		p.End()
		p.emit(step)
	}
}

// notice reads what the program tells the user, which may be that the turn was cut short.
func (p *parser) notice(step steps.Step, kind string) {
	step.Kind, step.Outcome = steps.TurnEnd, steps.Failed
	if step.Text == "Request cancelled." {
		step.Outcome = steps.Interrupted
	} else if kind != "error" || !strings.HasPrefix(step.Text, "[API Error") {
		return
	}
	p.endReply()
	p.answer = &step
}

func (p *parser) endReply() {
	if !p.reply.Exists() {
		return
	}
	message, tokens, calls := p.reply, p.reply.Get("tokens"), p.reply.Get("toolCalls").Array()
	step := steps.Step{Kind: steps.Reply, Setting: p.setting, Time: wire.Time(message), Text: steps.Window(wire.Text(message.Get("content")))}
	step.ID, step.Model = strings.Clone(message.Get("id").Str), strings.Clone(message.Get("model").Str)
	step.Tool = strings.Clone(message.Get("toolCalls.0.name").Str)
	step.Usage = fold.Usage{
		InputTokens: tokens.Get("input").Int() + tokens.Get("tool").Int(), OutputTokens: tokens.Get("output").Int() + tokens.Get("thoughts").Int(),
		CacheReadTokens: tokens.Get("cached").Int(),
	}
	p.reply, p.answer = gjson.Result{}, nil
	if step.Model != "" || tokens.IsObject() { // or the program spoke in the model's name
		p.emit(step)
	}
	p.remarks.Add(step.Text)
	for _, call := range calls {
		p.call(call)
	}
	if len(calls) == 0 && step.Text != "" {
		p.answer = &steps.Step{Kind: steps.TurnEnd, Setting: p.setting, Time: step.Time, Outcome: steps.Succeeded, Text: step.Text}
	}
}

func (p *parser) call(call gjson.Result) {
	step := steps.Step{Setting: p.setting, Time: wire.Time(call), Said: p.remarks.String()}
	readCall(&step, call.Get("name").Str, call.Get("args"))
	response := call.Get("result.0.functionResponse.response")
	text := cmp.Or(response.Get("output").Str, response.Get("error").Str)
	switch status := call.Get("status").Str; status {
	case "success", "error":
		readResult(&step, text, status == "error", call.Get("resultDisplay"))
		p.made[step.Key()]++
		step.Repeat(p.made[step.Key()])
	case "cancelled": // no hook is told of it
		step.ID, step.Outcome = strings.Clone(call.Get("id").Str), steps.Interrupted
		if strings.Contains(text, "User denied") || strings.Contains(text, "User did not allow") {
			step.Outcome = steps.Refused
		}
	default: // it has not run yet
		return
	}
	step.Alike = false
	p.emit(step)
}

func (p *parser) End() {
	p.endReply()
	if p.answer != nil && p.setting.Subagent == "" {
		p.emit(*p.answer)
	}
	p.answer, p.remarks = nil, wire.Remarks{}
}
