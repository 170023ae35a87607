package pgstore

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// changes wakes those who wait for the agent to change.
type changes struct {
	mu     sync.Mutex
	next   chan struct{} // nil while nobody waits
	stop   func()        // ends the listener, if there is one
	closed bool
}

// Changed returns a channel that is closed at the next change, by any worker.
// Ask for it before reading. It may be closed for nothing, and a worker that
// dies just after its commit tells nobody, so poll as well. The first call
// opens one more connection, to LISTEN on.
func (s *Store) Changed() <-chan struct{} {
	c := &s.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop == nil && !c.closed {
		ctx, cancel := context.WithCancel(context.Background())
		var listener sync.WaitGroup
		listener.Go(func() { s.listen(ctx) })
		c.stop = func() {
			cancel()
			listener.Wait()
		}
	}
	if c.next == nil {
		c.next = make(chan struct{})
	}
	return c.next
}

func (c *changes) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

func (c *changes) close() {
	c.mu.Lock()
	stop := c.stop
	c.closed = true
	c.mu.Unlock()
	if stop != nil {
		stop()
	}
	c.wake()
}

func (s *Store) channel() string { return "foldlog_" + strconv.FormatInt(s.key, 36) }

// listen wakes the waiters at each notification. It reconnects without limit and reports
// nothing, because reads already report a server that stays away.
func (s *Store) listen(ctx context.Context) {
	for ctx.Err() == nil {
		if conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig); err == nil {
			_, err = conn.Exec(ctx, "SET idle_session_timeout = 0; LISTEN "+s.channel())
			for err == nil {
				s.changes.wake() // the first time, for what happened while nobody listened
				_, err = conn.WaitForNotification(ctx)
			}
			_ = conn.Close(ctx)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}
