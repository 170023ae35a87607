package fold

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// Difference is what turns one graph into another. Every list is sorted, and a
// relation is written from:rel:to.
type Difference struct {
	AddedNodes       []ID          `json:"added_nodes"`
	RemovedNodes     []ID          `json:"removed_nodes"`
	ChangedNodes     []ID          `json:"changed_nodes"`
	AddedRelations   []string      `json:"added_relations"`
	RemovedRelations []string      `json:"removed_relations"`
	Changes          []FieldChange `json:"changes"`
}

// FieldChange is one value that differs. Old or New is absent where that side lacks the field.
type FieldChange struct {
	ID    ID              `json:"id"`    // a node, or a relation that both graphs have
	Field string          `json:"field"` // such as props.status or stale
	Old   json.RawMessage `json:"old,omitempty"`
	New   json.RawMessage `json:"new,omitempty"`
}

// Empty reports whether the graphs have the same nodes and relations.
func (d Difference) Empty() bool {
	return len(d.AddedNodes)+len(d.RemovedNodes)+len(d.AddedRelations)+len(d.RemovedRelations)+len(d.Changes) == 0
}

// Diff compares two graphs. For two states of one log, or its branches, it looks only at what happened between them.
func Diff(from, to *Graph) Difference {
	d := Difference{
		AddedNodes: []ID{}, RemovedNodes: []ID{}, ChangedNodes: []ID{},
		AddedRelations: []string{}, RemovedRelations: []string{}, Changes: []FieldChange{},
	}
	shared := sharedEvents(from, to)
	nodes, sources := map[ID]bool{}, map[ID]bool{}
	for _, g := range [...]*Graph{from, to} {
		ids, relations := g.Touched(shared)
		for _, id := range ids {
			nodes[id] = true
		}
		for _, r := range relations {
			sources[r.From] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(nodes)) {
		before, was := from.Node(id)
		after, is := to.Node(id)
		if !was {
			d.AddedNodes = append(d.AddedNodes, id)
		} else if !is {
			d.RemovedNodes = append(d.RemovedNodes, id)
		} else if changes := before.ChangesTo(after); changes != nil {
			d.ChangedNodes, d.Changes = append(d.ChangedNodes, id), append(d.Changes, changes...)
		}
	}
	for id := range sources {
		d.compareRelations(relationProps(from, id), relationProps(to, id))
	}
	slices.Sort(d.AddedRelations)
	slices.Sort(d.RemovedRelations)
	slices.SortFunc(d.Changes, func(a, b FieldChange) int { return cmp.Or(cmp.Compare(a.ID, b.ID), strings.Compare(a.Field, b.Field)) })
	return d
}

// ChangesTo lists how another state of the node differs.
func (n Node) ChangesTo(other Node) []FieldChange {
	return compareValues(nil, n.ID, "", n.appendJSON(), other.appendJSON())
}

func compareValues(changes []FieldChange, id ID, field string, before, after []byte) []FieldChange {
	if before != nil && after != nil && rawjson.Equal(before, after) {
		return changes
	}
	if !rawjson.IsObject(before) || !rawjson.IsObject(after) {
		return append(changes, FieldChange{ID: id, Field: strings.TrimPrefix(field, "."), Old: before, New: after})
	}
	values := map[string][2][]byte{}
	for side, object := range [...][]byte{before, after} {
		for key, value := range rawjson.Members(object) {
			pair := values[string(key)]
			pair[side] = value
			values[string(key)] = pair
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		changes = compareValues(changes, id, field+"."+key, values[key][0], values[key][1])
	}
	return changes
}

// relationProps lists the props of each copy of each relation from a node.
func relationProps(g *Graph, from ID) map[string][]json.RawMessage {
	props := map[string][]json.RawMessage{}
	for r := range g.Out(from) {
		key := string(r.From) + ":" + r.Rel + ":" + string(r.To)
		props[key] = append(props[key], r.Props)
	}
	return props
}

func (d *Difference) compareRelations(before, after map[string][]json.RawMessage) {
	for key, old := range before {
		now := after[key]
		switch {
		case now == nil:
			d.RemovedRelations = append(d.RemovedRelations, key)
		case len(old) == 1 && len(now) == 1:
			d.Changes = compareValues(d.Changes, ID(key), "props", old[0], now[0])
		default:
			d.Changes = compareValues(d.Changes, ID(key), "copies", rawjson.Array(old), rawjson.Array(now))
		}
	}
	for key := range after {
		if before[key] == nil {
			d.AddedRelations = append(d.AddedRelations, key)
		}
	}
}
