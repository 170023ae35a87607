package gitstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/gitstore/internal/git"
)

// Worktree returns the folder in which a branch is checked out. If there is none,
// it makes one inside the git folder, which pruning removes once it is idle.
// The branch may be one that only origin has.
func (r *Repo) Worktree(ctx context.Context, branch string) (string, error) {
	if r.gitErr != nil {
		return "", r.gitErr
	}
	if err := git.CheckName("branch", branch); err != nil {
		return "", err
	}
	if r.git.HeadRef() == git.Heads+branch {
		return r.root, nil
	}
	turn := flock.New(r.managedDir()+".lock", flock.SetPermissions(0o666))
	if _, err := turn.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return "", err
	}
	defer turn.Close()
	// The hash keeps apart names that differ only in a slash, or in case.
	dir := filepath.Join(r.managedDir(), fmt.Sprintf("%s-%.3x", strings.ReplaceAll(branch, "/", "-"), sha256.Sum256([]byte(branch))))
	if err := r.git.Relink(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return inSession(r, func(s *session) (string, error) {
		if work := s.checkedOutIn(git.Heads + branch).Work; work != "" {
			return work, nil
		}
		tip, err := s.localBranch(ctx, branch)
		if err != nil {
			return "", err
		}
		if err := os.MkdirAll(r.managedDir(), 0o777); err != nil {
			return "", err
		}
		return dir, newFolder(dir, func(draft string) error { return s.addWorktree(ctx, draft, dir, git.Heads+branch, tip) })
	})
}

// managedDir holds the work trees that [Repo.Worktree] makes.
func (r *Repo) managedDir() string { return filepath.Join(r.git.Common, "foldlog-branches") }

func (r *Repo) isManaged() bool { return filepath.Dir(r.root) == r.managedDir() }

// localBranch returns the tip of a local branch, which it first makes if only origin has it.
func (s *session) localBranch(ctx context.Context, name string) (git.Commit, error) {
	local, err := s.Resolve(git.Heads + name)
	if err != nil {
		return local, err
	}
	tip, err := s.resolveAgent(name)
	if err != nil {
		return tip, err
	}
	if err := s.Complete(ctx, "origin", tip.Hash); err != nil || !local.Hash.IsZero() {
		return tip, err
	}
	if published, err := s.Resolve(git.Remotes + "origin/" + name); err != nil || published.Hash != tip.Hash {
		return tip, errors.Join(err, s.checkNewBranch(name)) // it is REMOTE/BRANCH, which no local branch may be called
	}
	if err := s.Apply(ctx, git.Update{Ref: git.Heads + name, To: tip.Hash, Reason: "checkout"}); err != nil {
		return tip, err
	}
	return tip, s.Track(ctx, name, "origin")
}
