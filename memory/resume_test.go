package memory_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestAStoppedSearchGoesOnWhereItWas(t *testing.T) {
	const events = 21_000
	var lines []byte
	for i := range events {
		op := "[]"
		switch {
		case i == events-1:
			op = `[{"UpdateNode":{"id":"g0","props":{"title":"quokka"}}}]`
		case i%20 == 0:
			op = fmt.Sprintf(`[{"CreateNode":{"id":"g%d","kind":"goal","props":{"title":"wombat%[1]d"}}}]`, i)
		}
		e := eventlog.Event{ID: fmt.Sprint("e", i), Actor: eventlog.Actor{Kind: "agent", ID: "a"}, Kind: "state.ops_applied", Payload: []byte(op)}
		lines = e.AppendLine(lines)
	}
	store := eventlog.NewMemory()
	w := must(store.Lock(t.Context()))
	must(w.Append(t.Context(), eventlog.Events, eventlog.Cursor{}, lines))
	require.NoError(t, w.Unlock())

	stopped, stop := context.WithCancel(t.Context())
	defer stop()
	var starts []int64
	l := must(ledger.New(t.Context(), store, ledger.Options{Progress: func(step string, done, total int64) {
		if step == "indexing the graph" && total == events {
			starts = append(starts, done)
			if done > 0 {
				stop()
			}
		}
	}}))
	defer l.Close()
	m, g := memory.Open(l), must(l.Graph(t.Context()))
	defer m.Close()
	_, err := m.Search(stopped, g, memory.Query{Text: "quokka"})
	require.ErrorIs(t, err, context.Canceled)
	for word, want := range map[string]ledger.ID{"quokka": "g0", "wombat19980": "g19980", "wombat20980": "g20980"} {
		hits := must(m.Search(t.Context(), g, memory.Query{Text: word}))
		require.NotEmpty(t, hits, word)
		assert.Equal(t, want, hits[0].ID)
	}
	assert.Equal(t, []int64{0, 20_000, 20_000}, starts)
}
