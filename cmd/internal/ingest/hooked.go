package ingest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/worktree"
	"github.com/foldlog/foldlog/ledger"
)

// This file answers questions about the conversations that hooks follow.

// LastHooked returns when a source's hooks last recorded in a project, in milliseconds, or 0.
func LastHooked(g *fold.Graph, source, project string) (last int64) {
	searched := 0
	for run := range g.Runs() {
		if metadataOf(run, "source") == source && metadataOf(run, "via") == viaHook && within(metadataOf(run, "project"), project) {
			last = max(last, lastActive(g, run).UnixMilli())
			if run.Finished != nil { // an open one may be older, and still at work
				return max(last, run.Finished.TimeMS)
			}
		}
		searched++
		if searched == searchedRuns {
			break
		}
	}
	return last
}

// within reports whether a conversation's folder, if it named one, is in a project or in a linked work tree of it.
func within(dir, project string) bool {
	top, _ := os.Stat(worktree.Counterpart(project))
	for at := worktree.Counterpart(dir); at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, top) {
			return true
		}
	}
	return dir == ""
}

// WorkTree returns the work tree of a project in which a run's conversation last worked, or else the project itself.
// An agent may move to a linked work tree, while its MCP server stays where it was started.
func WorkTree(g *fold.Graph, id ledger.ID, dir string) string {
	run, _ := g.Run(id)
	if metadataOf(run, "via") != viaHook || dir == "" {
		return dir
	}
	c := conversation{key: ConversationOf(id)}
	tree := project.TopOf(metadataOf(run, "project"))
	for call := range c.newest(g, fold.KindToolCall) {
		if call.Text("metadata", "subagent") != "" { // it may have a work tree of its own
			continue
		}
		if moved := call.Text("metadata", "worktree"); moved != "" {
			tree = moved
		} else if main := worktree.Main(tree); main != "" {
			tree = main
		}
		break
	}
	if tree == "" || !sameProject(tree, dir) {
		return dir
	}
	return tree
}

// Shown returns the ids of what a conversation has been reminded of, and the key that the ids of its own records have.
func Shown(g *fold.Graph, source Source, session string) (shown map[string]bool, key string) {
	c, shown := newConversation(nil, source, session, viaHook), map[string]bool{}
	for task := range c.newest(g, fold.KindTask) {
		for _, id := range shownWith(task) {
			shown[id] = true
		}
	}
	return shown, c.key
}

func shownWith(task fold.Node) (ids []string) {
	_ = json.Unmarshal([]byte(task.Text("metadata", "shown")), &ids) // most have none
	return ids
}

// NoteShown records, with a conversation's latest prompt, the ids of what the model is reminded of.
func NoteShown(ctx context.Context, l *ledger.Ledger, source Source, session string, ids []string) error {
	c := newConversation(l, source, session, viaHook)
	return batch(ctx, l, func(ctx context.Context) error {
		c.recall(c.graph(ctx))
		r, err := c.amender(ctx)
		if err != nil {
			return err
		}
		task, _ := c.graph(ctx).Node(c.task())
		list, _ := json.Marshal(append(shownWith(task), ids...)) // it has some if the prompt was delivered twice
		return annotate(ctx, r, c.task(), rawjson.Object{}.Raw("shown", list))
	})
}
