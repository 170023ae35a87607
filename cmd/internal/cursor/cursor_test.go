package cursor_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/cursor"
	"github.com/foldlog/foldlog/eventlog"
)

// logOf returns a log with an event for each id.
func logOf(t testing.TB, ids ...string) eventlog.Reader {
	var lines []byte
	for _, id := range ids {
		lines = eventlog.Event{ID: id, Actor: eventlog.Actor{Kind: "agent", ID: "a"}, Kind: "note.created", Payload: []byte("{}")}.AppendLine(lines)
	}
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, lines, 0o666))
	log, err := eventlog.OpenLog(path, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return log
}

// next reads as a new process would, and fails to deliver the event "stop".
func next(t *testing.T, path string, ids ...string) (got []string) {
	t.Helper()
	c, err := cursor.Open(path)
	require.NoError(t, err)
	stopped := errors.New("stopped")
	err = c.Read(t.Context(), logOf(t, ids...), func(e eventlog.Event) error {
		if e.ID == "stop" {
			return stopped
		}
		got = append(got, e.ID)
		return nil
	})
	if !errors.Is(err, stopped) {
		require.NoError(t, err)
	}
	require.NoError(t, c.Save())
	return got
}

func TestEachEventComesOnceWhereverItIsPut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "place")
	assert.Empty(t, next(t, path))
	assert.Equal(t, []string{"a", "b"}, next(t, path, "a", "b"))
	assert.Equal(t, []string{"c"}, next(t, path, "a", "b", "c"))
	assert.Equal(t, []string{"x", "d"}, next(t, path, "a", "x", "b", "c", "d"))
	assert.Empty(t, next(t, path, "a"), "as after a checkout of an older commit")
	assert.Equal(t, []string{"e"}, next(t, path, "a", "x", "b", "c", "d", "e", "stop", "f"))
	assert.Equal(t, []string{"f"}, next(t, path, "a", "x", "b", "c", "d", "e", "f"))
}

func TestAKilledSaveRepeatsItsEvents(t *testing.T) {
	path := filepath.Join(t.TempDir(), "place")
	next(t, path, "a")
	first, err := os.ReadFile(path)
	require.NoError(t, err)
	next(t, path, "a", "b")
	second, err := os.ReadFile(path)
	require.NoError(t, err)
	for size := len(first); size < len(second)-1; size += 7 {
		require.NoError(t, os.WriteFile(path, second[:size], 0o666))
		assert.Equal(t, []string{"b", "c"}, next(t, path, "a", "b", "c"))
		assert.Empty(t, next(t, path, "c", "b", "a"))
	}
}

func TestManySavesAreJoined(t *testing.T) {
	path := filepath.Join(t.TempDir(), "place")
	var ids []string
	for i := range 260 {
		ids = append(ids, fmt.Sprint("e", i))
		require.Equal(t, ids[i:], next(t, path, ids...))
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Less(t, strings.Count(string(text), "\n"), 10)
	assert.Equal(t, []string{"first"}, next(t, path, append([]string{"first"}, ids...)...))
}

func TestAnotherFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes")
	for _, text := range []string{"my notes\n", "{\"foldlog_cursor\":1}\n<<<<<<< HEAD\n", "{\"foldlog_cursor\":1}\n{}\n"} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
		_, err := cursor.Open(path)
		require.ErrorIs(t, err, eventlog.ErrInvalid)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(`{"end":{"Offset":3,"Sum":1},"had":"AAAAAAAAAAA="}` + "\n")
	log := logOf(f, "a")
	f.Fuzz(func(t *testing.T, entries string) {
		path := filepath.Join(t.TempDir(), "place")
		require.NoError(t, os.WriteFile(path, []byte("{\"foldlog_cursor\":1}\n"+entries), 0o666))
		c, err := cursor.Open(path)
		if err != nil {
			require.ErrorIs(t, err, eventlog.ErrInvalid)
			return
		}
		require.NoError(t, c.Read(t.Context(), log, func(eventlog.Event) error { return nil }))
		require.NoError(t, c.Save())
		_, err = cursor.Open(path)
		require.NoError(t, err)
	})
}
