package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

func (s *session) namedDir() string { return cmp.Or(s.Dir, os.Getenv("FOLDLOG_REPO")) }

func (s *session) boundBranch() string { return cmp.Or(s.Branch, os.Getenv("FOLDLOG_BRANCH")) }

// repoDir returns the folder to work in: the repo's, or that of the branch that the service is bound to.
func (s *session) repoDir() (string, error) {
	dir, err := s.findRepo()
	if err != nil || s.boundBranch() == "" {
		return dir, err
	}
	repo, err := gitstore.Open(dir, gitstore.Options{Warn: s.warn})
	if err != nil {
		return "", err
	}
	defer repo.Close()
	dir, err = repo.Worktree(context.Background(), s.boundBranch())
	if errors.Is(err, ledger.ErrNotFound) && s.fetchBranches(repo) {
		dir, err = repo.Worktree(context.Background(), s.boundBranch())
	}
	if errors.Is(err, ledger.ErrNotFound) {
		status, _ := repo.Status()
		err = remedy.Run(err, "make it", "foldlog", "fork", s.boundBranch(), "--branch", cmp.Or(status.Branch, "BRANCH"))
	}
	return dir, err
}

// checkBranch stops a server whose folder someone has since switched to another branch.
func (s *session) checkBranch(ctx context.Context) error {
	if s.boundBranch() == "" || s.repo() == nil {
		return nil
	}
	dir, err := s.repo().Worktree(ctx, s.boundBranch())
	if err == nil && dir != s.repo().Dir() {
		return fmt.Errorf("%w: %s was switched away from the branch %q, which a new process will find again", ledger.ErrConflict, s.repo().Dir(), s.boundBranch())
	}
	return err
}

// findRepo returns the repo that is named, else the nearest, else the user's default.
func (s *session) findRepo() (string, error) {
	if dir := s.namedDir(); dir != "" {
		return dir, nil
	}
	dir, notHere := gitstore.Find(".")
	if !errors.Is(notHere, ledger.ErrNotFound) || s.storeURL() != "" {
		return dir, notHere
	}
	file, err := defaultRepoFile()
	if err != nil {
		return "", notHere
	}
	text, _ := os.ReadFile(file)
	dir = strings.TrimSpace(string(text))
	if dir == "" {
		return "", notHere
	}
	if !exists(dir) {
		gone := fmt.Errorf("the default repo %s, which %s names, was %w", dir, file, ledger.ErrNotFound)
		return "", remedy.Run(gone, "make another the default", "foldlog", "init", "DIR", "--default")
	}
	if s.Note != nil {
		s.notedDefault.Do(func() { s.Note("using the default repo, " + dir) })
	}
	return dir, nil
}

// defaultRepoFile returns the file that names the repo for folders that have none.
func defaultRepoFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "foldlog", "default"), err
}

func setDefaultRepo(dir string) error {
	file, err := defaultRepoFile()
	if err != nil {
		return err
	}
	return durable.WriteFile(file, []byte(dir+"\n"), 0o666)
}
