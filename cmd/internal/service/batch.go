package service

import (
	"context"
	"slices"

	"github.com/foldlog/foldlog/ledger"
)

// Batches reports whether the operation only appends records, and so may be part of a [Service.Batch].
func (a About) Batches() bool {
	if a.Name() == "step-start" { // the ledger makes it durable on its own
		return false
	}
	return a.IsRecord() || slices.Contains([]string{"link", "unlink", "set-status", "mark-stale", "tombstone"}, a.Name())
}

// batch is what the calls of a batch share.
type batch struct {
	urgent bool // its sync does not wait for the end of a run
	// runs has the run to write in, by the one that a call names. No run starts or ends during a batch.
	runs map[ledger.ID]*ledger.Run
}

type batchKey struct{}

// Batch gives the calls that f makes with its context one write and one fsync. Their
// results hold only once Batch has returned nil. See the ledger's Batch.
func (s *Service) Batch(ctx context.Context, f func(context.Context)) error {
	l, err := s.Ledger(ctx)
	if err != nil {
		return err
	}
	b := batch{runs: map[ledger.ID]*ledger.Run{}}
	err = l.Batch(ctx, func(ctx context.Context) error {
		f(context.WithValue(ctx, batchKey{}, &b))
		return nil
	})
	if err == nil {
		(&call{Service: s}).publishLater(ctx, b.urgent)
	}
	return err
}

// leaveToBatch reports whether the call is part of a batch, which then publishes what it wrote.
func (c *call) leaveToBatch(ctx context.Context, held bool) bool {
	b, batched := ctx.Value(batchKey{}).(*batch)
	if batched {
		b.urgent = b.urgent || held || c.recorder.RunID() == ""
	}
	return batched
}
