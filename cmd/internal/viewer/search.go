package viewer

import (
	"context"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

// query picks nodes. An exported page has no index, and matches only their briefs, in page/file.js.
type query struct {
	words        string
	kind, status string
	limit        int
}

type found struct {
	Items []lineage.Brief `json:"items"`
	More  bool            `json:"more"`
}

// search returns the newest nodes whose brief holds every word, so that a part of a word or of an id
// will do. After them come the others that the search operation finds, the best first.
func (v *view) search(ctx context.Context, q query) (found, error) {
	matches := matcher(q.words)
	listed, err := service.Do(ctx, v.on(v.g), service.List{Kind: q.kind, Limit: q.limit + 1, Where: func(b lineage.Brief) bool {
		b = shorten(b)
		return q.allows(b) && matches([]string{string(b.ID), b.Kind, string(b.Status), b.Title}, b.Facts, b.Details)
	}})
	items, seen := []lineage.Brief{}, map[fold.ID]bool{}
	for _, node := range listed {
		items = append(items, shorten(node.Brief))
		seen[node.ID] = true
	}
	if err == nil && len(items) <= q.limit && strings.TrimSpace(q.words) != "" {
		var ranked []service.Match
		ranked, err = service.Do(ctx, v.on(v.g), service.Search{Query: q.words, Kind: q.kind, Top: mostRanked, All: true})
		for _, match := range ranked {
			if !seen[match.ID] && q.allows(match.Brief) {
				items = append(items, shorten(match.Brief))
			}
		}
	}
	return found{items[:min(len(items), q.limit)], len(items) > q.limit}, err
}

// mostRanked bounds the matches that are ranked before a status picks among them.
const mostRanked = 500

func (q query) allows(b lineage.Brief) bool {
	return q.status == "" || b.Status == fold.Status(q.status)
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
