package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
)

// SyncOptions configures a sync.
type SyncOptions struct {
	Remote string // by default the branch's own, or origin
	// Prefer settles an ordinary file, such as a skill, that both sides changed.
	// Theirs also accepts a remote that has removed records, and undoes a removal in a commit of ours.
	Prefer Side
	// Resend sends back the commits that were force-pushed away from the remote, or a branch that was deleted there.
	Resend bool
	// ReceiveOnly pushes nothing. Our commits are still replayed after the remote's.
	ReceiveOnly bool
}

// Synced is what a sync did.
type Synced struct {
	Upstream string  `json:"upstream"`
	Commit   string  `json:"commit"`   // now on both sides
	Received int     `json:"received"` // commits
	Sent     int     `json:"sent"`
	Attempts int     `json:"attempts"`
	Clashes  []Clash `json:"clashes"`
}

const (
	// A push that loses a race means that another won, so many tries cost little.
	syncAttempts = 200
	// stalledAttempts bounds the tries against a remote whose branch is locked and does not move.
	stalledAttempts = 5
)

var errSwitched = fmt.Errorf("%w: the branch was switched during the sync", eventlog.ErrConflict)

// Sync fetches, replays our unpublished commits after the remote's, and pushes,
// until the two agree. History stays linear, uncommitted records stay so, and
// nothing is forced. It holds the write lock only while the work tree changes.
// Unless the clone is shallow, the remote's other branches are fetched too.
//
// It publishes no removal of records and no damaged line, takes in none, and
// does not send back what was force-pushed away; see [SyncOptions].
func (r *Repo) Sync(ctx context.Context, opts SyncOptions) (Synced, error) {
	y := &syncer{repo: r, opts: opts, result: Synced{Clashes: []Clash{}}, followed: map[string]bool{}}
	var err error
	y.up, err = inSession(r, func(s *session) (upstream, error) { return s.upstream(opts.Remote) })
	if err = cmp.Or(err, opts.Prefer.Validate()); err != nil {
		return y.result, err
	}
	y.result.Upstream = y.up.remote + "/" + y.up.branch
	turn, err := r.takeSyncTurn(ctx)
	if err != nil {
		return y.result, err
	}
	defer turn.Close()
	if err = y.checkPushed(ctx); err == nil {
		err = y.run(ctx)
	}
	return y.result, err
}

// syncTurn is held by the one sync or purge that is at work in a clone.
func (r *Repo) syncTurn() *flock.Flock {
	return flock.New(filepath.Join(r.git.Common, "foldlog-sync.lock"))
}

func (r *Repo) takeSyncTurn(ctx context.Context) (*flock.Flock, error) {
	turn := r.syncTurn()
	_, err := turn.TryLockContext(ctx, 10*time.Millisecond)
	return turn, err
}

// syncer is one call of Sync.
type syncer struct {
	repo   *Repo
	up     upstream
	opts   SyncOptions
	result Synced
	// followed has the ids of the remote's purges that this sync has carried out.
	followed map[string]bool
}

func (y *syncer) run(ctx context.Context) error {
	var refused error // by the last push
	var before git.Hash
	for stalled := 0; y.result.Attempts < syncAttempts; {
		y.result.Attempts++
		tips, err := inSession(y.repo, func(s *session) (map[string]git.Hash, error) {
			return s.Fetch(ctx, y.up.remote, y.up.branch, y.repo.opts.Progress)
		})
		if err != nil {
			return unreachable(y.up.remote, err)
		}
		again, err := y.meetPurges(ctx, tips)
		if err != nil {
			return err
		}
		if again {
			continue
		}
		theirs := tips[y.up.branch]
		if refused != nil && theirs == before { // no one won a race, unless its lock is still held
			stalled++
			if stalled > stalledAttempts || !errors.Is(refused, eventlog.ErrLocked) && !errors.Is(refused, git.ErrRemoteBusy) {
				break
			}
		}
		before = theirs
		ours, err := y.integrate(ctx, tips)
		for try := 0; errors.Is(err, errRestart) && try < stalledAttempts; try++ {
			ours, err = y.integrate(ctx, tips)
		}
		if err != nil {
			return err
		}
		if y.opts.ReceiveOnly {
			return y.conclude(ctx, theirs)
		}
		if ours != theirs {
			y.result.Sent, refused = inSession(y.repo, func(s *session) (int, error) { return s.Push(ctx, y.up.remote, y.up.branch, theirs, ours) })
		}
		if ours == theirs || refused == nil {
			return y.conclude(ctx, ours)
		}
		if errors.Is(refused, eventlog.ErrInvalid) {
			return unreachable(y.up.remote, remedy.Run(refused, "sync with that one", "git", "remote", "set-url", y.up.remote, "DIR"))
		}
		select {
		case <-time.After(rand.N(time.Duration(min(y.result.Attempts, 20)) * 25 * time.Millisecond)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return fmt.Errorf("%s refused the push; the records are safe here until it takes one: %w", y.up.remote, refused)
}

// unreachable explains a failure to talk to a remote, whose cause may or may not pass by itself.
func unreachable(remote string, err error) error {
	if errors.Is(err, eventlog.ErrInvalid) {
		return fmt.Errorf("cannot sync with %s: %w", remote, err)
	}
	return fmt.Errorf("cannot reach %s, so nothing was sent; the records are safe here until it can be reached: %w", remote, err)
}

// locked runs f with the write lock, on a fresh view of the repository.
func (y *syncer) locked(ctx context.Context, f func(*session) error) error {
	return y.repo.locked(ctx, func(w *writer) error {
		if err := w.recover(ctx); err != nil {
			return err
		}
		return y.repo.do(f)
	})
}

// integrate puts our commits after the remote's, and returns the commit to publish.
func (y *syncer) integrate(ctx context.Context, tips map[string]git.Hash) (git.Hash, error) {
	if err := cmp.Or(y.repo.awaitMove(ctx), y.repo.idle()); err != nil {
		return git.Hash{}, err
	}
	return inSession(y.repo, func(s *session) (git.Hash, error) {
		d, err := s.diverge(ctx, y.up, tips, y.opts)
		if err != nil {
			return git.Hash{}, err
		}
		// The tracking refs move first, so that a person can look at the other side of a conflict.
		err = y.locked(ctx, func(s *session) error {
			for branch, tip := range tips {
				s.noteTip(ctx, upstream{y.up.remote, branch}, tip)
			}
			return nil
		})
		if err != nil {
			return git.Hash{}, err
		}
		j, err := s.planJoin(ctx, y.up, d, y.opts)
		if err != nil || j == nil {
			return s.head.Hash, err
		}
		// A long replay leaves a busy writer's commits behind, and few of them should wait for the lock.
		if err := y.repo.do(func(s *session) error { return j.catchUp(ctx, s) }); err != nil {
			return git.Hash{}, err
		}
		if err := y.locked(ctx, func(s *session) error { return j.finish(ctx, s) }); err != nil {
			return git.Hash{}, err
		}
		y.result.Received += j.received
		y.result.Clashes = append(y.result.Clashes, j.clashes()...)
		return j.tip.Hash, y.repo.notePublished(y.up, d.remoteTip)
	})
}

// conclude notes that the remote's branch is at our commit, and makes our branch follow it.
func (y *syncer) conclude(ctx context.Context, ours git.Hash) error {
	if ours.IsZero() {
		return nil
	}
	y.result.Commit = ours.String()
	if err := y.repo.notePublished(y.up, ours); err != nil {
		return err
	}
	return y.locked(ctx, func(s *session) error {
		s.noteTip(ctx, y.up, ours)
		if err := s.Track(ctx, y.up.branch, y.up.remote); err != nil {
			y.repo.warn("making %s follow %s: %v", y.up.branch, y.up.remote, err)
		}
		return nil
	})
}

// noteTip moves a remote-tracking ref. No sync depends on one, so a failure is a warning.
func (s *session) noteTip(ctx context.Context, up upstream, tip git.Hash) {
	old, err := s.Resolve(up.tracking())
	if err == nil && old.Hash != tip {
		err = s.Apply(ctx, git.Update{Ref: up.tracking(), From: old.Hash, To: tip, Reason: "sync"})
	}
	if err != nil {
		err = remedy.Run(err, "forget a branch that was renamed there", "git", "fetch", "--prune")
		s.repo.warn("noting the position of %s/%s: %s", up.remote, up.branch, remedy.Explain(err))
	}
}

// recover sets aside what a crash left unfinished.
func (w *writer) recover(ctx context.Context) error {
	for _, stream := range bothStreams {
		if _, err := w.Read(ctx, stream, eventlog.Cursor{}, func(eventlog.Part) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}
