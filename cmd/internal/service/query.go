package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/query"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

type runQuery struct {
	SQL     string `key:"sql,stdin" model:"one SELECT, in SQLite's dialect" help:"one SELECT, in SQLite's dialect"`
	Schema  bool   `key:"schema" model:"get the tables and their columns, with examples, and run nothing" help:"print the tables, with examples"`
	Limit   int    `key:"limit" min:"0" default:"1000" model:"at most so many rows; 1000 by default" help:"at most <N> rows; 0 is no limit"`
	Seconds int    `key:"timeout" min:"0" help:"stop after so many <SECONDS>; 30 by default"`
	CSV     bool   `key:"csv,shell" help:"print CSV"`
}

// queried is the rows of a query, or else the schema.
type queried struct {
	*query.Result
	schema string
}

func (q queried) MarshalJSON() ([]byte, error) {
	if q.Result == nil {
		return json.Marshal(map[string]string{"schema": q.schema})
	}
	return q.Result.MarshalJSON()
}

func (runQuery) about() About {
	return reading(Model, "query [SQL]", "Ask anything of the graph, the events and the facts, in read-only SQL", `"SELECT status, count(*) FROM patches GROUP BY status"`)
}

func (r runQuery) do(ctx context.Context, c *call) (queried, error) {
	if r.Schema == (strings.TrimSpace(r.SQL) != "") {
		return queried{}, remedy.Run(Usage("give either a query or the option schema"), "see the tables", "foldlog", "query", "--schema")
	}
	if r.CSV && !c.scope.Printed {
		return queried{}, Usage("choose one of --json and --csv")
	}
	if r.Schema {
		return queried{schema: query.Schema()}, nil
	}
	from := query.Source{Graph: c.graph, Log: c.ledger.Store(), Prices: c.prices, Facts: func(ctx context.Context) ([]memory.Fact, error) {
		return c.memory.List(ctx, memory.Filter{All: true})
	}}
	const longest = 24 * 60 * 60
	result, err := query.Run(ctx, from, r.SQL, query.Limits{Rows: r.Limit, Time: time.Duration(min(cmp.Or(r.Seconds, 30), longest)) * time.Second})
	switch {
	case errors.Is(err, query.ErrTimeLimit):
		return queried{}, remedy.Repeat(err, "give it longer", "timeout", "SECONDS")
	case errors.Is(err, ledger.ErrInvalid):
		return queried{}, remedy.Run(err, "see the tables", "foldlog", "query", "--schema")
	case err != nil || !result.Cut:
		return queried{Result: result}, err
	}
	cut := remedy.Repeat(fmt.Errorf("the query reached its limit of %s, and there are more", plain.Count(r.Limit, "row")), "get them all", "limit", "0")
	if c.Caller == Stream { // its reply has no place for a warning
		return queried{}, fmt.Errorf("%w result: %w", ledger.ErrInvalid, cut)
	}
	if c.Caller == Shell {
		c.warn(remedy.Explain(cut))
	}
	return queried{Result: result}, nil
}

func (r runQuery) print(out *screen.Screen, q queried) {
	switch {
	case q.Result == nil:
		out.Text(q.schema)
	case r.CSV:
		out.Content([]byte(q.CSV()))
	default:
		printRows(out, q.Result)
	}
}

func printRows(out *screen.Screen, result *query.Result) {
	rows := [][]string{result.Columns}
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cell.Text
			if !cell.IsText {
				cells[i] = cmp.Or(cell.Text, "NULL")
			}
			if i < len(row)-1 { // one long text would widen every row
				cells[i] = plain.Clip(cells[i], 120)
			}
		}
		rows = append(rows, cells)
	}
	if result.Cut {
		out.Line("The first %s; there are more.", plain.Count(len(result.Rows), "row"))
	}
	out.Table("", rows)
}
