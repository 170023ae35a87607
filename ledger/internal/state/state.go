// Package state keeps state documents as revisions in the log.
//
// Each revision replaces the document's node. It holds the whole value, or the
// edits since its parent. Parents are named by hash, and not by position,
// because a sync can put another machine's revisions in between.
package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Revision is a state document at one time, as JSON.
type Revision struct {
	Key           string          `json:"key"`
	Revision      int             `json:"revision"`
	SchemaVersion int             `json:"schema_version"`
	Ephemeral     []string        `json:"ephemeral"`
	Value         json.RawMessage `json:"value"`
	Origin        fold.Origin     `json:"origin"`
}

// Head is a document as it stands. The zero Head is one that was never saved, and has a nil Value.
type Head struct {
	Revision
	hash   string
	weight int      // of the edits since a whole value
	rivals []string // by hash
}

// Token changes whenever the document does.
func (h *Head) Token() string { return h.hash + strings.Join(h.rivals, "") }

// HasRivals reports whether another machine changed the document unseen, and no save has settled that.
func (h *Head) HasRivals() bool { return h.rivals != nil }

// Documents reads and saves the state documents of one ledger. It is safe for concurrent use.
type Documents struct {
	// Content reads a value that was too large for an event.
	Content func(fold.Artifact) ([]byte, error)
	heads   sync.Map // the last Head of each key, which nobody may change
}

func nodeID(key string) fold.ID { return fold.ID("state:" + key) }

// Head returns a document as a graph has it. If only its value cannot be read,
// it returns the rest with the error.
func (d *Documents) Head(g *fold.Graph, key string) (*Head, error) {
	kind, exists := g.Kind(nodeID(key))
	if !exists {
		return new(Head), record.CheckID("key", key)
	}
	if kind != fold.KindState {
		return nil, fmt.Errorf("%s %q %w; choose another key", kind, nodeID(key), eventlog.ErrExists)
	}
	r := d.revisions(g, key)
	defer r.stop()
	if !r.has(0) {
		return nil, cmp.Or(g.Err(), eventlog.ErrDamaged)
	}
	newest := r.list[0]
	kept, _ := d.heads.Load(key)
	if h, ok := kept.(*Head); ok && h.Origin == newest.origin {
		return h, nil
	}
	value, weight, err := r.value(0)
	h := &Head{Revision: newest.with(value), hash: newest.Hash, weight: weight}
	if err != nil {
		return h, err
	}
	for _, i := range r.rivals() {
		h.rivals = append(h.rivals, r.list[i].Hash)
		// It gets a number that neither side has seen.
		h.Revision.Revision = max(h.Revision.Revision, newest.Revision+1, r.list[i].Revision+1)
	}
	d.heads.Store(key, h)
	return h, nil
}

// History yields the revisions of a document, newest first. An error is the last thing that it yields.
func (d *Documents) History(g *fold.Graph, key string) iter.Seq2[Revision, error] {
	return func(yield func(Revision, error) bool) {
		r := d.revisions(g, key)
		defer r.stop()
		if !r.has(0) {
			yield(Revision{}, NotFound(key))
		}
		for i := 0; r.has(i); i++ {
			value, _, err := r.value(i)
			if !yield(r.list[i].with(bytes.Clone(value)), err) || err != nil {
				return
			}
		}
	}
}

// Rival is what another machine wrote unseen. Base is the last revision that it
// shares with the newest, and has a nil Value if there is none.
type Rival struct{ Base, Theirs Revision }

// Rivals returns the unsettled rivals of a document that has been saved.
func (d *Documents) Rivals(g *fold.Graph, key string) (rivals []Rival, err error) {
	r := d.revisions(g, key)
	defer r.stop()
	read := func(i int) Revision {
		if i < 0 {
			return Revision{}
		}
		value, _, failure := r.value(i)
		err = cmp.Or(err, failure)
		return r.list[i].with(value)
	}
	for _, i := range r.rivals() {
		rivals = append(rivals, Rival{Base: read(r.common(i)), Theirs: read(i)})
	}
	return rivals, err
}

// NotFound is the error of a document that was never saved.
func NotFound(key string) error {
	return remedy.Run(fmt.Errorf("state document %q %w", key, eventlog.ErrNotFound), "see those there are", "foldlog", "state", "list")
}

// Newer is the error of a document whose schema this program does not know yet.
func Newer(key string, stored, known int) error {
	return fmt.Errorf("%w: the state document %q has schema version %d, which is newer than this program's %d; update the program", eventlog.ErrConflict, key, stored, known)
}
