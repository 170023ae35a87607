package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/ledger"
)

func (c *conversation) patchList(g *fold.Graph) []ledger.ID {
	if c.via == viaHook && c.patches == nil {
		c.patches = slices.Collect(c.newestIDs(g, fold.KindPatch))
		slices.Reverse(c.patches)
	}
	return c.patches
}

// note adds a patch to the conversation's list.
func (c *conversation) note(g *fold.Graph, patch ledger.ID) {
	if patches := c.patchList(g); !slices.Contains(patches, patch) {
		c.patches = append(patches, patch)
	}
}

// passOver notes an edit that is already recorded. Any evals that this process has just put before it ran on older code, and become stale.
func (c *conversation) passOver(ctx context.Context, patch ledger.ID) error {
	g, evals := c.graph(ctx), c.evals
	c.note(g, patch)
	if len(evals) == 0 || c.step.Files == nil {
		return nil
	}
	r, err := c.amender(ctx)
	if err != nil {
		return err
	}
	return c.outdate(ctx, r, patch, func(eval fold.Node) bool { return slices.Contains(evals, eval.ID) })
}

// outdate marks evals of a patch as stale, so that none vouches for code that it never saw.
func (c *conversation) outdate(ctx context.Context, r ledger.Recorder, patch ledger.ID, which func(fold.Node) bool) (err error) {
	g := c.graph(ctx)
	for edge := range g.Out(patch) {
		if edge.Rel != fold.ValidatedBy {
			continue
		}
		if eval, _ := g.Node(edge.To); !eval.Stale && which(eval) {
			err = errors.Join(err, r.MarkStale(ctx, eval.ID, "files were edited after it ran"))
		}
	}
	c.evals = nil
	return err
}

// lastCommit is the last commit that a patch is pinned to. Unlike standing.LastCommit it counts the patch's
// own base, since a command that edits and commits at once gives the patch that commit as its base.
func lastCommit(patch fold.Node) (hash string) {
	for _, artifact := range patch.Artifacts {
		if artifact.Kind == fold.CommitArtifact {
			hash = artifact.Hash
		}
	}
	return hash
}

// growing returns the patch that takes the turn's next edit: its own, until that is committed or judged.
func (c *conversation) growing(g *fold.Graph) (patch fold.Node, exists bool) {
	var candidates []ledger.ID
	for _, task := range c.turn {
		for edge := range g.In(task) {
			candidates = append(candidates, edge.From)
		}
	}
	if len(c.turn) == 0 {
		candidates = c.patchList(g)
	}
	for _, id := range slices.Backward(candidates) {
		if c.owns(fold.KindPatch, id) {
			patch, _ = g.Node(id)
			return patch, lastCommit(patch) == "" && !patch.Tombstoned && (patch.Status() == ledger.Proposed || patch.Status() == ledger.Evaluated)
		}
	}
	return patch, false
}

// project returns the work tree to ask git about. Only a hook sees it as the agent did.
func (c *conversation) project() (work project.Repo, live bool) {
	return project.Repo{Top: c.top()}, c.via == viaHook && c.top() != ""
}

func (c *conversation) propose(ctx context.Context, r ledger.Recorder, name string, files []string) (ledger.ID, error) {
	base := c.step.Commit
	if work, live := c.project(); live && base == "" && files != nil { // with it, `why` finds the patch behind a commit that no hook saw
		base, _ = work.Commit(ctx, "HEAD")
	}
	id, err := r.ProposePatch(ctx, ledger.Patch{
		ID: c.id(fold.KindPatch), Title: name, Advances: c.task(), Modifies: files, Metadata: json.RawMessage(c.inferred()),
		Base: ledger.Project{Repo: c.top(), Branch: c.step.Branch, Commit: base},
	})
	if err != nil {
		return "", err
	}
	c.note(c.graph(ctx), id)
	for _, task := range c.turn {
		err = errors.Join(err, r.Link(ctx, id, fold.Advances, task))
	}
	return id, err
}

// addToPatch adds the files of an edit to the turn's patch, which it starts if there is none.
func (c *conversation) addToPatch(ctx context.Context, r ledger.Recorder, files []string) (id ledger.ID, err error) {
	if patch, exists := c.growing(c.graph(ctx)); exists {
		id = patch.ID
		c.note(c.graph(ctx), id)
		err = errors.Join(c.outdate(ctx, r, id, func(fold.Node) bool { return true }), r.Modifies(ctx, id, files...))
	} else {
		id, err = c.propose(ctx, r, c.intent(c.graph(ctx), files), files)
	}
	if id == "" {
		return "", err
	}
	return id, errors.Join(err, c.address(ctx, r, id, func(failure fold.Node) bool {
		return failure.Text("metadata", "command") != "" && slices.ContainsFunc(files, func(file string) bool { return names(failure.Summary(), path.Base(file)) })
	}))
}

// names reports whether a text holds a file's name as a whole word.
func names(text, file string) bool {
	return strings.Contains(file, ".") && slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n/\\:\"'`(),[]", r) }),
		func(word string) bool { return strings.TrimSuffix(word, ".") == file })
}

// Files returns the paths that a patch modifies.
func Files(g *fold.Graph, patch ledger.ID) (files []string) {
	for edge := range g.Out(patch) {
		if edge.Rel == fold.Modifies {
			file, _ := g.Node(edge.To)
			files = append(files, file.Text("path"))
		}
	}
	return files
}

// intent returns the title for a patch of the present turn: what the user asked for, or failing that its first file.
func (c *conversation) intent(g *fold.Graph, files []string) string {
	if c.task() == "" {
		return title("Edit " + path.Base(files[0]))
	}
	return titleOf(Request(g, c.task()))
}

// address links a patch to those failures of the turn that it seems to answer.
func (c *conversation) address(ctx context.Context, r ledger.Recorder, patch ledger.ID, answers func(failure fold.Node) bool) (err error) {
	g := c.graph(ctx)
	for _, task := range c.turn {
		for edge := range g.In(task) {
			if edge.Rel != fold.Blocks || !c.owns(fold.KindFailure, edge.From) {
				continue
			}
			if failure, _ := g.Node(edge.From); answers(failure) {
				err = errors.Join(err, r.Apply(ctx, ledger.CreateRelation(patch, fold.Addresses, failure.ID, json.RawMessage(`{"inferred":true}`))))
			}
		}
	}
	return err
}
