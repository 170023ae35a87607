package fulltext

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Scope is the documents that a search may return.
type Scope struct {
	// Table has a row for each document, under the same rowid. Where, with its
	// Args, is a condition on that row, which it calls "it".
	Table, Where string
	Args         []any
	Load         func(row int64) Doc
}

// Match is a document that answers a query.
type Match struct {
	Row     int64
	Score   float64
	Snippet string
}

const (
	// shortlist is how many of FTS5's best are read closely.
	shortlist = 100
	// scanned bounds the matches that FTS5 scores, newest first, when every word of a query is common.
	scanned = 20_000
)

// Find returns the best matches, best first. Among equals the newest comes first.
func (c *Corpus) Find(question Question, top int, in Scope) []Match {
	q := c.parse(question)
	limit := max(shortlist, min(top, 1<<30)+shortlist/2)
	rows := slices.Concat(c.candidates(q, limit, in), c.inPeriods(q, limit, in), c.ofSubjects(q, limit, in), c.inScope(slices.Collect(maps.Keys(q.related)), in))
	matches := c.rank(q, rows, in)
	matches = matches[:min(top, len(matches))]
	for i := range matches {
		d := in.Load(matches[i].Row)
		matches[i].Snippet = c.snippet(q, cmp.Or(d.Text, d.Title))
	}
	return matches
}

// rank reads the candidates, and then the neighbours of the best.
func (c *Corpus) rank(q *query, rows []int64, in Scope) []Match {
	const leaders = 10
	readings := map[int64]*reading{}
	read := func(rows []int64) {
		for _, row := range rows {
			if readings[row] == nil {
				readings[row] = c.read(q, row, in.Load(row))
			}
		}
	}
	read(rows)
	matches := q.order(readings)
	var around []int64
	for _, m := range matches[:min(leaders, len(matches))] {
		around = append(around, m.Row-2, m.Row-1, m.Row+1, m.Row+2)
	}
	read(c.inScope(around, in))
	return q.order(readings)
}

// inScope returns those of some rows that are documents in scope.
func (c *Corpus) inScope(rows []int64, in Scope) []int64 {
	if len(rows) == 0 {
		return nil
	}
	list, _ := json.Marshal(rows)
	query := "SELECT it.rowid FROM " + in.Table + " AS it NOT INDEXED WHERE it.rowid IN (SELECT value FROM json_each(?)) AND " + in.Where
	return c.numbers(query, append([]any{string(list)}, in.Args...))
}

func (c *Corpus) numbers(query string, args []any) (rows []int64) {
	for scan := range c.DB.Rows(query, args...) {
		rows = append(rows, 0)
		scan(&rows[len(rows)-1])
	}
	return rows
}

// candidates lists the documents worth reading. In a large corpus, words that
// a great many documents have only choose among those that rarer words find.
func (c *Corpus) candidates(q *query, limit int, in Scope) (rows []int64) {
	rare, common := q.split()
	rows = c.best(join(rare, "OR"), limit, scanned, in)
	newest := max(limit, scanned/2)
	switch {
	case len(common) == 0:
	case len(rows) == 0:
		rows = append(c.best("head: ("+join(common, "OR")+")", limit, newest, in), c.best(join(common, "OR"), limit, newest, in)...)
	case len(rows) == limit:
		rows = append(rows, c.best("("+join(rare, "OR")+") AND ("+join(common, "OR")+")", limit, scanned, in)...)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// best returns the rows that FTS5 ranks highest among the newest matches.
func (c *Corpus) best(match string, limit, newest int, in Scope) []int64 {
	return c.rows(`SELECT row FROM (SELECT found.rowid AS row, bm25(docs, 2, 1) AS score %s ORDER BY found.rowid DESC LIMIT ?)
		ORDER BY score, row DESC LIMIT ?`, "docs", match, in, newest, limit)
}

// rows runs a query whose %s stands for the matches of an FTS5 table, as "found", that are in scope.
func (c *Corpus) rows(format, table, match string, in Scope, limits ...any) []int64 {
	if match == "" {
		return nil
	}
	from := fmt.Sprintf("FROM %s(?) AS found CROSS JOIN %s AS it ON it.rowid = found.rowid WHERE %s", table, in.Table, in.Where)
	return c.numbers(fmt.Sprintf(format, from), slices.Concat([]any{match}, in.Args, limits))
}

// join quotes each term, so that none is syntax.
func join(terms []string, operator string) string {
	if len(terms) == 0 {
		return ""
	}
	return `"` + strings.Join(terms, `" `+operator+` "`) + `"`
}
