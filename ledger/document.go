package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/state"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Document declares a named piece of working state whose value is a T, kept as JSON.
type Document[T any] struct {
	Key string
	// Default gives the value before the first save, and the ephemeral fields on every load. Nil means the zero T.
	Default func() T
	// Ephemeral lists the dotted JSON paths of fields that are never written. A * stands for every key or item.
	Ephemeral []string
	// SchemaVersion is the version that T is. Zero means 1.
	SchemaVersion int
	// Migrations[n] takes the JSON of version n-1 to version n. They run on load, and the next save keeps the result.
	Migrations map[int]func(json.RawMessage) (json.RawMessage, error)
	// Merge joins two changes to the same base. Without it, saving over another writer's change is [ErrConflict].
	Merge func(base, ours, theirs T) (T, error)
}

// State is a document's value, with the revision that it came from.
type State[T any] struct {
	Value T

	revision int
	token    string
	base     []byte // the value when it was loaded or saved
	// outlivesRun has it saved outside any run once the recorder's has finished.
	outlivesRun bool
}

// Revision returns the revision that was loaded or last saved. It is 0 before the first save.
func (s *State[T]) Revision() int { return s.revision }

func (d Document[T]) version() int { return max(d.SchemaVersion, 1) }

func (d Document[T]) initial() (value T) {
	if d.Default != nil {
		return d.Default()
	}
	return value
}

func (d Document[T]) encode(value T) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("%w state document %q: %w", ErrInvalid, d.Key, err)
	}
	return text, nil
}

// decode starts from the zero T and not the default, so that a removed key stays removed.
func (d Document[T]) decode(text []byte, version int) (value T, err error) {
	if text == nil {
		return d.initial(), nil
	}
	if version > d.version() {
		return value, state.Newer(d.Key, version, d.version())
	}
	text = slices.Clone(text)
	for next := version + 1; next <= d.version(); next++ {
		migrate := d.Migrations[next]
		if migrate == nil {
			return value, fmt.Errorf("%w state document %q: there is no migration to schema version %d", ErrInvalid, d.Key, next)
		}
		text, err = migrate(text)
		if err == nil && !json.Valid(text) {
			err = errors.New("it did not return JSON")
		}
		if err != nil {
			return value, fmt.Errorf("migrating the state document %q to schema version %d: %w; nothing was changed", d.Key, next, err)
		}
	}
	defaults, err := d.encode(d.initial())
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(delta.Overlay(text, defaults, d.Ephemeral), &value); err != nil {
		return value, fmt.Errorf("%w state document %q: %w", ErrInvalid, d.Key, err)
	}
	return value, nil
}

// Load returns the document, or its default if it was never saved. It writes nothing.
func (d Document[T]) Load(ctx context.Context, l *Ledger) (*State[T], error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	h, err := l.documents.Head(g, d.Key)
	if err != nil {
		return nil, err
	}
	s := &State[T]{revision: h.Revision.Revision, token: h.Token()}
	if s.Value, err = d.decode(h.Value, h.SchemaVersion); err != nil {
		return nil, err
	}
	if d.Merge == nil {
		l.warnOfRivals(h)
	} else if h.HasRivals() {
		if s.Value, err = d.mergeRivals(l, g, s.Value); err != nil {
			return nil, err
		}
	}
	if s.base, err = d.encode(s.Value); err != nil {
		return nil, err
	}
	return s, nil
}

// mergeRivals takes in what other machines wrote before a sync.
func (d Document[T]) mergeRivals(l *Ledger, g *fold.Graph, ours T) (T, error) {
	rivals, err := l.documents.Rivals(g, d.Key)
	if err != nil {
		return ours, err
	}
	for _, rival := range rivals {
		base, baseErr := d.decode(rival.Base.Value, rival.Base.SchemaVersion)
		theirs, theirsErr := d.decode(rival.Theirs.Value, rival.Theirs.SchemaVersion)
		if err := errors.Join(baseErr, theirsErr); err != nil {
			return ours, err
		}
		if ours, err = d.merge(base, ours, theirs); err != nil {
			return ours, err
		}
	}
	return ours, nil
}

func (d Document[T]) merge(base, ours, theirs T) (T, error) {
	merged, err := d.Merge(base, ours, theirs)
	if err != nil {
		return merged, fmt.Errorf("%w: merging two changes to the state document %q: %w", ErrConflict, d.Key, err)
	}
	return merged, nil
}

// Save writes s.Value as the revision after the one that s came from. If
// another writer got there first, it merges their change into s.Value and goes on.
func (d Document[T]) Save(ctx context.Context, r Recorder, s *State[T]) error {
	for {
		text, err := d.encode(s.Value)
		if err != nil {
			return err
		}
		saved, err := d.put(ctx, r, s, text)
		if saved || err != nil {
			return err
		}
		theirs, err := d.Load(ctx, r.ledger)
		if err == nil {
			err = d.rebase(s, theirs)
		}
		if err != nil {
			return err
		}
	}
}

// put saves a value unless the document has moved on from s. It leaves s.Value alone.
func (d Document[T]) put(ctx context.Context, r Recorder, s *State[T], text []byte) (saved bool, err error) {
	var after *state.Head
	err = r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		if record.Finished(t.Graph, r.by.Run) && s.outlivesRun {
			r.by.Run = ""
		}
		after = nil
		h, err := r.ledger.documents.Head(t.Graph, d.Key)
		if err != nil || h.Token() != s.token {
			return err
		}
		change := StateChange{Key: d.Key, Value: text, SchemaVersion: d.version(), Ephemeral: append([]string{}, d.Ephemeral...)}
		after, err = r.ledger.documents.Save(t, r.by, h, change)
		return err
	})
	if err != nil || after == nil {
		return false, err
	}
	s.revision, s.token, s.base = after.Revision.Revision, after.Token(), text
	return true, nil
}

// rebase puts the change in s on top of a later state.
func (d Document[T]) rebase(s, theirs *State[T]) error {
	if d.Merge == nil {
		return errMoved(d.Key, theirs.revision, s.revision)
	}
	base, baseErr := d.decode(s.base, d.version())
	ours, err := d.encode(s.Value)
	if err = cmp.Or(baseErr, err); err != nil {
		return err
	}
	merged, err := d.merge(base, s.Value, theirs.Value)
	if err == nil {
		s.Value, s.revision, s.token, s.base = merged, theirs.revision, theirs.token, theirs.base
		return nil
	}
	// A merge that failed halfway may have changed our maps, and the next would count that twice.
	var before T
	now, _ := d.encode(s.Value)
	if !bytes.Equal(now, ours) && json.Unmarshal(ours, &before) == nil {
		s.Value = before
	}
	return err
}

// Update loads the document, changes it and saves it. If another writer gets
// in between it starts again, so change may run more than once.
func (d Document[T]) Update(ctx context.Context, r Recorder, change func(*T) error) (*State[T], error) {
	for {
		s, err := d.Load(ctx, r.ledger)
		if err != nil {
			return nil, err
		}
		if err := change(&s.Value); err != nil {
			return nil, err
		}
		text, err := d.encode(s.Value)
		if err != nil {
			return nil, err
		}
		saved, err := d.put(ctx, r, s, text)
		if err != nil {
			return nil, err
		}
		if saved {
			return s, nil
		}
	}
}
