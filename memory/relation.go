package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
)

// Relation joins two entities or facts. Each end is an entity's key or a
// fact's id. A relation of a fact stays with it through later versions.
type Relation struct {
	ID      string                     `json:"id"` // of this version, as a fact
	From    string                     `json:"from"`
	Type    string                     `json:"type"`
	To      string                     `json:"to"`
	Note    string                     `json:"note"`
	Status  Status                     `json:"status"` // live or ended
	SinceMS int64                      `json:"since_ms"`
	UntilMS int64                      `json:"until_ms,omitempty"`
	Sources []string                   `json:"sources,omitempty"`
	Extra   map[string]json.RawMessage `json:"extra,omitempty"`

	// Hop is how many steps from the start of the walk it lies, from 1.
	Hop int `json:"hop"`
	// Reverse means that the walk came to it by its To end.
	Reverse bool `json:"reverse"`
	// Label names the end that the walk went on to. It is empty if the memory has only that end's key.
	Label string `json:"label"`
}

// RelationChange states a relation, changes its note, or ends it.
type RelationChange struct {
	From, Type, To string // an end is the name of an entity or the id of a fact
	Note           string
	End            bool
}

// Relate stores a relation. One that has ended can be stated again, and both spells are kept.
func (m *Memory) Relate(ctx context.Context, link RelationChange) (Receipt, error) {
	link.Type = oneLine(link.Type)
	if link.Type == "" {
		return Receipt{}, fmt.Errorf("%w relation: it needs a type, such as depends-on", ledger.ErrInvalid)
	}
	if err := checkNames("type", link.Type); err != nil {
		return Receipt{}, err
	}
	return m.change(ctx, func(x *index) ([]*line, error) {
		from, fromErr := x.requireEnd(link.From)
		to, toErr := x.requireEnd(link.To)
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, err
		}
		old := x.between(from, link.Type, to)
		var l *line
		note := tidy(link.Note)
		switch {
		case old == nil && link.End:
			return nil, fmt.Errorf("the relation %s %s %s %w, so it cannot end", from.name, link.Type, to.name, ledger.ErrNotFound)
		case old != nil && old.ended == link.End && (note == "" || note == old.Text):
			l = old
		case link.End: // the note says why, so it goes after what was known
			l = m.ending(old)
			if l.Text != note && !strings.HasSuffix(l.Text, "\n\n"+note) {
				l.Text = tidy(l.Text + "\n\n" + note)
			} else if old.ended {
				l = old
			}
		case old != nil && !old.ended:
			l = m.stamp(*old, old)
			l.Text, l.createdMS = note, old.created()
		case from.forgotten() || to.forgotten():
			return nil, fmt.Errorf("%w: %s or %s has been forgotten", ledger.ErrConflict, from.name, to.name)
		default:
			l = m.stamp(line{class: classRelation, from: from.name, relation: link.Type, to: to.name, Fact: Fact{Text: note}}, old)
		}
		return []*line{l}, nil
	})
}

// ending returns the version of a relation that ends it.
func (m *Memory) ending(old *line) *line {
	l := m.stamp(*old, old)
	l.ended, l.createdMS, l.untilMS = true, old.created(), old.until()
	return l
}

// end is what a relation joins: an entity, a fact in all its versions, or a key that nothing has.
type end struct {
	name    string   // its key, or the id of the version that was named
	names   []string // all that relations may call it, oldest first
	label   string
	current *line // nil for a key that nothing has
}

func (e end) forgotten() bool { return e.current != nil && e.current.Status != Live }

func (x *index) endOf(l *line) end {
	if l.class == classEntity {
		if l.Status != Live {
			l = cmp.Or(first(x.heads(l.thread)), x.mergedInto(l.key), l)
		}
		return end{l.key, append(x.mergedKeys(l.thread), l.key), cmp.Or(l.Title, l.key), l}
	}
	e := end{name: l.ID, label: l.Headline(), current: l}
	for _, version := range x.versions(l.thread) {
		e.names = append(e.names, version.ID)
		if version.Status == Live {
			e.current = version
		}
	}
	return e
}

// endNamed returns the end that a stored relation names.
func (x *index) endNamed(name string) end {
	if l := first(x.heads(entityThread(name))); l != nil {
		return x.endOf(l)
	}
	if l := cmp.Or(x.byID(name), x.mergedInto(name)); l != nil {
		return x.endOf(l)
	}
	return end{name: name, names: []string{name}}
}

// requireEnd returns the end that a caller names.
func (x *index) requireEnd(name string) (end, error) {
	l, err := x.require(name)
	if err == nil && l.class != classFact && l.class != classEntity {
		return end{}, fmt.Errorf("%w: %s is neither a fact nor an entity", ledger.ErrInvalid, name)
	}
	if err == nil {
		return x.endOf(l), nil
	}
	e := x.endNamed(name)
	if len(x.relationsOf(e, Both)) > 0 { // an import may bring a relation without its end
		return e, nil
	}
	return end{}, err
}

// between returns the current version of a relation, or nil.
func (x *index) between(from end, relation string, to end) (found *line) {
	for _, a := range from.names {
		for _, b := range to.names {
			l := first(x.heads(relationThread(a, relation, b)))
			if l != nil && (found == nil || found.ended) {
				found = l
			}
		}
	}
	return found
}

// relationsOf returns every version of the relations at an end, oldest first.
func (x *index) relationsOf(e end, d Direction) (lines []*line) {
	for _, name := range e.names {
		if d != Reverse {
			lines = append(lines, x.marked(markFrom, words.Fold(name))...)
		}
		if d != Outgoing {
			lines = append(lines, x.marked(markTo, words.Fold(name))...)
		}
	}
	slices.SortFunc(lines, func(a, b *line) int { return cmp.Compare(a.seq, b.seq) })
	return slices.CompactFunc(lines, func(a, b *line) bool { return a.seq == b.seq })
}

// Direction is the way that a walk follows relations.
type Direction int

// The directions.
const (
	Outgoing Direction = iota
	Reverse
	Both
)

// Walk says which neighbours to return. The zero value is the live, outgoing ones, one hop away.
type Walk struct {
	Hops      int
	Direction Direction
	Type      string    // keep to one type of relation
	All       bool      // ended relations too
	AsOf      time.Time // the relations that held then, or with All that had begun
}

// Neighbours returns the relations around an entity or a fact, nearest first, each once.
func (m *Memory) Neighbours(ctx context.Context, name string, w Walk) ([]Relation, error) {
	return read(ctx, m, func(x *index) ([]Relation, error) {
		start, err := x.requireEnd(name)
		if err != nil {
			return nil, err
		}
		return x.walk(start, w), nil
	})
}

func (x *index) walk(start end, w Walk) []Relation {
	found, told := []Relation{}, map[int64]bool{}
	frontier, reached := []end{start}, map[string]bool{words.Fold(start.names[0]): true}
	for hop := 1; hop <= max(w.Hops, 1) && len(frontier) > 0; hop++ {
		var next []end
		for _, here := range frontier {
			for _, l := range spells(x.relationsOf(here, w.Direction)) {
				if told[l.seq] || !w.takes(l) {
					continue
				}
				told[l.seq] = true
				r, far := l.asRelation(), l.to
				r.Reverse = w.Direction == Reverse || len(without([]string{l.from}, here.names)) > 0
				if r.Reverse {
					far = l.from
				}
				there := x.endNamed(far)
				r.Hop, r.Label = hop, there.label
				found = append(found, r)
				if !reached[words.Fold(there.names[0])] {
					next, reached[words.Fold(there.names[0])] = append(next, there), true
				}
			}
		}
		frontier = next
	}
	return found
}

func (l *line) asRelation() Relation {
	r := Relation{ID: l.ID, From: l.from, Type: l.relation, To: l.to, Note: l.Text, Status: Live, SinceMS: l.created(), UntilMS: l.until(), Sources: l.sources, Extra: l.Extra}
	if l.ended {
		r.Status = Ended
	}
	return r
}

// spells picks one version for each period in which a relation held: the last version of that period.
func spells(versions []*line) (kept []*line) {
	resumed := map[string]int64{} // when the spell after this version began, by thread
	for _, l := range slices.Backward(versions) {
		since, later := resumed[l.thread]
		if l.Status == Live || l.Status == Ended || later && l.ended && l.until() <= since {
			kept = append(kept, l)
			delete(resumed, l.thread)
		}
		if !l.ended {
			resumed[l.thread] = l.created()
		}
	}
	slices.Reverse(kept)
	return kept
}

func (w Walk) takes(l *line) bool {
	if w.Type != "" && kindKey(w.Type) != kindKey(l.relation) {
		return false
	}
	if w.AsOf.IsZero() {
		return w.All || !l.ended
	}
	then := w.AsOf.UnixMilli()
	return l.created() <= then && (w.All || !l.ended || then < l.until())
}
