package project

import (
	"context"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

// PatchOf picks, by commits alone, the patch behind a line. The patches come newest first. It prefers
// one that names the line's commit, then one that spans it, then one that was made on its parent.
func (r Repo) PatchOf(ctx context.Context, g *fold.Graph, patches []fold.Node, origin Origin) (fold.Node, error) {
	touching := map[fold.ID]bool{}
	patches = slices.DeleteFunc(slices.Clone(patches), func(patch fold.Node) bool {
		this, onlyOthers := modifies(g, patch.ID, origin.Path)
		touching[patch.ID] = this
		// The files of a patch that a conversation implies are all that it is known to have changed.
		return onlyOthers && (!Pins(patch, origin.Commit) || patch.Text("metadata", "inferred") == "true")
	})
	if len(patches) == 0 || origin.Boundary && r.Shallow(ctx) {
		return fold.Node{}, nil
	}
	// One commit may hold several patches, and a rejected one may share a commit or a base with the one that replaced it.
	rank := func(patch fold.Node) int {
		if _, onlyOthers := modifies(g, patch.ID, origin.Path); onlyOthers {
			return standing(patch) - 3
		}
		return standing(patch)
	}
	slices.SortStableFunc(patches, func(x, y fold.Node) int { return rank(y) - rank(x) })
	if i := slices.IndexFunc(patches, func(patch fold.Node) bool { return Pins(patch, origin.Commit) }); i >= 0 {
		return patches[i], nil
	}
	parent := "HEAD"
	if origin.Commit != "" {
		if patch, err := r.spanning(ctx, patches, origin.Commit); patch.ID != "" || err != nil {
			return patch, err
		}
		parent = origin.Commit + "^"
	}
	base := r.base(ctx, parent)
	for _, patch := range patches {
		made := patch.Text("base_project_ref", "commit")
		first := made == "" && base == "" && patch.Text("base_project_ref", "worktree") != "" // before any commit
		if (first || SameHash(made, base)) && len(pinned(patch)) == 0 && touching[patch.ID] {
			return patch, nil
		}
	}
	return fold.Node{}, nil
}

func standing(patch fold.Node) int {
	switch {
	case patch.Tombstoned || patch.Status() == fold.Rejected:
		return 0
	case patch.Status() == fold.Promoted:
		return 2
	}
	return 1
}

func pinned(patch fold.Node) (commits []string) {
	for _, a := range patch.Artifacts {
		if plain.SameWord(strings.ReplaceAll(a.Kind, ".", "-"), fold.CommitArtifact) && len(a.Hash) >= 7 {
			commits = append(commits, strings.ToLower(a.Hash))
		}
	}
	return commits
}

// Pins reports whether a patch names a commit.
func Pins(patch fold.Node, commit string) bool {
	return slices.ContainsFunc(pinned(patch), func(hash string) bool { return SameHash(hash, commit) })
}

// spanning returns the patch that has a commit between its base and its last commit. Other agents name only those two.
func (r Repo) spanning(ctx context.Context, patches []fold.Node, commit string) (fold.Node, error) {
	byCommit := map[string][]fold.Node{}
	for _, patch := range patches {
		for _, hash := range pinned(patch) {
			byCommit[hash[:7]] = append(byCommit[hash[:7]], patch)
		}
	}
	if len(byCommit) == 0 {
		return fold.Node{}, nil
	}
	later, err := r.line(ctx, "rev-list", "--ancestry-path", "--topo-order", "--reverse", commit+"..HEAD")
	for _, tip := range strings.Fields(later) {
		for _, patch := range byCommit[tip[:7]] {
			base, unknown := r.Commit(ctx, patch.Text("base_project_ref", "commit"))
			if unknown != nil || !Pins(patch, tip) {
				continue
			}
			if between, err := r.Between(ctx, base, tip); err != nil || slices.Contains(between, commit) {
				return patch, err
			}
			return fold.Node{}, nil // the next patch began after the commit, and so did every later one
		}
	}
	return fold.Node{}, err
}

// modifies reports whether a patch names a file, or names only others.
func modifies(g *fold.Graph, patch fold.ID, path string) (this, onlyOthers bool) {
	path = string([]rune(path)) // as the log spells a name that is not UTF-8
	for edge := range g.Out(patch) {
		if edge.Rel != fold.Modifies {
			continue
		}
		file, _ := g.Node(edge.To)
		named := file.Text("path")
		if named == path || strings.HasPrefix(named, path+"/") {
			return true, false
		}
		onlyOthers = onlyOthers || named != ""
	}
	return false, onlyOthers
}
