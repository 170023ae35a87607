package claudecode

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/plain"
)

// readCall reads a tool's input, which hooks and transcripts give alike.
func readCall(s *steps.Step, tool string, input gjson.Result) {
	s.Tool = strings.Clone(tool)
	path := strings.Clone(cmp.Or(input.Get("file_path").Str, input.Get("notebook_path").Str))
	switch tool {
	case "Bash", "PowerShell":
		s.SetScript(input.Get("command").Str)
		s.Detached = input.Get("run_in_background").Bool()
	case "Edit", "MultiEdit", "Write", "NotebookEdit":
		s.Input, s.Files = path, []string{path}
	case "Read":
		s.Input = path
	default:
		s.Input = wire.Describe(input)
	}
}

// readResult reads a result from the text that the model saw and the structured response. Either may be missing.
func readResult(s *steps.Step, text string, failed bool, response gjson.Result) {
	s.Outcome = steps.Succeeded
	if text == "" {
		text = wire.ResponseText(response)
	}
	first, rest, _ := strings.Cut(text, "\n")
	digits, stated := strings.CutPrefix(strings.TrimSpace(first), "Exit code ")
	code, _ := strconv.Atoi(digits)
	switch {
	case response.Get("interrupted").Bool(), failed && (strings.Contains(text, interruption) || strings.HasPrefix(text, "The user doesn't want to")):
		s.Outcome = steps.Interrupted
	case failed && stated && code != 0:
		s.SetExit(code)
		text = rest
	case failed:
		s.Outcome, text = steps.Failed, cmp.Or(tagged(text, "tool_use_error"), text)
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
	if s.Detached && s.Outcome == steps.Succeeded {
		s.Outcome = steps.Unknown
	}
	s.Text = steps.Window(text)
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
