package memory_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
	"github.com/foldlog/foldlog/memory/internal/cache"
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

func TestAKilledIndexGoesOnWhereItWas(t *testing.T) {
	const facts, saved = 3000, 2000
	if dir := os.Getenv("FOLDLOG_TEST_INDEXER"); dir != "" {
		l := must(ledger.Open(t.Context(), dir, ledger.Options{Progress: func(step string, done, total int64) {
			if step == "indexing the memory" && done > total*9/10 {
				time.Sleep(time.Minute)
			}
		}}))
		must(memory.Open(l).Counts(t.Context()))
		return
	}
	a := inRepo(t)
	agenttest.Write(t, a.dir(), factsFile, numberedFacts(facts, "old")+`{"id":"last","ts_ms":2,"text":"new","supersedes":"f7"}`+"\n"+numberedFacts(5, "old"))
	ask := func(query string) (n int) {
		files, _ := filepath.Glob(filepath.Join(a.l.CacheDir(), "facts-*.sqlite"))
		for _, file := range files {
			db := must(sql.Open("sqlite", cache.URI(file)+"?mode=ro"))
			_ = db.QueryRow(query).Scan(&n) // it is busy at times
			_ = db.Close()
		}
		return n
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "FOLDLOG_TEST_INDEXER="+a.dir())
	require.NoError(t, child.Start())
	assert.Eventually(t, func() bool { return ask("SELECT count(*) FROM lines") == saved }, 30*time.Second, 10*time.Millisecond)
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())

	tables := ask("PRAGMA schema_version")
	require.NotZero(t, tables)
	assert.Equal(t, facts, a.counts().Facts, "one is superseded, and five come twice")
	assert.Equal(t, tables, ask("PRAGMA schema_version"), "the tables were made again")
	assert.Empty(t, a.ask("n7"))
	for _, n := range []string{"0", "1999", "2000", "2999"} {
		assert.Equal(t, []string{"f" + n}, a.ask("n"+n))
	}
}
