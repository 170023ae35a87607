package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// page is a list that fits in a result.
type page[T any] struct {
	Results []T    `json:"results"`
	Note    string `json:"note,omitempty" jsonschema:"why there are no results, or how to get more"`
	size    int
}

// add takes an item if there is room for it. The first is always taken: every item is clipped to fit alone.
func (p *page[T]) add(item T) bool {
	encoded, _ := json.Marshal(item)
	p.size += len(encoded) + 1
	if p.size > maxResult-300 && len(p.Results) > 0 {
		return false
	}
	p.Results = append(p.Results, item)
	return true
}

// matches makes the page of a search's hits.
func matches[Hit, T any](hits []Hit, shown func(Hit) T) page[T] {
	p := page[T]{Results: []T{}}
	for i, hit := range hits {
		if !p.add(shown(hit)) {
			p.Note = fmt.Sprintf("%d more did not fit; narrow the query", len(hits)-i)
			break
		}
	}
	if len(hits) == 0 {
		p.Note = "nothing shares a word with the query; try other words"
	}
	return p
}

// within returns a number that the model gave, or the default if it gave none.
func within(key string, n, otherwise, most int) (int, error) {
	if n < 0 || n > most {
		return 0, fmt.Errorf("%w %s %d: it must be from 1 to %d", ledger.ErrInvalid, key, n, most)
	}
	return cmp.Or(n, otherwise), nil
}

// short clips a text before it is cleaned, since it may be a megabyte long.
func short[S ~string](text S, limit int) string {
	return plain.Clip(strings.ToValidUTF8(string(text[:min(len(text), 4*limit+8)]), ""), limit)
}

func day(ms int64) string {
	if ms == 0 {
		return ""
	}
	return screen.Day(ms)
}
