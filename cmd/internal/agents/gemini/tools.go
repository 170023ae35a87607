package gemini

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// readCall reads a tool's input. Hooks are told no id, so a call is known by what it asks.
func readCall(s *steps.Step, tool string, input gjson.Result) {
	s.Kind, s.Tool = steps.Call, strings.Clone(tool)
	s.ID, s.Alike = tool+input.Get(`@pretty:{"sortKeys":true}`).Raw, true
	path := strings.Clone(cmp.Or(input.Get("file_path").Str, input.Get("absolute_path").Str))
	switch tool {
	case "run_shell_command":
		s.SetScript(input.Get("command").Str)
		s.Detached = input.Get("is_background").Bool()
		s.Enter(input.Get("dir_path").Str)
	case "replace":
		s.Input, s.Files = path, []string{path}
		s.Edits = wire.Replacement(path, input.Get("old_string").Str, input.Get("new_string").Str)
	case "write_file":
		s.Input, s.Files = path, []string{path}
		s.Edits = []edits.Edit{edits.Write(path, edits.Overwrite, input.Get("content").Str)}
	case "read_file":
		s.Input = path
	default:
		s.Input = wire.Describe(input)
	}
}

// readResult reads the text that the model saw, and what the user was shown.
func readResult(s *steps.Step, text string, failed bool, display gjson.Result) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "<untrusted_context>\n"), "\n</untrusted_context>")
	s.Outcome = steps.Succeeded
	switch {
	case s.Tool == "run_shell_command":
		text = readShell(s, text, failed)
	case failed:
		s.Outcome, s.Slip = steps.Failed, !strings.HasPrefix(s.Tool, "mcp_") && s.Tool != "invoke_agent"
	case s.Files != nil:
		text = wire.ReadDiff(s, display.Get("fileDiff").Str)
	case s.Tool == "read_file" || s.Tool == "read_many_files":
		text = ""
	}
	s.Text = steps.Window(text)
}

// trailer matches the lines that follow a command's output. An exit code of zero is left out.
var trailer = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\n(?:Error|Exit Code|Signal|Background PIDs): .*)*\nProcess Group PGID: .*$`)
})

func readShell(s *steps.Step, text string, failed bool) (output string) {
	end := trailer().FindString(text)
	fields := map[string]string{}
	for line := range strings.SplitSeq(strings.ReplaceAll(end, "(none)", ""), "\n") {
		name, value, _ := strings.Cut(line, ": ")
		fields[name] = value
	}
	if process := fields["Process Group PGID"]; process != "" { // which tells one run of a command from the next
		s.ID, s.Alike = s.ID+process, false
	}
	code, _ := strconv.Atoi(fields["Exit Code"])
	switch {
	case strings.HasPrefix(text, "Command was cancelled"):
		s.Outcome = steps.Interrupted
	case code != 0:
		s.SetExit(code)
	case fields["Signal"] != "" || strings.HasPrefix(text, "Command was automatically cancelled"):
		s.Outcome = steps.Failed
	case failed:
		s.Outcome, s.Slip = steps.Failed, end == ""
	case end == "" || s.Detached: // it went to the background, or its end was cut off
		s.Outcome = steps.Unknown
	default:
		s.SetExit(0)
	}
	return strings.TrimPrefix(strings.TrimSuffix(text, end), "Output: ")
}
