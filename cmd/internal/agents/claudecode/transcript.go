package claudecode

import (
	"cmp"
	"hash/maphash"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

// parser reads the lines of a Claude Code transcript.
type parser struct {
	emit    func(steps.Step)
	calls   wire.Waiting
	reply   *steps.Step  // spans lines, even around results, so it is held until another comes
	results []steps.Step // what came since it began, and waits for it
	answer  *steps.Step  // the end of the turn, if the model says no more
	command *steps.Step  // a slash command, which is a prompt only if the model answers it
	last    steps.Setting
	remarks wire.Remarks
	queue   queue
	seen    map[uint64]bool // the lines so far, since a resumed conversation may repeat them
	// background has the commands that still run, by the id of their call and of their task.
	background map[string]*steps.Step
	// subagents reads the messages of each subagent that the transcript relays as progress.
	subagents map[string]*parser
}

// bookkeeping lists the types of line that tell nothing worth recording.
var bookkeeping = []string{
	"progress", "file-history-snapshot", "summary", "last-prompt", "mode", "worktree-state", "agent-setting", "agent-color",
	"custom-title", "ai-title", "agent-name", "permission-mode", "pr-link", "tag", "attribution-snapshot", "content-replacement",
	"api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "call-started", "cost-state", "tools-used",
}

func newParser(from steps.Setting, emit func(steps.Step)) *parser {
	return &parser{emit: emit, last: from, subagents: map[string]*parser{}, seen: map[uint64]bool{}, background: map[string]*steps.Step{}}
}

var lineSeed = maphash.MakeSeed()

// repeats reports whether a line has come before.
func (p *parser) repeats(line gjson.Result) bool {
	id := line.Get("uuid").Str
	sum := maphash.String(lineSeed, id+line.Get("message").Raw)
	repeated := id != "" && p.seen[sum]
	p.seen[sum] = true
	return repeated
}

func (p *parser) Line(line gjson.Result) (unknown string) {
	kind := line.Get("type").Str
	if kind == "progress" && line.Get("data.type").Str == "agent_progress" {
		p.relayed(line)
	}
	if slices.Contains(bookkeeping, kind) {
		return ""
	}
	if !slices.Contains([]string{"user", "assistant", "system", "attachment", "queue-operation"}, kind) || kind == "user" && !line.Get("message").Exists() {
		return cmp.Or(kind, wire.NoType)
	}
	if p.repeats(line) {
		return ""
	}
	step := steps.Step{Time: wire.Time(line), Setting: steps.Setting{
		Session: cmp.Or(line.Get("sessionId").Str, p.last.Session), Dir: cmp.Or(line.Get("cwd").Str, p.last.Dir), Branch: line.Get("gitBranch").Str,
	}}
	step.Session = cmp.Or(line.Get("forkedFrom.sessionId").Str, step.Session) // what a fork copied is its parent's
	if line.Get("isSidechain").Bool() {
		step.Subagent = cmp.Or(line.Get("agentId").Str, "subagent")
	}
	p.last = step.Setting
	switch kind {
	case "user":
		p.user(step, line)
	case "assistant":
		p.assistant(step, line)
	case "queue-operation":
		message := p.queue.operate(line.Get("operation").Str, wire.Text(line.Get("content")))
		if !wire.StartsWithAny(message, "/", `{"task_id":`) { // a command that the program ran by itself, or its note of a background task
			p.steered(step, message)
		}
	case "attachment":
		message := wire.Text(line.Get("attachment.prompt"))
		if line.Get("attachment.type").Str == "queued_command" && p.queue.isNew(message) && !line.Get("attachment.isMeta").Bool() {
			p.steered(step, message)
		}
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
		p.subagents[strings.Clone(id)] = newParser(p.last, func(step steps.Step) { p.results = append(p.results, step) })
		p.subagents[id].remarks.Add(plain.Clip(steps.Redact(line.Get("data.prompt").Str), 220)) // its own words are seldom relayed, so its brief stands in
	}
	step := steps.Step{Time: wire.Time(line), Setting: p.last}
	step.Subagent, step.Dir = id, cmp.Or(line.Get("cwd").Str, step.Dir)
	switch message.Get("type").Str {
	case "user":
		p.subagents[id].user(step, message)
		p.subagents[id].endReply() // so that its results keep their place among the parent's
	case "assistant":
		p.subagents[id].assistant(step, message)
	}
}

// steered reads a message that reached the model during its turn.
func (p *parser) steered(step steps.Step, message string) {
	p.notified(step, message)
	step.Kind, step.Text, step.Steers = steps.Prompt, steps.Window(typed(message)), true
	if step.Text != "" && step.Subagent == "" {
		p.results = append(p.results, step)
	}
}

// notified reads the end of a background command, if that is what a text tells.
func (p *parser) notified(step steps.Step, text string) {
	if !strings.HasPrefix(text, notification) {
		return
	}
	call := cmp.Or(p.background[tagged(text, "tool-use-id")], p.background[tagged(text, "task-id")], &step)
	if readNotification(call, text) {
		p.results = append(p.results, *call)
	}
}

// fetched gives a background command its output, if the command has ended and a response holds all of that.
func (p *parser) fetched(response gjson.Result) {
	task, file := response.Get("task"), response.Get("file")
	id, output := task.Get("task_id").Str, task.Get("output")
	if file.Get("numLines").Int() == file.Get("totalLines").Int() && strings.HasSuffix(file.Get("filePath").Str, ".output") {
		id, output = strings.TrimSuffix(path.Base(file.Get("filePath").Str), ".output"), file.Get("content")
	}
	call := p.background[id]
	if code := task.Get("exitCode"); call != nil && code.Type == gjson.Number {
		call.SetExit(int(code.Int()))
	}
	if call != nil && call.Exit != nil {
		call.Text, call.Detached = steps.Window(output.Str), false
		p.results = append(p.results, *call)
	}
}

func (p *parser) returned(block, response gjson.Result) {
	call := p.calls.Take(block.Get("tool_use_id").Str)
	if call == nil {
		return
	}
	readResult(call, wire.Text(block.Get("content")), block.Get("is_error").Bool(), response)
	if call.Detached {
		p.background[call.ID] = call
		p.background[strings.Clone(cmp.Or(response.Get("backgroundTaskId").Str, call.ID))] = call
	}
	p.results = append(p.results, *call)
	p.fetched(response)
}

func (p *parser) user(step steps.Step, line gjson.Result) {
	var words []string
	results := false
	for _, block := range line.Get("message.content").Array() {
		if block.Get("type").Str == "tool_result" {
			p.returned(block, line.Get("toolUseResult"))
			results = true
			continue
		}
		text := cmp.Or(block.Str, block.Get("text").Str)
		p.notified(step, text)
		if text = typed(text); text != "" {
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
		if p.command != nil && asksNothing(p.command.Text) {
			p.command = nil
		}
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
		p.endReply()
		p.reply = new(step)
		p.reply.Kind = steps.Reply
	}
	if usage := readUsage(message.Get("usage")); usage.OutputTokens >= p.reply.Usage.OutputTokens {
		p.reply.Usage = usage
	}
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

func readUsage(usage gjson.Result) fold.Usage {
	read, written := usage.Get("cache_read_input_tokens").Int(), usage.Get("cache_creation_input_tokens").Int()
	return fold.Usage{InputTokens: usage.Get("input_tokens").Int() + read + written, OutputTokens: usage.Get("output_tokens").Int(), CacheReadTokens: read, CacheWriteTokens: written}
}

// release emits a step that was held back, if there is one.
func (p *parser) release(held **steps.Step) {
	if *held != nil {
		p.emit(**held)
		*held = nil
	}
}

func (p *parser) endReply() {
	p.release(&p.reply)
	for _, step := range p.results {
		p.emit(step)
	}
	p.results = nil
}

func (p *parser) End() {
	for _, id := range slices.Sorted(maps.Keys(p.subagents)) {
		p.subagents[id].endTurn()
	}
	p.endTurn()
}

func (p *parser) endTurn() {
	p.remarks = wire.Remarks{}
	p.endReply()
	for _, call := range p.calls {
		p.emit(*call)
	}
	p.calls = nil
	p.release(&p.answer)
}
