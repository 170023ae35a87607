package pgstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// state is all that a write may have been validated against. Only the lock's holder changes it.
type state struct {
	heads    [len(streamNames)]eventlog.Cursor
	revision int64 // of the shared files
	exists   bool
}

// tenure is a session that has the agent's advisory lock. The lock is the
// session's and not a transaction's, so it lasts through many commits.
type tenure struct {
	store *Store
	conn  *pgxpool.Conn // nil once the lock is gone
	state state
	news  page // the events that others added, fetched with the lock
	since time.Time
	alone bool // nobody else wrote between this handle's last tenure and this one
	wrote bool
}

// Lock implements [eventlog.Store]. What it returns is a [*writer].
func (s *Store) Lock(ctx context.Context) (eventlog.Writer, error) {
	w, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	storeapi.Reveal[eventlog.Writer](ctx, w)
	return w, nil
}

func (s *Store) lock(ctx context.Context) (*writer, error) {
	deadline := time.Now().Add(s.opts.LockWait)
	if err := s.takeTurn(ctx); err != nil {
		return nil, s.lockFailed(err)
	}
	h, last, busy := s.keeper.take()
	if h == nil {
		err := s.retry(ctx, func() (err error) {
			h, err = s.acquire(ctx, deadline)
			return err
		})
		if err != nil {
			<-s.turn
			return nil, s.lockFailed(err)
		}
		h.alone = h.state == last
	}
	return &writer{store: s, tenure: h, busy: busy}, nil
}

func (s *Store) takeTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.opts.LockWait):
		return context.DeadlineExceeded
	}
}

func (s *Store) lockFailed(err error) error {
	if errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, eventlog.ErrLocked) {
		return fmt.Errorf("%w: another worker still holds the agent %q in %s (%w)", eventlog.ErrLocked, s.agent, s.place, err)
	}
	return err
}

// acquire waits for the lock on one connection.
func (s *Store) acquire(ctx context.Context, deadline time.Time) (*tenure, error) {
	h := &tenure{store: s}
	var suspect string
	for {
		err := h.try(ctx)
		if err == nil {
			h.since = time.Now()
			return h, nil
		}
		if code(err) == codeLockTimedOut {
			err = s.lockFailed(context.DeadlineExceeded)
			if time.Now().Before(deadline) {
				err = h.do(ctx, func(ctx context.Context, conn *pgx.Conn) error { return s.evict(ctx, conn, &suspect) })
			}
		}
		if err != nil {
			h.drop()
			return nil, err
		}
	}
}

// try takes the lock and learns the state in one round trip. While the lock is held, the server ends the session if it idles.
func (h *tenure) try(ctx context.Context) (err error) {
	s := h.store
	ctx, cancel := context.WithTimeout(ctx, s.opts.RetryFor+s.opts.StallAfter)
	defer cancel()
	if h.conn == nil {
		h.conn, err = s.pool.Acquire(ctx)
		if err != nil {
			return err
		}
	}
	var batch pgx.Batch
	batch.Queue(`SELECT pg_advisory_lock($1), set_config('idle_session_timeout', $2, false)`, s.key, strconv.FormatInt(milliseconds(s.opts.StallAfter), 10))
	if from := s.caughtUp.Load(); from != nil {
		s.queuePage(&batch, events, *from, firstPageLines, &h.news)
	}
	s.queueHead(&batch, events, &h.state.heads[events])
	s.queueHead(&batch, facts, &h.state.heads[facts])
	batch.Queue(`SELECT (SELECT coalesce(max(revision), 0) FROM foldlog.files WHERE agent = $1), EXISTS (SELECT FROM foldlog.agents WHERE name = $1)`,
		s.agent).QueryRow(func(row pgx.Row) error { return row.Scan(&h.state.revision, &h.state.exists) })
	return h.conn.SendBatch(ctx, &batch).Close()
}

// evict ends the session of a holder that stalled in the middle of a message,
// which no timeout of the server's covers: one that has been waiting for its
// client in the same statement since the last look.
func (s *Store) evict(ctx context.Context, conn *pgx.Conn, suspect *string) error {
	// A wait can time out just as it is granted.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`); err != nil {
		return err
	}
	var pid int
	var statement string
	err := conn.QueryRow(ctx, `
		SELECT a.pid, concat(a.pid, ' ', a.query_start) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'advisory' AND l.granted AND l.objsubid = 1 AND (l.classid::bigint << 32 | l.objid::bigint) = $1
			AND a.datname = current_database() AND a.usename = current_user AND a.wait_event_type = 'Client'`, s.key).Scan(&pid, &statement)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err == nil && statement == *suspect {
		s.warn("a worker stalled while it held the agent %q, so its session (pid %d) was ended", s.agent, pid)
		_, err = conn.Exec(ctx, `SELECT pg_terminate_backend($1)`, pid)
	}
	*suspect = statement
	return err
}

// do runs a query on the tenure's connection. After a failure nothing is known of the session, so it is ended.
func (h *tenure) do(ctx context.Context, q query) error {
	ctx, cancel := context.WithTimeout(ctx, h.store.opts.RetryFor)
	defer cancel()
	err := q(ctx, h.conn.Conn())
	if err != nil {
		h.drop()
	}
	return err
}

// drop gives up the lock by closing its connection.
func (h *tenure) drop() {
	if h.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = h.conn.Conn().Close(ctx)
		h.conn.Release()
		h.conn = nil
	}
}

// release gives up the lock and tells the listeners. NOTIFY is kept out of the
// write's own transaction: there it would hold a lock of the whole server
// through the fsync, and writers of different agents would wait for each other.
func (h *tenure) release() {
	if h.conn == nil {
		return
	}
	err := h.do(context.Background(), func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `SELECT pg_advisory_unlock($1), set_config('idle_session_timeout', NULL, false), CASE WHEN $2 THEN pg_notify($3, '') END`,
			h.store.key, h.wrote, h.store.channel())
		return err
	})
	if err == nil {
		h.conn.Release()
		h.conn = nil
	}
}

// A handle that writes back to back, with nobody else writing, keeps the lock
// from one write to the next, and each costs one round trip instead of three.
const (
	keepIdle = 2 * time.Millisecond  // for the next write to come
	keepMost = 25 * time.Millisecond // before any who wait get their turn
)

// keeper keeps the lock between two back-to-back writes, and releases it if the second does not come.
type keeper struct {
	mu       sync.Mutex
	kept     *tenure
	timer    *time.Timer
	last     state
	unlocked time.Time
}

// take returns the lock if it was kept, and the state as this handle last left it.
// busy means that the previous write ended only just now.
func (k *keeper) take() (h *tenure, last state, busy bool) {
	called := time.Now()
	k.mu.Lock()
	defer k.mu.Unlock()
	h, k.kept = k.kept, nil
	if h != nil {
		k.timer.Stop()
		if time.Since(h.since) > keepMost { // the process may have been paused, and the lock be gone
			h.release()
			h = nil
		}
	}
	return h, k.last, called.Sub(k.unlocked) < keepIdle
}

// put ends a write. It keeps the lock if the handle is busy and writes alone, and otherwise releases it.
func (k *keeper) put(h *tenure, busy bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case !busy || !h.alone || h.conn == nil || time.Since(h.since) > keepMost:
		h.release()
	case k.timer == nil:
		k.kept = h
		k.timer = time.AfterFunc(keepIdle, k.release)
	default:
		k.kept = h
		k.timer.Reset(keepIdle)
	}
	k.last, k.unlocked = h.state, time.Now()
}

func (k *keeper) release() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.kept != nil {
		k.kept.release()
		k.kept = nil
	}
}
