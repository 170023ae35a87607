package ledger

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

type (
	// MergeSpec describes a merge: the Branch, Only which of its runs, nodes or
	// facts, which side to Prefer in a conflict, and whether it is a DryRun.
	MergeSpec = gitops.MergeSpec
	// Merged is what a merge did, or would do: its Events, Facts, Runs, Files,
	// Conflicts and ConflictFiles, and its Commit if it made one.
	Merged = gitops.Merged
	// Conflict is the ID of a node that both branches changed. In each of its Changes, Old is ours and New is theirs.
	Conflict = gitops.Conflict
)

// Merge appends what another branch has committed and we lack, as an ordinary
// commit. If both changed a node it fails with [ErrConflict], unless a side is
// preferred. Identity is never merged. Merging again changes nothing.
func (l *Ledger) Merge(ctx context.Context, spec MergeSpec) (m Merged, err error) {
	m = Merged{Runs: []ID{}, Files: []string{}, Conflicts: []Conflict{}, ConflictFiles: []string{}}
	if err := spec.Prefer.Validate(); err != nil {
		return m, err
	}
	defer l.tidy(ctx)
	err = l.write(ctx, write.AloneInGit, func(t *write.Tx) error {
		in, err := t.Git.Incoming(ctx, spec.Branch, func(id string) bool {
			_, have := t.Graph.Event(id)
			return have
		})
		if err != nil {
			return err
		}
		if in.IdentityDiffers {
			err := fmt.Errorf("the identity on %s differs and is not merged", spec.Branch)
			l.warn(remedy.Line(remedy.Run(err, "take it once you have copied its files", "foldlog", "identity", "update")))
		}
		if in.Uncommitted {
			l.warn(spec.Branch + " has uncommitted records in its worktree, and only what is committed is merged")
		}
		return gitops.Merge(t, l.by, in, spec, &m)
	})
	return m, err
}
