package step

import (
	"bytes"
	"fmt"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Rewriter changes the values of the bodies of a log, which it is shown in order.
type Rewriter struct {
	// Content reads a value that was too large for an event, as it was stored.
	Content func(fold.Artifact) ([]byte, error)
	// Change returns a value as it is to be.
	Change func(value []byte) []byte

	seen   map[string]Body // the first with each hash, as it was
	recent cache
}

// Op returns an op's data with its bodies rewritten, and the files that they now
// need. A body that changes is marked as redacted, so that it is never replayed.
func (r *Rewriter) Op(data []byte) ([]byte, []storeapi.File, error) {
	var files []storeapi.File
	for _, side := range [...]Side{Input, Output} {
		old := In(data, side)
		if old.Hash == "" {
			continue
		}
		b, file, err := r.body(old)
		if err != nil {
			return nil, nil, err
		}
		if b.Hash != old.Hash || b.BaseHash != old.BaseHash {
			data = bytes.Replace(data, rawIn(data, side), b.JSON(), 1)
			files = append(files, file...)
		}
	}
	return data, files, nil
}

func (r *Rewriter) body(old Body) (Body, []storeapi.File, error) {
	was, err := r.value(old)
	if err != nil {
		return Body{}, nil, err
	}
	if r.seen == nil {
		r.seen = map[string]Body{}
	}
	if r.seen[old.Hash].Hash == "" {
		r.seen[old.Hash] = old
	}
	now := r.changed(was)
	b := old
	b.Redacted = old.Redacted || !bytes.Equal(was, now)
	if old.Edits != nil {
		base, err := r.value(r.seen[old.BaseHash])
		if err != nil {
			return Body{}, nil, err
		}
		base = r.changed(base)
		b.Edits, b.BaseHash = delta.Diff(base, now), hashOf(base)
	}
	b, files := b.holding(now)
	return b, files, nil
}

func (r *Rewriter) changed(value []byte) []byte {
	changed := r.Change(value)
	if bytes.Equal(changed, value) {
		return value
	}
	return delta.Canonical(changed)
}

// value rebuilds a body as it was.
func (r *Rewriter) value(b Body) ([]byte, error) {
	value, err := rebuild(b, &r.recent, r.Content, func(b Body) Body { return r.seen[b.BaseHash] })
	if err != nil {
		return nil, fmt.Errorf("the input or output of a step: %w", err)
	}
	return value, nil
}
