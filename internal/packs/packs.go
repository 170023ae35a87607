// Package packs holds the vocabulary of a repo: the baseline kinds and
// relations, and those that its packs declare.
package packs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Dir is where an agent repo keeps its packs.
const Dir = layout.Packs

// The baseline vocabulary.
var (
	Kinds = []string{
		fold.KindGoal, fold.KindTask, fold.KindRun, fold.KindObservation, fold.KindFailure, fold.KindHypothesis,
		fold.KindPatch, fold.KindEval, fold.KindDecision, fold.KindModelCall, fold.KindToolCall, fold.KindFrame,
		fold.KindProjectSnapshot, "policy", "behavior",
	}
	Relations = []string{
		fold.Serves, fold.Blocks, fold.Advances, fold.Observes, fold.Explains, fold.Addresses, fold.Modifies,
		fold.ValidatedBy, fold.ApprovedBy, fold.RejectedBy, fold.ProducedBy, fold.DerivedFrom, fold.DependsOn,
		fold.Supersedes, fold.ContainedInFrame, fold.ForkedFrom, fold.References,
	}
)

// Kind declares a kind of node.
type Kind struct {
	Kind          string   `json:"kind"`
	RequiredProps []string `json:"required_props"`
	Description   string   `json:"description"`
}

// Relation declares a relation. An empty list of kinds allows any.
type Relation struct {
	Rel         string   `json:"rel"`
	FromKinds   []string `json:"from_kinds"`
	ToKinds     []string `json:"to_kinds"`
	Description string   `json:"description"`
}

type pack struct {
	ID, Name, Version string
	ObjectTypes       map[string]Kind     `json:"object_types"`
	RelationTypes     map[string]Relation `json:"relation_types"`
	Policies, Prompts []string
}

// Vocabulary is what the packs of a repo declare. The zero value is the baseline.
type Vocabulary struct {
	Kinds     map[string][]Kind
	Relations map[string][]Relation
}

// Load reads the packs among the files, which are keyed by their paths in the repo.
func Load(files map[string][]byte) (Vocabulary, error) {
	v := Vocabulary{Kinds: map[string][]Kind{}, Relations: map[string][]Relation{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Dir(name) != Dir || path.Ext(name) != ".json" {
			continue
		}
		p, err := parse(envelope.TrimBOM(files[name]))
		if err != nil {
			return v, fmt.Errorf("%w pack %s: %w", eventlog.ErrInvalid, name, err)
		}
		for kind, declared := range p.ObjectTypes {
			v.Kinds[kind] = append(v.Kinds[kind], declared)
		}
		for rel, declared := range p.RelationTypes {
			v.Relations[rel] = append(v.Relations[rel], declared)
		}
	}
	return v, nil
}

func parse(text []byte) (p pack, err error) {
	if text, err = rawjson.Strict(text, envelope.MaxDepth); err != nil {
		return p, err
	}
	if err := json.Unmarshal(text, &p); err != nil {
		return p, err
	}
	if rawjson.Member(text, "settings") == nil {
		return p, fmt.Errorf("it needs the key %q", "settings")
	}
	if err := needs("it", text, "id", "name", "version", "object_types", "relation_types", "policies", "prompts"); err != nil {
		return p, err
	}
	for kind, declared := range rawjson.Members(rawjson.Member(text, "object_types")) {
		if err := needs(fmt.Sprintf("the kind %q", kind), declared, "kind", "required_props"); err != nil {
			return p, err
		}
	}
	for rel, declared := range rawjson.Members(rawjson.Member(text, "relation_types")) {
		if err := needs(fmt.Sprintf("the relation %q", rel), declared, "rel", "from_kinds", "to_kinds"); err != nil {
			return p, err
		}
	}
	return p, nil
}

func needs(what string, object []byte, keys ...string) error {
	for _, key := range keys {
		if value := rawjson.Member(object, key); value == nil || string(value) == "null" {
			return fmt.Errorf("%s needs the key %q", what, key)
		}
	}
	return nil
}

// HasKind reports whether a kind of node is baseline or declared.
func (v Vocabulary) HasKind(kind string) bool {
	return slices.Contains(Kinds, kind) || v.Kinds[kind] != nil
}

// HasRelation reports whether a relation is baseline or declared.
func (v Vocabulary) HasRelation(rel string) bool {
	return slices.Contains(Relations, rel) || v.Relations[rel] != nil
}

// CheckProps refuses props that lack, or hold null for, one that the kind requires.
func (v Vocabulary) CheckProps(id fold.ID, kind string, props []byte) error {
	var missing []string
	for _, declared := range v.Kinds[kind] {
		for _, key := range declared.RequiredProps {
			if value := rawjson.Member(props, key); (value == nil || string(value) == "null") && !slices.Contains(missing, key) {
				missing = append(missing, key)
			}
		}
	}
	if missing != nil {
		return fmt.Errorf("%w %s %q: it lacks props that its pack requires: %s", eventlog.ErrInvalid, kind, id, strings.Join(missing, ", "))
	}
	return nil
}

// CheckKept refuses an update that empties a required prop. A node that is older than its pack may go on lacking one.
func (v Vocabulary) CheckKept(before, after fold.Node) error {
	if v.CheckProps(before.ID, before.Kind, before.Props) != nil {
		return nil
	}
	return v.CheckProps(after.ID, after.Kind, after.Props)
}

// CheckEnds refuses a relation between kinds that none of its declarations allows.
func (v Vocabulary) CheckEnds(from, rel, to string) error {
	allows := func(kinds []string, kind string) bool { return len(kinds) == 0 || slices.Contains(kinds, kind) }
	named := func(kinds []string) string { return cmp.Or(strings.Join(kinds, " or "), "any kind") }
	var allowed []string
	for _, declared := range v.Relations[rel] {
		if allows(declared.FromKinds, from) && allows(declared.ToKinds, to) {
			return nil
		}
		allowed = append(allowed, "from "+named(declared.FromKinds)+" to "+named(declared.ToKinds))
	}
	if allowed != nil {
		return fmt.Errorf("%w relation %s from %s to %s: its pack allows it %s", eventlog.ErrInvalid, rel, from, to, strings.Join(allowed, ", or "))
	}
	return nil
}

// AllKinds lists the baseline kinds of node, foldlog's own and the declared ones.
func (v Vocabulary) AllKinds() []string {
	return distinct(slices.Concat(Kinds, OwnKinds, slices.Sorted(maps.Keys(v.Kinds))))
}

// AllRelations lists the baseline relations and the declared ones.
func (v Vocabulary) AllRelations() []string {
	return distinct(slices.Concat(Relations, slices.Sorted(maps.Keys(v.Relations))))
}

func distinct(words []string) (once []string) {
	for _, word := range words {
		if !slices.Contains(once, word) {
			once = append(once, word)
		}
	}
	return once
}
