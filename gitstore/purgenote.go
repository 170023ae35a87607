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
	"time"

	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
)

// A purge changes every branch and work tree at once, in this order:
//
//  1. The new objects are made durable.
//  2. Each work tree gets the note of its move, which counts only once the purge's own note exists.
//  3. That note is written. From here on whoever next uses a work tree carries on.
//  4. The other branches and the local files change, and then each work tree.
//  5. Caches, reflogs and old objects go, and last the note.
//
// No note holds a text.

const purgeNoteName = "purge"

type purgeNote struct {
	Attempt string
	Refs    []git.Update      // of the branches that no work tree has checked out
	Files   map[string][]byte // by their paths under the git folder; nil removes one
	Gone    []git.Hash
}

func (r *Repo) purgeNotePath() string {
	return filepath.Join(r.git.CommonLocal(), purgeNoteName)
}

// readPurgeNote returns the zero note if there is none.
func (r *Repo) readPurgeNote() (note purgeNote, err error) {
	text, err := os.ReadFile(r.purgeNotePath())
	if errors.Is(err, fs.ErrNotExist) {
		return note, nil
	}
	return note, cmp.Or(err, json.Unmarshal(text, &note))
}

func writeJSON[T purgeNote | move](path string, note T) error {
	text, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return durable.WriteFile(path, text, 0o666)
}

// apply carries out a planned purge whose objects are durable. Heads maps a rewritten tip to the commit that records the purge on it.
func (p *purge) apply(ctx context.Context, heads map[git.Hash]git.Hash) error {
	note, moves, err := p.notes(ctx, heads)
	for i := 0; err == nil && i < len(moves); i++ {
		err = writeJSON(p.works[i].repo.movePath(), moves[i])
	}
	if err == nil {
		err = writeJSON(p.repo.purgeNotePath(), note)
	}
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		for _, w := range p.works {
			_ = w.repo.finishMove(ctx) // it drops a note that does not count
		}
		return err
	}
	for _, w := range p.works {
		err = cmp.Or(err, w.repo.finishMove(ctx))
	}
	if err != nil {
		return fmt.Errorf("the purge has begun, and the next write completes it: %w", err)
	}
	held, err := p.dropOld(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", errNotDropped, err)
	}
	if held > 0 {
		p.scrub.Leave("git objects", p.Common, p.repo.errStillHeld(held).Error())
	}
	return nil
}

var errNotDropped = errors.New("the history is purged, but its old objects are still here, and the next write tries again to remove them")

func (r *Repo) errStillHeld(objects int) error {
	why := "a tag, a stash, a kept pack or a repository that lends its objects holds them"
	if !git.HaveProgram() {
		why = "that needs the git program"
	} else if r.git.IsPartial() {
		why = "git keeps all that a partial clone has fetched, so replace this clone once it has synced"
	}
	return fmt.Errorf("%s from before the purge could not be removed: %s", plain.Count(objects, "object"), why)
}

func (p *purge) notes(ctx context.Context, heads map[git.Hash]git.Hash) (note purgeNote, moves []move, err error) {
	earlier, err := p.repo.readPurgeNote()
	if err != nil {
		return note, nil, err
	}
	note = purgeNote{Attempt: eventlog.NewID("purge"), Files: map[string][]byte{}, Gone: append(earlier.Gone, p.gone...)}
	others := maps.Clone(p.moved)
	for _, w := range p.works {
		rewritten := p.commits[w.head.Hash].Hash
		tip, err := w.ReadCommit(cmp.Or(heads[rewritten], rewritten))
		if err != nil {
			return note, nil, err
		}
		m, err := w.planMove(ctx, tip)
		if err != nil {
			return note, nil, err
		}
		m.Purge = note.Attempt
		moves = append(moves, m)
		delete(others, w.ref)
	}
	for _, ref := range slices.Sorted(maps.Keys(others)) {
		now, err := p.Resolve(ref)
		if err = cmp.Or(err, p.Ready(ctx, ref)); err != nil {
			return note, nil, err
		}
		if now.Hash != others[ref] {
			note.Refs = append(note.Refs, git.Update{Ref: ref, From: now.Hash, To: others[ref], Reason: "purge"})
		}
	}
	common, err := filepath.Abs(p.Common)
	for path, data := range p.locals {
		name, relErr := filepath.Rel(common, path)
		note.Files[name], err = data, cmp.Or(err, relErr)
	}
	return note, moves, err
}

// joinPurge does the part of a purge that belongs to no work tree, unless
// another has. It reports false if the attempt died before it came to count.
func (s *session) joinPurge(ctx context.Context, attempt string) (bool, error) {
	turn := flock.New(filepath.Join(s.Common, "foldlog-purge.lock"), flock.SetPermissions(0o666))
	if _, err := turn.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return false, err
	}
	defer turn.Close()
	note, err := s.repo.readPurgeNote()
	if err != nil || note.Attempt != attempt {
		return false, err
	}
	if len(note.Refs)+len(note.Files) == 0 {
		return true, nil
	}
	// A process that died here may have been in another work tree. No live one has got past this point.
	for _, tree := range s.Worktrees() {
		if err := tree.ClearStaleLocks(); err != nil {
			return false, err
		}
	}
	for name, data := range note.Files {
		path := filepath.Join(s.Common, name)
		if data == nil {
			err = os.RemoveAll(path)
		} else {
			err = durable.WriteFile(path, data, permissionsOf(path))
		}
		if err != nil {
			return false, err
		}
	}
	for _, u := range note.Refs {
		if s.Peel(u.To).IsZero() { // git has pruned it since
			continue
		}
		if err := s.Apply(ctx, u); err != nil && !errors.Is(err, git.ErrMoved) {
			return false, err
		}
	}
	note.Refs, note.Files = nil, nil
	return true, writeJSON(s.repo.purgeNotePath(), note)
}

func permissionsOf(path string) fs.FileMode {
	info, err := os.Stat(path)
	if err != nil {
		return 0o666
	}
	return info.Mode().Perm()
}

// dropOld ends a purge whose moves are done, and counts the replaced objects that are still there.
func (p *purge) dropOld(ctx context.Context) (held int, err error) {
	repo := p.works[0].repo
	note, err := repo.readPurgeNote()
	if err != nil {
		return 0, err
	}
	for _, w := range p.works {
		if err := layout.DropCaches(w.repo.CacheDir()); err != nil {
			return 0, err
		}
	}
	if err := repo.git.DropUnreachable(ctx); err != nil {
		return 0, err
	}
	err = repo.do(func(s *session) error {
		held = len(slices.DeleteFunc(note.Gone, func(h git.Hash) bool { return !s.Has(h) }))
		return nil
	})
	return held, cmp.Or(err, os.RemoveAll(repo.purgeNotePath()))
}

// resumePurge completes the purge of a process that died, unless the clone is busy. Then a later writer does.
func (w *writer) resumePurge(ctx context.Context) {
	r := w.repo
	if _, err := os.Stat(r.purgeNotePath()); err != nil {
		return
	}
	turn := r.syncTurn()
	if mine, _ := turn.TryLock(); !mine {
		return
	}
	defer turn.Close()
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	err := r.inEveryTree(brief, w, func(p *purge) error {
		held, err := p.dropOld(context.WithoutCancel(ctx))
		if held > 0 {
			return r.errStillHeld(held)
		}
		return err
	})
	if err != nil {
		r.warn("completing an interrupted purge: %v", err)
	}
}
