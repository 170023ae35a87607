package gitstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Connect makes dir an agent repo whose origin is url, and opens it. An agent
// that is already in dir gets that remote. Otherwise dir must be absent or empty,
// and gets the remote's agent, or a new one if the remote is empty. It pushes nothing.
func Connect(ctx context.Context, url, dir string, layout Layout, opts Options) (*Repo, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if _, absent := os.Stat(url); absent == nil {
		if url, err = filepath.Abs(url); err != nil {
			return nil, err
		}
	}
	if isAgentRepo(root) {
		err = addOrigin(ctx, url, root, layout)
	} else {
		err = newFolder(root, func(draft string) error { return cloneOrStart(ctx, url, draft, layout, opts) })
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", git.HideCredentials(url), err)
	}
	return Open(root, opts)
}

func addOrigin(ctx context.Context, url, root string, layout Layout) error {
	r, err := Init(ctx, root, layout, Options{})
	if err != nil {
		return err
	}
	defer r.Close()
	return r.do(func(s *session) error {
		origin := s.Setting("remote", "origin", "url")
		if origin == "" {
			return s.AddRemote(ctx, "origin", url)
		}
		if origin == url {
			return nil
		}
		other := fmt.Errorf("%w: the agent in %s has another remote, %s", eventlog.ErrConflict, root, git.HideCredentials(origin))
		return remedy.Run(other, "change it", "git", "-C", root, "remote", "set-url", "origin", "URL")
	})
}

func cloneOrStart(ctx context.Context, url, root string, layout Layout, opts Options) error {
	if _, err := git.Clone(ctx, url, root, opts.Progress); err != nil {
		return err
	}
	r := OpenUnchecked(root, Options{})
	err := r.do(func(s *session) error {
		branches, err := s.Refs(git.Remotes + "origin/")
		if err != nil || len(branches) == 0 {
			return err
		}
		return s.checkOutClone(ctx, "")
	})
	if err != nil {
		return err
	}
	if isAgentRepo(root) {
		_, err := r.Agent()
		return errors.Join(err, layout.check(root))
	}
	if err := checkUnused(root); err != nil {
		return err
	}
	if r, err = Init(ctx, root, layout, Options{}); err != nil {
		return err
	}
	return r.Close()
}

// checkUnused refuses to start an agent in some project's repository. It allows the files that a git host offers to add to a new one.
func checkUnused(root string) error {
	entries, err := os.ReadDir(root)
	for _, entry := range entries {
		stem, _, _ := strings.Cut(strings.ToLower(entry.Name()), ".")
		if stem != "readme" && stem != "license" && entry.Name() != ".git" && entry.Name() != ".gitignore" {
			return fmt.Errorf("%w: it holds no agent, but other files, such as %q; an agent needs a repository of its own", eventlog.ErrConflict, entry.Name())
		}
	}
	return err
}

// LocalDirs returns two folders, hidden from git, for notes that must not travel: this
// work tree's own, and the one that all work trees of the clone share.
func (r *Repo) LocalDirs() (own, shared string) {
	return r.git.Local(), r.git.CommonLocal()
}
