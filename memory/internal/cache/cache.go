// Package cache is a disposable SQLite database. It is kept in a file where it
// can be, and in memory where it cannot, and no fault in the file reaches a caller.
package cache

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/foldlog/foldlog/eventlog"
)

// Cache opens its database when it is first used. It is safe for concurrent use.
type Cache struct {
	Path string // empty keeps it in memory
	// Locate, if it is set, gives Path at the first use.
	Locate func() string
	// Schema makes the tables. A cache with another schema needs another path.
	Schema string

	mu     sync.Mutex
	db     *DB
	closed bool
}

// ErrCorrupt is for a caller to return when what it reads makes no sense. The cache starts again.
var ErrCorrupt = errors.New("the search index is corrupt")

// Use runs f alone on the database. After a fault in the file it runs f again on an empty one.
func (c *Cache) Use(ctx context.Context, f func(*DB) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return fmt.Errorf("the memory is closed, so it is %w", eventlog.ErrReadOnly)
	}
	if c.Locate != nil {
		c.Path, c.Locate = c.Locate(), nil
	}
	for attempt := 0; ; attempt++ {
		err := c.try(ctx, f)
		for errors.Is(err, errOvertaken) {
			err = c.try(ctx, f)
		}
		_, isFault := errors.AsType[*sqlite.Error](err)
		if isFault && ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
		if !isFault && !isCorrupt(err) || c.Path == "" || ctx.Err() != nil {
			return err
		}
		_ = c.drop()
		if attempt > 0 {
			c.Path = "" // the file failed twice, so go on in memory
		} else if isCorrupt(err) {
			_, _ = os.Remove(c.Path), os.Remove(c.Path+"-journal")
		}
	}
}

// isCorrupt tells a file with wrong content from one that is busy, full or read-only.
func isCorrupt(err error) bool {
	if fault, ok := errors.AsType[*sqlite.Error](err); ok {
		switch fault.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT:
			return true
		}
	}
	return errors.Is(err, ErrCorrupt)
}

func (c *Cache) try(ctx context.Context, f func(*DB) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if c.db == nil {
		c.db, err = open(c.Path, c.Schema)
		if err != nil {
			return err
		}
	}
	c.db.err = nil
	c.db.limitWait(ctx)
	defer c.db.Rollback()
	err = f(c.db)
	if c.db.err != nil { // whatever f concluded rests on a failed query
		return c.db.err
	}
	return err
}

// URI names a file to SQLite so that no character of its path is an option.
func URI(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func open(path, schema string) (*DB, error) {
	if err := registerVFS(); err != nil {
		return nil, err
	}
	name := ":memory:"
	if path != "" {
		_ = os.MkdirAll(filepath.Dir(path), 0o777) // opening says what is wrong
		name = URI(path)
	}
	// A rollback journal, unlike a write-ahead log, can be read on a read-only or network disk.
	// With secure_delete a freed page is written too, so every page of the file has its checksum.
	pool, err := sql.Open("sqlite", name+"?vfs="+vfsName+
		"&_pragma=temp_store(memory)&_pragma=secure_delete(on)")
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &DB{pool: pool, conn: conn, schema: schema, statements: map[string]*sql.Stmt{}}, nil
}

func (c *Cache) drop() (err error) {
	if db := c.db; db != nil {
		for _, s := range db.statements {
			_ = s.Close()
		}
		c.db, err = nil, errors.Join(db.conn.Close(), db.pool.Close())
	}
	return err
}

// Close releases the database.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	return c.drop()
}
