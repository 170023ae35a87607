package viewer

import (
	"context"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// indexedCard is a fact or an entity of an export, and the number of the piece that has it in full.
type indexedCard struct {
	card
	Piece int `json:"piece"`
}

// memories packs the newest facts and entities, and counts the others.
func (e *exporter) memories(ctx context.Context, cards []card) (left int, err error) {
	entities := facetsOf(cards).Entities
	chosen := slices.Concat(cards[:min(entities, e.entities)], cards[entities:min(len(cards), entities+e.facts)])
	if e.opts.Memo != "" { // the first page is packed first, however old it is
		first, err := e.recollection.memo(ctx, e.opts.Memo)
		if err != nil {
			return 0, err
		} else if first.State != memory.Live {
			return 0, fmt.Errorf("%w: %s is %s, and a file holds only what is live; name its newest version, or use --serve", ledger.ErrInvalid, first.Name, first.State)
		}
		isFirst := func(c card) bool { return c.Name == first.Name }
		if i := slices.IndexFunc(cards, isFirst); i >= 0 {
			chosen = slices.Insert(slices.DeleteFunc(chosen, isFirst), 0, cards[i])
		}
	}
	shelf, index := shelf{pieces: &e.pieces, name: "memos"}, []indexedCard{}
	for _, c := range chosen {
		if shelf.size >= e.memoryBytes {
			break
		}
		m, err := e.recollection.memo(ctx, c.Name)
		if err != nil {
			return 0, fmt.Errorf("the memory of %s: %w", c.Name, err)
		}
		m.Name = c.Name
		index = append(index, indexedCard{c, shelf.put(m)})
	}
	shelf.flush()
	e.pieces.add("cards", index)
	e.pieces.add("facets", facetsOf(chosen[:len(index)]))
	return len(cards) - len(index), nil
}
