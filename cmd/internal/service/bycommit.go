package service

import (
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
)

// byCommit returns the patches that a commit's hash, or 7 or more of its first
// digits, leads to. Held has those that the commit holds, and named those that only
// name it in their title or summary, each newest first. Any other text leads to none.
func byCommit(g *fold.Graph, hash string) (held, named []fold.Node) {
	hash = strings.ToLower(hash)
	if len(hash) < 7 || len(hash) > 64 || strings.ContainsFunc(hash, isNotHex) {
		return nil, nil
	}
	matches := func(other string) bool {
		return len(other) >= 7 && (strings.HasPrefix(other, hash) || strings.HasPrefix(hash, other))
	}
	for patch := range g.Newest(fold.KindPatch) {
		// Some runtimes pin a rejected patch to the commit that they went back to, which holds other work.
		wentBack := patch.Status() == fold.Rejected && matches(patch.Text("base_project_ref", "commit"))
		pinned := slices.ContainsFunc(patch.Artifacts, func(a fold.Artifact) bool { return a.Kind == fold.CommitArtifact && matches(a.Hash) })
		switch {
		case patch.Tombstoned:
		case pinned && !wentBack:
			held = append(held, patch)
		case slices.ContainsFunc(strings.FieldsFunc(patch.Title()+" "+patch.Summary(), isNotHex), matches):
			named = append(named, patch)
		}
	}
	return held, named
}

func isNotHex(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }
