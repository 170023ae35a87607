package viewer

import (
	"context"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

// query picks nodes. An exported page applies the same rule, in page/file.js.
type query struct {
	words        string // each must be somewhere in the node's brief, in any letter case
	kind, status string
	limit        int
}

type found struct {
	Items []lineage.Brief `json:"items"`
	More  bool            `json:"more"`
}

// search returns the newest nodes that match.
func (v *view) search(ctx context.Context, q query) (found, error) {
	f, matches := found{Items: []lineage.Brief{}}, matcher(q.words)
	for node := range v.g.Newest(q.kind) {
		if err := ctx.Err(); err != nil {
			return f, err
		}
		b := v.brief(node)
		if q.status != "" && b.Status != fold.Status(q.status) {
			continue
		}
		if !matches([]string{string(b.ID), b.Kind, string(b.Status), b.Title}, b.Facts, b.Details) {
			continue
		} else if f.More = len(f.Items) == q.limit; f.More {
			break
		}
		f.Items = append(f.Items, b)
	}
	return f, nil
}

// matcher makes a test for texts that hold every word of a query, in any letter case.
func matcher(query string) func(texts ...[]string) bool {
	words := strings.Fields(strings.ToLower(query))
	return func(texts ...[]string) bool {
		if len(words) == 0 {
			return true
		}
		text := strings.ToLower(strings.Join(slices.Concat(texts...), " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
}
