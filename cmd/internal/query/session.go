package query

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"iter"
	"sync"

	"modernc.org/sqlite/vtab"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

// session is the tables of one query, and what they have worked out so far.
type session struct {
	Source
	ctx     context.Context
	g       *fold.Graph
	goals   *lineage.Goals
	indexed bool // the graph's indexes may be used
	tables  []anyTable
	work    func() // what the SQL function foldlog_answer does, once
	err     error  // the first failure beneath SQLite, whose own report of it is only a text
}

func newSession(ctx context.Context, from Source, indexed bool) *session {
	s := &session{Source: from, ctx: ctx, g: from.Graph, goals: lineage.GoalsIn(from.Graph), indexed: indexed}
	s.Prices = sync.OnceValue(from.Prices)
	s.tables = []anyTable{s.nodes(), s.edges(), s.runs(), s.patches(), s.evals(), s.decisions(), s.failures(), s.calls(), s.facts(), s.events()}
	return s
}

func (s *session) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *session) stopped() error { return cmp.Or(s.err, s.ctx.Err()) }

// The columns of each type. An empty text is NULL.

func text[R any, S ~string](name, doc string, get func(R) S) column[R] {
	return column[R]{heading{name, "TEXT", doc}, func(row R) vtab.Value {
		value := get(row)
		if value == "" {
			return nil
		}
		return string(value)
	}}
}

func integer[R any](name, doc string, get func(R) int64) column[R] {
	return optional(name, doc, func(row R) (int64, bool) { return get(row), true })
}

func optional[R any](name, doc string, get func(R) (int64, bool)) column[R] {
	return column[R]{heading{name, "INTEGER", doc}, func(row R) vtab.Value {
		value, known := get(row)
		if !known {
			return nil
		}
		return value
	}}
}

func flag[R any](name, doc string, get func(R) bool) column[R] {
	return integer(name, doc, func(row R) int64 {
		if get(row) {
			return 1
		}
		return 0
	})
}

func number[R any](name, doc string, get func(R) *float64) column[R] {
	return column[R]{heading{name, "REAL", doc}, func(row R) vtab.Value {
		value := get(row)
		if value == nil {
			return nil
		}
		return *value
	}}
}

// byID is an index on a column of ids.
func byID[R any](name string, rows int64, find func(fold.ID) iter.Seq[R]) index[R] {
	return index[R]{column: name, rows: rows, find: func(value vtab.Value) iter.Seq[R] {
		if value == nil || value == "" {
			return func(func(R) bool) {}
		}
		return find(fold.ID(fmt.Sprint(value)))
	}}
}

// byInteger is an index on a column of integers. For a value of another type, which SQLite would convert, it yields all rows.
func byInteger[R any](name string, atLeast bool, all iter.Seq[R], find func(int64) iter.Seq[R]) index[R] {
	rows := int64(1)
	if atLeast {
		rows = scanRows / 10
	}
	return index[R]{name, atLeast, rows, func(value vtab.Value) iter.Seq[R] {
		n, isInteger := value.(int64)
		if !isInteger {
			return all
		}
		return find(n)
	}}
}

// one yields a row if it exists.
func one[R any](row R, exists bool) iter.Seq[R] {
	return func(yield func(R) bool) {
		if exists {
			yield(row)
		}
	}
}

func hash(parts ...string) int64 {
	h := fnv.New64a()
	for _, part := range parts {
		_, _ = h.Write(append([]byte(part), 0))
	}
	return int64(h.Sum64())
}
