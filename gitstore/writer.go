package gitstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// writer is exclusive access to a repo: its streams, its files and its branch.
// The ledger reaches its exported methods through [storeapi.Git].
type writer struct {
	eventlog.Writer
	repo *Repo
}

// Read implements [eventlog.Writer].
func (w *writer) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	return w.repo.read(ctx, w.Writer, stream, from, visit)
}

// Append implements [eventlog.Writer]. It is refused while a git command is stopped halfway.
func (w *writer) Append(ctx context.Context, stream eventlog.Stream, end eventlog.Cursor, lines []byte) (eventlog.Cursor, error) {
	ref, err := w.repo.writableBranch()
	if err != nil {
		return end, err
	}
	w.repo.noteAttempt(ref, stream, lines)
	after, err := w.Writer.Append(ctx, stream, end, lines)
	if err == nil {
		w.repo.noteAcknowledged(lines, after.Segment != end.Segment)
	}
	return after, err
}

// Unlock implements [eventlog.Writer].
func (w *writer) Unlock() error {
	if w.repo.prepared != nil {
		w.repo.prepared.ShareLocal()
	}
	return w.Writer.Unlock()
}

// branchSeen is the branch that HEAD named when git was last seen idle.
type branchSeen struct {
	ref     string
	changed time.Time // when the git folder had last changed
}

// writableBranch returns the current branch, unless a git command is stopped halfway.
// Git changes its folder whenever either answer changes, so one stat usually serves.
func (r *Repo) writableBranch() (ref string, err error) {
	info, err := os.Stat(r.git.Git)
	if err != nil {
		return "", err
	}
	if info.ModTime().Equal(r.branch.changed) {
		return r.branch.ref, nil
	}
	settled := durable.Settled(info.ModTime())
	if err := r.idle(); err != nil {
		return "", err
	}
	r.branch = branchSeen{ref: r.git.HeadRef()}
	if settled {
		r.branch.changed = info.ModTime()
	}
	return r.branch.ref, nil
}

// Lock implements [eventlog.Store].
func (r *Repo) Lock(ctx context.Context) (eventlog.Writer, error) {
	w, err := r.lock(ctx)
	if err != nil {
		return nil, err
	}
	storeapi.Reveal[eventlog.Writer](ctx, w)
	return w, nil
}

func (r *Repo) lock(ctx context.Context) (*writer, error) {
	if r.gitErr != nil {
		return nil, initable(fmt.Errorf("%w: %w", eventlog.ErrReadOnly, r.gitErr))
	}
	inner, err := r.files.Lock(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{Writer: inner, repo: r}
	first := r.prepared == nil
	if first {
		err = r.prepare()
	}
	if err == nil {
		err = r.takeLease()
	}
	if err == nil {
		err = r.finishMove(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, w.Unlock())
	}
	if first {
		w.resumePurge(ctx)
	}
	return w, nil
}

// prepare readies the repository for this handle's first write, and refuses one of a format that we do not know.
func (r *Repo) prepare() error {
	opened, err := r.git.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	dir := opened.Dir
	if err := errors.Join(dir.Exclude(ignored...), dir.ClearStaleLocks()); err != nil {
		return err
	}
	r.prepared = &dir
	return nil
}

// locked runs f with the write lock.
func (r *Repo) locked(ctx context.Context, f func(*writer) error) error {
	w, err := r.lock(ctx)
	if err != nil {
		return err
	}
	return errors.Join(f(w), w.Unlock())
}
