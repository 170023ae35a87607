package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

func (c *conversation) patchList(g *fold.Graph) []ledger.ID {
	if c.via == viaHook && c.patches == nil {
		for patch := range c.newest(g, fold.KindPatch) {
			c.patches = append(c.patches, patch.ID)
		}
		slices.Reverse(c.patches)
	}
	return c.patches
}

func (c *conversation) note(g *fold.Graph, patch ledger.ID) {
	if patches := c.patchList(g); !slices.Contains(patches, patch) {
		c.patches = append(patches, patch)
	}
}

// passOver follows an edit that is already recorded. What was just added before it tested older code.
func (c *conversation) passOver(ctx context.Context, patch ledger.ID) error {
	g, evals := c.graph(ctx), c.evals
	if c.note(g, patch); len(evals) == 0 || c.step.Files == nil {
		return nil
	}
	r, err := c.recorder(ctx)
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
		} else if eval, _ := g.Node(edge.To); !eval.Stale && which(eval) {
			err = errors.Join(err, r.MarkStale(ctx, eval.ID, "files were edited after it ran"))
		}
	}
	c.evals = nil
	return err
}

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

// edit adds the files of a successful edit to the turn's patch. Those outside the project, such as plans, are no part of one.
func (c *conversation) edit(ctx context.Context, r ledger.Recorder) (id ledger.ID, err error) {
	var files []string
	for _, name := range c.step.Files {
		if file, inside := c.relative(name); inside && file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	if files == nil {
		return "", nil
	}
	if patch, exists := c.growing(c.graph(ctx)); exists {
		id = patch.ID
		c.note(c.graph(ctx), id)
		err = errors.Join(c.outdate(ctx, r, id, func(fold.Node) bool { return true }), r.Modifies(ctx, id, files...))
	} else if id, err = c.propose(ctx, r, editTitle(files), files); id == "" {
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

// nameFiles brings the title of the turn's patch up to date. Doing so at each edit would bury its history.
func (c *conversation) nameFiles(ctx context.Context, r ledger.Recorder) error {
	g := c.graph(ctx)
	patch, exists := c.growing(g)
	if !exists || !strings.HasPrefix(patch.Title(), editPrefix) {
		return nil
	}
	return c.retitle(ctx, r, patch.ID, editTitle(filesOf(g, patch.ID)))
}

func filesOf(g *fold.Graph, patch ledger.ID) (files []string) {
	for edge := range g.Out(patch) {
		if edge.Rel == fold.Modifies {
			file, _ := g.Node(edge.To)
			files = append(files, file.Text("path"))
		}
	}
	return files
}

const editPrefix = "Edit "

func editTitle(files []string) string {
	var named []string
	for _, file := range files[:min(len(files), 4)] {
		named = append(named, path.Base(file))
	}
	if len(files) > 4 {
		named[3] = fmt.Sprint("and ", len(files)-3, " more")
	}
	return title(editPrefix + strings.Join(named, ", "))
}

func (c *conversation) retitle(ctx context.Context, r ledger.Recorder, patch ledger.ID, name string) error {
	return r.Apply(ctx, ledger.UpdateNode(patch, json.RawMessage(rawjson.Object{}.Text("title", name))))
}

// address links a patch to those failures of the turn that it seems to answer.
func (c *conversation) address(ctx context.Context, r ledger.Recorder, patch ledger.ID, answers func(failure fold.Node) bool) (err error) {
	g := c.graph(ctx)
	for _, task := range c.turn {
		for edge := range g.In(task) {
			if edge.Rel != fold.Blocks || !c.owns(fold.KindFailure, edge.From) {
				continue
			} else if failure, _ := g.Node(edge.From); answers(failure) {
				err = errors.Join(err, r.Apply(ctx, ledger.CreateRelation(patch, fold.Addresses, failure.ID, json.RawMessage(`{"inferred":true}`))))
			}
		}
	}
	return err
}

// announcement is the line with which git reports a commit, such as "[main (root-commit) 1a2b3c4] Subject".
var announcement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\[[^\]\n]+ ([0-9a-f]{7,64})\] (.*)$`) })

// commit pins the commits that git announced to the patches that they hold.
// Without any, the files were changed in some other way, and it is a patch of its own.
func (c *conversation) commit(ctx context.Context, r ledger.Recorder, amends bool) (id ledger.ID, err error) {
	announced := announcement().FindAllStringSubmatch(c.step.Text, 20)
	if announced == nil {
		return "", nil
	}
	g, subject := c.graph(ctx), title(announced[0][2])
	var held []ledger.ID
	pins := map[ledger.ID][]string{}
	for _, commit := range announced {
		for _, patch := range c.heldBy(ctx, g, commit[1], amends) {
			if pins[patch] = append(pins[patch], commit[1]); len(pins[patch]) == 1 {
				held = append(held, patch)
			}
		}
	}
	if held == nil {
		if id, err = c.propose(ctx, r, subject, nil); id == "" {
			return "", err
		}
		held = append(held, id)
		for _, commit := range announced {
			pins[id] = append(pins[id], commit[1])
		}
	}
	if len(held) == 1 && pins[held[0]][0] == announced[0][1] {
		err = errors.Join(err, c.retitle(ctx, r, held[0], subject))
	} else {
		err = c.nameFiles(ctx, r)
	}
	for _, patch := range held {
		for _, commit := range pins[patch] {
			err = errors.Join(err, r.PinCommit(ctx, patch, commit))
		}
	}
	return held[0], err
}

// heldBy returns, newest first, the uncommitted or amended patches that share a file with a
// commit. Where git cannot name its files, they are all those since the last commit.
func (c *conversation) heldBy(ctx context.Context, g *fold.Graph, commit string, amends bool) (held []ledger.ID) {
	var changed []string
	if work, live := c.project(); live {
		changed, _ = work.Changed(ctx, commit)
	}
	amended := ""
	for _, id := range slices.Backward(c.patchList(g)) {
		patch, _ := g.Node(id)
		last, files := lastCommit(patch), filesOf(g, id)
		if amends {
			amended = cmp.Or(amended, last)
		}
		switch committed := last != "" && last != amended; {
		case committed && changed == nil:
			return held
		case committed || patch.Tombstoned || patch.Status() == ledger.Rejected:
		case changed == nil || files == nil || slices.ContainsFunc(files, func(file string) bool { return slices.Contains(changed, file) }):
			held = append(held, id)
		}
	}
	return held
}
