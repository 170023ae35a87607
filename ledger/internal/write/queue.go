package write

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
)

// Mode says whom a write shares the lock with.
type Mode int

const (
	// Grouped is for records. Calls that arrive together share the lock, the write and the fsync.
	Grouped Mode = iota
	// Alone is for work that flushes on its own, or touches more than the events. A batch refuses it.
	Alone
	// AloneInGit is Alone for work that needs [Tx.Git].
	AloneInGit
)

// ErrNeedsGit is the error of a commit, a branch or the like over any other store.
var ErrNeedsGit = fmt.Errorf("%w: only an agent in a git repository can do this", eventlog.ErrInvalid)

// Write runs work with the store's lock, on an up-to-date graph, and returns
// once what it staged is durable. The result has the lines of each such record.
//
// If the lock is lost before anything was written, work runs again on what
// others wrote since, so it must set all its results afresh.
func (l *Log) Write(ctx context.Context, mode Mode, work func(*Tx) error) (records [][]byte, err error) {
	batch := l.batchOf(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case mode == AloneInGit && l.store.Repo == nil:
		return nil, ErrNeedsGit
	case batch != nil && mode != Grouped:
		return nil, fmt.Errorf("%w: a batch takes records only; finish runs, commit and write facts after it", eventlog.ErrInvalid)
	case batch != nil:
		return nil, work(batch)
	case mode == Grouped:
		return l.enqueue(ctx, work)
	}
	t, err := l.transact(ctx, work)
	return t.records[:t.flushed], err
}

// queue holds the grouped calls that wait for the lock. One of them leads: it
// takes the lock and does the work of all.
type queue struct {
	leader  chan struct{}
	crowded bool // the last write served several calls; only the leader uses it

	mu      sync.Mutex
	waiting []*call
}

type call struct {
	work    func(*Tx) error
	records [][]byte
	err     error
	done    chan struct{}
}

// withdraw removes a call, unless a leader has taken it.
func (q *queue) withdraw(c *call) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.waiting, c)
	if i >= 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
	}
	return i >= 0
}

func (q *queue) take() (calls []*call) {
	q.mu.Lock()
	defer q.mu.Unlock()
	calls, q.waiting = q.waiting, nil
	return calls
}

// enqueue waits until some leader, perhaps this caller, has done the work.
func (l *Log) enqueue(ctx context.Context, work func(*Tx) error) (records [][]byte, err error) {
	q, c := &l.queue, &call{work: work, done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, c)
	q.mu.Unlock()
	select {
	case <-c.done:
	case q.leader <- struct{}{}:
		err = l.lead(ctx, c)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && q.withdraw(c) {
		return nil, err
	}
	<-c.done
	return c.records, c.err
}

var errInterrupted = errors.New("nothing was recorded: another call in the same write panicked")

// lead does the work of every waiting call in one transaction.
func (l *Log) lead(ctx context.Context, own *call) error {
	var calls []*call
	failure := errInterrupted
	defer func() {
		for _, c := range calls {
			if failure != nil { // even a refusal may rest on a record that was not written
				c.records, c.err = nil, failure
			}
			close(c.done)
		}
		<-l.queue.leader
	}()
	select {
	case <-own.done: // the last leader did it
		return nil
	default:
	}
	_, failure = l.transact(ctx, func(t *Tx) error {
		if l.queue.crowded {
			// Those just served are awake and about to call again. Letting them in now saves an fsync.
			runtime.Gosched()
		}
		calls = append(calls, l.queue.take()...)
		l.queue.crowded = len(calls) > 1
		for _, c := range calls {
			c.err = c.work(t)
			c.records, t.records = t.records, nil
			if errors.Is(c.err, eventlog.ErrLockLost) {
				return c.err
			}
		}
		return nil
	})
	return failure
}
