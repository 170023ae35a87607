package viewer

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// query picks nodes. An exported page answers it from a [concordance], in page/file.js.
type query struct {
	words        string
	kind, status string
	limit        int
}

type found struct {
	Items []row `json:"items"`
	More  bool  `json:"more"`
}

// search returns the newest nodes whose brief holds every word, so that the start of a word or of an id
// will do. After them come the others that the search operation finds, the best first.
func (v *view) search(ctx context.Context, q query) (found, error) {
	matches := matcher(q.words)
	listed, err := service.Do(ctx, v.on(v.g), service.List{Kind: q.kind, Limit: q.limit + 1, Where: func(b lineage.Brief) bool {
		b = shorten(b)
		return q.allows(b) && matches([]string{string(b.ID), b.Kind, string(b.Status), b.Title}, b.Facts, b.Details)
	}})
	items, seen := []row{}, map[fold.ID]bool{}
	for _, node := range listed {
		items = append(items, v.rowOf(node.ID))
		seen[node.ID] = true
	}
	if err == nil && len(items) <= q.limit && strings.TrimSpace(q.words) != "" {
		var ranked []service.Match
		top := q.limit + 1
		if q.status != "" {
			top = max(top, mostRanked)
		}
		ranked, err = service.Do(ctx, v.on(v.g), service.Search{Query: q.words, Kind: q.kind, Top: top, All: true})
		for _, match := range ranked {
			if len(items) <= q.limit && !seen[match.ID] && q.allows(match.Brief) {
				items = append(items, v.rowOf(match.ID))
			}
		}
	}
	return found{items[:min(len(items), q.limit)], len(items) > q.limit}, err
}

// mostRanked bounds the matches that are ranked before a filter picks among them. The index scores no more than this.
const mostRanked = 20_000

func (q query) allows(b lineage.Brief) bool {
	return q.status == "" || b.Status == fold.Status(q.status)
}

// cardQuery picks facts, or entities. An exported page applies the same rule, in page/file.js.
type cardQuery struct {
	words, kind, tag string
	entities, review bool
	limit            int
}

type cardList struct {
	Items []card `json:"items"`
	Total int    `json:"total"`
}

func (q cardQuery) allows(c card) bool {
	return c.Entity == q.entities && (q.kind == "" || c.Kind == q.kind) && (q.tag == "" || slices.Contains(c.Tags, q.tag)) && (!q.review || len(c.Review) > 0)
}

// recall returns what the recall operation finds, the best first. After that come
// the newest cards that hold every word, so that the start of a word or of an id will do.
func (v *view) recall(ctx context.Context, q cardQuery) (cardList, error) {
	cards, err := v.cards()
	var hits []memory.Hit
	if err == nil && len(cards) > 0 && strings.TrimSpace(q.words) != "" {
		request := service.Recall{Query: q.words, Top: mostRanked}
		if q.entities {
			request.Kind = "entity"
		}
		hits, err = service.Do(ctx, v.service, request)
	}
	ranked, places := make([]card, len(hits)), map[string]int{}
	for i, hit := range hits {
		ranked[i], places[cmp.Or(hit.Entity, hit.ID)] = factCard(hit.Fact, proseLimit), i // a relation has no other card
	}
	var others []card
	matches := matcher(q.words)
	for _, c := range cards {
		if place, isHit := places[c.Name]; isHit {
			ranked[place] = c
		} else if q.allows(c) && matches([]string{c.Name, c.Title, c.Text}, c.Tags, c.Also) {
			others = append(others, c)
		}
	}
	picked := append(slices.DeleteFunc(ranked, func(c card) bool { return !q.allows(c) }), others...)
	return cardList{picked[:min(q.limit, len(picked))], len(picked)}, err
}

// matcher makes a test for texts that have a word that starts with each word of a query, in any letter case.
func matcher(query string) func(texts ...[]string) bool {
	words := strings.Fields(query)
	for i, word := range words {
		if spaced(word) != " " && !strings.HasSuffix(word, "+") && !strings.HasSuffix(word, "#") { // C++ is not the start of every word with a C
			words[i] = spaced(word)
		}
	}
	return func(texts ...[]string) bool {
		if len(words) == 0 {
			return true
		}
		text := spaced(strings.Join(slices.Concat(texts...), " "))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
	}
}

// spaced returns the words of a text in lower case, each after one space.
func spaced(text string) string {
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), isGap), " ")
}
