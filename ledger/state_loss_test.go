package ledger_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func TestMergingOneRunBringsTheRevisionsThatItsEditsNeed(t *testing.T) {
	t.Parallel()
	l, ctx := agenttest.New(t, ledger.Options{}), t.Context()
	fork := forkOf(t, l)
	value := func(n int) raw { return fmt.Appendf(nil, `{"n":%d,"pad":%q}`, n, strings.Repeat("x", 5000)) }
	for n := range 4 {
		run, err := fork.StartRun(ctx, ledger.RunSpec{ID: ledger.ID(fmt.Sprint("run", n)), Task: "count"})
		require.NoError(t, err)
		require.NoError(t, errOf(run.SetState(ctx, ledger.StateChange{Key: "doc", Value: value(n)})))
		require.NoError(t, errOf(run.Finish(ctx, "done")))
	}
	require.NoError(t, mergeFrom(t, l, fork, "run0"))
	require.NoError(t, mergeFrom(t, l, fork, "run2"))
	got, err := l.State(agenttest.Graph(t, l), "doc")
	require.NoError(t, err)
	assert.Equal(t, value(2), got.Value)
}

func TestADamagedDocumentCanBeReplaced(t *testing.T) {
	t.Parallel()
	l, ctx := agenttest.New(t, ledger.Options{}), t.Context()
	require.NoError(t, errOf(l.SetState(ctx, ledger.StateChange{Key: "doc", Value: fmt.Appendf(nil, "%q", strings.Repeat("x", 1<<20))})))
	dir, path := l.Repo().Dir(), nodeOf(t, l, "state:doc").Artifacts[0].URI
	defer agenttest.Write(t, dir, path, agenttest.Read(t, dir, path)) // for the checks at the end
	agenttest.Write(t, dir, path, "rot")
	l = reopen(t, l)
	require.ErrorIs(t, errOf(l.SetState(ctx, ledger.StateChange{Key: "doc", Value: raw(`1`), IfRevision: new(1)})), ledger.ErrDamaged)
	require.NoError(t, errOf(l.SetState(ctx, ledger.StateChange{Key: "doc", Value: raw(`1`)})))
	got, err := reopen(t, l).State(agenttest.Graph(t, l), "doc")
	require.NoError(t, err)
	assert.Equal(t, []any{2, raw(`1`)}, []any{got.Revision, got.Value})
}

func TestAMergeThatFailsHalfwayLeavesOurValue(t *testing.T) {
	t.Parallel()
	l, ctx, d := agenttest.New(t, ledger.Options{}), t.Context(), tallies()
	s := load(t, d, l)
	s.Value.Counts["n"]++
	require.NoError(t, errOf(d.Update(ctx, l.Recorder, func(v *tally) error { v.Counts["n"] += 10; return nil })))
	d.Merge = func(base, ours, theirs tally) (tally, error) {
		ours, _ = addUp(base, ours, theirs)
		return ours, errors.New("not now")
	}
	require.ErrorIs(t, d.Save(ctx, l.Recorder, s), ledger.ErrConflict)
	d.Merge = addUp
	require.NoError(t, d.Save(ctx, l.Recorder, s))
	assert.Equal(t, 11, load(t, d, l).Value.Counts["n"])
}

func TestASaverOutlivesItsRunAndOtherWriters(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx, d := t.Context(), tallies()
	saver, err := d.Saver(ctx, run.Recorder, time.Hour)
	require.NoError(t, err)
	saver.Update(func(v *tally) { v.Counts["n"] = 7 })
	require.NoError(t, errOf(run.Finish(ctx, "done")))
	require.NoError(t, saver.Flush(ctx))
	assert.Equal(t, 7, load(t, d, l).Value.Counts["n"])

	require.NoError(t, errOf(d.Update(ctx, l.Recorder, func(v *tally) error { v.Counts["n"] = 8; return nil })))
	require.NoError(t, saver.Flush(ctx), "it has nothing to save")
	saver.Update(func(v *tally) { v.Counts["n"] = 9 })
	require.ErrorIs(t, saver.Flush(ctx), ledger.ErrConflict)
}
