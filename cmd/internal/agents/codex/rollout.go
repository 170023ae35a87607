package codex

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// parser reads the lines of a rollout. Both dialects tell most things twice, as
// what the model saw and as an event, so whichever brings a result first counts.
type parser struct {
	emit    func(steps.Step)
	now     steps.Step // the setting and time of the present line
	calls   wire.Waiting
	running map[string]string // the call that started each process that outlived it
	polls   map[string]string // the process that each write_stdin call asks after
	reply   steps.Step
	words   string // the model's last in this turn
	remarks wire.Remarks
	prompt  struct{ text, dialect string }
}

// bookkeeping lists the types of line that tell nothing worth recording, or nothing new.
var bookkeeping = []string{
	"world_state", "compacted", "token_usage_record", "response_item/reasoning", "response_item/compaction", "response_item/ghost_snapshot",
	"event_msg/agent_message", "event_msg/agent_reasoning", "event_msg/agent_reasoning_raw_content", "event_msg/item_started",
	"event_msg/context_compacted", "event_msg/exec_command_begin", "event_msg/patch_apply_begin", "event_msg/mcp_tool_call_begin",
	"item_completed/AgentMessage", "item_completed/Reasoning", "item_completed/Plan", "item_completed/ContextCompaction",
}

func (p *parser) Line(line gjson.Result) (unknown string) {
	kind, payload := line.Get("type").Str, line.Get("payload")
	if kind == "response_item" || kind == "event_msg" {
		kind += "/" + payload.Get("type").Str
	}
	p.now.Time, p.now.Turn = wire.Time(line), cmp.Or(strings.Clone(payload.Get("turn_id").Str), p.now.Turn)
	if kind == "event_msg/item_completed" {
		payload = payload.Get("item")
		kind = "item_completed/" + payload.Get("type").Str
	}
	switch kind {
	case "session_meta":
		if p.now.Session == "" { // a fork goes on to repeat its parent's
			p.now.Setting = steps.Setting{Session: payload.Get("id").Str, Dir: payload.Get("cwd").Str, Branch: payload.Get("git.branch").Str, Commit: payload.Get("git.commit_hash").Str}
		}
	case "turn_context":
		p.now.Model, p.now.Dir = payload.Get("model").Str, cmp.Or(payload.Get("cwd").Str, p.now.Dir)
	case "event_msg/task_started":
		p.prompt.text, p.words, p.remarks = "", "", wire.Remarks{}
	case "event_msg/user_message":
		p.prompted(kind, payload.Get("message").Str)
	case "item_completed/UserMessage":
		p.prompted(kind, wire.Text(payload.Get("content")))
	case "response_item/message":
		if payload.Get("role").Str == "assistant" {
			p.words = steps.Window(wire.Text(payload.Get("content")))
			p.remarks.Add(p.words)
			p.reply.Text = steps.Window(p.reply.Text + "\n" + p.words)
		}
	case "event_msg/token_count":
		p.replied(payload.Get("info"))
	case "response_item/function_call", "response_item/custom_tool_call":
		p.called(payload)
	case "response_item/function_call_output", "response_item/custom_tool_call_output":
		p.returned(payload)
	case "event_msg/exec_command_end", "item_completed/CommandExecution":
		p.executed(payload)
	case "event_msg/patch_apply_end", "item_completed/FileChange":
		p.patched(payload)
	case "event_msg/mcp_tool_call_end", "item_completed/McpToolCall":
		p.served(payload)
	case "event_msg/task_complete":
		p.ended(steps.Succeeded, cmp.Or(payload.Get("last_agent_message").Str, p.words), payload.Get("error.message").Str)
	case "event_msg/turn_aborted":
		p.ended(steps.Interrupted, "", "")
	default:
		if !slices.Contains(bookkeeping, kind) {
			return cmp.Or(kind, wire.NoType)
		}
	}
	return ""
}

// finished emits a call that an event reported. What Codex says of a refusal is not the user's words.
func (p *parser) finished(call *steps.Step) {
	if call.Outcome == steps.Refused {
		call.Text = ""
	}
	p.emit(*call)
}

func (p *parser) step(kind steps.Kind) *steps.Step {
	return &steps.Step{Kind: kind, Setting: p.now.Setting, Time: p.now.Time}
}

func (p *parser) prompted(dialect, text string) {
	step := p.step(steps.Prompt)
	step.Text = steps.Window(text)
	// One prompt may be told in both dialects. Told twice in the same one, it was said twice.
	if step.Text != p.prompt.text || dialect == p.prompt.dialect {
		p.prompt.text, p.prompt.dialect = step.Text, dialect
		p.emit(*step)
	}
}

// replied marks the end of a reply, which has no id. The running total of tokens serves as one.
func (p *parser) replied(info gjson.Result) {
	total := info.Get("total_token_usage")
	id := total.Get("input_tokens").Raw + "/" + total.Get("output_tokens").Raw
	if !total.IsObject() || id == p.reply.ID || p.reply.Text == "" && p.reply.Tool == "" {
		return
	}
	step := p.step(steps.Reply)
	step.ID, step.Text, step.Tool = id, p.reply.Text, p.reply.Tool
	step.TokensIn, step.TokensOut = info.Get("last_token_usage.input_tokens").Int(), info.Get("last_token_usage.output_tokens").Int()
	p.reply = steps.Step{ID: id}
	p.emit(*step)
}

func (p *parser) called(payload gjson.Result) {
	call, input := p.step(steps.Call), payload.Get("input")
	if arguments := payload.Get("arguments"); arguments.Exists() {
		input = arguments
		if wire.Validate([]byte(arguments.Str)) == nil {
			input = gjson.Parse(arguments.Str)
		}
	}
	call.ID, call.Said = strings.Clone(payload.Get("call_id").Str), p.remarks.String()
	readCall(call, payload.Get("name").Str, input)
	if call.Tool == "write_stdin" {
		p.polls[call.ID] = input.Get("session_id").String()
	}
	p.calls, p.reply.Tool = append(p.calls, call), call.Tool
}

func (p *parser) returned(payload gjson.Result) {
	id := payload.Get("call_id").Str
	process, polled := p.polls[id]
	delete(p.polls, id)
	call := p.calls.Take(id)
	if call == nil {
		return
	}
	started := readOutput(call, wire.Text(payload.Get("output")))
	if started != "" && !polled {
		p.running[started], p.calls = call.ID, append(p.calls, call)
		return
	}
	if polled && call.Exit != nil { // the code is that of the command, and the poll itself went well
		if command := p.calls.Take(p.running[process]); command != nil {
			command.Text = steps.Window(command.Text + "\n" + call.Text)
			command.SetExit(*call.Exit)
			p.emit(*command)
		}
		delete(p.running, process)
		call.Exit, call.Outcome = nil, steps.Succeeded
	}
	p.emit(*call)
}

// reported returns the call that an event is about. Those that a script made have no line of their own.
func (p *parser) reported(event gjson.Result, tool, command string) *steps.Step {
	id := cmp.Or(event.Get("call_id").Str, event.Get("id").Str)
	call := p.calls.Take(id)
	if call == nil && command != "" {
		call = p.calls.TakeFunc(func(call *steps.Step) bool { return call.Command == command })
	}
	if call == nil {
		call = p.step(steps.Call)
		call.ID, call.Tool, call.Said = strings.Clone(id), tool, p.remarks.String()
	}
	status := event.Get("status").Str
	switch {
	case status == "declined":
		call.Outcome = steps.Refused
	case status == "failed" || event.Get("success").Type == gjson.False:
		call.Outcome = steps.Failed
	case status == "completed" || event.Get("success").Type == gjson.True:
		call.Outcome = steps.Succeeded
	}
	return call
}

func (p *parser) executed(event gjson.Result) {
	command := script(event.Get("command"))
	call := p.reported(event, "exec_command", command)
	if call.Input == "" {
		call.SetScript(command)
		call.Dir = cmp.Or(localPath(event.Get("cwd").Str), call.Dir)
	}
	call.Text = steps.Window(cmp.Or(event.Get("aggregated_output").Str, event.Get("stdout").Str+event.Get("stderr").Str))
	if code := event.Get("exit_code"); code.Type == gjson.Number && call.Outcome != steps.Refused {
		call.SetExit(int(code.Int()))
	} else if call.Outcome == steps.Succeeded { // "completed" says only that it is over
		call.Outcome = steps.Unknown
	}
	p.finished(call)
}

func localPath(place string) string {
	if u, err := url.Parse(place); err == nil && u.Scheme == "file" {
		if len(u.Path) > 2 && u.Path[2] == ':' { // a Windows drive
			return u.Path[1:]
		}
		return u.Path
	}
	return place
}

func (p *parser) patched(event gjson.Result) {
	call := p.reported(event, "apply_patch", "")
	if changes := event.Get("changes"); changes.IsObject() {
		stated := call.Edits
		call.Files, call.Edits = nil, nil
		for path, change := range changes.ForEach {
			if e := appliedEdit(path.Str, change); e.Hunks != nil {
				call.Edits = append(call.Edits, e)
			}
			call.Files = append(call.Files, strings.Clone(path.Str))
			if moved := change.Get("move_path").Str; moved != "" {
				call.Files = append(call.Files, strings.Clone(moved))
			}
		}
		if call.Edits == nil {
			call.Edits = stated
		}
	}
	call.Input, call.Text = cmp.Or(call.Input, strings.Join(call.Files, ", ")), steps.Window(event.Get("stdout").Str+event.Get("stderr").Str)
	call.Slip = call.Outcome == steps.Failed
	p.finished(call)
}

// appliedEdit reads what a patch did to one file.
func appliedEdit(path string, change gjson.Result) edits.Edit {
	path = strings.Clone(cmp.Or(change.Get("move_path").Str, path))
	switch change.Get("type").Str {
	case "add":
		return edits.Write(path, edits.Exact, change.Get("content").Str)
	case "delete":
		return edits.Edit{Path: path, Hunks: edits.Replace(change.Get("content").Str, "")}
	}
	_, hunks, _ := strings.Cut(change.Get("unified_diff").Str, "@@")
	if hunks == "" {
		return edits.Edit{}
	}
	return edits.Edit{Path: path, Hunks: edits.ParseHunks("@@" + hunks)}
}

func (p *parser) served(event gjson.Result) {
	request, result := event, event.Get("result")
	if invocation := event.Get("invocation"); invocation.Exists() {
		request, result = invocation, result.Get("Ok")
	}
	call := p.reported(event, "mcp__"+request.Get("server").Str+"__"+request.Get("tool").Str, "")
	fault := cmp.Or(event.Get("error.message").Str, event.Get("result.Err").Str)
	if fault != "" || result.Get("isError").Bool() {
		call.Outcome = steps.Failed
	} else if result.IsObject() && call.Outcome == steps.Unknown {
		call.Outcome = steps.Succeeded
	}
	call.Input, call.Text = wire.Describe(request.Get("arguments")), steps.Window(cmp.Or(fault, wire.Text(result.Get("content"))))
	p.finished(call)
}

func (p *parser) ended(outcome steps.Outcome, words, fault string) {
	p.End()
	// A process may yet end in a later turn.
	p.calls = slices.DeleteFunc(p.calls, func(call *steps.Step) bool { return !call.Detached })
	step := p.step(steps.TurnEnd)
	step.Outcome, step.Text = outcome, steps.Window(cmp.Or(fault, words))
	if fault != "" {
		step.Outcome = steps.Failed
	}
	p.emit(*step)
}

func (p *parser) End() {
	for _, call := range p.calls {
		p.emit(*call)
	}
}
