package codex

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"mvdan.cc/sh/v3/syntax"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// readCall reads a tool's input, from a hook or a rollout.
func readCall(s *steps.Step, tool string, input gjson.Result) {
	s.Tool = strings.Clone(tool)
	switch tool {
	case "Bash", "shell", "shell_command", "exec_command", "local_shell", "container.exec":
		s.SetScript(cmp.Or(input.Get("cmd").Str, script(input.Get("command"))))
		s.Enter(input.Get("workdir").Str)
		if before, patch, found := strings.Cut(s.Command, "*** Begin Patch"); found && strings.HasPrefix(before, "apply_patch") {
			s.Command = ""
			wire.ReadPatch(s, patch)
		}
	case "apply_patch":
		wire.ReadPatch(s, cmp.Or(input.Str, input.Get("command").Str, input.Get("input").Str))
	case "exec": // a script that calls the other tools; one that patches holds whole files
		code, _, _ := strings.Cut(input.Str, "*** Begin Patch")
		s.Input = steps.Window(cmp.Or(onlyCommand(code), code))
	default:
		s.Input = wire.Describe(input)
	}
}

// onlyCommand returns the command of a script that runs just one. It serves as a label, and is never judged.
func onlyCommand(code string) string {
	_, rest, _ := strings.Cut(code, "tools.exec_command({cmd:")
	if quoted, err := strconv.QuotedPrefix(strings.TrimSpace(rest)); err == nil && strings.Count(code, "tools.") == 1 {
		command, _ := strconv.Unquote(quoted)
		return command
	}
	return ""
}

// script returns a command, given as text or as a program's arguments, as a shell would take it.
func script(command gjson.Result) string {
	args := command.Array()
	n := len(args)
	if !command.IsArray() || n == 0 {
		return command.Str
	}
	if n >= 3 && slices.Contains([]string{"-c", "-lc", "-Command"}, args[n-2].Str) && strings.HasSuffix(strings.TrimSuffix(args[0].Str, ".exe"), "sh") {
		return strings.TrimSpace(args[n-1].Str)
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i], _ = syntax.Quote(arg.String(), syntax.LangBash)
	}
	return strings.Join(words, " ")
}

// readOutput reads a result as the model saw it, and returns the id of a
// process that is still running. Only the heading that Codex wrote is believed,
// never the command's own output.
func readOutput(s *steps.Step, text string) (process string) {
	if strings.HasPrefix(text, `{"output":`) && wire.Validate([]byte(text)) == nil {
		if code := gjson.Get(text, "metadata.exit_code"); code.Type == gjson.Number {
			s.Text = steps.Window(gjson.Get(text, "output").Str)
			s.SetExit(int(code.Int()))
			return ""
		}
	}
	heading, output, found := strings.Cut(text, "\nOutput:\n")
	if !found || !wire.StartsWithAny(heading, "Chunk ID: ", "Exit code: ", "Wall time", "Script ", "Process ") {
		readBareOutput(s, text)
		return ""
	}
	s.Text = steps.Window(output)
	for line := range strings.SplitSeq(heading, "\n") {
		if id, found := strings.CutPrefix(line, "Process running with session ID "); found {
			s.Detached, process = true, strings.Clone(id)
		} else if line == "Script failed" {
			s.Outcome, s.Text = steps.Failed, strings.TrimSpace(strings.TrimPrefix(s.Text, "Script error:"))
		} else if line == "Script completed" {
			s.Outcome = steps.Succeeded
		}
		for _, mark := range [...]string{"Process exited with code ", "Exit code: "} {
			digits, found := strings.CutPrefix(line, mark)
			if code, err := strconv.Atoi(digits); found && err == nil {
				s.SetExit(code)
			}
		}
	}
	return process
}

// readBareOutput reads a result that has no heading. It says how a patch went, but not how a command did.
func readBareOutput(s *steps.Step, text string) {
	s.Text = steps.Window(text)
	switch {
	case s.Files != nil && strings.HasPrefix(text, "Success. Updated the following files"):
		s.Outcome = steps.Succeeded
	case s.Files != nil && strings.HasPrefix(text, "apply_patch verification failed"):
		s.Outcome, s.Slip = steps.Failed, true
		s.Text, _, _ = strings.Cut(s.Text, "\n") // the rest quotes the file
	case wire.StartsWithAny(text, "exec command rejected by user", "patch rejected by user"):
		s.Outcome, s.Text = steps.Refused, ""
	}
}
