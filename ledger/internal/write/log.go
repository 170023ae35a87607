// Package write is the one write path: take the store's lock, catch up on what
// others appended, check and stage each record, and make them durable with one
// write and one fsync. It also keeps the graph that readers get.
package write

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger/internal/gate"
)

// Options configures a [Log]. The first three are as in the ledger's.
type Options struct {
	Redact           bool
	UngatedPromotion bool
	Gates            []gate.Gate
	Folding          fold.Options
	// Rules bind the writes to a store that keeps none of its own. Nil means none.
	Rules *gate.Rules
}

// Log is an open store with its graph. It is safe for concurrent use.
type Log struct {
	store  Store
	opts   Options
	queue  queue
	closed atomic.Bool

	// folding is held, as a mutex that can be given up on, by whoever brings the folder up to date.
	folding chan struct{}
	folder  *fold.Folder
	// durable is set while a writer has the folder to itself. Readers take it in
	// place of folding: nobody else can append meanwhile, so it is not behind.
	durable atomic.Pointer[fold.Graph]

	writing  sync.Mutex // taken after the store's lock; it guards the rest, and Close waits for it
	rules    *gate.Rules
	revision string // of the rules
}

// Open folds the store's log, and returns it with its graph.
func Open(ctx context.Context, store Store, opts Options) (*Log, *fold.Graph, error) {
	l := &Log{
		store: store, opts: opts, rules: cmp.Or(opts.Rules, new(gate.Rules)), queue: queue{leader: make(chan struct{}, 1)},
		folding: make(chan struct{}, 1), folder: fold.NewFolder(store.Store, opts.Folding),
	}
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, nil, err
	}
	_ = l.folder.Save() // a reader that cannot write a checkpoint still works
	return l, g, nil
}

var errClosed = fmt.Errorf("the ledger is closed, so it is %w", eventlog.ErrReadOnly)

// Graph returns the graph of all that is durable, and inside a batch also of
// what that has staged. It never waits for a writer's fsync or commit.
func (l *Log) Graph(ctx context.Context) (*fold.Graph, error) {
	if t := l.batchOf(ctx); t != nil {
		return t.Graph, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case l.folding <- struct{}{}:
		defer func() { <-l.folding }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.closed.Load() {
		return nil, errClosed
	}
	if g := l.durable.Load(); g != nil {
		return g, nil
	}
	return l.folder.Update(ctx)
}

// Close waits for a write that is under way, saves a checkpoint, and closes the store.
func (l *Log) Close() error {
	l.writing.Lock()
	l.folding <- struct{}{}
	first := l.closed.CompareAndSwap(false, true)
	if first {
		_ = l.folder.Save()
	}
	<-l.folding
	l.writing.Unlock()
	if !first {
		return nil
	}
	return l.store.Close()
}

// batchKey finds, in a context, the transaction of a log's batch.
type batchKey struct{ log *Log }

// Batch runs f so that each grouped write with its context joins this transaction.
func (t *Tx) Batch(ctx context.Context, f func(context.Context) error) error {
	open := new(atomic.Pointer[Tx])
	open.Store(t)
	defer open.Store(nil) // a context that is kept must not write without the lock
	return f(context.WithValue(ctx, batchKey{t.log}, open))
}

// batchOf returns the transaction of the batch that ctx is in, or nil.
func (l *Log) batchOf(ctx context.Context) *Tx {
	open, ok := ctx.Value(batchKey{l}).(*atomic.Pointer[Tx])
	if !ok {
		return nil
	}
	return open.Load()
}
