package memory

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory/internal/fulltext"
)

// Query is a search.
type Query struct {
	// Text is a word, a name or a whole question. Nothing in it is syntax.
	Text string
	Top  int // how many to return; 0 means 5
	// Kind keeps to one kind of fact or node, to one type of entity, or to "entity" or "relation".
	Kind string
	Tags []string // a fact must have them all; nodes have none
	// All adds what is superseded, forgotten, ended or tombstoned.
	All bool
}

func (q Query) top() (int, error) {
	if strings.TrimSpace(q.Text) == "" {
		return 0, fmt.Errorf("%w query: it is empty", ledger.ErrInvalid)
	}
	if q.Top < 0 {
		return 0, fmt.Errorf("%w query: it asks for %d results", ledger.ErrInvalid, q.Top)
	}
	return cmp.Or(q.Top, 5), nil
}

// Hit is a fact that answers a query.
type Hit struct {
	Fact
	Score   float64 `json:"score"` // higher is better, within one answer
	Snippet string  `json:"snippet"`
}

// Recall ranks the facts, the entities and the notes of relations against a
// query, best first. It returns only those that share a word with it.
func (m *Memory) Recall(ctx context.Context, q Query) ([]Hit, error) {
	top, err := q.top()
	if err != nil {
		return nil, err
	}
	c := condition{sql: "true"}
	switch kindKey(q.Kind) {
	case "entity":
		c, q.Kind = condition{"class = ?", []any{classEntity}}, ""
	case "relation":
		c, q.Kind = condition{"class = ?", []any{classRelation}}, ""
	}
	c = Filter{Kind: q.Kind, Tags: q.Tags, All: q.All}.narrow(c)
	// The plus keeps SQLite from running the text search once for each tagged line.
	c.sql = strings.ReplaceAll(c.sql, hasMark, "+"+hasMark)
	return read(ctx, m, func(x *index) ([]Hit, error) {
		hits := []Hit{}
		for _, match := range x.corpus.Find(q.Text, top, x.scope(c)) {
			hits = append(hits, Hit{x.fact(x.at(match.Row)), match.Score, match.Snippet})
		}
		return hits, nil
	})
}

func (x *index) scope(c condition) fulltext.Scope {
	return fulltext.Scope{Table: "lines", Where: c.sql, Args: c.args, Load: func(row int64) fulltext.Doc { return x.at(row).doc() }}
}
