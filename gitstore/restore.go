package gitstore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
)

// Clone copies an agent into dir, which must be absent or empty, and verifies
// its spec version and identity hash. An empty branch means the remote's
// default. If anything fails, or the process is killed, dir is left as it was.
func Clone(ctx context.Context, url, dir, branch string, opts Options) (*Repo, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if branch != "" {
		if err := git.CheckName("branch", branch); err != nil {
			return nil, err
		}
	}
	err = newFolder(root, func(draft string) error {
		if err := clone(ctx, url, draft, branch, opts); err != nil {
			return fmt.Errorf("restoring from %s: %w", git.HideCredentials(url), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return Open(root, opts)
}

// newFolder makes dir whole or not at all.
func newFolder(dir string, fill func(draft string) error) error {
	err := durable.Folder(dir, fill)
	if errors.Is(err, durable.ErrNotEmpty) {
		return fmt.Errorf("%s %w and %w", dir, eventlog.ErrExists, err)
	}
	return err
}

func clone(ctx context.Context, url, root, branch string, opts Options) error {
	if _, err := git.Clone(ctx, url, root, opts.Progress); err != nil {
		return err
	}
	r := OpenUnchecked(root, Options{})
	if err := r.do(func(s *session) error { return s.checkOutClone(ctx, branch) }); err != nil {
		return err
	}
	_, err := r.Agent()
	return err
}

// checkOutClone writes the files byte for byte, whatever the user's line-ending settings.
func (s *session) checkOutClone(ctx context.Context, branch string) error {
	branches, err := s.Refs(git.Remotes + "origin/")
	if err != nil {
		return err
	}
	if len(branches) == 0 {
		return fmt.Errorf("agent %w: the repository has no commits", eventlog.ErrNotFound)
	}
	if branch == "" { // a bare repository's HEAD often names a branch that was never pushed
		for _, branch = range []string{s.branch(), "main", "master", branches[0]} {
			if slices.Contains(branches, branch) {
				break
			}
		}
	}
	if !slices.Contains(branches, branch) {
		return fmt.Errorf("branch %q %w; there are: %s", branch, eventlog.ErrNotFound, strings.Join(branches, ", "))
	}
	tip, err := s.Resolve(git.Remotes + "origin/" + branch)
	if err != nil {
		return err
	}
	local, err := s.Resolve(git.Heads + branch)
	if err != nil {
		return err
	}
	if err := s.checkOut(ctx, git.Heads+branch, local, tip); err != nil {
		return err
	}
	return s.Track(ctx, branch, "origin")
}

// checkOut fills an empty work tree from a commit, and makes it the tip of the current branch.
func (s *session) checkOut(ctx context.Context, ref string, from, tip git.Commit) error {
	files, err := s.Diff(git.Hash{}, tip.Tree)
	if err != nil {
		return err
	}
	for _, name := range files.Paths() {
		if err := errors.Join(ctx.Err(), s.WriteWork(name, files[name])); err != nil {
			return err
		}
	}
	if err := s.Apply(ctx, git.Update{Ref: ref, From: from.Hash, To: tip.Hash, Index: files, Reason: "checkout"}); err != nil {
		return err
	}
	return s.SetHead(ctx, ref)
}

// branch returns the current branch's short name, or nothing when HEAD is detached.
func (s *session) branch() string {
	if name, ok := strings.CutPrefix(s.ref, git.Heads); ok {
		return name
	}
	return ""
}
