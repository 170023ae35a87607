package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
)

// Entity is a thing that the agent knows about, such as a service, a person or an idea.
type Entity struct {
	ID      string   `json:"id"` // of this version, as a fact
	Key     string   `json:"key"`
	Label   string   `json:"label"`
	Type    string   `json:"type"`
	Aliases []string `json:"aliases"`
	Body    string   `json:"body"`
	Sources []string `json:"sources"`
	Tags    []string `json:"tags,omitempty"`
	// Extra has any other fields, each a JSON value.
	Extra     map[string]json.RawMessage `json:"extra,omitempty"`
	CreatedMS int64                      `json:"created_ms"`
	UpdatedMS int64                      `json:"updated_ms"`
	// Conflicts lists the other live versions. The next change settles it.
	Conflicts []string `json:"conflicts,omitempty"`
}

func (x *index) entity(l *line) Entity {
	return Entity{
		ID: l.ID, Key: l.key, Label: cmp.Or(l.Title, l.key), Type: l.entityType, Aliases: append([]string{}, l.aliases...), Body: l.Text,
		Sources: append([]string{}, l.sources...), Tags: l.Tags, Extra: l.Extra, CreatedMS: l.created(), UpdatedMS: l.TimeMS, Conflicts: x.fact(l).Conflicts,
	}
}

// names returns all that an entity is called.
func (l *line) names() []string { return distinct(append([]string{l.key, l.Title}, l.aliases...)) }

// EntityChange creates an entity or changes one. What it does not mention stays as it is.
type EntityChange struct {
	// Name is the key or an alias of the entity, in any letter case, or the key of a new one.
	Name        string
	Label, Type string
	Body        *string
	// Aliases and Sources are added.
	Aliases, Sources             []string
	RemoveAliases, RemoveSources []string
	// Extra sets fields to JSON values. An empty value removes the field.
	Extra map[string]json.RawMessage
}

// SetEntity creates or updates an entity. The receipt's id is that of the new version.
func (m *Memory) SetEntity(ctx context.Context, c EntityChange) (Receipt, error) {
	if err := c.check(); err != nil {
		return Receipt{}, err
	}
	var warning string
	r, err := m.change(ctx, func(x *index) ([]*line, error) {
		old, err := x.named(c.Name)
		if err != nil {
			return nil, err
		}
		l := m.stamp(line{class: classEntity, key: c.Name}, nil)
		if old != nil {
			l = m.stamp(*old, old)
			l.createdMS = old.created()
		} else if x.byID(c.Name) != nil {
			return nil, fmt.Errorf("%w key %q: it is the id of a fact", ledger.ErrInvalid, c.Name)
		}
		c.apply(l)
		for _, alias := range distinct(c.Aliases) {
			other, _ := x.named(alias)
			if other != nil && other.thread != entityThread(l.key) {
				warning = fmt.Sprintf("%q is also a name of the entity %s", alias, other.key)
			}
		}
		lines := []*line{l}
		for _, head := range x.heads(entityThread(l.key)) {
			if head.ID != l.Supersedes {
				warning = fmt.Sprintf("this settles a conflict: it builds on %s, and what only %s said is now history", l.Supersedes, head.ID)
				lines = append(lines, m.stamp(line{class: classRetraction, reason: "a conflict was settled for another version", replacedBy: l.Supersedes}, head))
			}
		}
		if old != nil && len(lines) == 1 && old.statement() == l.statement() {
			return []*line{old}, nil
		}
		return lines, nil
	})
	if err == nil {
		r.Warning = cmp.Or(r.Warning, warning)
	}
	return r, err
}

func (c *EntityChange) check() error {
	c.Name = strings.TrimSpace(c.Name)
	if c.Name == "" {
		return fmt.Errorf("%w entity: it needs a key", ledger.ErrInvalid)
	}
	for name, value := range c.Extra {
		if err := rawjson.Validate(value, envelope.MaxDepth); len(value) > 0 && err != nil {
			return fmt.Errorf("%w field %q: %w", ledger.ErrInvalid, name, err)
		}
		if strings.TrimSpace(name) == "" {
			return fmt.Errorf("%w field: it needs a name", ledger.ErrInvalid)
		}
	}
	return cmp.Or(checkNames("key", c.Name), checkNames("type", c.Type), checkNames("alias", c.Aliases...), checkNames("field", slices.Sorted(maps.Keys(c.Extra))...))
}

func (c *EntityChange) apply(l *line) {
	l.Title, l.entityType = cmp.Or(oneLine(c.Label), l.Title), cmp.Or(oneLine(c.Type), l.entityType)
	if c.Body != nil {
		l.Text = tidy(*c.Body)
	}
	l.aliases = without(distinct(slices.Concat(l.aliases, c.Aliases)), c.RemoveAliases)
	l.sources = without(distinct(slices.Concat(l.sources, c.Sources)), c.RemoveSources)
	l.Extra = maps.Clone(l.Extra)
	for name, value := range c.Extra {
		delete(l.Extra, name)
		if len(value) > 0 {
			l.setExtra(name, value)
		}
	}
}

// named returns the live entity that has a key, or else an alias, or else a label. It is nil if none has.
func (x *index) named(name string) (*line, error) {
	if head := first(x.heads(entityThread(strings.TrimSpace(name)))); head != nil {
		return head, nil
	}
	var byAlias, byLabel []*line
	seen := map[string]bool{}
	for _, l := range x.find(hasMark+" AND state = 'live' ORDER BY it.seq DESC", markName, words.Fold(oneLine(name))) {
		if seen[l.thread] {
			continue
		}
		seen[l.thread] = true
		if len(without(l.aliases, []string{name})) < len(l.aliases) {
			byAlias = append(byAlias, l)
		} else {
			byLabel = append(byLabel, l)
		}
	}
	if len(byAlias) == 0 {
		byAlias = byLabel
	}
	if len(byAlias) < 2 {
		return first(byAlias), nil
	}
	var list strings.Builder
	for _, l := range slices.Backward(byAlias[:min(len(byAlias), 20)]) {
		fmt.Fprintf(&list, "\n\t%s  %s", l.key, l.Title)
	}
	return nil, fmt.Errorf("%w: the name %q is ambiguous; use the key of one of these %d entities:%s", ledger.ErrConflict, name, len(byAlias), list.String())
}

// Entity returns a live entity by its key, an alias or its label, in any letter case.
func (m *Memory) Entity(ctx context.Context, name string) (Entity, error) {
	return read(ctx, m, func(x *index) (Entity, error) {
		l, err := x.named(name)
		version := x.byID(name)
		if l == nil && version != nil && version.class == classEntity {
			l = cmp.Or(first(x.heads(version.thread)), x.mergedInto(version.key))
		}
		if err != nil {
			return Entity{}, err
		}
		if l == nil {
			return Entity{}, x.notFound("entity", name)
		}
		return x.entity(l), nil
	})
}

// Entities returns live entities, the last changed first. The filter's Kind is their type, and its All is ignored.
func (m *Memory) Entities(ctx context.Context, f Filter) ([]Entity, error) {
	f.All = false
	return read(ctx, m, func(x *index) ([]Entity, error) {
		entities := []Entity{}
		for _, l := range x.newest(classEntity, f) {
			e := x.entity(l)
			if len(e.Conflicts) == 0 || first(x.heads(l.thread)).ID == l.ID {
				entities = append(entities, e)
			}
		}
		return entities, nil
	})
}
