package gitstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
)

// A sync, merge or switch changes several files, the index and a ref. No file
// system does that at once, so the whole change is first written down. From
// then on whoever holds the lock, in this process or the next, carries it out.
//
// The ref moves before any file does. Until then no ref names the new commit,
// so git may prune it; but nothing has changed either, and the note can be dropped.

// move is that note.
type move struct {
	Ref      string
	Head     string // the work tree's branch before the move; empty in the note of an older version
	From, To git.Hash
	Reason   string
	Index    git.Changes
	Files    []fileMove
	// Purge names the attempt at a purge that the move is part of, if any.
	Purge string `json:",omitempty"`
}

type fileMove struct {
	Path   string
	Before git.Hash  // of the file's bytes when the note was written; zero if it was absent
	After  git.Entry // what it becomes, if Data is nil
	Data   []byte    // what it becomes when it has uncommitted lines, and so is in no commit
}

// target returns the hash of the bytes that the file is to have.
func (f fileMove) target() git.Hash {
	if f.Data == nil {
		return f.After.Hash
	}
	hash, _ := git.BlobHash(git.Bytes(f.Data))
	return hash
}

func (f fileMove) removed() bool { return f.Data == nil && f.After.Hash.IsZero() }

func (r *Repo) movePath() string { return filepath.Join(r.git.Local(), "move") }

func (r *Repo) moving() bool {
	if r.gitErr != nil {
		return false
	}
	_, err := os.Stat(r.movePath())
	return err == nil
}

// adopt makes tip the commit of ref, and ref the work tree's branch. Files in
// work get those contents, and nil removes one; the others follow the commit.
func (s *session) adopt(ctx context.Context, ref string, tip git.Commit, work map[string][]byte, reason string) error {
	m, err := s.planMove(ctx, ref, tip, work, reason)
	if err == nil {
		err = writeJSON(s.repo.movePath(), m)
	}
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	if err := s.Apply(ctx, m.update()); err != nil {
		return errors.Join(err, s.abandonIfUnmoved(ctx, m))
	}
	return s.moveWorkTree(ctx, m)
}

// planMove returns the note of what adopt would do, and fails if that could not be done.
func (s *session) planMove(ctx context.Context, ref string, tip git.Commit, work map[string][]byte, reason string) (m move, err error) {
	if err := s.repo.idle(); err != nil {
		return m, err
	}
	from, err := s.Resolve(ref)
	if err != nil {
		return m, err
	}
	m = move{Ref: ref, Head: s.ref, From: from.Hash, To: tip.Hash, Reason: reason}
	if m.Index, err = s.Diff(s.head.Tree, tip.Tree); err != nil {
		return m, err
	}
	paths := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(m.Index.Paths(), maps.Keys(work)))))
	var edited []string
	for _, name := range paths {
		f := fileMove{Path: name, After: m.Index[name]}
		old, err := s.Lookup(s.head.Tree, name)
		if err != nil {
			return m, err
		}
		if f.Before, err = s.workHash(name); err != nil {
			return m, err
		}
		data, given := work[name]
		f.Data = data
		if given && data == nil {
			f.After = git.Entry{}
		} else if !given && !f.Before.IsZero() && !s.workIs(name, old) && !s.workIs(name, f.After) {
			edited = append(edited, name)
		}
		m.Files = append(m.Files, f)
	}
	edited = append(edited, s.blocking(m)...)
	if edited != nil {
		err := fmt.Errorf("%w: this would overwrite uncommitted changes to %s", eventlog.ErrConflict, strings.Join(edited, ", "))
		return m, remedy.Run(err, "keep them", "foldlog", "commit", "--include", "PATH")
	}
	// A lock that someone else holds should stop us now, and not halfway.
	return m, s.Ready(ctx, ref)
}

func (m move) update() git.Update {
	return git.Update{Ref: m.Ref, From: m.From, To: m.To, Index: m.Index, Reason: m.Reason}
}

// blocking lists the files that would stop a move halfway, where a file and a folder need one name.
func (s *session) blocking(m move) (names []string) {
	going := map[string]bool{}
	for _, f := range m.Files {
		going[f.Path] = f.removed()
	}
	for _, f := range m.Files {
		if !f.removed() && f.After.Mode != git.Submodule {
			names = append(names, slices.DeleteFunc(s.InTheWay(f.Path), func(name string) bool { return going[name] })...)
		}
	}
	return slices.Compact(names)
}

func (s *session) workHash(name string) (git.Hash, error) {
	data, mode, err := s.ReadWork(name, 1<<40)
	if err != nil || mode == 0 {
		return git.Hash{}, err
	}
	return git.BlobHash(git.Bytes(data))
}

// finishMove carries out the move of a process that died. The caller holds the lock.
func (r *Repo) finishMove(ctx context.Context) error {
	if !r.moving() {
		return nil
	}
	note, err := os.ReadFile(r.movePath())
	var m move
	if err == nil {
		err = json.Unmarshal(note, &m)
	}
	halfWritten, _ := fs.Glob(os.DirFS(r.root), durable.TempPrefix+"*")
	for _, name := range halfWritten {
		_ = os.Remove(r.path(name))
	}
	if err == nil {
		err = r.do(func(s *session) error { return s.resume(ctx, m) })
	}
	if err != nil {
		return fmt.Errorf("completing an interrupted sync, merge, switch or purge (%s): %w", r.movePath(), err)
	}
	return nil
}

// resume completes a move from any point, unless git has been used since in a way that rules it out.
func (s *session) resume(ctx context.Context, m move) error {
	if m.Purge != "" {
		counts, err := s.joinPurge(ctx, m.Purge)
		if err != nil {
			return err
		}
		if !counts {
			return s.dropNote()
		}
	}
	now, err := s.Resolve(m.Ref)
	if err != nil {
		return err
	}
	begun, err := s.filesHaveMoved(m)
	if err != nil {
		return err
	}
	_, pruned := s.ReadCommit(m.To)
	otherBranch := m.Head != "" && s.ref != m.Head && s.ref != m.Ref
	otherCommit := now.Hash != m.From && now.Hash != m.To
	switch {
	case pruned != nil, otherBranch, otherCommit && !begun:
		return s.abandon(ctx, m, begun)
	case otherCommit:
		moved := fmt.Errorf("%s moved while a %s was interrupted, and stays where it is", m.Ref, m.Reason)
		s.repo.warn("%s", remedy.Explain(remedy.Run(moved, "see whether the log still agrees with it", "foldlog", "check")))
	default:
		m.From = now.Hash
		if err := s.Apply(ctx, m.update()); err != nil {
			return err
		}
	}
	return s.moveWorkTree(ctx, m)
}

// filesHaveMoved reports whether any file of the work tree is already as the move leaves it.
func (s *session) filesHaveMoved(m move) (bool, error) {
	for _, f := range m.Files {
		now, err := s.workHash(f.Path)
		if err != nil || now != f.Before && now == f.target() {
			return err == nil, err
		}
	}
	return false, nil
}

// abandonIfUnmoved gives up a move whose ref could not be changed.
func (s *session) abandonIfUnmoved(ctx context.Context, m move) error {
	now, err := s.Resolve(m.Ref)
	if err != nil || now.Hash == m.To && m.To != m.From {
		return err
	}
	_ = s.unstage(ctx, m) // whatever stopped the move most likely kept it from the index too
	return s.dropNote()
}

// abandon gives up a move. If it had begun to change files, the note may hold the only copy of uncommitted lines.
func (s *session) abandon(ctx context.Context, m move, begun bool) error {
	for _, f := range m.Files {
		if !begun || f.Data == nil {
			continue
		}
		saved, err := s.setAside(f.Path, f.Data)
		if err != nil {
			return err
		}
		s.repo.warn("git was used after a %s was interrupted, so it cannot be completed; %s as it would have left it is in %s", m.Reason, f.Path, saved)
	}
	if err := s.unstage(ctx, m); err != nil {
		return err
	}
	return s.dropNote()
}

// unstage puts HEAD's entries back in the index, which changes just before the ref does.
func (s *session) unstage(ctx context.Context, m move) error {
	if s.head.Hash != m.From {
		return nil
	}
	entries := git.Changes{}
	for name := range m.Index {
		files, err := s.Files(s.head.Tree, name)
		if err != nil {
			return err
		}
		entries[name] = files[name]
	}
	return s.Stage(ctx, entries)
}

func (s *session) dropNote() error {
	if err := os.Remove(s.repo.movePath()); err != nil {
		return err
	}
	return durable.SyncDir(s.Local())
}

// moveWorkTree does all that follows the ref's move. It can be repeated from any point.
func (s *session) moveWorkTree(ctx context.Context, m move) error {
	// Removals go first, the last segment first, so that no gap opens and a folder can give way to a file.
	removals := slices.DeleteFunc(slices.Clone(m.Files), func(f fileMove) bool { return !f.removed() })
	slices.Reverse(removals)
	for _, f := range append(removals, slices.DeleteFunc(m.Files, fileMove.removed)...) {
		if err := s.moveFile(f); err != nil {
			return err
		}
	}
	if m.Ref != s.ref && m.Ref != "HEAD" {
		_ = os.MkdirAll(s.repo.branchNotes(s.ref), 0o777) // git's log of HEAD lacks this switch, and would mislead branchNotes later
		if err := s.SetHead(ctx, m.Ref); err != nil {
			return err
		}
	}
	return s.dropNote()
}

func (s *session) moveFile(f fileMove) error {
	now, err := s.workHash(f.Path)
	if err != nil {
		return err
	}
	onlyModeChanges := now == f.Before && f.After.Mode != 0
	if now == f.target() && !onlyModeChanges {
		return nil
	}
	if now != f.Before && !now.IsZero() { // someone else wrote it after we died
		data, _, err := s.ReadWork(f.Path, 1<<40)
		if err != nil {
			return err
		}
		saved, err := s.setAside(f.Path, data)
		if err != nil {
			return err
		}
		s.repo.warn("%s was changed during an interrupted sync, merge or switch; that version is in %s", f.Path, saved)
	}
	if f.Data == nil {
		return s.WriteWork(f.Path, f.After)
	}
	return durable.WriteFrom(s.Work, s.repo.path(f.Path), f.Data, 0o666)
}

// setAside keeps a version of a file in the quarantine folder, and returns its path.
func (s *session) setAside(name string, data []byte) (string, error) {
	saved := filepath.Join(s.repo.quarantineDir(), eventlog.NewID(filepath.Base(name)))
	return saved, durable.WriteFile(saved, data, 0o666)
}

// awaitMove keeps a reader from seeing half of a move: it waits for the
// process that is making it, or completes it.
func (r *Repo) awaitMove(ctx context.Context) error {
	for deadline := time.Now().Add(cmp.Or(r.opts.LockWait, time.Minute)); r.moving(); {
		brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
		w, err := r.files.Lock(brief)
		cancel()
		if err == nil {
			return errors.Join(r.finishMove(ctx), w.Unlock())
		}
		if !errors.Is(err, eventlog.ErrLocked) || ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("a sync, merge, switch or purge is not complete: %w", err)
		}
	}
	return nil
}
