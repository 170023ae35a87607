package pgstore_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
)

func TestOnlyTheOwnerPurgesAndWorkersGoOn(t *testing.T) {
	t.Parallel()
	url := database(t)
	as := func(role string) string {
		return strings.Replace(url, "tester:"+running.Password, role+":for-a-test", 1)
	}
	sql(t, url, `CREATE ROLE keeper LOGIN PASSWORD 'for-a-test'; CREATE ROLE hand LOGIN PASSWORD 'for-a-test'; CREATE SCHEMA foldlog AUTHORIZATION keeper`)
	owner := openLedger(t, as("keeper"))
	sql(t, url, `GRANT USAGE ON SCHEMA foldlog TO hand; GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA foldlog TO hand`)
	worker, other := openLedger(t, as("hand")), open(t, url, "other")
	_, err := worker.RecordObservation(t.Context(), ledger.Observation{ID: "seen", Title: "it is swordfish"})
	require.NoError(t, err)
	add(t, other, text(t, worker.Store()))
	onDisk := func() string {
		sql(t, url, `CHECKPOINT`)
		return sql(t, url, `SELECT (length(f) - length(replace(f, 'swordfish', ''))) / 9 FROM encode(pg_read_binary_file(pg_relation_filepath('foldlog.lines')), 'escape') f`)
	}
	require.Equal(t, "4", onDisk())

	spec := eventlog.PurgeSpec{Texts: []string{"swordfish"}}
	_, err = worker.Purge(t.Context(), spec)
	require.ErrorIs(t, err, eventlog.ErrDenied)
	_, err = owner.Purge(t.Context(), spec)
	require.NoError(t, err)

	_, err = worker.RecordObservation(t.Context(), ledger.Observation{Title: "afterwards"})
	require.NoError(t, err)
	seen, _ := agenttest.Graph(t, worker).Node("seen")
	assert.Equal(t, "it is «purged»", seen.Title())
	assert.Equal(t, "2", onDisk(), "only the other agent's pair has it")
	_, err = pgtest.Exec(t, as("keeper"), `DELETE FROM foldlog.lines`)
	assert.ErrorContains(t, err, "append-only")
}
