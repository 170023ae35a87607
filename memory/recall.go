package memory

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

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

	// The rest are for [Memory.Recall] alone. Since and Until keep to what was written between them.
	Since, Until time.Time
	// Hops adds the entities and facts that lie up to so many relations from the entities that the text names, or else from the best match.
	Hops int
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
	// Via is the relation that led to it, if [Query.Hops] did.
	Via string `json:"via,omitempty"`
}

// Recall ranks the facts, the entities and the notes of relations against a
// query, best first. The time and the subject that the query names count too. It
// returns only those that share a word or a subject with it, unless the query
// asks about a time alone, or for neighbours.
func (m *Memory) Recall(ctx context.Context, q Query) ([]Hit, error) {
	top, err := q.top()
	if err != nil {
		return nil, err
	}
	return read(ctx, m, func(x *index) ([]Hit, error) {
		scope := x.scopeOf(q)
		subjects, starts := x.subjects(q.Text)
		question := fulltext.Question{Text: q.Text, Now: x.now, Subjects: subjects}
		var via map[int64]string
		if q.Hops > 0 {
			if len(starts) == 0 {
				for _, best := range x.corpus.Find(question, 1, scope) {
					starts = x.endsOf(x.at(best.Row))
				}
			}
			question.Related, via = x.nearby(starts, q.Hops)
		}
		hits := []Hit{}
		for _, match := range x.corpus.Find(question, top, scope) {
			hits = append(hits, Hit{x.fact(x.at(match.Row)), match.Score, match.Snippet, via[match.Row]})
		}
		return hits, nil
	})
}

func (x *index) scopeOf(q Query) fulltext.Scope {
	c := condition{sql: "true"}
	switch kindKey(q.Kind) {
	case "entity":
		c, q.Kind = condition{"class = ?", []any{classEntity}}, ""
	case "relation":
		c, q.Kind = condition{"class = ?", []any{classRelation}}, ""
	}
	c = x.narrow(c, Filter{Kind: q.Kind, Tags: q.Tags, All: q.All, Since: q.Since, Until: q.Until})
	// The plus keeps SQLite from running the text search once for each tagged line.
	c.sql = strings.ReplaceAll(c.sql, hasMark, "+"+hasMark)
	return x.scope(c)
}

func (x *index) scope(c condition) fulltext.Scope {
	return fulltext.Scope{Table: "lines", Where: c.sql, Args: c.args, Load: func(row int64) fulltext.Doc { return x.at(row).doc() }}
}
