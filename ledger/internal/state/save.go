package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/secrets"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// StateChange is a new value for a state document.
type StateChange struct { //nolint:revive // the ledger exports it under this name
	Key   string
	Value json.RawMessage
	// IfRevision refuses the change, with ErrConflict, unless the document is at that revision. 0 means absent.
	IfRevision *int
	// SchemaVersion may only rise. Zero keeps the document's.
	SchemaVersion int
	// Ephemeral lists the dotted paths of fields never to be written. Nil keeps the document's.
	Ephemeral []string
}

const (
	maxDepth = record.MaxDepth - 10
	// A value or edits beyond this go into a file, as an event is limited to 1 MiB.
	maxInlineBytes = 900 << 10
)

// Save stages the revision after h, unless nothing would change, and returns the head as it then is.
func (d *Documents) Save(t *write.Tx, by record.Author, h *Head, change StateChange) (*Head, error) {
	next := stored{
		Name: change.Key, Revision: h.Revision.Revision + 1, SchemaVersion: cmp.Or(change.SchemaVersion, h.SchemaVersion, 1),
		Ephemeral: h.Ephemeral, Parent: h.hash, Settles: h.rivals, Seq: t.Graph.Events() + 1,
	}
	if change.Ephemeral != nil {
		next.Ephemeral = slices.Compact(slices.Sorted(slices.Values(change.Ephemeral)))
	}
	if next.SchemaVersion < 1 {
		return nil, fmt.Errorf("%w schema version %d: it counts from 1", eventlog.ErrInvalid, next.SchemaVersion)
	}
	if next.SchemaVersion < h.SchemaVersion {
		return nil, Newer(change.Key, h.SchemaVersion, next.SchemaVersion)
	}
	value, err := clean(t.Guard(), change.Value, next.Ephemeral)
	if err != nil {
		return nil, err
	}
	if bytes.Equal(value, h.Value) && next.SchemaVersion == h.SchemaVersion && slices.Equal(next.Ephemeral, h.Ephemeral) && h.rivals == nil {
		t.RelyOnLog()
		return h, nil
	}
	next.Hash = next.hashOf(value)
	p, weight := next.pair(h, value)
	if err := t.Record(by, p); err != nil {
		return nil, err
	}
	for newest := range t.Graph.Recent(nodeID(change.Key)) {
		next.origin = newest.Origin
		break
	}
	saved := &Head{Revision: next.with(value), hash: next.Hash, weight: weight}
	d.heads.Store(change.Key, saved)
	return saved, nil
}

// clean makes a value strict, canonical and free of secrets, without its ephemeral fields.
func clean(guard *secrets.Guard, value []byte, ephemeral []string) ([]byte, error) {
	if len(value) > record.MaxContentBytes {
		return nil, fmt.Errorf("%w state document: it is over the limit of 32 MiB; split it", eventlog.ErrInvalid)
	}
	for _, path := range ephemeral {
		if slices.Contains(strings.Split(path, "."), "") {
			return nil, fmt.Errorf("%w ephemeral path %q: write it as keys with dots between, such as cache.hits", eventlog.ErrInvalid, path)
		}
	}
	value, err := rawjson.Strict(value, maxDepth)
	if err != nil {
		return nil, fmt.Errorf("%w state document: %w", eventlog.ErrInvalid, err)
	}
	value = delta.Canonical(delta.Overlay(value, nil, ephemeral))
	scanned, err := guard.JSON(value) // all of it, because edits can split a secret
	if err != nil || bytes.Equal(scanned, value) {
		return scanned, err
	}
	return delta.Canonical(scanned), nil
}

// pair returns the record of a revision, and the weight of all edits since a
// whole value. It writes edits while those weigh less than the value, so the log
// grows with what changed, and a load never replays more than the value's size.
func (s stored) pair(parent *Head, value []byte) (p record.Pair, weight int) {
	id := nodeID(s.Name)
	p = record.Pair{Kind: "state.created", About: id, Revision: true}
	if parent.Value != nil {
		p.Kind, s.Edits = "state.saved", delta.Diff(parent.Value, value)
		weight = parent.weight + len(s.Edits) + editOverhead
	}
	if s.Edits == nil || weight >= len(value) || len(s.Edits) > maxInlineBytes {
		s.Edits, s.Value, weight = nil, value, 0
	}
	var attached []envelope.Op
	if len(s.Value) > maxInlineBytes {
		artifact := fold.Artifact{Kind: "state.value"}
		p.Files = append(p.Files, record.PointAt(&artifact, value))
		s.Value, s.Content = nil, artifact.Hash
		attached = append(attached, record.Attach(id, artifact))
	}
	var props bytes.Buffer
	encoder := json.NewEncoder(&props)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // all of it is known to be valid
	p.Payload = rawjson.Object{}.Text("id", string(id)).Int("revision", int64(s.Revision))
	p.Ops = append([]envelope.Op{record.Create(id, fold.KindState, props.Bytes())}, attached...)
	return p, weight
}
