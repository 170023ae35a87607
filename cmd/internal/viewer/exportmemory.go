package viewer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// memoryPack is the memory of an export, while it is packed.
type memoryPack struct {
	shelf shelf
	// cards are those that are listed and searched.
	cards []card
	words *concordance
	// places has the number of the piece with each page, by any name that leads to it.
	places map[string]int
}

// memories packs the newest facts and entities, then the others that the file names. It counts the live ones that are left out.
func (e *exporter) memories(ctx context.Context, cards []card) (left int, err error) {
	entities := facetsOf(cards).Entities
	chosen := slices.Concat(cards[:min(entities, e.entities)], cards[entities:min(len(cards), entities+e.facts)])
	pack := memoryPack{shelf: shelf{pieces: &e.pieces, name: "memos"}, cards: []card{}, words: newConcordance(e.languages), places: map[string]int{}}
	if e.opts.Memo != "" { // the first page is packed first, however old it is
		first, err := e.recollection.memo(ctx, e.opts.Memo)
		if err != nil {
			return 0, err
		}
		e.packMemo(&pack, e.opts.Memo, first)
	}
	for _, c := range chosen {
		if pack.shelf.size >= e.memoryBytes {
			break
		}
		m, err := e.recollection.memo(ctx, c.Name)
		if err != nil {
			return 0, fmt.Errorf("the memory of %s: %w", c.Name, err)
		}
		e.packMemo(&pack, c.Name, m)
		pack.list(c, m)
		for _, link := range m.Links {
			if link.Status == memory.Live && link.Note != "" { // recall finds it
				e.namedMemos = append(e.namedMemos, link.ID)
			}
		}
	}
	facets := facetsOf(pack.cards)
	if err := e.namedMemories(ctx, &pack); err != nil {
		return 0, err
	}
	pack.shelf.flush()
	e.pieces.add("cards", pack.cards)
	e.pieces.add("memo-places", pack.places)
	e.pieces.add("memo-words", pack.words)
	e.pieces.add("facets", facets)
	return len(cards) - facets.Facts - facets.Entities, nil
}

// namedMemories packs, while there is room, the relations with notes and whatever else a link leads to, such as a superseded fact.
func (e *exporter) namedMemories(ctx context.Context, pack *memoryPack) error {
	room := e.facts
	for i := 0; i < len(e.namedMemos) && room > 0 && pack.shelf.size < e.memoryBytes; i++ {
		name := e.namedMemos[i]
		if _, packed := pack.places[name]; packed {
			continue
		}
		m, err := e.recollection.memo(ctx, name)
		if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrDamaged) { // a relation may end at a mere name
			continue
		}
		if err != nil {
			return fmt.Errorf("the memory of %s: %w", name, err)
		}
		room--
		e.packMemo(pack, name, m)
		if m.Kind == kindRelation {
			pack.list(m.card, m)
		}
	}
	return nil
}

// packMemo packs a page under the name that it was asked for by, and remembers where it leads.
func (e *exporter) packMemo(pack *memoryPack, name string, m memo) {
	if _, packed := pack.places[name]; packed {
		return
	}
	pack.places[name] = pack.shelf.put(struct {
		Asked string `json:"asked"`
		memo
	}{name, m})
	for _, live := range m.Live {
		e.namedMemos = append(e.namedMemos, live.Name)
	}
	for _, link := range m.Links {
		e.namedMemos = append(e.namedMemos, link.From, link.To)
	}
}

// list adds a card, with the texts that recall reads.
func (pack *memoryPack) list(c card, m memo) {
	texts := append([]string{m.Text}, m.Tags...)
	if m.Kind != kindRelation {
		texts = append(texts, m.Title)
	}
	if m.Entity {
		texts = append(append(texts, m.Name), m.Also...)
	}
	for _, p := range m.Props {
		if p[0] == "pattern_key" {
			texts = append(texts, p[1])
		}
	}
	pack.words.add(len(pack.cards), texts...)
	pack.cards = append(pack.cards, c)
}
