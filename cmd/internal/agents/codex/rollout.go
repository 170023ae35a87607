package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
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
	// scripted counts the calls that events reported with no line of their own. A script made them.
	scripted int
	// inherited is how many lines a subagent copied from its parent, or -1 if it copied some and does not say.
	inherited int64
	begun     bool // its first line was read
	whole     bool // and nothing came before that
	answered  bool // in the first format: the last line was the model's words
}

// bookkeeping lists the types of line that tell nothing worth recording, or nothing new.
var bookkeeping = []string{
	"world_state", "compacted", "token_usage_record", "response_item/reasoning", "response_item/compaction", "response_item/ghost_snapshot",
	"event_msg/agent_message", "event_msg/agent_reasoning", "event_msg/agent_reasoning_raw_content", "event_msg/item_started",
	"event_msg/context_compacted", "event_msg/exec_command_begin", "event_msg/patch_apply_begin", "event_msg/mcp_tool_call_begin",
	"item_completed/AgentMessage", "item_completed/Reasoning", "item_completed/Plan", "item_completed/ContextCompaction",
	"event_msg/thread_settings_applied", "inter_agent_communication_metadata", "response_item/additional_tools", "response_item/agent_message",
	"item_completed/CollabAgentToolCall", "item_completed/SubAgentActivity", "response_item/tool_search_call", "response_item/tool_search_output",
	"event_msg/thread_name_updated", "event_msg/thread_rolled_back",
}

func (p *parser) Line(line gjson.Result) (unknown string) {
	kind, payload := line.Get("type").Str, line.Get("payload")
	if !payload.Exists() && p.oldLine(line) {
		return ""
	}
	if ordinal := line.Get("ordinal"); ordinal.Exists() && ordinal.Int() < p.inherited {
		return ""
	}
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
		if !p.begun || payload.Get("forked_from_id").Str == p.now.Session && p.now.Subagent == "" { // a fork goes on to repeat its parent's
			p.begin(payload)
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
			p.said(wire.Text(payload.Get("content")))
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

// begin reads a rollout's first line. A subagent's work belongs to the conversation that it serves.
func (p *parser) begin(meta gjson.Result) {
	p.begun, p.whole = true, meta.Get("forked_from_id").Str == ""
	own := meta.Get("id").Str
	p.now.Setting = steps.Setting{Session: own, Dir: meta.Get("cwd").Str, Branch: meta.Get("git.branch").Str, Commit: meta.Get("git.commit_hash").Str}
	if parent := parentOf(meta); parent != "" {
		p.now.Session, p.now.Subagent, p.inherited = parent, own, meta.Get("subagent_history_start_ordinal").Int()
		if p.inherited == 0 && meta.Get("forked_from_id").Str != "" {
			p.inherited = -1
		}
	}
}

// parentOf returns the conversation that a subagent serves, or the empty string for a rollout of any other kind.
func parentOf(meta gjson.Result) string {
	parent := cmp.Or(meta.Get("parent_thread_id").Str, meta.Get("source.subagent.thread_spawn.parent_thread_id").Str)
	if root := meta.Get("session_id").Str; parent != "" && root != "" && root != meta.Get("id").Str {
		return root
	}
	return parent
}

func (p *parser) said(text string) {
	p.words = steps.Window(text)
	p.remarks.Add(p.words)
	p.reply.Text = steps.Window(p.reply.Text + "\n" + p.words)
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
		unwrap(step)
		if step.Subagent == "" {
			p.emit(*step)
		}
	}
}

// replied marks the end of a reply, which has no id. The running total of tokens serves as one.
func (p *parser) replied(info gjson.Result) {
	total := info.Get("total_token_usage")
	id := total.Get("input_tokens").Raw + "/" + total.Get("output_tokens").Raw
	if !total.IsObject() || id == p.reply.ID {
		return
	}
	if !p.whole && p.reply.ID == "" && p.reply.Text == "" && p.reply.Tool == "" { // a turn may begin by repeating a count from before this reading
		p.reply.ID = id
		return
	}
	step := p.step(steps.Reply)
	step.ID, step.Text, step.Tool = id, p.reply.Text, p.reply.Tool
	last := info.Get("last_token_usage")
	step.Usage = fold.Usage{
		InputTokens: last.Get("input_tokens").Int(), OutputTokens: last.Get("output_tokens").Int(),
		CacheReadTokens: last.Get("cached_input_tokens").Int(), CacheWriteTokens: last.Get("cache_write_input_tokens").Int(),
	}
	if p.inherited >= 0 { // each subagent has totals of its own, but a copied reply must keep its id
		step.ID += step.Subagent
	}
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
	p.calls, p.reply.Tool, p.scripted = append(p.calls, call), call.Tool, 0
}

func (p *parser) returned(payload gjson.Result) {
	id := payload.Get("call_id").Str
	process, polled := p.polls[id]
	delete(p.polls, id)
	call := p.calls.Take(id)
	if call == nil || p.wraps(call) {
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

// wraps reports a script, or a wait for one, whose calls are told by themselves.
func (p *parser) wraps(call *steps.Step) bool {
	return (call.Tool == "exec" || call.Tool == "wait") && p.scripted > 0
}

func (p *parser) ended(outcome steps.Outcome, words, fault string) {
	p.flush()
	// A process may yet end in a later turn.
	p.calls = slices.DeleteFunc(p.calls, func(call *steps.Step) bool { return !call.Detached })
	step := p.step(steps.TurnEnd)
	step.Outcome, step.Text = outcome, steps.Window(cmp.Or(fault, words))
	if fault != "" {
		step.Outcome = steps.Failed
	}
	if step.Subagent == "" {
		p.emit(*step)
	}
}

func (p *parser) End() {
	p.endOldTurn()
	p.flush()
}

// flush emits the calls that have no result.
func (p *parser) flush() {
	for _, call := range p.calls {
		if !p.wraps(call) {
			p.emit(*call)
		}
	}
}
