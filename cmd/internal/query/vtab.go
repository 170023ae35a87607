package query

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"modernc.org/sqlite/vtab"

	"github.com/foldlog/foldlog/eventlog"
)

// table is a virtual table whose rows are each made from an R.
type table[R any] struct {
	name, doc string
	columns   []column[R]
	// key must tell the rows apart, and be the same however a row was found: SQLite merges the sides of an OR by it.
	key  func(R) int64
	scan iter.Seq[R]
	// skim is a quicker scan, if there is one, whose rows have only the skimmed columns.
	skim    iter.Seq[R]
	skimmed []string
	// indexes are the ways to find rows without a scan, the best first. SQLite checks each row again.
	indexes []index[R]
	s       *session
}

type column[R any] struct {
	heading
	value func(R) vtab.Value
}

// heading is a column's name, its SQL type and its comment in the schema.
type heading struct{ name, kind, doc string }

func isTime(column string) bool { return strings.HasSuffix(column, "_ms") }

// index finds the rows whose column equals a value. With atLeast, it finds those where the column is that or more.
type index[R any] struct {
	column  string
	atLeast bool
	rows    int64 // about how many it finds, for the planner
	find    func(vtab.Value) iter.Seq[R]
}

// anyTable is a [table] of any row.
type anyTable interface {
	vtab.Table
	describe() description
}

// description is what a table says of itself.
type description struct {
	name, doc string
	columns   []heading
}

func (t *table[R]) describe() description {
	d := description{name: t.name, doc: t.doc}
	for _, c := range t.columns {
		d.columns = append(d.columns, c.heading)
	}
	return d
}

// module gives SQLite the table that it names.
type module struct{ s *session }

func (m module) Create(ctx vtab.Context, args []string) (vtab.Table, error) {
	return m.Connect(ctx, args)
}

func (m module) Connect(ctx vtab.Context, args []string) (vtab.Table, error) {
	t := m.s.tables[slices.IndexFunc(m.s.tables, func(t anyTable) bool { return t.describe().name == args[2] })]
	var columns []string
	for _, c := range t.describe().columns {
		if c.name == "status" { // as list --status takes it
			c.kind += " COLLATE NOCASE"
		}
		columns = append(columns, fmt.Sprintf("%q %s", c.name, c.kind))
	}
	return t, ctx.Declare("CREATE TABLE x(" + strings.Join(columns, ", ") + ")")
}

// scanRows is what the planner takes a whole table to hold.
const scanRows = 1_000_000

// BestIndex picks the first index that a constraint can use. Index n has the number n+1, a scan 0, and a skim -1.
// Filter gets that constraint's value, and then those that bound a time.
func (t *table[R]) BestIndex(info *vtab.IndexInfo) error {
	info.EstimatedRows, info.EstimatedCost = scanRows, scanRows
	if t.canSkim(info.ColUsed) {
		info.IdxNum = -1
	}
	at, values := -1, 0
	for n, x := range t.indexes {
		at = slices.IndexFunc(info.Constraints, func(c vtab.Constraint) bool {
			fits := x.atLeast && (c.Op == vtab.OpGE || c.Op == vtab.OpGT) || c.Op == vtab.OpEQ
			return t.s.indexed && c.Usable && fits && c.Column >= 0 && t.columns[c.Column].name == x.column
		})
		if at >= 0 {
			info.Constraints[at].ArgIndex, values = 0, 1
			info.IdxNum, info.IdxStr = int64(n+1), x.column
			info.EstimatedRows, info.EstimatedCost = x.rows, float64(x.rows)
			break
		}
	}
	for i, c := range info.Constraints {
		isBound := c.Op == vtab.OpGE || c.Op == vtab.OpGT || c.Op == vtab.OpLE || c.Op == vtab.OpLT
		if i != at && isBound && c.Usable && c.Column >= 0 && isTime(t.columns[c.Column].name) {
			info.Constraints[i].ArgIndex = values
			values++
		}
	}
	return nil
}

// canSkim takes a bit for each column that a query uses.
func (t *table[R]) canSkim(used uint64) bool {
	for i, c := range t.columns {
		if used&(1<<i) != 0 && !slices.Contains(t.skimmed, c.name) {
			return false
		}
	}
	return t.skim != nil
}

func (t *table[R]) Open() (vtab.Cursor, error) { return &cursor[R]{table: t, stop: func() {}}, nil }
func (t *table[R]) Disconnect() error          { return nil }
func (t *table[R]) Destroy() error             { return nil }

type cursor[R any] struct {
	*table[R]
	row  R
	more bool
	next func() (R, bool)
	stop func()
}

func (c *cursor[R]) Filter(number int, indexed string, values []vtab.Value) error {
	c.stop()
	for i, value := range values {
		if i > 0 || number <= 0 || isTime(indexed) {
			c.s.fail(checkTime(value))
		}
	}
	rows := c.scan
	if number < 0 {
		rows = c.skim
	}
	if number > 0 {
		rows = c.indexes[number-1].find(values[0])
	}
	c.next, c.stop = iter.Pull(rows)
	return c.Next()
}

// checkTime refuses a date as the bound of a time. SQLite puts every number before every text, so it would find all rows or none.
func checkTime(bound vtab.Value) error {
	text, isText := bound.(string)
	_, notNumber := strconv.ParseFloat(text, 64)
	if isText && notNumber != nil {
		return fmt.Errorf("%w query: a time is a number of milliseconds, and %.40q is a text; write unixepoch(DATE) * 1000", eventlog.ErrInvalid, text)
	}
	return nil
}

func (c *cursor[R]) Next() error {
	c.row, c.more = c.next()
	return c.s.stopped()
}

func (c *cursor[R]) Eof() bool { return !c.more } //nolint:revive // the driver names it

func (c *cursor[R]) Column(i int) (vtab.Value, error) {
	value := c.columns[i].value(c.row)
	return value, c.s.err
}

func (c *cursor[R]) Rowid() (int64, error) { return c.key(c.row), nil }

func (c *cursor[R]) Close() error {
	c.stop()
	return nil
}
