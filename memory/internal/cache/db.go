package cache

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"
)

// DB is one connection. After a statement fails the rest do nothing, and
// [Cache.Use] reports the failure, so that callers need not check each one.
type DB struct {
	pool       *sql.DB
	conn       *sql.Conn
	schema     string
	statements map[string]*sql.Stmt
	inTx, made bool
	wait       time.Duration // for another process's lock; zero until it is set
	queue      queue
	err        error
}

// Err returns the first failure.
func (db *DB) Err() error { return db.err }

// Fail notes a failure, unless it is nil or not the first.
func (db *DB) Fail(err error) {
	if db.err == nil {
		db.err = err
	}
}

// limitWait ends a wait for another process's lock just after the context's deadline, since SQLite cannot be interrupted in it.
func (db *DB) limitWait(ctx context.Context) {
	wait := 2 * time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, max(0, time.Until(deadline))+20*time.Millisecond)
	}
	if wait != db.wait {
		// The last two read the file, so they must come after the first.
		db.script(fmt.Sprintf("PRAGMA busy_timeout = %d; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536", wait.Milliseconds()))
	}
	if db.err == nil {
		db.wait = wait
	}
}

// statement returns a statement that may run at once.
func (db *DB) statement(query string) *sql.Stmt {
	db.drain()
	return db.prepared(query)
}

func (db *DB) prepared(query string) *sql.Stmt {
	if db.err != nil {
		return nil
	}
	s := db.statements[query]
	if s == nil {
		s, db.err = db.conn.PrepareContext(context.Background(), query)
		if s != nil {
			db.statements[query] = s
		}
	}
	return s
}

// Exec runs a statement, and returns how many rows it changed.
func (db *DB) Exec(query string, args ...any) (changed int64) {
	if s := db.statement(query); s != nil {
		var result sql.Result
		result, db.err = s.Exec(args...)
		if db.err == nil {
			changed, db.err = result.RowsAffected()
		}
	}
	return changed
}

// Scan copies the columns of a row.
type Scan func(into ...any)

// Rows yields each row of a query. The loop must not run the same query.
func (db *DB) Rows(query string, args ...any) iter.Seq[Scan] {
	return func(yield func(Scan) bool) {
		s := db.statement(query)
		if s == nil {
			return
		}
		rows, err := s.Query(args...)
		db.Fail(err)
		if err != nil {
			return
		}
		defer rows.Close()
		scan := func(into ...any) {
			if err := rows.Scan(into...); err != nil {
				db.Fail(fmt.Errorf("%w: %w", ErrCorrupt, err))
			}
		}
		for db.err == nil && rows.Next() && yield(scan) {
		}
		db.Fail(rows.Err())
	}
}

// One returns the first column of a query's first row, or the zero value.
func One[T any](db *DB, query string, args ...any) (value T) {
	for scan := range db.Rows(query, args...) {
		scan(&value)
		break
	}
	return value
}

// Begin starts a transaction, and returns what the last [Commit] saved. One
// that will write waits for other writers, and makes the tables if there are none.
func Begin[T any](db *DB, write bool) (state T) {
	db.Rollback()
	if write {
		db.Exec("BEGIN IMMEDIATE")
	} else {
		db.Exec("BEGIN")
	}
	db.inTx = db.err == nil
	db.made = One[bool](db, "SELECT count(*) FROM sqlite_schema WHERE name = 'state'")
	if db.made {
		if err := json.Unmarshal(One[[]byte](db, "SELECT json FROM state"), &state); err != nil {
			db.Fail(errors.Join(ErrCorrupt, err))
		}
	} else if write {
		db.made = true
		db.script("CREATE TABLE state(json BLOB); INSERT INTO state VALUES ('{}');" + db.schema)
	}
	return state
}

// Commit ends a transaction that wrote, and saves how far the cache has come.
func Commit[T any](db *DB, state T) {
	data, err := json.Marshal(state)
	db.Fail(err)
	db.Exec("UPDATE state SET json = ?", data)
	db.Exec("COMMIT")
	db.inTx = db.err != nil
}

// Empty removes every row, inside a transaction that writes.
func (db *DB) Empty() {
	var drops string
	// A virtual table goes first, and takes its own tables with it.
	for scan := range db.Rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != 'state' ORDER BY rootpage") {
		var name string
		scan(&name)
		drops += fmt.Sprintf("DROP TABLE IF EXISTS %q;", name)
	}
	db.script(drops + db.schema)
}

func (db *DB) script(statements string) {
	db.drain()
	if db.err == nil {
		_, db.err = db.conn.ExecContext(context.Background(), statements)
	}
}

// Rollback ends the transaction, if there is one.
func (db *DB) Rollback() {
	db.drain()
	if db.inTx {
		_, _ = db.conn.ExecContext(context.Background(), "ROLLBACK") // a failed statement may have done it
		db.inTx = false
	}
}

// Made reports whether the transaction found the tables, or made them.
func (db *DB) Made() bool { return db.made }
