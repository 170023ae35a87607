package memory

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
)

// MergeEntities joins one entity into another, and returns the new version of
// that one. It gains the first's names, body, fields, relations and history.
// Where both have a type or a field, its own stands, and the receipt warns of it.
func (m *Memory) MergeEntities(ctx context.Context, from, into string) (Receipt, error) {
	var lost []string
	r, err := m.change(ctx, func(x *index) ([]*line, error) {
		going, goingErr := x.requireOneEntity(from)
		staying, stayingErr := x.requireOneEntity(into)
		if err := cmp.Or(goingErr, stayingErr); err != nil {
			return nil, err
		}
		if going.thread == staying.thread && x.mergedInto(from) != nil {
			return []*line{staying}, nil
		}
		if going.thread == staying.thread {
			return nil, fmt.Errorf("%w merge: %q and %q are the same entity, %s", ledger.ErrInvalid, from, into, staying.key)
		}
		merged := m.stamp(*staying, staying)
		merged.createdMS = min(staying.created(), going.created())
		lost = merged.absorb(going)
		retraction := m.stamp(line{class: classRetraction, reason: "merged into " + staying.key, replacedBy: merged.ID}, going)
		return append([]*line{merged, retraction}, m.moveRelations(x, x.endOf(going), x.endOf(staying))...), nil
	})
	if err == nil && len(lost) > 0 {
		r.Warning = fmt.Sprintf("%s keeps its own %s; what %s had is in its history", into, strings.Join(lost, ", "), from)
	}
	return r, err
}

// requireOneEntity returns a live entity that has no versions in conflict, one of which a merge would drop.
func (x *index) requireOneEntity(name string) (*line, error) {
	l, err := x.named(name)
	switch {
	case err != nil:
		return nil, err
	case l == nil:
		return nil, x.notFound("entity", name)
	case x.countLive(l.thread) > 1:
		return nil, changeEntity.On(fmt.Errorf("%w: the entity %s has two live versions, which its next change settles", ledger.ErrConflict, l.key))
	}
	return l, nil
}

// absorb adds what another entity or relation says. It returns the fields in which the two disagree.
func (l *line) absorb(other *line) (lost []string) {
	// Only whole lines count as said already: "never safe to restart" does not say "safe to restart".
	if other.Text != "" && !strings.Contains("\n"+l.Text+"\n", "\n"+other.Text+"\n") {
		l.Text = tidy(l.Text + "\n\n" + other.Text)
	}
	l.sources, l.Tags = distinct(slices.Concat(l.sources, other.sources)), distinct(slices.Concat(l.Tags, other.Tags))
	l.aliases = distinct(slices.Concat(l.aliases, without(other.names(), []string{l.key})))
	if l.entityType != "" && other.entityType != "" && kindKey(l.entityType) != kindKey(other.entityType) {
		lost = append(lost, "type")
	}
	l.entityType, l.Extra = cmp.Or(l.entityType, other.entityType), maps.Clone(l.Extra)
	for _, name := range slices.Sorted(maps.Keys(other.Extra)) {
		own, has := l.Extra[name]
		if !has {
			l.setExtra(name, other.Extra[name])
		} else if !rawjson.Equal(own, other.Extra[name]) {
			lost = append(lost, name)
		}
	}
	return lost
}

// moveRelations restates the live relations of one end for another. One between the two ends.
func (m *Memory) moveRelations(x *index, going, staying end) (lines []*line) {
	moved := func(name string) end {
		e := x.endNamed(name)
		if e.name == going.name {
			return staying
		}
		return e
	}
	for _, old := range x.relationsOf(going, Both) {
		if old.Status != Live {
			continue
		}
		from, to := moved(old.from), moved(old.to)
		if from.name == to.name && words.Fold(old.from) != words.Fold(old.to) {
			lines = append(lines, m.ending(old))
			continue
		}
		l := m.stamp(*old, old)
		l.from, l.to, l.createdMS = from.name, to.name, old.created()
		twin := x.between(from, old.relation, to)
		if twin != nil && twin.Status == Live { // the new line takes its place too, as the last of its thread
			l.from, l.to, l.createdMS = twin.from, twin.to, min(l.createdMS, twin.created())
			l.absorb(twin)
		}
		lines = append(lines, l)
	}
	return lines
}

// mergedKeys returns the keys of the entities that were merged into one, and have not been used again.
func (x *index) mergedKeys(thread string) (keys []string) {
	for _, merged := range x.mergedThreads(thread) {
		if x.countLive(merged) == 0 {
			keys = append(keys, strings.TrimPrefix(merged, entityThread("")))
		}
	}
	return keys
}

// mergedThreads returns the threads that were merged into one, directly or not.
func (x *index) mergedThreads(thread string) []string {
	threads := []string{thread}
	for i := 0; i < len(threads); i++ {
		for _, retraction := range x.marked(markMerged, threads[i]) {
			if !slices.Contains(threads, retraction.thread) { // two machines may merge in opposite directions
				threads = append(threads, retraction.thread)
			}
		}
	}
	return threads[1:]
}

// mergedInto returns the live entity that took in the one with a key, or nil.
func (x *index) mergedInto(key string) *line {
	thread := entityThread(strings.TrimSpace(key))
	for seen := map[string]bool{}; !seen[thread]; {
		seen[thread] = true
		last := first(x.find("thread = ? ORDER BY it.seq DESC LIMIT 1", thread))
		if last == nil || last.replacedBy == "" {
			return nil
		}
		into := x.byID(last.replacedBy)
		if into == nil || into.thread == thread {
			return nil
		}
		thread = into.thread
		if head := first(x.heads(thread)); head != nil {
			return head
		}
	}
	return nil
}

// history returns the versions of a thread and of all that were merged into it, oldest first.
func (x *index) history(thread string) []*line {
	lines := x.versions(thread)
	for _, merged := range x.mergedThreads(thread) {
		lines = append(lines, x.versions(merged)...)
	}
	slices.SortFunc(lines, func(a, b *line) int { return cmp.Compare(a.seq, b.seq) })
	return lines
}
