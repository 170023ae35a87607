package ingest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

// This file reads back what the rest of the package records.

// Calls returns the tool calls that made a patch or undid part of it, in the order of recording.
func Calls(g *fold.Graph, patch ledger.ID) (calls []ledger.ID) {
	for edge := range g.In(patch) {
		if kind, _ := g.Kind(edge.From); edge.Rel == fold.References && kind == fold.KindToolCall {
			calls = append(calls, edge.From)
		}
	}
	return calls
}

// ConversationOf returns what the ids of one conversation's records have in common.
func ConversationOf(id ledger.ID) string {
	_, rest, _ := strings.Cut(string(id), "_")
	key, _, _ := strings.Cut(rest, "_")
	return key
}

// inOrder returns records in the order that they happened, each once. An import may have recorded them in another.
func inOrder(g *fold.Graph, ids []ledger.ID) []ledger.ID {
	origins := map[ledger.ID]fold.Origin{}
	for _, id := range ids {
		origins[id], _ = g.Origin(id)
	}
	return slices.SortedFunc(maps.Keys(origins), func(a, b ledger.ID) int {
		return cmp.Or(cmp.Compare(origins[a].TimeMS, origins[b].TimeMS), origins[a].Seq-origins[b].Seq)
	})
}

// History is the edits of some calls, with what became of their lines.
type History struct {
	Changes []*edits.Change
	Call    map[*edits.Change]fold.Node
}

// ReadHistory replays the calls of one conversation in the order that they happened. A refused call changes nothing.
func ReadHistory(g *fold.Graph, calls []ledger.ID) History {
	h := History{Call: map[*edits.Change]fold.Node{}}
	var made []*edits.Change
	for _, id := range inOrder(g, calls) {
		call, _ := g.Node(id)
		for _, e := range edits.Parse(call.Text("metadata", "diff")) {
			change := &edits.Change{Edit: e, Patch: call.Text("metadata", "patch"), Turn: call.Text("metadata", "task")}
			h.Changes, h.Call[change] = append(h.Changes, change), call
			if change.Patch != "" || e.Kind == edits.Restore || e.Kind == edits.Discard {
				made = append(made, change)
			}
		}
	}
	edits.Replay(made)
	return h
}
