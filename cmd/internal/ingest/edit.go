package ingest

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// liftedEdits is what a call's changes to files add to its record.
type liftedEdits struct {
	metadata rawjson.Object // nil for none
	patches  []ledger.ID    // those that the call adds to, or undoes
}

// liftEdits puts what a call wrote into the turn's patch, and pins the commits that it made.
func (c *conversation) liftEdits(ctx context.Context, k call) (lifted liftedEdits, err error) {
	s, patch := c.step, ledger.ID(k.node.Text("metadata", "patch"))
	if patch != "" {
		err = c.passOver(ctx, patch)
	}
	files, changes := c.edited(ctx, k)
	writes := files != nil && (s.Outcome == steps.Succeeded || s.Command != "" && s.Edits != nil)
	pins := k.shell.commits && !k.elsewhere && !k.settled
	if patch == "" && (writes || pins) {
		r, failure := c.recorderFor(ctx, k)
		if failure != nil {
			return lifted, failure
		}
		if writes {
			patch, err = c.addToPatch(ctx, r, files)
		}
		if pins {
			pinned, failure := c.commit(ctx, r, k.shell.amends)
			patch, err = cmp.Or(patch, pinned), errors.Join(err, failure)
		}
		if patch != "" {
			lifted.metadata = lifted.metadata.Text("patch", string(patch))
		}
	}
	if writes && patch != "" {
		lifted.patches = []ledger.ID{patch}
	} else if !writes && s.Outcome != steps.Refused {
		lifted.patches = c.undoneBy(c.graph(ctx), changes)
	}
	if lifted.patches == nil && (s.Outcome != steps.Refused || files == nil) && k.node.Text("metadata", "diff") == "" {
		return lifted, err
	}
	if changes != nil && k.node.Text("metadata", "diff") == "" {
		lifted.metadata = lifted.metadata.Text("diff", edits.Format(c.keeper.bound(changes)))
		if s.Command != "" {
			lifted.metadata = lifted.metadata.Raw("shell", []byte("true"))
		}
	}
	if s.Said != "" && k.node.Text("metadata", "said") == "" {
		lifted.metadata = lifted.metadata.Text("said", c.local(s.Said, saidRunes))
	}
	return lifted, err
}

// edited returns the project's files that a call writes, and those of its edits that may be stored.
// Files outside the project, such as plans, are no part of a patch.
func (c *conversation) edited(ctx context.Context, k call) (files []string, changes []edits.Edit) {
	s := c.step
	names, all := slices.Clone(s.Files), s.Edits
	if s.Command != "" && !s.Watched && (c.via == viaImport || !k.settled) {
		all = append(all, statedByScript(s, k)...)
	}
	stores := k.node.Text("metadata", "diff") == "" && (s.Command != "" || s.Outcome == steps.Succeeded || s.Outcome == steps.Refused)
	for _, e := range all {
		if e.Kind != edits.Restore && e.Kind != edits.Discard {
			names = append(names, e.Path)
		}
		file, inside := c.projectFile(e.Path)
		e.Path = cmp.Or(file, ".")
		if !inside || !stores {
			continue
		}
		// Git has already left out what it ignores from the edits of a command.
		if top := c.top(); e.Kind == edits.Discard || s.Watched && s.Command != "" && !isPrivateName(file) || !c.keeper.private(ctx, top, file) {
			changes = append(changes, e)
		}
	}
	for _, name := range names {
		if file, inside := c.projectFile(name); inside && file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files, changes
}

// nestedWorkTree matches the folders in which agents make work trees inside a project.
var nestedWorkTree = anyOf(`\.(\w+/)?worktrees/[^/]+/`)

// projectFile is relative for a file that may be in a work tree which has since been removed.
func (c *conversation) projectFile(name string) (string, bool) {
	file, inside := c.relative(name)
	if strings.Contains(file, "worktrees/") {
		file = file[len(nestedWorkTree().FindString(file)):]
	}
	return file, inside
}

// statedByScript returns the edits that a command plainly makes, for when nothing watched the work tree.
func statedByScript(s steps.Step, k call) (stated []edits.Edit) {
	if s.Outcome != steps.Succeeded || k.elsewhere || k.shell.switches || len(k.shell.dirs) > 1 {
		return nil
	}
	stated = slices.Clone(k.shell.documents)
	complained := strings.Contains(s.Text, "error: ") || strings.Contains(s.Text, "fatal: ")
	for _, name := range k.shell.undoes {
		if !complained {
			stated = append(stated, edits.Edit{Path: name, Kind: edits.Discard})
		}
	}
	for i, e := range stated {
		if len(k.shell.dirs) == 1 && !path.IsAbs(e.Path) {
			stated[i].Path = path.Join(k.shell.dirs[0], e.Path)
		}
	}
	return stated
}

// undoneBy returns, for each file that the changes restore or discard, the latest patch of it, unless that is committed.
func (c *conversation) undoneBy(g *fold.Graph, changes []edits.Edit) (patches []ledger.ID) {
	for _, e := range changes {
		for _, id := range slices.Backward(c.patchList(g)) {
			if !slices.ContainsFunc(Files(g, id), func(file string) bool { return edits.Covers(e.Path, file) }) {
				continue
			}
			if patch, _ := g.Node(id); lastCommit(patch) == "" && !slices.Contains(patches, id) {
				patches = append(patches, id)
			}
			break
		}
	}
	return patches
}

// linkEdits lets each patch find the call.
func (c *conversation) linkEdits(ctx context.Context, k call, patches []ledger.ID) error {
	for _, patch := range patches {
		if slices.Contains(Calls(c.graph(ctx), patch), k.id) {
			continue
		}
		r, err := c.recorderFor(ctx, k)
		if err == nil {
			err = r.Link(ctx, k.id, fold.References, patch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
