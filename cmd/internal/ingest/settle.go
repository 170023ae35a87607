package ingest

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// lookBack is how many of a conversation's latest patches a turn can be seen to undo.
const lookBack = 8

// settlePatches brings the patches up to date at the end of a turn. The turn's own get their
// diff, and any whose lines are all gone again stop being proposed. Repeating it changes nothing.
func (c *conversation) settlePatches(ctx context.Context, answer string) error {
	g := c.graph(ctx)
	patches := c.patchList(g)
	patches = patches[max(0, len(patches)-lookBack):]
	if !slices.ContainsFunc(patches, func(patch ledger.ID) bool { return c.touchedInTurn(g, patch) }) {
		return nil
	}
	var calls []ledger.ID
	for _, patch := range patches {
		calls = append(calls, Calls(g, patch)...)
	}
	r, err := c.amender(ctx)
	if err != nil {
		return err
	}
	history := ReadHistory(g, calls)
	for _, id := range patches {
		patch, _ := g.Node(id)
		own := slices.DeleteFunc(slices.Clone(history.Changes), func(change *edits.Change) bool { return change.Patch != string(id) })
		if len(own) == 0 || patch.Tombstoned {
			continue
		}
		if c.touchedInTurn(g, id) {
			err = errors.Join(err, c.describe(ctx, r, patch, history.Call[own[0]], answer), attachDiff(ctx, r, patch, own))
		}
		if by := removerOfAll(own); by != nil && patch.Status() == ledger.Proposed && lastCommit(patch) == "" {
			err = errors.Join(err, retire(ctx, r, g, patch, by, history.Call[by]))
		}
	}
	return err
}

// touchedInTurn reports whether a call of the present turn added to a patch, or undid part of it.
func (c *conversation) touchedInTurn(g *fold.Graph, patch ledger.ID) bool {
	calls := Calls(g, patch)
	if calls == nil {
		return false
	}
	for _, id := range [...]ledger.ID{calls[0], calls[len(calls)-1]} {
		call, _ := g.Node(id)
		if task := ledger.ID(call.Text("metadata", "task")); task == c.task() || slices.Contains(c.turn, task) {
			return true
		}
	}
	return false
}

// describe gives a patch of this turn the agent's answer as its summary, and a fuller title unless a commit has named it.
func (c *conversation) describe(ctx context.Context, r ledger.Recorder, patch, firstCall fold.Node, answer string) error {
	g := c.graph(ctx)
	if !advances(g, patch.ID, c.task()) {
		return nil
	}
	var props rawjson.Object
	answer = c.local(answer, saidRunes)
	intent, files := titleOf(Request(g, c.task())), Files(g, patch.ID)
	namedAfterFile := len(files) > 0 && strings.HasPrefix(patch.Title(), "Edit "+path.Base(files[0])) // by the first release
	fuller := explain(intent, firstCall.Text("metadata", "said"), answer)
	if fuller != patch.Title() && (namedAfterFile || patch.Title() == intent) {
		props = props.Text("title", fuller)
	}
	if answer != "" && patch.Summary() == "" {
		props = props.Text("summary", answer)
	}
	if props == nil {
		return nil
	}
	return update(ctx, r, patch.ID, props)
}

func advances(g *fold.Graph, patch, task ledger.ID) bool {
	return slices.ContainsFunc(slices.Collect(g.Out(patch)), func(edge fold.Relation) bool { return edge.To == task })
}

// attachDiff stores a patch's edits, one after the other, as its diff.
func attachDiff(ctx context.Context, r ledger.Recorder, patch fold.Node, changes []*edits.Change) error {
	diff := ledger.Artifact{Kind: "git.diff", Summary: plain.Count(len(changes), "edit")}
	if slices.ContainsFunc(patch.Artifacts, func(a ledger.Artifact) bool { return a.Kind == diff.Kind && a.Summary == diff.Summary }) {
		return nil
	}
	var all []edits.Edit
	for _, change := range changes {
		all = append(all, change.Edit)
	}
	_, err := r.AttachContent(ctx, patch.ID, diff, strings.NewReader(edits.Format(all)))
	return err
}

// removerOfAll returns a change that took out what a patch wrote, or nil if any of that still stands.
// A patch that took lines out for good stands too, unless git brought them back.
func removerOfAll(changes []*edits.Change) (by *edits.Change) {
	net := map[edits.Print]int{}
	for _, change := range changes {
		for line := range change.Lines() {
			mark := change.Marks[line]
			switch {
			case line.Op == edits.Removed && !line.Trivial():
				net[line.Print]--
			case line.Op == edits.Added:
				net[line.Print]++
			}
			if mark != nil && mark.RemovedBy != nil {
				by = mark.RemovedBy
			} else if mark != nil && !line.Trivial() && !mark.Repeated {
				return nil
			}
		}
	}
	if by == nil || by.Patch == "" {
		return by
	}
	deleted, written := 0, 0
	for _, n := range net {
		deleted, written = deleted+max(0, -n), written+max(0, n)
	}
	if deleted > 2*written+2 { // its point was to delete
		return nil
	}
	return by
}

// retire ends a patch that nothing is left of. Thrown away, it is rejected; written over, it is stale.
func retire(ctx context.Context, r ledger.Recorder, g *fold.Graph, patch fold.Node, by *edits.Change, call fold.Node) error {
	status, reason := ledger.Stale, "overwritten by a later edit"
	if by.Patch == "" {
		status, reason = ledger.Rejected, "undone by "+title(call.Text("input_summary"))
	}
	task, _ := g.Node(ledger.ID(call.Text("metadata", "task")))
	if task.ID != "" && !advances(g, patch.ID, task.ID) {
		reason += ", after the user said: " + task.Title()
	}
	err := r.SetStatus(ctx, patch.ID, status, reason)
	if err == nil && by.Patch != "" && by.Patch != string(patch.ID) {
		err = r.Link(ctx, ledger.ID(by.Patch), fold.Supersedes, patch.ID)
	}
	return err
}
