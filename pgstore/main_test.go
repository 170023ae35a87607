package pgstore_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/internal/storetest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// The tests that stop no server share one.
var (
	running *pgtest.Server
	launch  = sync.OnceValue(func() (err error) {
		running, err = pgtest.Launch()
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if running != nil {
		_ = running.Close()
	}
}

func database(t *testing.T) string {
	t.Helper()
	pgtest.Need(t, launch())
	return running.Database(t)
}

func open(t *testing.T, url, agent string) *pgstore.Store {
	t.Helper()
	store, err := pgstore.Open(t.Context(), url, agent, pgstore.Options{Cache: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func openLedger(t *testing.T, url string) *ledger.Ledger {
	t.Helper()
	l, err := ledger.New(t.Context(), open(t, url, "builder"), ledger.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func add(t *testing.T, store eventlog.Store, lines string) eventlog.Cursor {
	t.Helper()
	end, err := storetest.Append(t.Context(), store, eventlog.Events, lines)
	require.NoError(t, err)
	return end
}

func text(t *testing.T, store eventlog.Reader) string {
	t.Helper()
	all, _, err := storetest.Read(t.Context(), store, eventlog.Events, eventlog.Cursor{})
	require.NoError(t, err)
	return all
}

func sql(t *testing.T, url, statement string) string {
	t.Helper()
	value, err := pgtest.Exec(t, url, statement)
	require.NoError(t, err)
	return value
}
