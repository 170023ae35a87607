package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// addRecording adds the tools that carry a request.
func (s Server) addRecording(server *sdk.Server) {
	var start, finish, records, updates []*request.Type
	for _, t := range s.Model.Types() {
		switch {
		case t.Name == request.RunStart:
			start = append(start, t)
		case t.Name == request.RunFinish:
			finish = append(finish, t)
		case t.Record:
			records = append(records, t)
		default:
			updates = append(updates, t)
		}
	}
	s.addRequests(server, start, writes("start_run", "Start a run",
		"Start a run: one piece of work, such as a fix or an investigation. What you record and remember then belongs to it, "+
			"until finish_run. Returns its id. Do not start one if hooks already keep a run for this conversation."))
	const always = "Call it however the work ended: the next conversation reads the outcome."
	finishing := "Finish a run that you started. " + always
	if s.Ledger.Repo() != nil {
		finishing = "Finish a run that you started, and commit all that it recorded. " + always + " Returns the commit."
	}
	s.addRequests(server, finish, writes("finish_run", "Finish a run", finishing))
	s.addRequests(server, records, writes("record", "Record a step of work",
		"Record a step of your work, so that a later conversation can ask why. Returns its id, for linking the next step to it. "+
			"The usual chain: a failure blocks a goal, a hypothesis explains it, a patch addresses it, an eval tests the patch, "+
			"a decision judges it, and update sets the patch to promoted or rejected. Record an eval only for a command that was really run. "+
			"For knowledge that holds beyond this work, use remember."))
	s.addRequests(server, updates, writes("update", "Change what is recorded",
		"Change something that is recorded; its history stays. Use set_status to close a task or a goal, or to settle a patch. "+
			"A patch can be promoted once its latest eval passed and its latest decision approved it. When you reject one, give the reason."))
}

// addRequests adds one tool for some types of request.
func (s Server) addRequests(server *sdk.Server, types []*request.Type, tool *sdk.Tool) {
	if len(types) > 1 {
		tool.Description += "\n\nThe keys of each type, with * on those that it needs:"
		for _, t := range types {
			tool.Description += fmt.Sprintf("\n- %s (%s): %s", typeName(t), strings.Join(keysOf(t), ", "), strings.TrimPrefix(t.Help, "Record "))
		}
	}
	tool.InputSchema, tool.OutputSchema = schemaOf(types), schemaFor[request.Reply]()
	add(server, tool, func(ctx context.Context, arguments []byte) (*sdk.CallToolResult, error) {
		return data(s.request(ctx, types, arguments))
	})
}

func (s Server) request(ctx context.Context, types []*request.Type, arguments []byte) (request.Reply, error) {
	var given struct{ Type string }
	_ = json.Unmarshal(arguments, &given) // what is malformed names no type
	var names []string
	for _, t := range types {
		if len(types) == 1 || plain.SameWord(t.Name, given.Type) {
			return s.Model.Do(ctx, t, arguments)
		}
		names = append(names, typeName(t))
	}
	return request.Reply{}, fmt.Errorf("%w type %.40q: this tool takes one of %s", ledger.ErrInvalid, given.Type, strings.Join(names, ", "))
}

func typeName(t *request.Type) string { return strings.ReplaceAll(t.Name, "-", "_") }

// keysOf leaves out the keys that nearly every type has.
func keysOf(t *request.Type) (keys []string) {
	for _, f := range t.Fields {
		if f.Required {
			keys = append(keys, f.Name+"*")
		} else if f.Name != "id" && f.Name != "metadata" && f.Name != "run" {
			keys = append(keys, f.Name)
		}
	}
	return keys
}
