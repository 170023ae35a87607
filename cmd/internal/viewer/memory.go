package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/memory"
)

const (
	linksShown = 200
	tagsShown  = 60
	// kindRelation is the kind that the memory gives a relation, when it returns one as a fact.
	kindRelation = "relation"
)

// recollection answers questions about the memory, as far as the facts stream has been read.
type recollection struct {
	service *service.Service // nil in a view of the past
	end     eventlog.Cursor
	unread  bool // the stream could not be read
	// cards has the live entities and then the live facts, each newest first.
	cards func() ([]card, error)
}

func (r *recollection) isOpen() bool { return r.service != nil }

// recollect returns last, unless the facts stream has changed since.
func recollect(ctx context.Context, store eventlog.Reader, s *service.Service, last *recollection) *recollection {
	var from eventlog.Cursor
	if last != nil {
		from = last.end
	}
	end, err := store.Read(ctx, eventlog.Facts, from, func(eventlog.Part) error { return nil })
	if errors.Is(err, eventlog.ErrReplaced) && last != nil {
		return recollect(ctx, store, s, nil)
	}
	if err != nil {
		return &recollection{service: s, unread: true, cards: func() ([]card, error) { return nil, err }} // the log can still be shown
	}
	if last != nil && last.end == end && end != (eventlog.Cursor{}) {
		return last
	}
	return &recollection{service: s, end: end, cards: keepSuccess(func() ([]card, error) { return cardsOf(ctx, s) })}
}

// card is a fact or an entity in a list.
type card struct {
	Name   string   `json:"name"` // a fact's id, or an entity's key
	Entity bool     `json:"entity"`
	Kind   string   `json:"kind"` // an entity's type
	Title  string   `json:"title"`
	Text   string   `json:"text"`
	Tags   []string `json:"tags"`
	Also   []string `json:"also"` // an entity's aliases, or the runs that taught a fact
	TimeMS int64    `json:"ts_ms"`
	// Review lists the reverted patches of the runs that taught it.
	Review []fold.ID `json:"review"`
}

func factCard(f memory.Fact, limit int) card {
	return card{
		Name: f.ID, Kind: cmp.Or(f.Kind, "fact"), Title: plain.Clip(f.Title, limit), Text: plain.Clip(f.Text, limit),
		Tags: f.Tags, Also: f.DerivedFrom, TimeMS: f.TimeMS, Review: f.Review,
	}
}

func entityCard(e memory.Entity, limit int) card {
	return card{
		Name: e.Key, Entity: true, Kind: cmp.Or(e.Type, "entity"), Title: plain.Clip(cmp.Or(e.Label, e.Key), limit),
		Text: plain.Clip(e.Body, limit), Tags: e.Tags, Also: e.Aliases, TimeMS: e.UpdatedMS,
	}
}

func cardsOf(ctx context.Context, s *service.Service) (cards []card, err error) {
	entities, err := service.Do(ctx, s, service.ListEntities{})
	if err != nil {
		return nil, err
	}
	for _, e := range entities {
		cards = append(cards, entityCard(e, 2*proseLimit))
	}
	facts, err := service.Do(ctx, s, service.ListFacts{})
	for _, f := range facts {
		cards = append(cards, factCard(f, 2*proseLimit))
	}
	return cards, err
}

// doubtedCards flags the cards anew, since a revert changes the log and not the memory.
func (v *view) doubtedCards() ([]card, error) {
	cards, err := v.recollection.cards()
	cards, doubts := slices.Clone(cards), standing.DoubtsIn(v.g)
	for i, c := range cards {
		if !c.Entity {
			cards[i].Review = doubts.About(c.Also)
		}
	}
	return cards, err
}

// facets counts what the memory can be filtered by.
type facets struct {
	Facts    int            `json:"facts"`
	Entities int            `json:"entities"`
	Review   int            `json:"review"`
	Kinds    map[string]int `json:"kinds"`
	Types    map[string]int `json:"types"`
	Tags     map[string]int `json:"tags"` // the most used
}

func facetsOf(cards []card) facets {
	f := facets{Kinds: map[string]int{}, Types: map[string]int{}, Tags: map[string]int{}}
	for _, c := range cards {
		if c.Entity {
			f.Entities++
			f.Types[c.Kind]++
		} else {
			f.Facts++
			f.Kinds[c.Kind]++
		}
		if len(c.Review) > 0 {
			f.Review++
		}
		for _, tag := range c.Tags {
			f.Tags[tag]++
		}
	}
	tags := slices.SortedFunc(maps.Keys(f.Tags), func(a, b string) int { return cmp.Or(f.Tags[b]-f.Tags[a], cmp.Compare(a, b)) })
	for _, rare := range tags[min(tagsShown, len(tags)):] {
		delete(f.Tags, rare)
	}
	return f
}

// memo is a fact or an entity in full.
type memo struct {
	card
	State     memory.Status `json:"state"`
	Conflicts []string      `json:"conflicts"`
	Props     []prop        `json:"props"`
	Versions  []memoVersion `json:"versions"`
	// Live has the versions that stand in its place, or beside it in a conflict.
	Live      []card            `json:"live"`
	Links     []memory.Relation `json:"links"`
	MoreLinks int               `json:"more_links"`
}

type memoVersion struct {
	card
	State memory.Status `json:"state"`
}

func (r *recollection) memo(ctx context.Context, name string) (memo, error) {
	if !r.isOpen() {
		return memo{}, fmt.Errorf("%q %w: a view of the past has no memory", name, eventlog.ErrNotFound)
	}
	d, err := service.Do(ctx, r.service, service.ShowFact{ID: name})
	if err != nil {
		return memo{}, err
	}
	m, extra := memo{card: factCard(d.Fact, contentLimit), State: d.Status, Conflicts: d.Conflicts, Props: []prop{}, Versions: []memoVersion{}, Live: []card{}}, d.Extra
	links := d.Relations
	if d.Entity == "" && d.Kind != kindRelation || d.Entity != "" && d.Status == memory.Live {
		around, err := service.Do(ctx, r.service, service.ShowEntity{Key: cmp.Or(d.Entity, d.ID), Hops: 1, Both: true, All: true})
		if err != nil {
			return m, err
		}
		links = around.Relations
		if d.Entity != "" {
			m.card, extra = entityCard(around.Entity, contentLimit), around.Extra
			m.Review = d.Review
		}
		for _, source := range around.Sources {
			m.Props = append(m.Props, prop{"source", plain.Clip(source, proseLimit)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(extra)) {
		m.Props = append(m.Props, flatten(key, extra[key], valueLimit)...)
	}
	for _, version := range d.Chain[max(0, len(d.Chain)-historyShown):] {
		if len(d.Chain) > 1 {
			m.Versions = append(m.Versions, memoVersion{factCard(version, proseLimit), version.Status})
		}
	}
	for _, version := range d.Chain {
		if version.Status == memory.Live && version.ID != d.ID && version.Kind != "retraction" {
			m.Live = append(m.Live, factCard(version, titleLimit))
		}
	}
	slices.SortStableFunc(links, func(a, b memory.Relation) int { return cmp.Compare(min(a.UntilMS, 1), min(b.UntilMS, 1)) }) // the ended last
	m.Links, m.MoreLinks = append([]memory.Relation{}, links[:min(linksShown, len(links))]...), max(0, len(links)-linksShown)
	return m, err
}
