package claudecode

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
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
		s.Input, s.Files, s.Edits = path, []string{path}, statedEdits(path, input)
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
	case failed && strings.HasPrefix(text, "The user doesn't want to") && s.Tool != "AskUserQuestion":
		s.Outcome = steps.Refused
		_, text, _ = strings.Cut(text, "the user said:")
		text, _, _ = strings.Cut(text, "<system-reminder>")
		text, _, _ = strings.Cut(text, "Note: The user's next message may contain")
	case response.Get("interrupted").Bool(), failed && (strings.Contains(text, interruption) || strings.HasPrefix(text, "The user doesn't want to")):
		s.Outcome = steps.Interrupted
	case failed && stated && code != 0:
		s.SetExit(code)
		text = rest
	case failed:
		// Only a command, a subagent or an MCP tool can fail at the work itself.
		works := s.Command != "" || s.Tool == "Task" || s.Tool == "Agent" || strings.HasPrefix(s.Tool, "mcp__")
		s.Slip = !works || wire.StartsWithAny(text, "<tool_use_error>", "Permission to use ", "Sibling tool call", "Cancelled: ", "Agent type ", "MCP error -32602")
		s.Outcome, text = steps.Failed, cmp.Or(tagged(text, "tool_use_error"), text)
		if s.Files != nil { // the rest quotes the file
			text, _, _ = strings.Cut(text, "\n")
		}
	case s.Tool == "Read":
		text = ""
		if lines := response.Get("file.numLines"); lines.Exists() {
			text = plain.Count(int(lines.Int()), "line")
		}
	case s.Files != nil:
		text = readPatch(s, response)
	case s.Command != "" && (response.Get("backgroundTaskId").Str != "" || strings.HasPrefix(first, "Command ") && strings.Contains(first, "background")):
		s.Detached = true
	}
	if s.Detached && s.Outcome == steps.Succeeded {
		s.Outcome = steps.Unknown
	}
	s.Text = steps.Window(text)
}

// statedEdits reads what an editing tool was asked to do.
func statedEdits(path string, input gjson.Result) []edits.Edit {
	if content := input.Get("content"); content.Exists() {
		return []edits.Edit{edits.Write(path, edits.Overwrite, content.Str)}
	}
	e := edits.Edit{Path: path, Kind: edits.Fragment}
	for _, replacement := range append(input.Get("edits").Array(), input) {
		e.Hunks = append(e.Hunks, edits.Replace(replacement.Get("old_string").Str, replacement.Get("new_string").Str)...)
	}
	var cell []byte // a notebook holds each line of a cell as a JSON string
	for line := range strings.Lines(input.Get("new_source").Str) {
		cell = append(rawjson.AppendString(cell, line), '\n')
	}
	e.Hunks = append(e.Hunks, edits.Replace("", string(cell))...)
	if e.Hunks == nil {
		return nil
	}
	return []edits.Edit{e}
}

// readPatch takes the edit as it was applied, if the response has it, and returns how many lines changed.
func readPatch(s *steps.Step, response gjson.Result) string {
	e := edits.Edit{Path: s.Files[0]}
	for _, hunk := range response.Get("structuredPatch").Array() {
		for _, parsed := range edits.ParseHunks(strings.Clone(wire.Text(hunk.Get("lines")))) {
			parsed.OldStart, parsed.NewStart = int(hunk.Get("oldStart").Int()), int(hunk.Get("newStart").Int())
			e.Hunks = append(e.Hunks, parsed)
		}
	}
	if response.Get("type").Str == "create" && s.Edits != nil {
		s.Edits[0].Kind = edits.Exact
	}
	return wire.Applied(s, e.Hunks)
}
