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
	"github.com/foldlog/foldlog/ledger/internal/delta"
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
	} else if version > d.version() {
		return value, errNewer(d.Key, version, d.version())
	}
	for text = slices.Clone(text); version < d.version(); {
		if version++; d.Migrations[version] == nil {
			return value, fmt.Errorf("%w state document %q: there is no migration to schema version %d", ErrInvalid, d.Key, version)
		} else if text, err = d.Migrations[version](text); err == nil && !json.Valid(text) {
			err = errors.New("it did not return JSON")
		}
		if err != nil {
			return value, fmt.Errorf("migrating the state document %q to schema version %d: %w; nothing was changed", d.Key, version, err)
		}
	}
	defaults, err := d.encode(d.initial())
	if err != nil {
		return value, err
	} else if err := json.Unmarshal(delta.Overlay(text, defaults, d.Ephemeral), &value); err != nil {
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
	h, err := l.head(g, d.Key)
	if err != nil {
		return nil, err
	}
	s := &State[T]{revision: h.Revision, token: h.token()}
	if s.Value, err = d.decode(h.value, h.SchemaVersion); err != nil {
		return nil, err
	} else if d.Merge == nil {
		l.warnOfRivals(h)
	} else if h.rivals != nil {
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
	r := l.revisions(g, d.Key)
	defer r.stop()
	decoded := func(i int) (value T, err error) {
		if i < 0 {
			return d.initial(), nil
		}
		text, _, err := r.value(i)
		if err != nil {
			return value, err
		}
		return d.decode(text, r.list[i].SchemaVersion)
	}
	r.has(0)
	for _, rival := range r.rivals() {
		base, baseErr := decoded(r.common(rival))
		theirs, err := decoded(rival)
		if err = errors.Join(baseErr, err); err != nil {
			return ours, err
		} else if ours, err = d.merge(base, ours, theirs); err != nil {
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
		} else if saved, err := d.put(ctx, r, s, text); saved || err != nil {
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
	var after *head
	err = r.ledger.submit(ctx, func(t *tx) error {
		if finished(t.graph, r.run) && s.outlivesRun {
			r.run = ""
		}
		h, err := t.ledger.head(t.graph, d.Key)
		if after = nil; err == nil && h.token() == s.token {
			after, err = t.save(r, h, StateChange{Key: d.Key, Value: text, SchemaVersion: d.version(), Ephemeral: append([]string{}, d.Ephemeral...)})
		}
		return err
	})
	if err != nil || after == nil {
		return false, err
	}
	s.revision, s.token, s.base = after.Revision, after.token(), text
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
	} else if theirs.Value, err = d.merge(base, s.Value, theirs.Value); err == nil {
		s.Value, s.revision, s.token, s.base = theirs.Value, theirs.revision, theirs.token, theirs.base
		return nil
	}
	// A merge that failed halfway may have changed our maps, and the next would count that twice.
	var before T
	if now, _ := d.encode(s.Value); !bytes.Equal(now, ours) && json.Unmarshal(ours, &before) == nil {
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
		} else if err := change(&s.Value); err != nil {
			return nil, err
		}
		text, err := d.encode(s.Value)
		if err != nil {
			return nil, err
		} else if saved, err := d.put(ctx, r, s, text); err != nil {
			return nil, err
		} else if saved {
			return s, nil
		}
	}
}
