// Package storetest holds every [eventlog.Store] to one contract.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
)

// Run tests a kind of store. Each call of open returns a new, empty one, which Run closes.
func Run(t *testing.T, open func(*testing.T) eventlog.Store) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, eventlog.Store)
	}{
		{"starts empty", startsEmpty},
		{"reads on from any cursor", readsOn},
		{"keeps streams apart", keepsStreamsApart},
		{"refuses a cursor of another history", refusesForeignCursor},
		{"refuses to append anywhere but at the end", refusesStaleAppend},
		{"passes errors on", passesErrorsOn},
		{"has one writer at a time", excludesWriters},
		{"shows whole pairs beside busy writers", showsWholePairs},
		{"keeps attached content", keepsContent},
		{"keeps rules", keepsRules},
	} {
		t.Run(test.name, func(t *testing.T) {
			store := open(t)
			test.run(t, store)
			require.NoError(t, store.Close())
		})
	}
}

// Pair returns the two lines that create the goal with a number.
func Pair(n int) string {
	event := eventlog.Event{
		ID: fmt.Sprintf("domain_%04d", n), Actor: eventlog.Actor{Kind: "agent", ID: "tester"},
		Kind: "goal.created", Payload: fmt.Appendf(nil, `{"id":"goal_%04d","title":"café \"{\" \\"}`, n),
	}
	lines := event.AppendLine(nil)
	event.ID, event.CausationID, event.Kind = fmt.Sprintf("ops_%04d", n), event.ID, "state.ops_applied"
	event.Payload = fmt.Appendf(nil, `[{"CreateNode":{"id":"goal_%04d","kind":"goal","props":{}}}]`, n)
	return string(event.AppendLine(lines))
}

// Append takes the lock, catches up and appends, as a writer must.
func Append(ctx context.Context, store eventlog.Store, stream eventlog.Stream, lines string) (eventlog.Cursor, error) {
	w, err := store.Lock(ctx)
	if err != nil {
		return eventlog.Cursor{}, err
	}
	end, err := w.Read(ctx, stream, eventlog.Cursor{}, func(eventlog.Part) error { return nil })
	if err == nil {
		end, err = w.Append(ctx, stream, end, []byte(lines))
	}
	return end, errors.Join(err, w.Unlock())
}

// Read returns the text that follows a cursor.
func Read(ctx context.Context, r eventlog.Reader, stream eventlog.Stream, from eventlog.Cursor) (string, eventlog.Cursor, error) {
	var text strings.Builder
	end, err := r.Read(ctx, stream, from, func(part eventlog.Part) error {
		n, err := io.Copy(&text, part)
		if err == nil && n != part.Size {
			err = fmt.Errorf("a part of size %d held %d bytes", part.Size, n)
		}
		return err
	})
	return text.String(), end, err
}

func mustAppend(t *testing.T, store eventlog.Store, stream eventlog.Stream, lines string) eventlog.Cursor {
	t.Helper()
	end, err := Append(t.Context(), store, stream, lines)
	require.NoError(t, err)
	return end
}

func holds(t *testing.T, store eventlog.Store, stream eventlog.Stream, from eventlog.Cursor, want string) eventlog.Cursor {
	t.Helper()
	text, end, err := Read(t.Context(), store, stream, from)
	require.NoError(t, err)
	require.Equal(t, want, text)
	return end
}

func startsEmpty(t *testing.T, store eventlog.Store) {
	assert.Zero(t, holds(t, store, eventlog.Events, eventlog.Cursor{}, ""))
	assert.Zero(t, mustAppend(t, store, eventlog.Events, ""), "appending nothing moves nothing")
}

func readsOn(t *testing.T, store eventlog.Store) {
	cursors, pairs := []eventlog.Cursor{{}}, []string{}
	for n := range 6 {
		pairs = append(pairs, Pair(n))
		cursors = append(cursors, mustAppend(t, store, eventlog.Events, Pair(n)))
	}
	for n, from := range cursors {
		want := strings.Join(pairs[n:], "")
		assert.Equal(t, cursors[6], holds(t, store, eventlog.Events, from, want))

		left := int64(len(want))
		end, err := store.Read(t.Context(), eventlog.Events, from, func(part eventlog.Part) error {
			left -= part.Size
			assert.Equal(t, left, part.Ahead)
			return nil
		})
		require.NoError(t, err)
		assert.Equal(t, cursors[6], end, "a visitor need not read")
	}
}

func keepsStreamsApart(t *testing.T, store eventlog.Store) {
	const fact = `{"id":"fact_1","text":"streams are separate"}` + "\n"
	mustAppend(t, store, eventlog.Events, Pair(1))
	mustAppend(t, store, eventlog.Facts, fact)
	holds(t, store, eventlog.Events, eventlog.Cursor{}, Pair(1))
	holds(t, store, eventlog.Facts, eventlog.Cursor{}, fact)
}

func refusesForeignCursor(t *testing.T, store eventlog.Store) {
	mustAppend(t, store, eventlog.Events, Pair(1)+Pair(2))
	for _, seen := range []string{Pair(9), Pair(1) + Pair(9), Pair(1) + Pair(2) + Pair(3)} {
		text, _, err := Read(t.Context(), store, eventlog.Events, eventlog.Cursor{}.Advance([]byte(seen)))
		assert.ErrorIs(t, err, eventlog.ErrReplaced)
		assert.Empty(t, text)
	}
}

func refusesStaleAppend(t *testing.T, store eventlog.Store) {
	stale, want := []eventlog.Cursor{{}}, ""
	for n := range 6 {
		stale, want = append(stale, mustAppend(t, store, eventlog.Events, Pair(n))), want+Pair(n)
	}
	w, err := store.Lock(t.Context())
	require.NoError(t, err)
	for _, end := range stale[:6] {
		_, err := w.Append(t.Context(), eventlog.Events, end, []byte(Pair(9)))
		assert.ErrorIs(t, err, eventlog.ErrReplaced)
	}
	require.NoError(t, w.Unlock())
	holds(t, store, eventlog.Events, eventlog.Cursor{}, want)
}

func passesErrorsOn(t *testing.T, store eventlog.Store) {
	mustAppend(t, store, eventlog.Events, Pair(1))
	_, err := store.Read(t.Context(), eventlog.Events, eventlog.Cursor{}, func(eventlog.Part) error { return assert.AnError })
	assert.ErrorIs(t, err, assert.AnError)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	text, _, err := Read(ctx, store, eventlog.Events, eventlog.Cursor{})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Empty(t, text)
}

func excludesWriters(t *testing.T, store eventlog.Store) {
	w, err := store.Lock(t.Context())
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = store.Lock(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	holds(t, store, eventlog.Events, eventlog.Cursor{}, "")
	require.NoError(t, w.Unlock())
	mustAppend(t, store, eventlog.Events, Pair(1))
}

func showsWholePairs(t *testing.T, store eventlog.Store) {
	const writers, each = 4, 10
	var wg sync.WaitGroup
	defer wg.Wait()
	for w := range writers {
		wg.Go(func() {
			for n := range each {
				_, err := Append(t.Context(), store, eventlog.Events, Pair(w*each+n))
				assert.NoError(t, err)
			}
		})
	}
	var at eventlog.Cursor
	var all string
	for len(all) < writers*each*len(Pair(0)) && !t.Failed() {
		text, end, err := Read(t.Context(), store, eventlog.Events, at)
		require.NoError(t, err)
		require.Zero(t, len(text)%len(Pair(0)), "half a pair in %q", text)
		at, all = end, all+text
	}
	for n := range writers * each {
		assert.Equal(t, 1, strings.Count(all, Pair(n)), "pair %d", n)
	}
}
