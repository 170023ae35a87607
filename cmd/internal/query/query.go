// Package query answers read-only SQL over the graph, the events and the facts.
// Its tables are virtual: each row is made from the graph when SQLite asks for it.
package query

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// Source is what the tables read. The functions are called only if a query needs them.
type Source struct {
	Graph  *fold.Graph
	Log    eventlog.Reader
	Facts  func(context.Context) ([]memory.Fact, error)
	Prices func() lineage.Prices
}

// Limits bounds one query.
type Limits struct {
	Rows int // 0 is no limit
	Time time.Duration
}

// The bounds that no caller changes, in bytes.
const (
	maxValue  = 32 << 20
	maxResult = 256 << 20
)

// ErrTimeLimit says that a query was stopped.
var ErrTimeLimit = errors.New("the query reached its time limit")

// Run answers a query. It fails with [eventlog.ErrDenied] for anything but reading the tables.
func Run(ctx context.Context, from Source, statement string, limits Limits) (*Result, error) {
	if severalStatements().MatchString(quotedOrComment().ReplaceAllString(statement, " ")) {
		return nil, fmt.Errorf("%w query: it has several statements, and only one can be answered", eventlog.ErrInvalid)
	}
	limited, cancel := context.WithTimeout(ctx, limits.Time)
	defer cancel()
	// The driver does not say which collation a comparison has, and the graph's indexes know only the binary one.
	s := newSession(limited, from, !strings.Contains(strings.ToLower(statement), "collate"))
	db := sql.OpenDB(connector{s})
	defer db.Close()
	conn, err := open(limited, db, s)
	var result *Result
	if err == nil {
		defer conn.Close()
		result, err = s.answer(conn, statement, limits.Rows)
	}
	switch {
	case err == nil && s.err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("%w of %s", ErrTimeLimit, limits.Time)
	case s.err != nil:
		return nil, s.err
	}
	return nil, fmt.Errorf("%w query: %s", eventlog.ErrInvalid, sqliteMessage(err))
}

// The driver would run every statement, and return the rows of only the last.
var (
	quotedOrComment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`'[^']*'|"[^"]*"|\x60[^\x60]*\x60|\[[^\]]*\]|--.*|(?s:/\*.*?(\*/|$))`)
	})
	severalStatements = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^;\s]\s*;[;\s]*[^;\s]`) })
)

// sqliteMessage drops the driver's wrapping, as in "SQL logic error: no such table: x (1)".
func sqliteMessage(err error) string {
	failed, fromSQLite := errors.AsType[*sqlite.Error](err)
	if !fromSQLite {
		return err.Error()
	}
	return strings.TrimSuffix(strings.TrimPrefix(failed.Error(), "SQL logic error: "), fmt.Sprintf(" (%d)", failed.Code()))
}

// connector opens an empty database in memory, on a driver that knows only this session's tables.
type connector struct{ s *session }

// Connect turns off the rule by which a misspelt column in double quotes would be taken for a text.
func (c connector) Connect(context.Context) (driver.Conn, error) {
	return c.Driver().Open(":memory:?_dqs=0")
}

func (c connector) Driver() driver.Driver {
	d := new(sqlite.Driver)
	_ = d.RegisterModule("foldlog", module(c)) // it fails only for a name that is taken
	_ = d.RegisterScalarFunction("foldlog_answer", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		work := c.s.work
		c.s.work = func() {}
		work()
		return int64(0), nil
	})
	return d
}

// open declares the tables, and then forbids everything but reading.
func open(ctx context.Context, db *sql.DB, s *session) (*sql.Conn, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	var setUp strings.Builder
	for _, t := range s.tables {
		fmt.Fprintf(&setUp, "CREATE VIRTUAL TABLE %s USING foldlog;", t.describe().name)
	}
	_, err = conn.ExecContext(ctx, setUp.String()+"PRAGMA query_only = true")
	_, attachErr := sqlite.Limit(conn, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	_, lengthErr := sqlite.Limit(conn, sqlite3.SQLITE_LIMIT_LENGTH, maxValue)
	guardErr := conn.Raw(func(raw any) error { return raw.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(s.authorize) })
	if err := errors.Join(err, attachErr, lengthErr, guardErr); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (s *session) authorize(action sqlite.AuthorizerActionCode, _, _, _, _ string) sqlite.AuthorizerReturnCode {
	switch action {
	case sqlite.AuthSelect, sqlite.AuthRead, sqlite.AuthFunction, sqlite.AuthRecursive:
		return sqlite.AuthorizerOK
	}
	s.fail(errOnlyReads)
	return sqlite.AuthorizerDeny
}

var errOnlyReads = fmt.Errorf("%w: a query only reads the tables; it must be a SELECT", eventlog.ErrDenied)

// answer runs a statement from inside another. The driver obeys a context only until
// a statement's first row, and interrupting the outer one stops the inner at any row.
func (s *session) answer(conn *sql.Conn, statement string, limit int) (result *Result, err error) {
	interrupted := conn.Raw(func(raw any) error {
		s.work = func() { result, err = collect(raw.(driver.QueryerContext), statement, limit) }
		_, err := raw.(driver.ExecerContext).ExecContext(s.ctx, "SELECT foldlog_answer()", nil)
		return err
	})
	return result, cmp.Or(err, interrupted)
}

func collect(conn driver.QueryerContext, statement string, limit int) (*Result, error) {
	rows, err := conn.QueryContext(context.Background(), statement, nil)
	if err != nil {
		return nil, err
	}
	if rows == nil {
		return nil, errNoSelect
	}
	defer rows.Close()
	if len(rows.Columns()) == 0 {
		return nil, errNoSelect
	}
	result := &Result{Columns: distinct(slices.Clone(rows.Columns()))}
	values := make([]driver.Value, len(result.Columns))
	for size := 0; size <= maxResult; {
		err := rows.Next(values)
		if errors.Is(err, io.EOF) {
			return result, nil
		}
		if err != nil {
			return nil, err
		}
		if len(result.Rows) == limit && limit > 0 {
			result.Cut = true
			return result, nil
		}
		row := make([]Cell, len(values))
		for i, value := range values {
			row[i] = cellOf(value)
			size += len(row[i].Text) + 32
		}
		result.Rows = append(result.Rows, row)
	}
	return nil, fmt.Errorf("its result is over the limit of %d MiB", maxResult>>20)
}

var errNoSelect = errors.New("it has no SELECT")

// distinct numbers the columns whose name is taken, as in a join, so that JSON loses none.
func distinct(columns []string) []string {
	taken := map[string]bool{}
	for i, name := range columns {
		for n := 2; taken[columns[i]]; n++ {
			columns[i] = fmt.Sprintf("%s_%d", name, n)
		}
		taken[columns[i]] = true
	}
	return columns
}
