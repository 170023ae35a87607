package claudecode

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// This file tells what the user typed from what the program says in their name.

const (
	interruption = "[Request interrupted by user"
	notification = "<task-notification>"
)

// typed returns a text without the elements that the program or an editor put before it.
func typed(text string) string {
	text = strings.TrimSpace(text)
	for wire.StartsWithAny(text, "<system-reminder>", "<ide_", "<user-prompt-submit-hook>") {
		tag, _, _ := strings.Cut(text[1:], ">")
		_, text, _ = strings.Cut(text, "</"+tag+">")
		text = strings.TrimSpace(text)
	}
	if wire.StartsWithAny(text, notification, "<agent-notification>") {
		return ""
	}
	return text
}

func tagged(text, tag string) string {
	_, rest, _ := strings.Cut(text, "<"+tag+">")
	inside, _, _ := strings.Cut(rest, "</"+tag+">")
	return inside
}

// asksNothing reports a slash command that the model does not answer, although it may speak next.
func asksNothing(command string) bool {
	name, _, hasArgument := strings.Cut(command, " ")
	return !hasArgument || slices.Contains([]string{"/model", "/compact", "/effort", "/rename", "/add-dir", "/resume"}, name)
}

var exitInSummary = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^Background command .* (?:\(exit code|with exit code) (\d+)\)?$`)
})

// readNotification gives a call the result of its background command, and reports whether the text holds one.
func readNotification(call *steps.Step, text string) bool {
	summary := strings.TrimSpace(tagged(text, "summary"))
	match := exitInSummary().FindStringSubmatch(summary)
	if match == nil || !strings.HasPrefix(text, notification) {
		return false
	}
	code, _ := strconv.Atoi(match[1])
	call.Kind, call.Text, call.Detached = steps.Call, steps.Window(summary), false
	call.SetExit(code)
	if call.ID == "" {
		call.ID, call.ResultOnly = strings.Clone(tagged(text, "tool-use-id")), true
	}
	return call.ID != ""
}

// queue follows what the user types while the model works. Older versions tell only that a message
// joined the queue and left it. Newer ones go on to repeat it as an attachment.
type queue struct{ waiting, taken []string }

// operate returns the message that an operation hands to the model in mid-turn, if any.
func (q *queue) operate(operation, content string) string {
	switch {
	case operation == "enqueue":
		q.waiting = append(q.waiting, steps.Window(content))
		return ""
	case operation == "popAll" || len(q.waiting) == 0: // the user took them back
		q.waiting = nil
		return ""
	}
	i := max(0, slices.Index(q.waiting, steps.Window(content)))
	message := q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	if operation != "remove" { // it starts a turn, with a line of its own
		return ""
	}
	q.taken = append(q.taken, message)
	return message
}

// isNew reports whether an attachment tells of a message that no operation did.
func (q *queue) isNew(message string) bool {
	i := slices.Index(q.taken, steps.Window(message))
	if i >= 0 {
		q.taken = slices.Delete(q.taken, i, i+1)
	}
	return i < 0
}
