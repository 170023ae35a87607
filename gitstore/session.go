package gitstore

import (
	"errors"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/storeapi"
)

var (
	_ storeapi.Git[Branch, Prunable] = (*writer)(nil)
	_ storeapi.Rulekeeper            = (*writer)(nil)
	_ eventlog.ContentReader         = (*Repo)(nil)
	_ storeapi.Home                  = (*Repo)(nil)
	_ storeapi.Cache                 = (*Repo)(nil)
)

// session is the repository as one operation sees it.
type session struct {
	*git.Repo
	repo *Repo
	ref  string // the branch's full name, or HEAD
	head git.Commit
	// extending names the files that were already seen to start with their committed versions.
	extending map[string]bool
	// contentStored says that the commit being built has all the content that its log attaches.
	contentStored bool
	// recordsStored says that it has every event and fact of the working copy.
	recordsStored bool
}

func (r *Repo) session() (*session, error) {
	if r.gitErr != nil {
		return nil, r.gitErr
	}
	opened, err := r.git.Open()
	if err != nil {
		return nil, err
	}
	s := &session{Repo: opened, repo: r, extending: map[string]bool{}}
	if s.ref, s.head, err = opened.Head(); err != nil {
		opened.Close()
		return nil, err
	}
	return s, nil
}

// inSession runs f on a fresh view of the repository.
func inSession[T any](r *Repo, f func(*session) (T, error)) (result T, err error) {
	s, err := r.session()
	if err != nil {
		return result, err
	}
	defer s.Close()
	return f(s)
}

// do is inSession for work with no result.
func (r *Repo) do(f func(*session) error) error {
	_, err := inSession(r, func(s *session) (struct{}, error) { return struct{}{}, f(s) })
	return err
}

// Committed returns the files at or under a path as HEAD holds them. It leaves
// out a rule file that is over the limit of 1 MiB, and says so in the error.
func (r *Repo) Committed(path string) (map[string][]byte, error) {
	return inSession(r, func(s *session) (map[string][]byte, error) { return s.blobs(path, func(string) bool { return true }) })
}

func (s *session) blobs(path string, wanted func(name string) bool) (files map[string][]byte, tooLarge error) {
	entries, err := s.Files(s.head.Tree, path)
	if err != nil {
		return nil, err
	}
	files = map[string][]byte{}
	for name, entry := range entries {
		if !wanted(name) {
			continue
		}
		data, err := s.readBounded(name, entry)
		switch {
		case errors.Is(err, storeapi.ErrRuleTooLarge):
			tooLarge = err
		case err != nil:
			return nil, err
		default:
			files[name] = data
		}
	}
	return files, tooLarge
}
