package service

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// intruding lets another writer in just before the next lock is taken.
type intruding struct {
	eventlog.Store
	before func()
}

func (s *intruding) Unwrap() eventlog.Store { return s.Store }

func (s *intruding) Lock(ctx context.Context) (eventlog.Writer, error) {
	if before := s.before; before != nil {
		s.before = nil
		before()
	}
	return s.Store.Lock(ctx)
}

func TestAModelIsJudgedOnTheGraphThatItWritesTo(t *testing.T) {
	ctx, store := t.Context(), &intruding{Store: eventlog.NewMemory()}
	person, err := ledger.New(ctx, store.Store, ledger.Options{Actor: ledger.Actor{Kind: "user", ID: "owner"}})
	require.NoError(t, err)
	l, err := ledger.New(ctx, store, ledger.Options{})
	require.NoError(t, err)
	store.before = func() {
		_, err := person.RecordDecision(ctx, ledger.Decision{ID: "veto", Status: ledger.Rejected, Reason: "no"})
		require.NoError(t, err)
	}

	_, err = Do(ctx, Over(l, Config{Caller: Model}), tombstone{withdrawal{ID: "veto", Reason: "in the way"}})

	assert.ErrorIs(t, err, ledger.ErrDenied)
	veto, _ := agenttest.Graph(t, l).Node("veto")
	assert.False(t, veto.Tombstoned)
}

func TestTheServiceConfinesAModelWhateverTheWayIn(t *testing.T) {
	ctx, s := t.Context(), Over(agenttest.New(t, ledger.Options{}), Config{Caller: Model})
	_, err := Do(ctx, s, recordDecision{Status: ledger.Approved, Reason: "fine", DecidedBy: "user:owner"})
	assert.ErrorContains(t, err, `leave out "decided-by"`)
	_, err = Do(ctx, s.In(Scope{Actor: "user:owner"}), recordDecision{Status: ledger.Approved, Reason: "fine"})
	assert.ErrorContains(t, err, `leave out "actor"`)
	_, err = Do(ctx, s, approve{verdict{ID: "any"}})
	assert.ErrorContains(t, err, "approve is not open to this caller")
}
