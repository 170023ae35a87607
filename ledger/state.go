package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/delta"
)

// Revision is a state document at one time, as JSON. [Document] is the typed form.
type Revision struct {
	Key           string          `json:"key"`
	Revision      int             `json:"revision"`
	SchemaVersion int             `json:"schema_version"`
	Ephemeral     []string        `json:"ephemeral"`
	Value         json.RawMessage `json:"value"`
	Origin        fold.Origin     `json:"origin"`
}

func stateID(key string) ID { return ID("state:" + key) }

func (s stored) revision(value []byte) Revision {
	return Revision{
		Key: s.Name, Revision: s.Revision, SchemaVersion: s.SchemaVersion,
		Ephemeral: append([]string{}, s.Ephemeral...), Value: bytes.Clone(value), Origin: s.origin,
	}
}

// head is a document as it stands. The zero head is one that was never saved.
type head struct {
	stored
	value  []byte
	weight int      // of the edits since a whole value
	rivals []string // by hash
}

// token changes whenever the document does.
func (h *head) token() string { return h.Hash + strings.Join(h.rivals, "") }

// head returns, with the error, a head that has no value if only the value cannot be read.
func (l *Ledger) head(g *fold.Graph, key string) (*head, error) {
	if kind, exists := g.Kind(stateID(key)); !exists {
		return new(head), checkID("key", key)
	} else if kind != fold.KindState {
		return nil, fmt.Errorf("%s %q %w; choose another key", kind, stateID(key), ErrExists)
	}
	r := l.revisions(g, key)
	defer r.stop()
	if !r.has(0) {
		return nil, cmp.Or(g.Err(), ErrDamaged)
	} else if kept, ok := l.heads.Load(key); ok && kept.(*head).origin == r.list[0].origin {
		return kept.(*head), nil
	}
	h := &head{stored: r.list[0]}
	var err error
	if h.value, h.weight, err = r.value(0); err != nil {
		return h, err
	}
	for _, i := range r.rivals() { // a number that neither side has seen
		h.rivals, h.Revision = append(h.rivals, r.list[i].Hash), max(h.Revision, r.list[0].Revision+1, r.list[i].Revision+1)
	}
	l.heads.Store(key, h)
	return h, nil
}

func (l *Ledger) warnOfRivals(h *head) {
	if h.rivals != nil {
		err := fmt.Errorf("the state document %q was changed on two machines at once, and the later change stands", h.Name)
		l.warn(remedy.Explain(remedy.Run(err, "see both", "foldlog", "state", "history", h.Name)))
	}
}

func errNoState(key string) error {
	return remedy.Run(fmt.Errorf("state document %q %w", key, ErrNotFound), "see those there are", "foldlog", "state", "list")
}

// State returns a state document as a graph of this ledger has it, now or in the past.
func (l *Ledger) State(g *fold.Graph, key string) (Revision, error) {
	h, err := l.head(g, key)
	if err != nil {
		return Revision{}, err
	} else if h.value == nil {
		return Revision{}, errNoState(key)
	}
	l.warnOfRivals(h)
	return h.revision(h.value), nil
}

// StateHistory yields the revisions of a state document, newest first. An error is the last thing that it yields.
func (l *Ledger) StateHistory(g *fold.Graph, key string) iter.Seq2[Revision, error] {
	return func(yield func(Revision, error) bool) {
		r := l.revisions(g, key)
		defer r.stop()
		if !r.has(0) {
			yield(Revision{}, errNoState(key))
		}
		for i := 0; r.has(i); i++ {
			value, _, err := r.value(i)
			if !yield(r.list[i].revision(value), err) || err != nil {
				return
			}
		}
	}
}

// StateChange is a new value for a state document.
type StateChange struct {
	Key   string
	Value json.RawMessage
	// IfRevision refuses the change, with [ErrConflict], unless the document is at that revision. 0 means absent.
	IfRevision *int
	// SchemaVersion may only rise. Zero keeps the document's.
	SchemaVersion int
	// Ephemeral lists the dotted paths of fields never to be written. Nil keeps the document's.
	Ephemeral []string
}

// SetState saves a state document, and returns its revision. An unchanged value writes nothing.
func (r Recorder) SetState(ctx context.Context, change StateChange) (revision int, err error) {
	err = r.ledger.submit(ctx, func(t *tx) error {
		h, err := t.ledger.head(t.graph, change.Key)
		if errors.Is(err, ErrDamaged) && h != nil && change.IfRevision == nil {
			err = nil // it replaces whatever is there
		}
		if err != nil {
			return err
		} else if change.IfRevision != nil && *change.IfRevision != h.Revision {
			return errMoved(change.Key, h.Revision, *change.IfRevision)
		} else if h, err = t.save(r, h, change); err == nil {
			revision = h.Revision
		}
		return err
	})
	return revision, err
}

func errMoved(key string, is, expected int) error {
	return fmt.Errorf("%w: the state document %q is at revision %d, not %d; read it again, and redo the change", ErrConflict, key, is, expected)
}

func errNewer(key string, stored, known int) error {
	return fmt.Errorf("%w: the state document %q has schema version %d, which is newer than this program's %d; update the program", ErrConflict, key, stored, known)
}

const (
	maxStateDepth = maxDepth - 10
	// A value or edits beyond this go into a file, as an event is limited to 1 MiB.
	maxInlineBytes = 900 << 10
)

// cleanState makes a value strict and canonical, without its ephemeral fields.
func cleanState(value []byte, ephemeral []string) ([]byte, error) {
	if len(value) > maxArtifactBytes {
		return nil, fmt.Errorf("%w state document: it is over the limit of 32 MiB; split it", ErrInvalid)
	}
	for _, path := range ephemeral {
		if slices.Contains(strings.Split(path, "."), "") {
			return nil, fmt.Errorf("%w ephemeral path %q: write it as keys with dots between, such as cache.hits", ErrInvalid, path)
		}
	}
	value, err := rawjson.Strict(value, maxStateDepth)
	if err != nil {
		return nil, fmt.Errorf("%w state document: %w", ErrInvalid, err)
	}
	return delta.Canonical(delta.Overlay(value, nil, ephemeral)), nil
}

// save stages the revision after h, unless nothing would change.
func (t *tx) save(r Recorder, h *head, change StateChange) (*head, error) {
	next := &head{stored: stored{
		Name: change.Key, Revision: h.Revision + 1, SchemaVersion: cmp.Or(change.SchemaVersion, h.SchemaVersion, 1),
		Ephemeral: h.Ephemeral, Parent: h.Hash, Settles: h.rivals, Seq: t.graph.Events() + 1,
	}}
	if change.Ephemeral != nil {
		next.Ephemeral = slices.Compact(slices.Sorted(slices.Values(change.Ephemeral)))
	}
	if next.SchemaVersion < 1 {
		return nil, fmt.Errorf("%w schema version %d: it counts from 1", ErrInvalid, next.SchemaVersion)
	} else if next.SchemaVersion < h.SchemaVersion {
		return nil, errNewer(change.Key, h.SchemaVersion, next.SchemaVersion)
	}
	value, err := cleanState(change.Value, next.Ephemeral)
	if err != nil {
		return nil, err
	}
	// The whole value is scanned, because edits can split a secret.
	if next.value, err = t.guard().JSON(value); err != nil {
		return nil, err
	} else if !bytes.Equal(next.value, value) {
		next.value = delta.Canonical(next.value)
	}
	if bytes.Equal(next.value, h.value) && next.SchemaVersion == h.SchemaVersion && slices.Equal(next.Ephemeral, h.Ephemeral) && h.rivals == nil {
		t.owed = true
		return h, nil
	} else if err := t.record(r, next.pair(h)); err != nil {
		return nil, err
	}
	for change := range t.graph.Recent(stateID(change.Key)) {
		next.origin = change.Origin
		break
	}
	t.ledger.heads.Store(change.Key, next)
	return next, nil
}

// pair writes edits while they weigh less than the value, so the log grows
// with what changed, and a load never replays more than the value's size.
func (h *head) pair(parent *head) pair {
	id := stateID(h.Name)
	p := pair{kind: "state.created", about: id, saving: true}
	h.Hash = h.hashOf(h.value)
	props := h.stored
	if parent.value != nil {
		p.kind, props.Edits = "state.saved", delta.Diff(parent.value, h.value)
		h.weight = parent.weight + len(props.Edits) + editOverhead
	}
	var attached []envelope.Op
	if props.Edits == nil || h.weight >= len(h.value) || len(props.Edits) > maxInlineBytes {
		if props.Edits, props.Value, h.weight = nil, h.value, 0; len(h.value) > maxInlineBytes {
			artifact := Artifact{Kind: "state.value"}
			p.files = append(p.files, pointAt(&artifact, h.value))
			props.Value, props.Content, attached = nil, artifact.Hash, []envelope.Op{AttachArtifact(id, artifact).op}
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(props) // all of it is known to be valid
	p.payload = rawjson.Object{}.Text("id", string(id)).Int("revision", int64(h.Revision))
	p.ops = append([]envelope.Op{CreateNode(id, fold.KindState, text.Bytes()).op}, attached...)
	return p
}
