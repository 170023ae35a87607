package pgstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/foldlog/foldlog/eventlog"
)

// writer is exclusive access to an agent: its streams and its files. If its
// connection is lost it takes the lock again; if another worker wrote in
// between, its writes fail with [eventlog.ErrLockLost].
type writer struct {
	store  *Store
	tenure *tenure
	busy   bool // it came right after the handle's last writer
	// atomic is set inside [Store.Atomically], where a lost connection loses all.
	atomic  bool
	content []File // waiting for the next commit
}

// Read implements [eventlog.Reader]. It seldom costs a round trip: the lock brought what is new.
func (w *writer) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	id, err := identify(stream)
	if err != nil {
		return from, err
	}
	var news page
	if id == events {
		news, w.tenure.news = w.tenure.news, page{}
	}
	return w.store.read(ctx, w.run, id, from, w.tenure.state.heads[id], news, visit)
}

// run is the runner that prefers the lock's connection, which shows the server
// that we are alive. Rows never change, so any other would read the same.
func (w *writer) run(ctx context.Context, q query) error {
	err := eventlog.ErrLockLost
	if w.tenure.conn != nil {
		err = w.tenure.do(ctx, q)
	}
	if err == nil || w.atomic {
		return w.store.explain(err)
	}
	return w.store.run(ctx, q)
}

// Append implements [eventlog.Writer], as one transaction. If the server stays
// away after the lines were sent, it fails with [eventlog.ErrInDoubt].
func (w *writer) Append(ctx context.Context, stream eventlog.Stream, end eventlog.Cursor, lines []byte) (eventlog.Cursor, error) {
	id, err := identify(stream)
	switch {
	case err != nil:
		return end, err
	case end != w.tenure.state.heads[id]:
		return end, eventlog.ErrReplaced
	case len(lines) > 0 && lines[len(lines)-1] != '\n':
		return end, fmt.Errorf("%w lines: the last has no newline", eventlog.ErrInvalid)
	case len(lines) == 0 && len(w.content) == 0: // whatever can be read was committed
		return end, nil
	}
	if err := w.commit(ctx, change{stream: id, lines: lines}); err != nil {
		return end, err
	}
	end = w.tenure.state.heads[id]
	if id == events {
		w.store.caughtUp.Store(&end)
	}
	return end, nil
}

// change is what one transaction adds, beside the waiting content.
type change struct {
	stream streamID
	lines  []byte
	files  []File
}

func (w *writer) commit(ctx context.Context, c change) error {
	s, before := w.store, w.tenure.state
	var after state
	inDoubt := false
	deadline := time.Now().Add(s.opts.LockWait)
	err := s.retry(ctx, func() error {
		if w.tenure.conn == nil {
			if w.atomic {
				return eventlog.ErrLockLost
			}
			h, err := s.acquire(ctx, deadline)
			if err != nil {
				return err
			}
			landed := false
			if inDoubt { // the old session has ended, since it held the lock
				if landed, err = h.landed(ctx, c, before.heads[c.stream]); err != nil {
					return err
				}
			}
			inDoubt = false
			if landed && h.state == after || !landed && h.state == before {
				w.tenure = h
			} else {
				h.release()
			}
			if landed {
				return nil
			}
			if w.tenure != h {
				return eventlog.ErrLockLost
			}
		}
		var batch pgx.Batch
		after = w.queue(&batch, c)
		err := w.tenure.do(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() })
		inDoubt = err != nil && !w.atomic && !rolledBack(err)
		return err
	})
	if err != nil && inDoubt {
		return fmt.Errorf("%w: %w", eventlog.ErrInDoubt, err)
	}
	if err != nil {
		return err
	}
	w.tenure.state, w.tenure.wrote = after, true
	w.forgetContent()
	s.changes.wake()
	return nil
}

// rolledBack reports a failure that certainly wrote nothing. A fatal error is not one: it can follow the commit.
func rolledBack(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.SeverityUnlocalized == "ERROR"
}

// queue adds a change's statements to a batch, which is one transaction, and returns the state after it.
func (w *writer) queue(batch *pgx.Batch, c change) state {
	agent, after := w.store.agent, w.tenure.state
	if !after.exists {
		batch.Queue(`INSERT INTO foldlog.agents (name) VALUES ($1) ON CONFLICT DO NOTHING`, agent)
		after.exists = true
	}
	w.store.queueFiles(batch, 0, w.content)
	if len(c.files) > 0 {
		// By the clock, so that a database restored from a backup does not give an old number to new files.
		after.revision = max(after.revision+1, time.Now().UnixMicro())
		w.store.queueFiles(batch, after.revision, c.files)
	}
	if count := bytes.Count(c.lines, []byte{'\n'}); count > 0 {
		at := &after.heads[c.stream]
		first, sizes, sums, lines := at.Line, make([]int64, 0, count), make([]int64, 0, count), make([][]byte, 0, count)
		for line := range bytes.Lines(c.lines) {
			*at = at.Advance(line)
			sizes, sums, lines = append(sizes, at.Offset), append(sums, int64(at.Sum)), append(lines, line)
		}
		batch.Queue(`INSERT INTO foldlog.lines (agent, stream, number, size, crc, line)
			SELECT $1, $2, $3::bigint + generate_series(1, cardinality($4::bigint[])), unnest($4::bigint[]), unnest($5::bigint[]), unnest($6::bytea[])`,
			agent, streamNames[c.stream], first, sizes, sums, lines)
	}
	return after
}

// landed reports whether a change's lines stand after a cursor. A change without lines is safe to make again.
func (h *tenure) landed(ctx context.Context, c change, from eventlog.Cursor) (found bool, err error) {
	if len(c.lines) == 0 {
		return false, nil
	}
	err = h.do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT coalesce(string_agg(line, '' ORDER BY number) = $5, false) FROM foldlog.lines
			WHERE agent = $1 AND stream = $2 AND number > $3 AND number <= $4`,
			h.store.agent, streamNames[c.stream], from.Line, from.Advance(c.lines).Line, c.lines).Scan(&found)
	})
	return found, err
}

// Unlock implements [eventlog.Writer].
func (w *writer) Unlock() error {
	w.forgetContent()
	w.store.keeper.put(w.tenure, w.busy)
	<-w.store.turn
	return nil
}

// Atomically runs f with the lock, and commits all that it wrote or nothing.
// It adds the agent even if f writes nothing, and does not outlast a lost connection.
func (s *Store) Atomically(ctx context.Context, f func(eventlog.Writer) error) error {
	w, err := s.lock(ctx)
	if err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			w.tenure.drop()
		}
		_ = w.Unlock()
	}()
	w.atomic = true
	exec := func(sql string) error {
		return w.run(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.PgConn().Exec(ctx, sql).Close() })
	}
	if err := exec("BEGIN"); err != nil {
		return err
	}
	if err := f(w); err != nil {
		return err
	}
	if err := w.commit(ctx, change{}); err != nil {
		return err
	}
	if err := exec("COMMIT"); err != nil {
		return fmt.Errorf("%w: %w", eventlog.ErrInDoubt, err)
	}
	committed = true
	s.changes.wake()
	return nil
}
