package pgstore

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/foldlog/foldlog/eventlog"
)

// sessions prepares each new connection of a store.
type sessions struct {
	store *Store
	// poolerChecked means that a pooler is in between, and gives each client a session of its own.
	poolerChecked atomic.Bool
}

// setUp overrides what a role or a database may have set. It changes nothing
// until it knows that the server's session is this connection's alone.
func (s *sessions) setUp(ctx context.Context, conn *pgx.Conn) error {
	var major int
	_, _ = fmt.Sscanf(conn.PgConn().ParameterStatus("server_version"), "%d", &major)
	if major < 14 {
		return fmt.Errorf("%w server: foldlog needs PostgreSQL 14 or later, and this is %d", eventlog.ErrInvalid, major)
	}
	ctx, cancel := context.WithTimeout(ctx, s.store.opts.RetryFor)
	defer cancel()
	if !s.poolerChecked.Load() {
		// A pooler announces a process id of its own making. Without one, this is the only round trip.
		direct := fmt.Sprintf("%s WHERE pg_backend_pid() = %d", s.settings(), conn.PgConn().PID())
		results, err := conn.PgConn().Exec(ctx, direct).ReadAll()
		if err != nil || len(results[0].Rows) > 0 {
			return err
		}
		if err := s.checkPooler(ctx, conn); err != nil {
			return err
		}
		s.poolerChecked.Store(true)
	}
	return conn.PgConn().Exec(ctx, s.settings()).Close()
}

// settings is a query that makes a session's settings. A commit must be durable,
// and a statement must see what was committed while it waited for the lock. Every
// query walks a primary key, whatever the statistics of a young table say.
func (s *sessions) settings() string {
	opts := s.store.opts
	return fmt.Sprintf(`SELECT set_config(name, value, false) FROM (VALUES
		('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'),
		('lock_timeout', '%d'), ('idle_in_transaction_session_timeout', '%d'),
		('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('jit', 'off'), ('plan_cache_mode', 'force_generic_plan'),
		('synchronous_commit', coalesce(nullif(current_setting('synchronous_commit'), 'off'), 'on'))) AS settings(name, value)`,
		milliseconds(min(opts.StallAfter, opts.LockWait)), milliseconds(opts.StallAfter))
}

// milliseconds never gives 0, which to the server means no limit.
func milliseconds(d time.Duration) int64 { return min(max(1, d.Milliseconds()), 1<<31-1) }

// secondClientWait is how long checkPooler waits for its second connection to be served.
const secondClientWait = time.Second

// checkPooler refuses a pooler that lends a session for only a transaction or a
// statement. Two clients ask in turn which server process they have. In session mode
// each always has the same one, and never the other's. The questions leave nothing behind.
func (s *sessions) checkPooler(ctx context.Context, conn *pgx.Conn) error {
	shared := fmt.Errorf("%w server: %s is a pooler in transaction or statement mode, and the agent's lock needs session mode or a direct connection",
		eventlog.ErrInvalid, s.store.place)
	brief, cancel := context.WithTimeout(ctx, secondClientWait)
	defer cancel()
	// A full pool in session mode cannot serve a second client. Then the first one's answers decide.
	second, secondErr := pgconn.ConnectConfig(brief, &conn.Config().Config)
	if secondErr == nil {
		defer second.Close(ctx)
	}
	var own string
	for turn := range 6 {
		process, err := serverProcess(ctx, conn.PgConn())
		if err != nil {
			return err
		}
		if turn > 0 && process != own {
			return shared
		}
		own = process
		if turn%2 == 1 && secondErr == nil { // not every turn, which two processes that alternate would pass
			process, secondErr = serverProcess(brief, second)
			if process == own {
				return shared
			}
		}
	}
	return nil
}

func serverProcess(ctx context.Context, conn *pgconn.PgConn) (string, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}
