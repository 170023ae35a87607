package gitstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/remedy"
)

// step is one commit of ours that the remote lacks.
type step struct {
	commit git.Commit
	before git.Hash // its parent's tree
	treeChange
	lost loss
}

// irregular reports a commit that did more to the agent's memory than add to it, such as a revert or a repair.
func (st step) irregular() bool { return st.rewrites || st.lost.any() }

// withParents returns the commits whose files [session.steps] reads.
func withParents(commits []git.Commit) (hashes []git.Hash) {
	for _, c := range commits {
		hashes = append(hashes, c.Hash, c.Parent())
	}
	return hashes
}

// steps reads what each of the commits changed. Each is the first parent of the next.
func (s *session) steps(ctx context.Context, commits []git.Commit) ([]step, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	base, err := s.ReadCommit(commits[0].Parent())
	if err != nil {
		return nil, err
	}
	steps, reader := make([]step, len(commits)), s.changeReader()
	for i, c := range slices.Backward(commits) {
		before := base.Tree
		if i > 0 {
			before = commits[i-1].Tree
		}
		change, err := reader.between(before, c.Tree)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		lost, err := s.lostBy(change, before, c.Tree)
		if err != nil {
			return nil, err
		}
		steps[i] = step{commit: c, before: before, treeChange: change, lost: lost}
	}
	return steps, nil
}

// refuseRemoval fails if one of the steps removed something that HEAD still lacks.
func (s *session) refuseRemoval(steps []step, upstream string) error {
	for _, st := range steps {
		if !st.lost.any() {
			continue
		}
		change, err := s.changeReader().between(st.before, s.head.Tree)
		if err != nil {
			return err
		}
		lost, err := s.lostBy(change, st.before, s.head.Tree)
		if err != nil {
			return err
		}
		if lost.any() {
			err := fmt.Errorf("%w: commit %s removes or alters %s, and that is never published to %s; nothing was changed or sent",
				eventlog.ErrConflict, st.commit.Short(), lost, upstream)
			return remedy.Repeat(err, "undo the removal and publish the rest", "prefer", string(Theirs))
		}
	}
	return nil
}

// refuseDamage fails if the steps leave lines in HEAD that cannot be read.
func (s *session) refuseDamage(steps []step) error {
	if !slices.ContainsFunc(steps, step.irregular) {
		for _, st := range steps {
			if err := st.added.check("commit " + st.commit.Short()); err != nil {
				return remedy.Run(err, "mend it", "foldlog", "repair")
			}
		}
		return nil
	}
	net, err := s.changeReader().between(steps[0].before, s.head.Tree)
	if err != nil {
		return err
	}
	return remedy.Run(net.added.check("commit "+s.head.Short()), "mend it", "foldlog", "repair")
}

// publishable counts the first steps that can go out as they are. A rewrite
// that loses nothing can if it mends damage, or if the branch is new on the remote.
func (s *session) publishable(steps []step, newBranch bool) (int, error) {
	for i, st := range steps {
		if st.lost.any() {
			return i, nil
		}
		if !st.rewrites || newBranch {
			continue
		}
		before, err := s.streams(st.before)
		if err != nil {
			return 0, err
		}
		damaged, err := before.salvage()
		if err != nil || !damaged {
			return i, err
		}
	}
	return len(steps), nil
}

// onlyAdding reduces a step to what it adds to all that came before it, and adds that to had.
func (st step) onlyAdding(had itemSet) (step, error) {
	if _, err := st.added.salvage(); err != nil {
		return st, err
	}
	st.added = st.added.filter(func(key string, item []byte) bool {
		known, same := had.find(key, item)
		edited := known && st.rewrites // the first version of a record stands
		return !same && !edited
	})
	had.add(st.added)
	if st.lost.any() {
		// The records that stay need their packs, and what was derived without them is wrong.
		maps.DeleteFunc(st.files, func(name string, _ git.Entry) bool {
			return slices.Contains(st.lost.contents, name) || layout.Under(layout.Packs, name) || isDerived(name)
		})
	}
	return st, nil
}
