package pgstore_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/internal/storetest"
	"github.com/foldlog/foldlog/pgstore"
)

// leftovers counts what clients have left in a session, and whether the schema was made.
const leftovers = `SELECT (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding'))
	+ (SELECT count(*) FROM pg_prepared_statements) + (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())
	+ (SELECT count(*) FROM pg_namespace WHERE nspname = 'foldlog')`

// inEachSession holds so many of a pooler's sessions at once, and returns the leftovers in each.
func inEachSession(t *testing.T, url string, sessions int) (counts []string) {
	for range sessions {
		conn, err := pgx.Connect(t.Context(), url)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		results, err := conn.PgConn().Exec(t.Context(), "BEGIN; "+leftovers).ReadAll()
		require.NoError(t, err)
		defer func() { assert.NoError(t, conn.PgConn().Exec(t.Context(), "COMMIT").Close()) }()
		counts = append(counts, string(results[1].Rows[0][0]))
	}
	return counts
}

func TestAPoolerThatSharesSessionsIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	pgtest.Need(t, launch())
	for name, pool := range map[string]struct {
		size    int
		setting string
	}{
		"one session":      {1, "default_pool_size = 1"},
		"last used first":  {3, "default_pool_size = 3"},
		"two in rotation":  {2, "default_pool_size = 2\nserver_round_robin = 1"},
		"more in rotation": {3, "default_pool_size = 3\nserver_round_robin = 1"},
	} {
		t.Run(name, func(t *testing.T) {
			url := running.Pooler(t, "pool_mode = transaction", pool.setting)
			before := inEachSession(t, url, pool.size)
			_, err := pgstore.Open(t.Context(), url, "builder", pgstore.Options{})
			require.ErrorIs(t, err, eventlog.ErrInvalid)
			assert.ErrorContains(t, err, "session mode")
			assert.Equal(t, before, inEachSession(t, url, pool.size))
		})
	}
}

func TestAPoolerInSessionModeWorks(t *testing.T) {
	t.Parallel()
	pgtest.Need(t, launch())
	for _, size := range []string{"1", "5"} {
		store := open(t, running.Pooler(t, "pool_mode = session", "default_pool_size = "+size), "builder")
		add(t, store, storetest.Pair(1))
		assert.Equal(t, storetest.Pair(1), text(t, store))
	}
}

func TestLibpqParameters(t *testing.T) {
	t.Parallel()
	url := database(t)
	for _, parameters := range []string{
		"keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=5000",
		"keepalives=0&gssencmode=disable&sslcompression=0&client_encoding=auto&connect_timeout=5",
		"ssl_min_protocol_version=TLSv1.2&channel_binding=prefer&target_session_attrs=read-write&load_balance_hosts=random",
		"options=-c%20search_path%3Dapp&application_name=worker@box",
	} {
		assert.Empty(t, text(t, open(t, url+"&"+parameters, "builder")), parameters)
	}
	open(t, strings.Replace(url, "127.0.0.1", "db.invalid", 1)+"&hostaddr=127.0.0.1&fallback_application_name=spare", "builder")
	assert.Equal(t, "1", sql(t, url, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'spare'"))

	for _, parameter := range []string{"keepalives_idle=soon", "gssencmode=require", "sslcrl=a.crl", "hostaddr=db", "ssl_min_protocol_version=9", "load_balance_hosts=yes"} {
		_, err := pgstore.Open(t.Context(), url+"&"+parameter, "builder", pgstore.Options{})
		require.ErrorIs(t, err, eventlog.ErrInvalid, parameter)
		name, _, _ := strings.Cut(parameter, "=")
		assert.ErrorContains(t, err, name)
	}
}
