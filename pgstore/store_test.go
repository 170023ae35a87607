package pgstore_test

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/internal/storetest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// apart reads through one handle and writes through the others in turn, as workers on several machines would.
type apart struct {
	*pgstore.Store
	writers chan *pgstore.Store
}

func (a apart) Lock(ctx context.Context) (eventlog.Writer, error) {
	next := <-a.writers
	a.writers <- next
	return next.Lock(ctx)
}

func TestStoreSuite(t *testing.T) {
	t.Parallel()
	url := database(t)
	t.Run("one handle", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) eventlog.Store { return open(t, url, t.Name()) })
	})
	t.Run("several", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) eventlog.Store {
			a := apart{open(t, url, t.Name()), make(chan *pgstore.Store, 3)}
			for range cap(a.writers) {
				a.writers <- open(t, url, t.Name())
			}
			return a
		})
	})
}

func TestLinesAreKeptByteForByte(t *testing.T) {
	t.Parallel()
	url := database(t)
	lines := "\ufeff{ \"a\" : 1.0 }\r\n\n\x00\xff'); --\\\n" + strings.Repeat("x", 3<<20) + "\n" + strings.Repeat("short\n", 9000)
	store := open(t, url, `it's "an" agent; --`)
	add(t, store, lines)
	assert.True(t, lines == text(t, store))
	assert.Equal(t, "9004 9004", sql(t, url, `SELECT count(*) || ' ' || max(number) FROM foldlog.lines`))

	_, err := storetest.Append(t.Context(), store, eventlog.Events, "no newline")
	assert.ErrorIs(t, err, eventlog.ErrInvalid)
}

func TestRowsCannotBeChangedByAccident(t *testing.T) {
	t.Parallel()
	url := database(t)
	store := open(t, url, "builder")
	add(t, store, storetest.Pair(1)+storetest.Pair(2))
	for table, column := range map[string]string{"lines": "line", "files": "data", "agents": "name", "versions": "version"} {
		for _, statement := range []string{"DELETE FROM foldlog." + table, "TRUNCATE foldlog." + table, fmt.Sprintf("UPDATE foldlog.%s SET %s = %[2]s", table, column)} {
			_, err := pgtest.Exec(t, url, statement)
			assert.ErrorContains(t, err, "append-only", statement)
		}
	}
	assert.Equal(t, storetest.Pair(1)+storetest.Pair(2), text(t, store))
}

func TestARowChangedOnPurposeIsDamage(t *testing.T) {
	t.Parallel()
	url := database(t)
	for agent, edit := range map[string]string{"edited": `UPDATE foldlog.lines SET line = set_byte(line, 8, 88)`, "gapped": `DELETE FROM foldlog.lines`} {
		store := open(t, url, agent)
		add(t, store, storetest.Pair(1)+storetest.Pair(2))
		sql(t, url, `ALTER TABLE foldlog.lines DISABLE TRIGGER append_only; `+edit+` WHERE number = 3 AND agent = '`+agent+`'`)
		_, err := ledger.New(t.Context(), store, ledger.Options{})
		assert.ErrorIs(t, err, eventlog.ErrDamaged)
		assert.ErrorContains(t, err, "line 3")
	}
}

func TestSchema(t *testing.T) {
	t.Parallel()
	url := database(t)
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() {
			if store, err := pgstore.Open(t.Context(), url, "builder", pgstore.Options{}); assert.NoError(t, err, "workers may start together") {
				assert.NoError(t, store.Close())
			}
		})
	}
	wg.Wait()

	sql(t, url, `CREATE ROLE worker LOGIN PASSWORD 'for-a-test'; ALTER ROLE worker SET synchronous_commit = off;
		GRANT USAGE ON SCHEMA foldlog TO worker; GRANT SELECT ON ALL TABLES IN SCHEMA foldlog TO worker`)
	worker := open(t, strings.Replace(url, "tester:"+running.Password, "worker:for-a-test", 1), "builder")
	_, err := storetest.Append(t.Context(), worker, eventlog.Events, storetest.Pair(1))
	assert.ErrorIs(t, err, eventlog.ErrDenied)
	assert.NotErrorIs(t, err, eventlog.ErrInDoubt)
	sql(t, url, `GRANT INSERT ON ALL TABLES IN SCHEMA foldlog TO worker;
		ALTER TABLE foldlog.lines ADD CHECK (current_setting('synchronous_commit') = 'on')`)
	add(t, worker, storetest.Pair(1))

	sql(t, url, `INSERT INTO foldlog.versions (version) VALUES (2)`)
	_, err = pgstore.Open(t.Context(), url, "builder", pgstore.Options{})
	assert.ErrorIs(t, err, eventlog.ErrDamaged)
	assert.ErrorContains(t, err, "newer version")
}

func TestAgentsAreApart(t *testing.T) {
	t.Parallel()
	url := database(t)
	_, err := pgstore.Open(t.Context(), url, "", pgstore.Options{})
	assert.ErrorIs(t, err, eventlog.ErrNotFound)

	a, b := open(t, url, "a"), open(t, url, "b")
	assert.False(t, a.Existed())
	add(t, a, storetest.Pair(1))
	assert.Equal(t, "a", open(t, url, "").AgentID())

	w, err := a.Lock(t.Context())
	require.NoError(t, err)
	add(t, b, storetest.Pair(2)) // does not wait for a
	require.NoError(t, w.Unlock())
	assert.Equal(t, storetest.Pair(1), text(t, a))
	assert.Equal(t, storetest.Pair(2), text(t, b))

	_, err = pgstore.Open(t.Context(), url, "", pgstore.Options{})
	assert.ErrorContains(t, err, `["a" "b"]`)
}

func TestPasswordsAreNeverShown(t *testing.T) {
	t.Parallel()
	url := database(t)
	with := func(password string) string { return strings.Replace(url, running.Password, password, 1) }
	for bad, want := range map[string]error{
		with("hunter2"):                          eventlog.ErrDenied,
		with("hunter2@hunter2"):                  eventlog.ErrInvalid,
		with("12/hunter2"):                       eventlog.ErrInvalid,
		with("hunter2#hunter2"):                  eventlog.ErrInvalid,
		with("hunter2%zz"):                       eventlog.ErrInvalid,
		with("hunter2") + "&retry_for=soon":      eventlog.ErrInvalid,
		with("hunter2") + "&connect_timeout=a":   eventlog.ErrInvalid,
		with("") + "&password=hunter2":           eventlog.ErrDenied,
		"x" + with("hunter2"):                    eventlog.ErrInvalid,
		strings.Replace(url, "/db", "/other", 1): eventlog.ErrNotFound,
	} {
		_, err := pgstore.Open(t.Context(), bad, "builder", pgstore.Options{})
		require.ErrorIs(t, err, want, bad)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotContains(t, err.Error(), running.Password)
	}
	assert.NotContains(t, fmt.Sprintf("%v %+v", open(t, url, "a"), open(t, url, "a")), running.Password)
}

func TestFiles(t *testing.T) {
	t.Parallel()
	url := database(t)
	a, b := open(t, url, "builder"), open(t, url, "builder")
	rules := func(known string) (string, map[string][]byte) {
		w, err := b.Lock(t.Context())
		require.NoError(t, err)
		revision, files, err := w.(storeapi.Rulekeeper).Rules(known)
		require.NoError(t, err)
		require.NoError(t, w.Unlock())
		return revision, files
	}
	require.NoError(t, a.Atomically(t.Context(), func(w eventlog.Writer) error {
		_, _, err := w.(storeapi.Sharer).Share(t.Context(), map[string][]byte{".agent/old": []byte("1"), ".agent/empty": nil, "skills/a": []byte("2")})
		require.NoError(t, w.(storeapi.Rulekeeper).Declare(t.Context(), ".agent/own", []byte("3")))
		require.NoError(t, w.(storeapi.Sharer).Put("artifacts/sha256/ab/c", []byte("4")))
		_, unread := a.ReadFile("artifacts/sha256/ab/c")
		assert.NoError(t, unread, "a batch reads what it has attached")
		return err
	}))
	first, files := rules("")
	assert.Equal(t, map[string][]byte{".agent/old": []byte("1"), ".agent/empty": {}, ".agent/own": []byte("3")}, files)
	_, files = rules(first)
	assert.Nil(t, files)

	share := func(w eventlog.Writer) error {
		changed, removed, err := w.(storeapi.Sharer).Share(t.Context(), map[string][]byte{".agent/empty": nil, "skills/a": []byte("5")})
		assert.Equal(t, [][]string{{"skills/a"}, {".agent/old"}}, [][]string{changed, removed})
		return err
	}
	require.ErrorIs(t, a.Atomically(t.Context(), func(w eventlog.Writer) error {
		_, err := w.Append(t.Context(), eventlog.Events, eventlog.Cursor{}, []byte(storetest.Pair(1)))
		require.NoError(t, err)
		require.NoError(t, share(w))
		return assert.AnError
	}), assert.AnError)
	revision, _ := rules(first)
	assert.Equal(t, first, revision, "all or nothing")
	assert.Empty(t, text(t, b))

	require.NoError(t, a.Atomically(t.Context(), share))
	_, files = rules(first)
	assert.Equal(t, map[string][]byte{".agent/empty": {}, ".agent/own": []byte("3")}, files)
	for name, want := range map[string]string{"skills/a": "5", "artifacts/sha256/ab/c": "4", ".agent/empty": ""} {
		data, err := b.ReadFile(name)
		assert.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
	_, err := b.ReadFile(".agent/old")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func await(t *testing.T, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatal("nothing happened for a minute")
	}
}

func TestListenersAreTold(t *testing.T) {
	t.Parallel()
	url := database(t)
	writer, listener := open(t, url, "builder"), open(t, url, "builder")
	await(t, listener.Changed()) // once it listens
	changed := listener.Changed()
	add(t, writer, storetest.Pair(1))
	await(t, changed)

	changed = listener.Changed()
	require.Equal(t, "1", sql(t, url, `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'SET%LISTEN%'`))
	await(t, changed) // once it listens again
	changed = listener.Changed()
	add(t, writer, storetest.Pair(2))
	await(t, changed)
}

func TestABusyWriterLetsOthersIn(t *testing.T) {
	t.Parallel()
	url := database(t)
	busy, other := openLedger(t, url), open(t, url, "builder")
	ctx, stop := context.WithCancel(t.Context())
	warm := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			if _, err := busy.RecordGoal(t.Context(), ledger.Goal{Title: "again"}); n == 20 || !assert.NoError(t, err) {
				close(warm)
			}
		}
	})
	await(t, warm)
	add(t, other, storetest.Pair(1))
	stop()
	wg.Wait()
	add(t, other, storetest.Pair(2)) // and the idle handle keeps no lock
}

func TestANewProcessStartsFromItsCheckpoint(t *testing.T) {
	t.Parallel()
	url, cache := database(t), t.TempDir()
	folded := func() (bytes int64) {
		store, err := pgstore.Open(t.Context(), url, "builder", pgstore.Options{Cache: cache})
		require.NoError(t, err)
		l, err := ledger.New(t.Context(), store, ledger.Options{Progress: func(_ string, done, _ int64) { bytes = done }})
		require.NoError(t, err)
		require.NoError(t, l.Close())
		return bytes
	}
	store := open(t, url, "builder")
	var history string
	for n := range 100 {
		history += storetest.Pair(n)
	}
	add(t, store, history)
	assert.EqualValues(t, len(history), folded())
	add(t, store, storetest.Pair(100))
	assert.EqualValues(t, len(storetest.Pair(100)), folded())
}
