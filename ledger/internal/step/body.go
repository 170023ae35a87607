// Package step keeps the inputs and outputs of steps in the props of their nodes.
//
// A body holds its whole value, or the edits since an earlier body. That base is
// named by its hash as well as its node, because a merge can replace a node.
package step

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Side says which body of a step is meant. It is that body's key.
type Side string

// The two bodies of a step.
const (
	Input  Side = "input"
	Output Side = "output"
)

// Prop is the key under which a node keeps what makes it a step.
const Prop = "step"

// Body is a stored input or output. It has one of Value, Content and Edits.
type Body struct {
	Hash    string          `json:"hash"`
	Value   json.RawMessage `json:"value,omitempty"`
	Content string          `json:"content,omitempty"` // the SHA-256 of a value too large for an event
	Edits   json.RawMessage `json:"edits,omitempty"`

	Base     fold.ID `json:"base,omitempty"`
	BaseHash string  `json:"base_hash,omitempty"`
	// Weight is about how many bytes of edits lie between it and a whole value.
	Weight int `json:"weight,omitempty"`
	// Redacted says that the value is not the one that the caller gave.
	Redacted bool `json:"redacted,omitempty"`
}

// In returns the body that a node's props, or an op's data, hold. Its Hash is empty if there is none.
func In(props []byte, side Side) (b Body) {
	raw := rawIn(props, side)
	if raw != nil {
		_ = json.Unmarshal(raw, &b) // what does not fit fails its hash
	}
	return b
}

func rawIn(props []byte, side Side) []byte {
	if !rawjson.IsObject(props) {
		return nil
	}
	held := rawjson.Member(props, Prop)
	if !rawjson.IsObject(held) {
		return nil
	}
	return rawjson.Member(held, string(side))
}

// JSON encodes the body.
func (b Body) JSON() []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(b) // all of it is known to be valid
	return bytes.TrimSpace(text.Bytes())
}

// Names names the bodies that an op's data holds, and the bases that they cannot be read without.
func Names(data []byte) (own, bases []string) {
	for _, side := range [...]Side{Input, Output} {
		b := In(data, side)
		if b.Hash != "" {
			own = append(own, "body "+b.Hash)
		}
		if b.Edits != nil {
			bases = append(bases, "body "+b.BaseHash)
		}
	}
	return own, bases
}

func hashOf(value []byte) string { return record.Digest(value)[:32] }

const (
	// A value or edits beyond this go into a file, as an event is limited to 1 MiB.
	maxInlineBytes = 900 << 10
	// A value below this is stored whole, and is no base.
	worthEditing = 512
	// editOverhead is what following one more base costs a reader, counted as bytes.
	editOverhead = 128
	// candidates is how many of the newest nodes are tried as a base, and so how many conversations may take turns.
	candidates = 32
)

// Bodies reads and makes the bodies of one log. It is safe for concurrent use.
type Bodies struct {
	// Content reads a value that was too large for an event.
	Content func(fold.Artifact) ([]byte, error)
	recent  cache
}

// Read rebuilds a body of the node with an id. Nobody may change the value.
func (s *Bodies) Read(g *fold.Graph, id fold.ID, side Side, b Body) ([]byte, error) {
	value, err := rebuild(b, &s.recent, s.Content, func(b Body) Body { return find(g, b.Base, side, b.BaseHash) })
	if err != nil {
		return nil, fmt.Errorf("the %s of the step %q: %w", side, id, err)
	}
	return value, nil
}

// rebuild follows a body's bases to a value that is whole or at hand, and applies the edits since.
func rebuild(b Body, recent *cache, content func(fold.Artifact) ([]byte, error), baseOf func(Body) Body) (value []byte, err error) {
	want := b.Hash
	value = recent.get(want)
	if value != nil {
		return value, nil
	}
	var edits [][]byte
	followed := map[string]bool{} // against a loop in a damaged log
	for value == nil && b.Edits != nil && !followed[string(b.Base)+b.BaseHash] {
		followed[string(b.Base)+b.BaseHash] = true
		edits = append(edits, b.Edits)
		value, b = recent.get(b.BaseHash), baseOf(b)
	}
	if value == nil {
		value, err = whole(b, content)
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(edits)
	if len(edits) > 0 && json.Valid(value) {
		value, err = delta.Apply(value, edits...)
	}
	if err != nil || hashOf(value) != want {
		return nil, fmt.Errorf("it is %w, and does not match its hash", eventlog.ErrDamaged)
	}
	recent.put(want, value)
	return value, nil
}

func whole(b Body, content func(fold.Artifact) ([]byte, error)) ([]byte, error) {
	if b.Content != "" {
		return content(fold.Artifact{URI: layout.Content(b.Content), Hash: b.Content})
	}
	if b.Value == nil {
		return nil, nil
	}
	return delta.Canonical(b.Value), nil
}

// find returns a body that a node has had.
func find(g *fold.Graph, id fold.ID, side Side, hash string) Body {
	for change := range g.Recent(id) {
		b := In(change.Data, side)
		if b.Hash == hash {
			return b
		}
	}
	return Body{}
}

// Make returns the body for a canonical value, and its file if it needs one. It
// writes edits while those since a whole value weigh less than this one, so the
// log grows with what is new, and a read never replays more than the value's size.
func (s *Bodies) Make(g *fold.Graph, kind string, side Side, value []byte) (Body, []storeapi.File) {
	best, tried := Body{}, 0
	for node := range g.Newest(kind) {
		tried++
		goodEnough := best.Edits != nil && len(best.Edits) < len(value)/8
		if len(value) < worthEditing || goodEnough || tried > candidates {
			break
		}
		base := In(node.Props, side)
		if base.Hash == "" || base.Value != nil && len(base.Value) < worthEditing {
			continue
		}
		from, err := s.Read(g, node.ID, side, base)
		if err != nil { // a damaged body is merely no base
			continue
		}
		edits := delta.Diff(from, value)
		if best.Edits == nil || len(edits) < len(best.Edits) {
			best = Body{Edits: edits, Base: node.ID, BaseHash: base.Hash, Weight: base.Weight + len(edits) + editOverhead}
		}
	}
	if best.Weight >= len(value) {
		best = Body{}
	}
	b, files := best.holding(value)
	s.recent.put(b.Hash, value)
	return b, files
}

// holding completes a body: it keeps its edits if it has any and they fit, and else holds the whole value.
func (b Body) holding(value []byte) (Body, []storeapi.File) {
	b.Hash = hashOf(value)
	if b.Edits != nil && len(b.Edits) <= maxInlineBytes {
		return b, nil
	}
	b = Body{Hash: b.Hash, Redacted: b.Redacted}
	if len(value) <= maxInlineBytes {
		b.Value = value
		return b, nil
	}
	var artifact fold.Artifact
	file := record.PointAt(&artifact, value)
	b.Content = artifact.Hash
	return b, []storeapi.File{file}
}
