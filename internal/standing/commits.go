package standing

import (
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
)

// Commits lists the commits that hold a patch, oldest first. Some runtimes pin a rejected
// patch to the commit that they went back to. That one holds other work, and is left out.
func Commits(patch fold.Node) (hashes []string) {
	base := patch.Text("base_project_ref", "commit")
	for _, a := range patch.Artifacts {
		wentBack := patch.Status() == fold.Rejected && base != "" && strings.HasPrefix(a.Hash, base)
		if a.Kind == fold.CommitArtifact && !wentBack {
			hashes = append(hashes, a.Hash)
		}
	}
	return hashes
}

// LastCommit returns the last of a patch's [Commits], or the empty text.
func LastCommit(patch fold.Node) string {
	hashes := Commits(patch)
	if hashes == nil {
		return ""
	}
	return hashes[len(hashes)-1]
}

// ByCommit returns the patches that a commit's hash, or 7 or more of its first
// digits, leads to. Held has those that the commit holds, and named those that only
// name it in their title or summary, each newest first. Any other text leads to none.
func ByCommit(g *fold.Graph, hash string) (held, named []fold.Node) {
	hash = strings.ToLower(hash)
	if len(hash) < 7 || len(hash) > 64 || strings.ContainsFunc(hash, isNotHex) {
		return nil, nil
	}
	matches := func(other string) bool {
		return len(other) >= 7 && (strings.HasPrefix(other, hash) || strings.HasPrefix(hash, other))
	}
	for patch := range g.Newest(fold.KindPatch) {
		switch {
		case patch.Tombstoned:
		case slices.ContainsFunc(Commits(patch), matches):
			held = append(held, patch)
		case slices.ContainsFunc(strings.FieldsFunc(patch.Title()+" "+patch.Summary(), isNotHex), matches):
			named = append(named, patch)
		}
	}
	return held, named
}

func isNotHex(r rune) bool { return (r < '0' || r > '9') && (r < 'a' || r > 'f') }
