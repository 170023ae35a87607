package pgstore

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/foldlog/foldlog/eventlog"
)

//go:embed schema.sql
var schema string

// schemaVersion is the version that schema.sql records.
const schemaVersion = 1

// prepareSchema checks the schema's version, and creates the schema if it is missing.
// Once it exists, this costs one query.
func (s *Store) prepareSchema(ctx context.Context, conn *pgx.Conn) error {
	var version int
	var fsync bool
	var purged []byte
	look := func() error {
		return conn.QueryRow(ctx, `
			SELECT version, id::text, current_setting('fsync')::bool, EXISTS (SELECT FROM foldlog.agents WHERE name = $1), `+lastPurge+`
			FROM foldlog.versions ORDER BY version DESC LIMIT 1`, s.agent).Scan(&version, &s.id, &fsync, &s.known, &purged)
	}
	err := look()
	if code(err) == codeNoTable {
		if err = createSchema(ctx, conn); err == nil {
			err = look()
		}
	}
	if err != nil {
		return err
	}
	if version > schemaVersion {
		return fmt.Errorf("%w: %s has version %d of the schema, which needs a newer version of foldlog", eventlog.ErrDamaged, s.place, version)
	}
	s.purged.Store(string(purged))
	if !fsync {
		s.warn("%s runs with fsync off, so a power cut there can lose acknowledged records", s.place)
	}
	return nil
}

// createSchema creates the schema once, even if many workers start together. It is a single
// message to the server, so a worker that stalls cannot leave it half done.
// An administrator may have made the empty schema, for a role that may not.
func createSchema(ctx context.Context, conn *pgx.Conn) error {
	return conn.PgConn().Exec(ctx, `DO $create$ BEGIN
		PERFORM pg_advisory_xact_lock(hashtext('foldlog'), 0);
		IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'foldlog') THEN
			CREATE SCHEMA foldlog;
		END IF;
		IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'foldlog' AND tablename = 'versions') THEN
			`+schema+`
		END IF;
	END $create$`).Close()
}
