package write

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/eventlog"
)

// transact runs work in a transaction, and in a new one for as long as that is safe after a lost lock.
func (l *Log) transact(ctx context.Context, work func(*Tx) error) (*Tx, error) {
	for attempt := 1; ; attempt++ {
		// Other callers may come to depend on the outcome, so once the lock is taken it is not one caller's to cancel.
		t := &Tx{Ctx: context.WithoutCancel(ctx), Repo: l.store.Repo, log: l}
		err := l.attempt(ctx, t, work)
		if t.wrote || attempt == 5 || !errors.Is(err, eventlog.ErrLockLost) {
			return t, err
		}
		ctx = t.Ctx
	}
}

func (l *Log) attempt(ctx context.Context, t *Tx, work func(*Tx) error) (err error) {
	if l.closed.Load() { // locking would take a lease that nothing gives up
		return errClosed
	}
	if t.Writer, err = l.store.lock(ctx); err != nil {
		return err
	}
	defer func() { _ = t.Unlock() }() // what is durable stays acknowledged
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.closed.Load() {
		return errClosed
	}
	defer l.durable.Store(nil)
	if err := l.catchUp(t); err != nil {
		return err
	}
	if err := t.loadRules(); err != nil {
		return err
	}
	err = work(t)
	return errors.Join(t.Flush(), err)
}

// catchUp folds what others have appended, and takes the folder from the readers.
func (l *Log) catchUp(t *Tx) (err error) {
	l.folding <- struct{}{}
	defer func() { <-l.folding }()
	t.Graph, err = l.folder.UpdateFrom(t.Ctx, t.Writer)
	l.durable.Store(t.Graph)
	return err
}
