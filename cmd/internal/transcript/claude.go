package transcript

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/plain"
)

// claude reads the lines of a Claude Code transcript.
type claude struct {
	emit    func(Step)
	calls   waiting
	reply   *Step // spans lines, so it is held until something else comes
	answer  *Step // the end of the turn, if the model says no more
	command *Step // a slash command, which is a prompt only if the model answers it
	last    Step
}

// claudeOther lists the types of line that tell nothing worth recording.
var claudeOther = []string{
	"progress", "file-history-snapshot", "summary", "queue-operation", "attachment", "last-prompt",
	"custom-title", "ai-title", "agent-name", "permission-mode", "pr-link", "tag",
}

func (c *claude) line(line gjson.Result) (unknown string) {
	kind := line.Get("type").Str
	if slices.Contains(claudeOther, kind) {
		return ""
	} else if kind != "user" && kind != "assistant" && kind != "system" {
		return cmp.Or(kind, noType)
	}
	step := Step{Time: timeOf(line), Setting: Setting{
		Session: cmp.Or(line.Get("sessionId").Str, c.last.Session), Dir: cmp.Or(line.Get("cwd").Str, c.last.Dir), Branch: line.Get("gitBranch").Str,
	}}
	if line.Get("isSidechain").Bool() {
		step.Subagent = cmp.Or(line.Get("agentId").Str, "subagent")
	}
	switch c.last = step; kind {
	case "user":
		c.user(step, line)
	case "assistant":
		c.assistant(step, line)
	default:
		if subtype := line.Get("subtype").Str; step.Subagent == "" && (subtype == "stop_hook_summary" || subtype == "turn_duration") {
			c.end()
		}
	}
	return ""
}

func (c *claude) user(step Step, line gjson.Result) {
	c.release(&c.reply)
	var words []string
	results := false
	for _, block := range line.Get("message.content").Array() {
		text := strings.TrimSpace(cmp.Or(block.Str, block.Get("text").Str))
		if block.Get("type").Str == "tool_result" {
			if call := c.calls.take(withID(block.Get("tool_use_id").Str)); call != nil {
				call.claudeResult(textOf(block.Get("content")), block.Get("is_error").Bool(), line.Get("toolUseResult"))
				c.emit(*call)
			}
			results = true
		} else if text != "" && !injected(text) {
			words = append(words, text)
		}
	}
	step.Kind, step.Text = Prompt, window(strings.Join(words, "\n"))
	switch {
	case step.Text == "" || step.Subagent != "" || line.Get("isMeta").Bool() || line.Get("isCompactSummary").Bool():
	case strings.HasPrefix(step.Text, interruption):
		c.answer = &Step{Kind: TurnEnd, Setting: step.Setting, Time: step.Time, Outcome: Interrupted}
		c.end()
	case results:
	case startsWithAny(step.Text, "<local-command-", "<bash-"):
		c.command = nil
	case startsWithAny(step.Text, "<command-name>", "<command-message>"):
		c.end()
		step.Text = strings.TrimSpace(tagged(step.Text, "command-name") + " " + tagged(step.Text, "command-args"))
		c.command = &step
	default:
		c.end()
		c.command = nil
		c.emit(step)
	}
}

const interruption = "[Request interrupted by user"

// injected reports text that the program put in the user's mouth.
func injected(text string) bool {
	return startsWithAny(text, "<system-reminder>", "<ide_", "<task-notification>", "<user-prompt-submit-hook>")
}

func startsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func tagged(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inside, _, _ := strings.Cut(rest, "</"+tag+">")
	return inside
}

func (c *claude) assistant(step Step, line gjson.Result) {
	message := line.Get("message")
	step.Model, step.ID = message.Get("model").Str, cmp.Or(message.Get("id").Str, line.Get("uuid").Str)
	if line.Get("isApiErrorMessage").Bool() && step.Subagent == "" {
		c.answer = &Step{Kind: TurnEnd, Setting: step.Setting, Time: step.Time, Outcome: Failed, Text: window(textOf(message.Get("content")))}
		return
	} else if step.Model == "<synthetic>" {
		return
	}
	c.release(&c.command)
	if c.reply == nil || c.reply.ID != step.ID {
		c.release(&c.reply)
		c.reply = new(step)
		c.reply.Kind = Reply
	}
	usage := message.Get("usage")
	c.reply.TokensIn = usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + usage.Get("cache_read_input_tokens").Int()
	c.reply.TokensOut = usage.Get("output_tokens").Int()
	for _, block := range message.Get("content").Array() {
		if text := strings.TrimSpace(cmp.Or(block.Str, block.Get("text").Str)); text != "" {
			c.reply.Text = window(c.reply.Text + "\n" + text)
		} else if block.Get("type").Str == "tool_use" {
			call := Step{Kind: Call, Setting: step.Setting, Time: step.Time, ID: strings.Clone(block.Get("id").Str)}
			call.claudeCall(block.Get("name").Str, block.Get("input"))
			c.calls, c.reply.Tool = append(c.calls, &call), call.Tool
		}
	}
	if step.Subagent == "" {
		if c.answer = nil; c.reply.Text != "" && c.reply.Tool == "" && message.Get("stop_reason").Str != "tool_use" {
			c.answer = &Step{Kind: TurnEnd, Setting: step.Setting, Time: step.Time, Outcome: Succeeded, Text: c.reply.Text}
		}
	}
}

func (c *claude) release(held **Step) {
	if *held != nil {
		c.emit(**held)
		*held = nil
	}
}

func (c *claude) end() {
	c.release(&c.reply)
	for _, call := range c.calls {
		c.emit(*call)
	}
	c.calls = nil
	c.release(&c.answer)
}

// claudeCall reads a tool's input, which hooks and transcripts give alike.
func (s *Step) claudeCall(tool string, input gjson.Result) {
	s.Tool = strings.Clone(tool)
	switch path := strings.Clone(cmp.Or(input.Get("file_path").Str, input.Get("notebook_path").Str)); tool {
	case "Bash", "PowerShell":
		s.shell(input.Get("command").Str)
		if input.Get("run_in_background").Bool() {
			s.Detached = true
		}
	case "Edit", "MultiEdit", "Write", "NotebookEdit":
		s.Input, s.Files = path, []string{path}
	case "Read":
		s.Input = path
	default:
		s.Input = describe(input)
	}
}

// shell notes a script. One too long to keep whole cannot be judged.
func (s *Step) shell(script string) {
	if s.Input = window(script); len(script) <= 2*windowBytes {
		s.Command = strings.Clone(strings.TrimSpace(script))
	}
}

// claudeResult reads a result from the text that the model saw and the structured response. Either may be missing.
func (s *Step) claudeResult(text string, failed bool, response gjson.Result) {
	if s.Outcome = Succeeded; text == "" {
		text = responseText(response)
	}
	first, rest, _ := strings.Cut(text, "\n")
	digits, stated := strings.CutPrefix(strings.TrimSpace(first), "Exit code ")
	switch code, err := strconv.Atoi(digits); {
	case response.Get("interrupted").Bool(), failed && (strings.Contains(text, interruption) || strings.HasPrefix(text, "The user doesn't want to")):
		s.Outcome = Interrupted
	case failed && stated && err == nil && code != 0:
		s.exited(code)
		text = rest
	case failed:
		s.Outcome, text = Failed, cmp.Or(tagged(text, "tool_use_error"), text)
	case s.Tool == "Read":
		text = ""
		if lines := response.Get("file.numLines"); lines.Exists() {
			text = plain.Count(int(lines.Int()), "line")
		}
	case s.Files != nil:
		text = changedLines(response.Get("structuredPatch"))
	case s.Command != "" && (response.Get("backgroundTaskId").Str != "" || strings.HasPrefix(first, "Command ") && strings.Contains(first, "background")):
		s.Detached = true
	}
	if s.Detached && s.Outcome == Succeeded {
		s.Outcome = Unknown
	}
	s.Text = window(text)
}

func responseText(response gjson.Result) string {
	if !response.IsObject() {
		return textOf(response)
	} else if stdout := response.Get("stdout"); stdout.Exists() {
		return stdout.Str + "\n" + response.Get("stderr").Str
	}
	if text := textOf(response.Get("content")); text != "" {
		return text
	}
	return describe(response)
}

func changedLines(hunks gjson.Result) string {
	added, removed := 0, 0
	for _, hunk := range hunks.Array() {
		for _, line := range hunk.Get("lines").Array() {
			if strings.HasPrefix(line.Str, "+") {
				added++
			} else if strings.HasPrefix(line.Str, "-") {
				removed++
			}
		}
	}
	if added+removed == 0 {
		return ""
	}
	return plain.Count(added, "line") + " added, " + strconv.Itoa(removed) + " removed"
}
