package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Recorder has the record helpers. A [Ledger] is one that records outside any
// run, and a [Run] one that records inside it.
type Recorder struct {
	ledger *Ledger
	by     record.Author
}

// As returns a recorder that writes as another actor.
func (r Recorder) As(actor Actor) Recorder {
	r.by.Actor = actor
	return r
}

// At returns a recorder that dates its events, for history that is recorded
// after the fact. The zero time means now. The log's order is still that of writing.
func (r Recorder) At(when time.Time) Recorder {
	r.by.At = when
	return r
}

// Late returns a recorder that also writes in a run that has finished, for work
// that is reported after its run's end. The next commit takes such records.
func (r Recorder) Late() Recorder {
	r.by.Late = true
	return r
}

// Actor returns who the recorder writes as.
func (r Recorder) Actor() Actor { return r.by.Actor }

// RunID returns the run that the recorder writes in, or the empty id outside any.
func (r Recorder) RunID() ID { return r.by.Run }

// in returns the ledger's own recorder in a run.
func (l *Ledger) in(run ID) Recorder {
	return Recorder{ledger: l, by: record.Author{Actor: l.by.Actor, Run: run}}
}

// record writes one pair.
func (r Recorder) record(ctx context.Context, p record.Pair) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error { return t.Record(r.by, p) })
}

// write is the one way to the store's lock; see [write.Log.Write]. Once the
// lock is released, it runs the behaviors on what became durable.
func (l *Ledger) write(ctx context.Context, mode write.Mode, work func(*write.Tx) error) error {
	records, err := l.log.Write(ctx, mode, work)
	l.react(ctx, records)
	return err
}

// Batch runs f with the write lock held, and makes all that it records durable
// with one write and one fsync. Calls join the batch through the context that f
// is given, and [Ledger.Graph] shows them at once, so f can decide on a graph
// that no other writer is changing.
//
// Each record is checked as usual, and a refused one takes no other with it,
// but none is durable until Batch returns. What f recorded is kept even if it
// returns an error. Every call of the ledger in f must use its context, from
// one goroutine. Other writers wait, so keep it short. F is called once: if a
// shared store's lock is lost to another writer, Batch records nothing and fails with [ErrLocked].
func (l *Ledger) Batch(ctx context.Context, f func(ctx context.Context) error) error {
	called := false
	return l.write(ctx, write.Grouped, func(t *write.Tx) error {
		if called {
			return fmt.Errorf("nothing was recorded: %w: the connection was lost during a batch, and another writer came first; repeat it", ErrLocked)
		}
		called = true
		return t.Batch(ctx, f)
	})
}
