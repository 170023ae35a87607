package codex

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents/internal/wire"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// This file reads the events that tell how a call ended.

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
		p.scripted++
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
