package transcript

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// codex reads the lines of a rollout. Both dialects tell most things twice, as
// what the model saw and as an event, so whichever brings a result first counts.
type codex struct {
	emit    func(Step)
	now     Step // the setting and time of the present line
	calls   waiting
	running map[string]string // the call that started each process that outlived it
	polls   map[string]string // the process that each write_stdin call asks after
	reply   Step
	words   string // the model's last in this turn
	prompt  struct{ text, dialect string }
}

// codexOther lists the types of line that tell nothing worth recording, or nothing new.
var codexOther = []string{
	"world_state", "compacted", "token_usage_record", "response_item/reasoning", "response_item/compaction", "response_item/ghost_snapshot",
	"event_msg/agent_message", "event_msg/agent_reasoning", "event_msg/agent_reasoning_raw_content", "event_msg/item_started",
	"event_msg/context_compacted", "event_msg/exec_command_begin", "event_msg/patch_apply_begin", "event_msg/mcp_tool_call_begin",
	"item_completed/AgentMessage", "item_completed/Reasoning", "item_completed/Plan", "item_completed/ContextCompaction",
}

func (c *codex) line(line gjson.Result) (unknown string) {
	kind, payload := line.Get("type").Str, line.Get("payload")
	if kind == "response_item" || kind == "event_msg" {
		kind += "/" + payload.Get("type").Str
	}
	c.now.Time, c.now.Turn = timeOf(line), cmp.Or(strings.Clone(payload.Get("turn_id").Str), c.now.Turn)
	if kind == "event_msg/item_completed" {
		payload = payload.Get("item")
		kind = "item_completed/" + payload.Get("type").Str
	}
	switch kind {
	case "session_meta":
		if c.now.Session == "" { // a fork goes on to repeat its parent's
			c.now.Setting = Setting{Session: payload.Get("id").Str, Dir: payload.Get("cwd").Str, Branch: payload.Get("git.branch").Str, Commit: payload.Get("git.commit_hash").Str}
		}
	case "turn_context":
		c.now.Model, c.now.Dir = payload.Get("model").Str, cmp.Or(payload.Get("cwd").Str, c.now.Dir)
	case "event_msg/task_started":
		c.prompt.text, c.words = "", ""
	case "event_msg/user_message":
		c.prompted(kind, payload.Get("message").Str)
	case "item_completed/UserMessage":
		c.prompted(kind, textOf(payload.Get("content")))
	case "response_item/message":
		if payload.Get("role").Str == "assistant" {
			c.words = window(textOf(payload.Get("content")))
			c.reply.Text = window(c.reply.Text + "\n" + c.words)
		}
	case "event_msg/token_count":
		c.replied(payload.Get("info"))
	case "response_item/function_call", "response_item/custom_tool_call":
		c.called(payload)
	case "response_item/function_call_output", "response_item/custom_tool_call_output":
		c.returned(payload)
	case "event_msg/exec_command_end", "item_completed/CommandExecution":
		c.executed(payload)
	case "event_msg/patch_apply_end", "item_completed/FileChange":
		c.patched(payload)
	case "event_msg/mcp_tool_call_end", "item_completed/McpToolCall":
		c.served(payload)
	case "event_msg/task_complete":
		c.ended(Succeeded, cmp.Or(payload.Get("last_agent_message").Str, c.words), payload.Get("error.message").Str)
	case "event_msg/turn_aborted":
		c.ended(Interrupted, "", "")
	default:
		if !slices.Contains(codexOther, kind) {
			return cmp.Or(kind, noType)
		}
	}
	return ""
}

func (c *codex) step(kind Kind) *Step {
	return &Step{Kind: kind, Setting: c.now.Setting, Time: c.now.Time}
}

func (c *codex) prompted(dialect, text string) {
	step := c.step(Prompt)
	if step.Text = window(text); step.Text != c.prompt.text || dialect == c.prompt.dialect {
		c.prompt.text, c.prompt.dialect = step.Text, dialect
		c.emit(*step)
	}
}

// replied marks the end of a reply, which has no id. The running total of tokens serves as one.
func (c *codex) replied(info gjson.Result) {
	total := info.Get("total_token_usage")
	id := total.Get("input_tokens").Raw + "/" + total.Get("output_tokens").Raw
	if !total.IsObject() || id == c.reply.ID || c.reply.Text == "" && c.reply.Tool == "" {
		return
	}
	step := c.step(Reply)
	step.ID, step.Text, step.Tool = id, c.reply.Text, c.reply.Tool
	step.TokensIn, step.TokensOut = info.Get("last_token_usage.input_tokens").Int(), info.Get("last_token_usage.output_tokens").Int()
	c.reply = Step{ID: id}
	c.emit(*step)
}

func (c *codex) called(payload gjson.Result) {
	call, input := c.step(Call), payload.Get("input")
	if arguments := payload.Get("arguments"); arguments.Exists() {
		if input = arguments; valid([]byte(arguments.Str)) {
			input = gjson.Parse(arguments.Str)
		}
	}
	call.ID = strings.Clone(payload.Get("call_id").Str)
	call.codexCall(payload.Get("name").Str, input)
	if call.Tool == "write_stdin" {
		c.polls[call.ID] = input.Get("session_id").String()
	}
	c.calls, c.reply.Tool = append(c.calls, call), call.Tool
}

func (c *codex) returned(payload gjson.Result) {
	id := payload.Get("call_id").Str
	process, polled := c.polls[id]
	delete(c.polls, id)
	call := c.calls.take(withID(id))
	if call == nil {
		return
	}
	if started := call.codexOutput(textOf(payload.Get("output"))); started != "" && !polled {
		c.running[started], c.calls = call.ID, append(c.calls, call)
		return
	}
	if polled && call.Exit != nil { // the code is that of the command, and the poll itself went well
		if command := c.calls.take(withID(c.running[process])); command != nil {
			command.Text = window(command.Text + "\n" + call.Text)
			command.exited(*call.Exit)
			c.emit(*command)
		}
		delete(c.running, process)
		call.Exit, call.Outcome = nil, Succeeded
	}
	c.emit(*call)
}

// reported returns the call that an event is about. Those that a script made have no line of their own.
func (c *codex) reported(event gjson.Result, tool, command string) *Step {
	id := cmp.Or(event.Get("call_id").Str, event.Get("id").Str)
	call := c.calls.take(withID(id))
	if call == nil && command != "" {
		call = c.calls.take(func(call *Step) bool { return call.Command == command })
	}
	if call == nil {
		call = c.step(Call)
		call.ID, call.Tool = strings.Clone(id), tool
	}
	switch status := event.Get("status").Str; {
	case status == "declined":
		call.Outcome = Interrupted
	case status == "failed" || event.Get("success").Type == gjson.False:
		call.Outcome = Failed
	case status == "completed" || event.Get("success").Type == gjson.True:
		call.Outcome = Succeeded
	}
	return call
}

func (c *codex) executed(event gjson.Result) {
	command := script(event.Get("command"))
	call := c.reported(event, "exec_command", command)
	if call.Input == "" {
		call.shell(command)
		call.Dir = cmp.Or(localPath(event.Get("cwd").Str), call.Dir)
	}
	call.Text = window(cmp.Or(event.Get("aggregated_output").Str, event.Get("stdout").Str+event.Get("stderr").Str))
	if code := event.Get("exit_code"); code.Type == gjson.Number && call.Outcome != Interrupted {
		call.exited(int(code.Int()))
	} else if call.Outcome == Succeeded { // "completed" says only that it is over
		call.Outcome = Unknown
	}
	c.emit(*call)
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

func (c *codex) patched(event gjson.Result) {
	call := c.reported(event, "apply_patch", "")
	if changes := event.Get("changes"); changes.IsObject() {
		call.Files = nil
		for path, change := range changes.ForEach {
			call.Files = append(call.Files, strings.Clone(path.Str))
			if moved := change.Get("move_path").Str; moved != "" {
				call.Files = append(call.Files, strings.Clone(moved))
			}
		}
	}
	call.Input, call.Text = cmp.Or(call.Input, strings.Join(call.Files, ", ")), window(event.Get("stdout").Str+event.Get("stderr").Str)
	c.emit(*call)
}

func (c *codex) served(event gjson.Result) {
	request, result := event, event.Get("result")
	if invocation := event.Get("invocation"); invocation.Exists() {
		request, result = invocation, result.Get("Ok")
	}
	call := c.reported(event, "mcp__"+request.Get("server").Str+"__"+request.Get("tool").Str, "")
	fault := cmp.Or(event.Get("error.message").Str, event.Get("result.Err").Str)
	if fault != "" || result.Get("isError").Bool() {
		call.Outcome = Failed
	} else if result.IsObject() && call.Outcome == Unknown {
		call.Outcome = Succeeded
	}
	call.Input, call.Text = describe(request.Get("arguments")), window(cmp.Or(fault, textOf(result.Get("content"))))
	c.emit(*call)
}

func (c *codex) ended(outcome Outcome, words, fault string) {
	for _, call := range c.calls {
		c.emit(*call)
	}
	// A process may yet end in a later turn.
	c.calls = slices.DeleteFunc(c.calls, func(call *Step) bool { return !call.Detached })
	step := c.step(TurnEnd)
	if step.Outcome, step.Text = outcome, window(cmp.Or(fault, words)); fault != "" {
		step.Outcome = Failed
	}
	c.emit(*step)
}

func (c *codex) end() {
	for _, call := range c.calls {
		c.emit(*call)
	}
}
