package opencode

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

func readCall(s *steps.Step, tool string, input gjson.Result) {
	s.Tool = tool
	path := input.Get("filePath").Str
	switch tool {
	case "bash":
		s.SetScript(input.Get("command").Str)
		s.Enter(input.Get("workdir").Str)
	case "edit":
		s.Input, s.Files, s.Edits = path, []string{path}, wire.Replacement(path, input.Get("oldString").Str, input.Get("newString").Str)
	case "write":
		s.Input, s.Files, s.Edits = path, []string{path}, []edits.Edit{edits.Write(path, edits.Overwrite, input.Get("content").Str)}
	case "apply_patch":
		wire.ReadPatch(s, input.Get("patchText").Str)
	case "read":
		s.Input = path
	default:
		s.Input = wire.Describe(input)
	}
}

// readResult reads a tool's response, or the error that came in its place.
func readResult(s *steps.Step, response gjson.Result, fault string) {
	text, exit := cmp.Or(fault, response.Get("output").Str, wire.Text(response.Get("content"))), response.Get("metadata.exit")
	s.Outcome = steps.Succeeded
	switch {
	case strings.HasPrefix(fault, "The user rejected permission"):
		s.Outcome = steps.Refused
		_, text, _ = strings.Cut(fault, "feedback:")
	case strings.HasPrefix(fault, "Tool execution aborted"):
		s.Outcome = steps.Interrupted
	case fault != "" || response.Get("isError").Bool():
		served := strings.Contains(s.Tool, "_") && s.Files == nil // an MCP tool is named SERVER_TOOL
		s.Outcome, s.Slip = steps.Failed, !served && s.Tool != "task"
	case s.Tool == "bash" && exit.Type == gjson.Number:
		s.SetExit(int(exit.Int()))
	case s.Tool == "bash": // it was stopped
		s.Outcome = steps.Unknown
	case s.Tool == "edit":
		text = wire.ReadDiff(s, cmp.Or(response.Get("metadata.filediff.patch").Str, response.Get("metadata.diff").Str))
	case s.Tool == "read" || s.Files != nil:
		text = ""
	}
	s.Text = steps.Window(text)
}
