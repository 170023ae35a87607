package memory

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
)

// Note is something to remember.
type Note struct {
	Text  string
	Title string
	// Kind is lesson, reference, decision, incident, note, task-log, summary or your own. The default is note.
	Kind string
	Tags []string
	// Supersedes is the fact that this one replaces. Its kind and tags carry over unless new ones are given.
	Supersedes string
	// Expires, unless it is zero, is when the fact stops holding. It is then left out as a forgotten one is.
	Expires time.Time
	// Force stores a near duplicate.
	Force bool
}

// Receipt says what a write did. When it is returned, the write is durable.
type Receipt struct {
	ID string `json:"id"`
	// Existing means that the memory already said this, so nothing was written.
	Existing bool   `json:"existing"`
	Warning  string `json:"warning,omitempty"`
}

// DuplicateError refuses a fact that is nearly one that is live. It matches [ledger.ErrExists].
type DuplicateError struct {
	Match      Fact
	Similarity float64 // the share of their words that both have, up to 1
}

// Error names the match.
func (e *DuplicateError) Error() string {
	return fmt.Sprintf("a fact like this %v (%.0f%% of the words): %s\n\t%s",
		ledger.ErrExists, 100*e.Similarity, e.Match.ID, plain.Clip(plain.Line(e.Match.Text), 300))
}

// Unwrap returns [ledger.ErrExists], with the remedies of replacing the match and of keeping both.
func (e *DuplicateError) Unwrap() error {
	err := remedy.Repeat(ledger.ErrExists, "replace it", "supersedes", e.Match.ID)
	return remedy.Repeat(err, "keep both", "force", "")
}

const largeText = 100_000

// change writes the lines that f returns, of which the first is the one asked for.
// If f returns an existing line first, the memory already says this, and nothing is written.
func (m *Memory) change(ctx context.Context, f func(*index) ([]*line, error)) (r Receipt, err error) {
	err = m.write(ctx, func(x *index) ([]*line, error) {
		lines, err := f(x)
		if err != nil {
			return nil, err
		}
		r = (Receipt{ID: lines[0].ID, Existing: lines[0].seq != 0})
		if r.Existing {
			return nil, nil
		}
		size := len(lines[0].Text)
		if size > largeText {
			r.Warning = fmt.Sprintf("the text is %d KB, and every clone keeps it for ever; "+
				"consider a summary here and the rest in an attached file", size/1000)
		}
		return lines, nil
	})
	if err != nil {
		return Receipt{}, err
	}
	return r, nil
}

// Remember stores a fact. An exact repeat of a live fact returns that one's id,
// and a near duplicate is refused with a [DuplicateError].
func (m *Memory) Remember(ctx context.Context, n Note) (Receipt, error) {
	fresh := line{Fact: Fact{Text: tidy(n.Text), Title: oneLine(n.Title), Kind: kindKey(n.Kind), Tags: distinct(n.Tags)}}
	if fresh.Text == "" {
		return Receipt{}, fmt.Errorf("%w fact: it has no text", ledger.ErrInvalid)
	}
	if err := cmp.Or(checkPlainKind(fresh.Kind), checkNames("kind", fresh.Kind), checkNames("tag", fresh.Tags...)); err != nil {
		return Receipt{}, err
	}
	if !n.Expires.IsZero() {
		fresh.ExpiresMS = n.Expires.UnixMilli()
	}
	var repeated *line
	var warning string
	r, err := m.change(ctx, func(x *index) (_ []*line, err error) {
		l := fresh
		var old *line
		if n.Supersedes == "" {
			repeated, err = x.findRepeat(&l, n.Force)
		}
		switch {
		case err != nil:
		case n.Supersedes != "":
			old, repeated, err = x.toSupersede(n.Supersedes, &l)
		case repeated != nil && (x.hasExpired(repeated) || l.ExpiresMS != 0): // saying it again renews it
			old, repeated, err = x.toSupersede(repeated.ID, &l)
		case repeated == nil && !n.Force:
			warning, err = x.checkAlike(&l)
		}
		if repeated != nil || err != nil {
			return []*line{repeated}, err
		}
		l.Kind = cmp.Or(l.Kind, "note")
		return []*line{m.stamp(l, old)}, nil
	})
	switch {
	case err != nil:
	case r.Existing && !repeated.covers(&fresh):
		r.Warning = fmt.Sprintf("%s has this text and keeps its own title, kind and tags, until a fact supersedes it", r.ID)
	case r.Existing && repeated.ExpiresMS != fresh.ExpiresMS:
		r.Warning = fmt.Sprintf("%s has this text and still expires on %s, unless a fact supersedes it", r.ID, day(repeated.ExpiresMS))
	case fresh.ExpiresMS != 0 && n.Expires.Before(time.Now()):
		r.Warning = "it has already expired"
	default:
		r.Warning = cmp.Or(r.Warning, warning)
	}
	return r, err
}

// Entities, relations and retractions are written by calls of their own.
var (
	changeEntity   = eventlog.Remedy{Purpose: "add or change an entity", Command: []string{"foldlog", "entity", "set", "KEY"}}
	changeRelation = eventlog.Remedy{Purpose: "add or change a relation", Command: []string{"foldlog", "relate", "FROM", "TYPE", "TO"}}
	withdrawFact   = eventlog.Remedy{Purpose: "withdraw a fact", Command: []string{"foldlog", "forget", "ID", "--reason", "REASON"}}
)

func checkPlainKind(kind string) error {
	instead, reserved := map[string]eventlog.Remedy{"entity": changeEntity, "relation": changeRelation, "retraction": withdrawFact}[kind]
	if !reserved {
		return nil
	}
	return instead.On(fmt.Errorf("%w kind %q: it is reserved, and a plain fact cannot have it", ledger.ErrInvalid, kind))
}

// covers reports whether l has all the labels that a note asks for.
func (l *line) covers(note *line) bool {
	return (note.Title == "" || note.Title == l.Title) && (note.Kind == "" || note.Kind == kindKey(l.Kind)) && len(without(note.Tags, l.Tags)) == 0
}

// findRepeat returns the live fact that l repeats exactly. For its text under
// another title it returns a [DuplicateError], unless force is set.
func (x *index) findRepeat(l *line, force bool) (*line, error) {
	var retitled *line
	for _, same := range x.marked(markText, textChecksum(l.Text)) {
		if same.Status == Live && (l.Title == "" || same.Title == "" || l.Title == same.Title) {
			return same, nil
		}
		if same.Status == Live && !x.hasExpired(same) {
			retitled = same
		}
	}
	if retitled != nil && !force {
		return nil, &DuplicateError{x.fact(retitled), 1}
	}
	return nil, nil
}

// checkAlike refuses a near duplicate. It warns of a fact that says something else in nearly the same words, which l may outdate.
func (x *index) checkAlike(l *line) (warning string, _ error) {
	for _, match := range x.corpus.Similar(l.Text, x.scope(x.narrow(condition{sql: "true"}, Filter{}))) {
		other := x.fact(x.at(match.Row))
		if !x.corpus.Splitter.Differ(l.Text, other.Text) && slices.Equal(x.keysIn(l.Text), x.keysIn(other.Text)) {
			return "", &DuplicateError{other, match.Score}
		}
		warning = cmp.Or(warning, fmt.Sprintf("%s is worded alike, and stays live unless it is forgotten: %s", other.ID, other.Headline()))
	}
	return warning, nil
}

// toSupersede returns the fact that l will replace, or the version that has already done so.
func (x *index) toSupersede(id string, l *line) (old, done *line, err error) {
	old, err = x.require(id)
	if err != nil {
		return nil, nil, err
	}
	if old.class != classFact {
		err = fmt.Errorf("%w: %s is not a plain fact", ledger.ErrInvalid, id)
		return nil, nil, changeRelation.On(changeEntity.On(err))
	}
	for _, head := range x.heads(old.thread) {
		if head.Text == l.Text && head.covers(l) && head.ExpiresMS == l.ExpiresMS && (head.ID == old.ID || old.Status != Live) {
			return nil, head, nil
		}
	}
	l.Kind = cmp.Or(l.Kind, old.Kind)
	if len(l.Tags) == 0 {
		l.Tags = old.Tags
	}
	if l.Text == old.Text {
		l.Title, l.Extra = cmp.Or(l.Title, old.Title), old.Extra
	}
	return old, nil, x.checkLive(old)
}

// Retag adds and removes tags of a fact or an entity, in a new version. The old id still leads to it.
func (m *Memory) Retag(ctx context.Context, id string, add, remove []string) (Receipt, error) {
	add, remove = distinct(add), distinct(remove)
	if err := checkNames("tag", add...); err != nil {
		return Receipt{}, err
	}
	return m.change(ctx, func(x *index) ([]*line, error) {
		old, err := x.requireLive(id)
		if err != nil {
			return nil, err
		}
		l := m.stamp(*old, old)
		l.Tags = without(distinct(slices.Concat(old.Tags, add)), remove)
		if slices.Equal(l.Tags, old.Tags) {
			return []*line{old}, nil
		}
		// What taught the fact has not changed.
		l.DerivedFrom, l.createdMS, l.untilMS = old.DerivedFrom, old.created(), old.until()
		return []*line{l}, nil
	})
}

// Forget withdraws a fact or a relation by its id, or an entity by its name, and
// ends its relations. It appends a retraction: the text stays in the stream and in git.
func (m *Memory) Forget(ctx context.Context, id, reason string) (Receipt, error) {
	reason = tidy(reason)
	if reason == "" {
		return Receipt{}, fmt.Errorf("%w: forgetting needs a reason", ledger.ErrInvalid)
	}
	return m.change(ctx, func(x *index) (lines []*line, _ error) {
		old, err := x.require(id)
		if err != nil {
			return nil, err
		}
		for _, l := range x.versions(old.thread) {
			if old.Status == Forgotten && l.class == classRetraction && (l.Supersedes == old.ID || l.ID == old.ID) {
				return []*line{l}, nil
			}
		}
		if err := x.checkLive(old); err != nil {
			return nil, err
		}
		heads := x.heads(old.thread)
		for _, head := range heads {
			if head.ID == old.ID || x.byID(strings.TrimSpace(id)) == nil { // a name means every version
				lines = append(lines, m.stamp(line{class: classRetraction, reason: reason}, head))
			}
		}
		if len(lines) == len(heads) {
			for _, r := range x.relationsOf(x.endOf(old), Both) {
				if r.Status == Live {
					lines = append(lines, m.ending(r))
				}
			}
		}
		return lines, nil
	})
}

// tidy returns text as it is stored: valid, with Unix line ends, and without blank lines around it.
func tidy(text string) string {
	text = strings.TrimPrefix(string([]rune(text)), "\ufeff")
	for strings.Contains(text, "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	text = strings.TrimRight(text, " \t\r\n")
	// The first line's indent may be Markdown.
	blank := text[:len(text)-len(strings.TrimLeft(text, " \t\r\n"))]
	return text[strings.LastIndexByte(blank, '\n')+1:]
}

func oneLine(text string) string { return strings.Join(strings.Fields(string([]rune(text))), " ") }

// distinct trims names, and drops those that are empty or that repeat another in any letter case.
func distinct(names []string) []string {
	kept, seen := []string{}, map[string]bool{"": true}
	for _, name := range names {
		name = oneLine(name)
		if !seen[words.Fold(name)] {
			kept, seen[words.Fold(name)] = append(kept, name), true
		}
	}
	return kept
}

func without(names, removed []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(removed, func(r string) bool { return words.Fold(oneLine(r)) == words.Fold(name) })
	})
}

const maxNameBytes = 512

func checkNames(what string, names ...string) error {
	for _, name := range names {
		if len(name) > maxNameBytes {
			return fmt.Errorf("%w %s %.40q…: it is over %d bytes", ledger.ErrInvalid, what, name, maxNameBytes)
		}
		if plain.HasControl(name) {
			return fmt.Errorf("%w %s %q: it has a control character", ledger.ErrInvalid, what, name)
		}
	}
	return nil
}
