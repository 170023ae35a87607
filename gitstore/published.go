package gitstore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
)

// A commit that the remote lacks is either new, or one that its owner has
// force-pushed away. Only the remote's past positions tell the two apart. Git
// keeps them in the remote-tracking ref and its reflog, but a fetch moves the
// one and the other expires. So sync also notes the last published commit.

func (r *Repo) publishedPath(up upstream) string {
	return filepath.Join(r.git.CommonLocal(), "published", fmt.Sprintf("%x", sha256.Sum256([]byte(up.tracking()))))
}

func (r *Repo) readPublished(up upstream) git.Hash {
	text, _ := os.ReadFile(r.publishedPath(up))
	return git.ParseHash(strings.TrimSpace(string(text)))
}

func (r *Repo) notePublished(up upstream, commit git.Hash) error {
	if commit.IsZero() || commit == r.readPublished(up) {
		return nil
	}
	return durable.WriteFile(r.publishedPath(up), []byte(commit.String()+"\n"), 0o666)
}

// withdrawal is what the remote once had of ours, and now lacks.
type withdrawal struct {
	// commit is the newest such commit of our history. It is zero if we have its records only in other commits, or in none.
	commit git.Commit
	// base is the past position of the remote to compare it with. It is zero if nothing was withdrawn.
	base git.Commit
}

// withdrawn compares the remote with its past positions. Ahead holds our commits that it lacks.
func (s *session) withdrawn(ctx context.Context, up upstream, remoteTip git.Hash, ahead []git.Commit) (w withdrawal, err error) {
	tracked, err := s.Resolve(up.tracking())
	if err != nil {
		return w, err
	}
	var left []git.Commit // the positions that the remote's history no longer holds
	for _, hash := range slices.Compact([]git.Hash{tracked.Hash, s.repo.readPublished(up)}) {
		// If git has pruned a position, our history does not hold it.
		lacking, _, err := s.Since(hash, remoteTip)
		if err == nil && len(lacking) > 0 {
			left = append(left, lacking[len(lacking)-1])
		}
	}
	if w.commit, err = s.withdrawnCommit(up, remoteTip, left, ahead); err != nil {
		return w, err
	}
	w.base = w.commit
	for _, position := range left {
		newer, _, err := s.Since(position.Hash, w.base.Hash)
		if err != nil {
			return w, err
		}
		if len(newer) == 0 {
			continue
		}
		if err := s.checkDeepEnough(up, ahead); err != nil {
			return w, err
		}
		if err := s.Complete(ctx, up.remote, append(withParents(ahead), position.Hash, remoteTip)...); err != nil {
			return w, unreachable(up.remote, err)
		}
		held, err := s.holdsWithdrawnRecords(ctx, position, remoteTip, ahead)
		if err != nil {
			return w, err
		}
		if held {
			w.base = position
		}
	}
	return w, nil
}

func (s *session) withdrawnCommit(up upstream, remoteTip git.Hash, left, ahead []git.Commit) (git.Commit, error) {
	if len(ahead) == 0 {
		return git.Commit{}, nil
	}
	seen := s.PastPositions(up.tracking())
	for _, position := range left {
		_, shared, err := s.Since(position.Hash, s.head.Hash) // our history may hold only an ancestor of it
		if err != nil {
			return git.Commit{}, err
		}
		seen[shared.Hash] = true
	}
	for _, c := range slices.Backward(ahead) {
		if seen[c.Hash] {
			return c, nil
		}
		if len(c.Parents) < 2 || !seen[c.Parents[1]] {
			continue
		}
		pulled, _, err := s.Since(c.Parents[1], remoteTip) // what `git pull` merged in
		if err != nil {
			return git.Commit{}, err
		}
		if len(pulled) > 0 {
			return pulled[len(pulled)-1], nil
		}
	}
	return git.Commit{}, nil
}

// holdsWithdrawnRecords reports whether the work tree, or one of our commits that are ahead, has a record that the
// remote has lost since a past position. An amend, a rebase or a soft reset parts such records from their commit.
func (s *session) holdsWithdrawnRecords(ctx context.Context, position git.Commit, remoteTip git.Hash, ahead []git.Commit) (bool, error) {
	tip, err := s.ReadCommit(remoteTip)
	if err != nil {
		return false, err
	}
	var sides [3]appended
	for i, tree := range [...]git.Hash{position.Tree, tip.Tree, s.head.Tree} {
		if sides[i], err = s.streams(tree); err != nil {
			return false, err
		}
	}
	then, now, ours := sides[0], sides[1], sides[2]
	uncommitted, _, err := s.uncommitted()
	if err != nil {
		return false, err
	}
	for key, lines := range uncommitted {
		ours.add(key, lines)
	}
	steps, err := s.steps(ctx, ahead) // a replay would bring back what a later commit of ours removed
	if err != nil {
		return false, err
	}
	for _, st := range steps {
		for key, lines := range st.added {
			ours.add(key, lines)
		}
	}
	lost := then.filter(now.set().lacks)
	return lost.recordsNotIn(ours) < lost.recordsNotIn(nil), nil
}
