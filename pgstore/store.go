// Package pgstore keeps an agent's streams in PostgreSQL 14 or later, so that
// many workers share one log and see each other's records at once. Pass a
// [Store] to ledger.New. One database holds many agents.
//
// Each line is one row, kept byte for byte and numbered without gaps. Rows are
// only ever inserted, except by a purge. An advisory lock for each agent orders its writers, and
// the server takes it from one that stalls. No row depends on that lock: the
// primary key refuses a second line with the same number.
//
// A lost connection is retried for a bounded time. When the answer to a commit
// is lost, the writer takes the lock again, which waits for the old session to
// end, and looks whether its lines are there.
package pgstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Options configures a [Store]. The zero value is the safe one. A URL can set
// the three times too, as retry_for, stall_after and lock_wait, and then wins.
type Options struct {
	// RetryFor bounds the wait for a server that is away or silent. Zero means 30 seconds.
	RetryFor time.Duration
	// StallAfter is how long a worker may hold the lock and do nothing. Zero means 10 seconds.
	StallAfter time.Duration
	// LockWait bounds the wait for other workers. Zero means one minute.
	LockWait time.Duration
	// Cache is the folder under which checkpoints are kept. Empty means foldlog in [os.UserCacheDir].
	Cache string
	// Warn receives what a person should know but that stops nothing.
	Warn func(message string)
}

// Store is one agent in a database, and the [eventlog.Store] of its streams.
type Store struct {
	pool  *pgxpool.Pool
	opts  Options
	place string // the URL without its password
	id    string // of the database, whatever its address
	agent string
	key   int64 // of the agent's advisory lock
	known bool  // the agent was in the database at Open

	turn   chan struct{} // this handle's one writer
	keeper keeper
	// caughtUp is where the last read of the events ended.
	caughtUp atomic.Pointer[eventlog.Cursor]
	changes  changes
	// waiting has the content that was put and is not yet committed, by path.
	waiting sync.Map
	// purged has the id of the agent's last purge, as a string, when the store was opened.
	purged  atomic.Value
	closing sync.Once
}

// Open connects to the database at a postgres:// URL, and creates foldlog's
// schema there if it is missing. What the URL leaves out comes from the PG
// variables and ~/.pgpass, as for psql.
//
// An agent that is not there yet is empty, and its first write adds it. The
// empty name stands for the database's only agent.
func Open(ctx context.Context, url, agent string, opts Options) (*Store, error) {
	if plain.HasControl(agent) || !utf8.ValidString(agent) || len(agent) > 200 {
		return nil, fmt.Errorf("%w agent id %q: it must be one short line", eventlog.ErrInvalid, plain.Clip(agent, 60))
	}
	s := &Store{opts: opts, agent: agent, turn: make(chan struct{}, 1)}
	config, err := s.configure(url)
	if err != nil {
		return nil, err
	}
	if s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	if err = s.run(ctx, s.prepareSchema); err == nil && agent == "" {
		err = s.chooseAgent(ctx)
	}
	if err != nil {
		s.pool.Close()
		return nil, err
	}
	sum := sha256.Sum256([]byte("foldlog agent " + s.agent))
	s.key = int64(binary.BigEndian.Uint64(sum[:]) >> 1)
	return s, nil
}

func (s *Store) chooseAgent(ctx context.Context) error {
	agents, err := s.Agents(ctx)
	switch {
	case err != nil:
		return err
	case len(agents) == 0:
		err = fmt.Errorf("agent %w: %s holds none yet", eventlog.ErrNotFound, s.place)
		return remedy.Run(err, "add one from its repo", "foldlog", "store", "load")
	case len(agents) > 1:
		err = fmt.Errorf("%w: %s holds %d agents, and none was named: %s", eventlog.ErrInvalid, s.place, len(agents), plain.Clip(fmt.Sprintf("%q", agents), 400))
		return remedy.Repeat(err, "name one", "agent", "NAME")
	}
	s.agent, s.known = agents[0], true
	var purged []byte
	err = s.run(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT `+lastPurge, s.agent).Scan(&purged)
	})
	s.purged.Store(string(purged))
	return err
}

// Agents lists the agents in the database, by name.
func (s *Store) Agents(ctx context.Context) (agents []string, err error) {
	err = s.run(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT name FROM foldlog.agents ORDER BY name`)
		agents, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return agents, err
}

// AgentID returns the agent's name.
func (s *Store) AgentID() string { return s.agent }

// Existed reports whether the agent was in the database when it was opened.
func (s *Store) Existed() bool { return s.known }

// String returns the database's URL, without password or parameters.
func (s *Store) String() string { return s.place }

// CacheDir returns a private local folder whose files can always be rebuilt, or the empty string if there is none.
func (s *Store) CacheDir() string {
	root := s.opts.Cache
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		root = filepath.Join(user, "foldlog")
	}
	sum := sha256.Sum256([]byte(s.id + s.agent))
	dir := filepath.Join(root, hex.EncodeToString(sum[:12]))
	if os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	s.dropCachesIfPurged(dir)
	return dir
}

// Close waits for a writer that is at work, and ends the connections.
func (s *Store) Close() error {
	s.closing.Do(func() {
		s.turn <- struct{}{}
		defer func() { <-s.turn }()
		s.keeper.release()
		s.changes.close()
		s.pool.Close()
	})
	return nil
}

func (s *Store) warn(format string, args ...any) {
	if s.opts.Warn != nil {
		s.opts.Warn(fmt.Sprintf(format, args...))
	}
}

func (o *Options) fillDefaults() {
	o.RetryFor = cmp.Or(o.RetryFor, 30*time.Second)
	o.StallAfter = cmp.Or(o.StallAfter, 10*time.Second)
	o.LockWait = cmp.Or(o.LockWait, time.Minute)
}
