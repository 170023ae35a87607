package gitstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Prunable is something old that can go without losing anything.
type Prunable struct {
	Kind  string `json:"kind"` // cache, snapshot or worktree
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// Kept says why it stays although it is old. It is empty for what goes.
	Kept string `json:"kept"`
}

// Prune lists the caches, superseded snapshots and idle worktrees older than
// age, and with remove removes them. Order gives the place in the log of the
// event that a snapshot is named after. It never touches the log, a quarantine
// file, or anything uncommitted or unpushed.
func (w *writer) Prune(ctx context.Context, age time.Duration, order func(eventID string) int, remove bool) ([]Prunable, error) {
	return inSession(w.repo, func(s *session) ([]Prunable, error) {
		p := &pruner{session: s, before: time.Now().Add(-age), remove: remove, found: []Prunable{}}
		p.caches()
		err := errors.Join(p.snapshots(ctx, w, order), p.worktrees(ctx))
		return p.found, err
	})
}

type pruner struct {
	*session
	before time.Time
	remove bool
	found  []Prunable
}

// measureFolder returns the size of a file or folder, and when any file in it last changed.
func measureFolder(root string) (size int64, changed time.Time) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
			if info.ModTime().After(changed) {
				changed = info.ModTime()
			}
		}
		return nil
	})
	return size, changed
}

func (p *pruner) caches() {
	entries, _ := os.ReadDir(p.repo.CacheDir())
	for _, entry := range entries {
		item := Prunable{Kind: "cache", Path: filepath.Join(p.repo.CacheDir(), entry.Name())}
		var changed time.Time
		item.Bytes, changed = measureFolder(item.Path)
		if changed.Before(p.before) {
			if p.remove && os.RemoveAll(item.Path) != nil {
				item.Kept = "it is in use"
			}
			p.found = append(p.found, item)
		}
	}
}

func (p *pruner) snapshots(ctx context.Context, w *writer, order func(eventID string) int) error {
	names, err := p.repo.Snapshots()
	if err != nil || len(names) < 2 {
		return err
	}
	slices.SortStableFunc(names, func(a, b string) int { return order(path.Base(path.Dir(a))) - order(path.Base(path.Dir(b))) })
	published := p.head // with no remote, nothing waits to be pushed
	if up, err := p.upstream(""); err == nil {
		if published, err = p.Resolve(up.tracking()); err != nil {
			return err
		}
	}
	var gone []storeapi.File
	for _, name := range names[:len(names)-1] {
		size, changed := measureFolder(p.repo.path(name))
		if !changed.Before(p.before) {
			continue
		}
		item := Prunable{Kind: "snapshot", Path: name, Bytes: size}
		if entry, _ := p.Lookup(published.Tree, name); !p.unchanged(name) {
			item.Kept = "it is not committed"
		} else if entry.Hash.IsZero() {
			item.Kept = "it is not pushed"
		} else {
			gone = append(gone, storeapi.File{Path: name, Deleted: true})
		}
		p.found = append(p.found, item)
	}
	if !p.remove || gone == nil {
		return nil
	}
	_, err = w.commitFiles(ctx, "prune: superseded snapshots\n", gone)
	for _, f := range gone {
		if err == nil {
			err = p.WriteWork(f.Path, git.Entry{})
		}
	}
	return err
}

func (p *pruner) worktrees(ctx context.Context) error {
	for _, d := range p.Worktrees() {
		if d.Git == d.Common || d.Same(p.Dir) {
			continue
		}
		size, changed := measureFolder(d.Work)
		if !changed.Before(p.before) {
			continue
		}
		item := Prunable{Kind: "worktree", Path: d.Work, Bytes: size}
		other := OpenUnchecked(d.Work, Options{LockWait: 100 * time.Millisecond})
		lock, err := other.files.Lock(ctx)
		if err != nil {
			item.Kept = "it is in use"
		} else {
			if item.Kept, err = inSession(other, (*session).unsaved); err != nil {
				item.Kept = err.Error()
			}
			err = nil
			if item.Kept == "" && p.remove {
				err = os.RemoveAll(d.Work)
			}
			err = errors.Join(err, lock.Unlock())
			if err == nil && item.Kept == "" && p.remove {
				err = os.RemoveAll(d.Git)
			}
			if err != nil {
				return err
			}
		}
		p.found = append(p.found, item)
	}
	return nil
}

// unsaved says what would be lost, or left unpushed, without this work tree.
func (s *session) unsaved() (string, error) {
	if kept, _ := os.ReadDir(s.repo.quarantineDir()); len(kept) > 0 {
		return "it has quarantined files", nil
	}
	if _, err := os.Stat(filepath.Join(s.Git, "locked")); err == nil || s.repo.moving() || s.Busy() != "" {
		return "it is locked or in use", nil
	}
	tracked, err := s.Diff(git.Hash{}, s.head.Tree)
	if err != nil {
		return "", err
	}
	staged, err := s.Staged(s.head.Tree)
	if err != nil {
		return "", err
	}
	changed := staged.Paths()
	err = fs.WalkDir(os.DirFS(s.Work), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		local := name == ".git" || slices.Contains(ignored, name) || strings.HasPrefix(entry.Name(), durable.TempPrefix)
		if !local && !s.workIs(name, tracked[name]) {
			changed = append(changed, name)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if len(changed) > 0 {
		return changed[0] + " is not committed", nil
	}
	up, err := s.upstream("")
	if err != nil && s.branch() != "" && s.repo.isManaged() { // nobody chose this folder, and there is nowhere to push to
		return "", nil
	}
	if err != nil {
		return "its branch is not pushed", nil
	}
	published, err := s.Resolve(up.tracking())
	if err != nil {
		return "", err
	}
	ahead, _, err := s.Since(s.head.Hash, published.Hash)
	if len(ahead) > 0 {
		return "its branch is not pushed", err
	}
	return "", err
}
