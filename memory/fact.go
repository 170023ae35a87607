package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory/internal/fulltext"
)

// Status says whether a version of a fact, entity or relation still stands.
type Status string

// The statuses.
const (
	Live       Status = "live"
	Superseded Status = "superseded"
	Forgotten  Status = "forgotten"
	Ended      Status = "ended" // a relation that once held
	Expired    Status = "expired"
)

// Fact is one version of something learned. An entity or a relation is a fact
// too, of the kind "entity" or "relation".
type Fact struct {
	ID     string   `json:"id"`
	TimeMS int64    `json:"ts_ms"`
	Title  string   `json:"title"`
	Text   string   `json:"text"`
	Kind   string   `json:"kind"`
	Tags   []string `json:"tags"`
	// DerivedFrom has the run that taught it. Other runtimes may name events too.
	DerivedFrom []string `json:"derived_from"`
	Supersedes  string   `json:"supersedes,omitempty"`
	Status      Status   `json:"status"`
	// ExpiresMS is when it stops holding, if it does.
	ExpiresMS int64 `json:"expires_ms,omitempty"`
	// Conflicts lists the other live versions, which two machines or branches wrote apart.
	Conflicts []string `json:"conflicts,omitempty"`
	// Review lists the patches of the run that taught it that were reverted since. It may no longer hold.
	Review []ledger.ID `json:"review,omitempty"`
	// Entity is the key, if this is a version of an entity.
	Entity string `json:"entity,omitempty"`
	// Extra has the fields that foldlog does not know, as they came.
	Extra map[string]json.RawMessage `json:"extra,omitempty"`
}

// Headline returns the title, or without one the start of the text, as one line.
func (f Fact) Headline() string {
	text := cmp.Or(f.Title, f.Text)
	return plain.Clip(strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), 2000)], "")), " "), 160)
}

// fact returns a line as callers see it.
func (x *index) fact(l *line) Fact {
	f := l.Fact
	if x.doubts != nil && l.class != classRetraction {
		f.Review = x.doubts.About(l.DerivedFrom)
	}
	switch l.class {
	case classEntity:
		f.Kind, f.Entity, f.Title = "entity", l.key, cmp.Or(l.Title, l.key)
	case classRelation:
		f.Kind, f.Title = "relation", l.from+" "+l.relation+" "+l.to
	case classRetraction:
		f.Kind, f.Text = "retraction", l.reason
	}
	if x.hasExpired(l) {
		f.Status = Expired
	}
	if l.Status == Live && x.countLive(l.thread) > 1 {
		for _, other := range x.heads(l.thread) {
			if other.ID != l.ID {
				f.Conflicts = append(f.Conflicts, other.ID)
			}
		}
	}
	return f
}

func (x *index) facts(lines []*line) []Fact {
	facts := make([]Fact, len(lines))
	for i, l := range lines {
		facts[i] = x.fact(l)
	}
	return facts
}

// Filter chooses facts. The zero value is every live one.
type Filter struct {
	Kind         string
	Tags         []string // a fact must have them all
	Since, Until time.Time
	// Run keeps to what one run taught, entities included.
	Run   ledger.ID
	All   bool // superseded, forgotten and expired ones too
	Limit int  // 0 is none
}

// condition is a WHERE clause on "it".
type condition struct {
	sql  string
	args []any
}

func (c *condition) and(sql string, args ...any) {
	c.sql, c.args = c.sql+" AND "+sql, append(c.args, args...)
}

func (x *index) narrow(c condition, f Filter) condition {
	if !f.All {
		c.and("state = 'live' AND "+unexpired, x.now.UnixMilli())
	}
	if f.Kind != "" {
		c.and("kind = ?", kindKey(f.Kind))
	}
	for _, tag := range f.Tags {
		c.and(hasMark, markTag, words.Fold(strings.TrimSpace(tag)))
	}
	if f.Run != "" {
		c.and(hasMark, markSource, words.Fold(string(f.Run)))
	}
	if !f.Since.IsZero() {
		c.and("ts >= ?", f.Since.UnixMilli())
	}
	if !f.Until.IsZero() {
		c.and("ts <= ?", f.Until.UnixMilli())
	}
	return c
}

// newest returns the facts or the entities that pass a filter, newest first.
func (x *index) newest(of class, f Filter) []*line {
	c := condition{"class < 2 AND class = ?", []any{of}}
	if f.Run != "" && of == classFact {
		c = condition{sql: "+class < 2"}
	}
	c = x.narrow(c, f)
	return x.find(c.sql+" ORDER BY ts DESC, it.seq DESC LIMIT ?", append(c.args, cmp.Or(max(f.Limit, 0), -1))...)
}

// List returns facts, newest first.
func (m *Memory) List(ctx context.Context, f Filter) ([]Fact, error) {
	if empty, err := m.empty(ctx); empty || err != nil {
		return []Fact{}, err
	}
	return read(ctx, m, func(x *index) ([]Fact, error) { return x.facts(x.newest(classFact, f)), nil })
}

// Detail is a fact with its history and its links.
type Detail struct {
	Fact
	// Chain has every version, oldest first. Forgetting one adds a fact of the kind "retraction", with the reason as its text.
	Chain []Fact `json:"chain"`
	// Relations has the relations from and to any version, ended ones too.
	Relations []Relation `json:"relations"`
}

// Show returns a fact by its id, or an entity by its name, in any state. If the
// fact has only been retagged since, it returns the newest version.
func (m *Memory) Show(ctx context.Context, id string) (Detail, error) {
	if empty, err := m.empty(ctx); empty || err != nil {
		return Detail{}, cmp.Or(err, fmt.Errorf("fact %q %w: the memory is empty", id, ledger.ErrNotFound))
	}
	return read(ctx, m, func(x *index) (Detail, error) {
		l, err := x.require(id)
		if err != nil {
			return Detail{}, err
		}
		return Detail{x.fact(l), x.facts(x.history(l.thread)), x.walk(x.endOf(l), Walk{Direction: Both, All: true})}, nil
	})
}

// require returns the line with an id, after any retagging, or else the entity with that name.
func (x *index) require(id string) (*line, error) {
	l := x.byID(strings.TrimSpace(id))
	if l == nil {
		if e, err := x.named(id); e != nil || err != nil {
			return e, err
		}
		if last := first(x.find("thread = ? AND class = 1 ORDER BY it.seq DESC LIMIT 1", entityThread(id))); last != nil {
			return last, nil
		}
		return nil, x.notFound("fact or entity", id)
	}
	if l.class == classFact && l.Status == Superseded {
		for _, next := range x.versions(l.thread) {
			if next.Supersedes == l.ID && next.class == classFact && next.Text == l.Text && next.Title == l.Title {
				l = next
			}
		}
	}
	return l, nil
}

// requireLive is require for a line that is about to be changed. It refuses a superseded or forgotten one.
func (x *index) requireLive(id string) (*line, error) {
	l, err := x.require(id)
	if err != nil {
		return nil, err
	}
	return l, x.checkLive(l)
}

func (x *index) checkLive(l *line) error {
	if l.Status == Live || l.Status == Ended {
		return nil
	}
	if head := first(x.heads(l.thread)); head != nil {
		return fmt.Errorf("%w: %s is %s; the live version is %s: %s", ledger.ErrConflict, l.ID, l.Status, head.ID, x.fact(head).Headline())
	}
	return fmt.Errorf("%w: %s has been forgotten", ledger.ErrConflict, l.ID)
}

// notFound suggests ids that start like a name, and entities with words like its own.
func (x *index) notFound(what, name string) error {
	var near []string
	typed := []rune(strings.TrimSpace(name))
	for n := min(len(typed), 64); len(near) == 0 && n >= 3 && 2*n > len(typed); n-- {
		prefix := string(typed[:n])
		for _, l := range x.find("id >= ? AND id < ? LIMIT 3", prefix, prefix+"\U0010ffff") {
			near = append(near, l.ID)
		}
		for _, l := range x.find("thread >= ? AND thread < ? AND state = 'live' LIMIT 3", entityThread(prefix), entityThread(prefix)+"\U0010ffff") {
			near = append(near, l.key)
		}
	}
	if len(near) == 0 && !strings.HasPrefix(name, "fact_") {
		for _, match := range x.corpus.Find(fulltext.Question{Text: name}, 3, x.scope(condition{sql: "class = 1 AND state = 'live'"})) {
			near = append(near, x.at(match.Row).key)
		}
	}
	if len(near) > 0 {
		return fmt.Errorf("%s %q %w; did you mean %s?", what, name, ledger.ErrNotFound, strings.Join(slices.Compact(near), " or "))
	}
	return fmt.Errorf("%s %q %w", what, name, ledger.ErrNotFound)
}
