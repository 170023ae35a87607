package scrub

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// A state document's revision and a step's body may hold only the edits since
// an earlier value, and edits can split a text. So each value is rebuilt,
// scrubbed whole, and given new edits and a new hash.

// held is a revision or a body, as it is stored.
type held struct {
	Hash    string          `json:"hash"`
	Value   json.RawMessage `json:"value"`
	Content string          `json:"content"`
	Edits   json.RawMessage `json:"edits"`

	// Of a revision.
	Parent        string   `json:"parent"`
	SchemaVersion int      `json:"schema_version"`
	Settles       []string `json:"settles"`
	// Of a body.
	Base     string `json:"base"`
	BaseHash string `json:"base_hash"`

	node       string
	isRevision bool
	raw        []byte // its part of the op's data
}

// valueKey names a value by its node and its hash.
type valueKey struct{ node, hash string }

func (h held) key() valueKey { return valueKey{h.node, h.Hash} }

func (h held) base() valueKey { return valueKey{cmp.Or(h.Base, h.node), cmp.Or(h.BaseHash, h.Parent)} }

func (h held) hashOf(value []byte) string {
	if h.isRevision {
		return digest(append(fmt.Appendf(nil, "%s %d\n", h.Parent, h.SchemaVersion), value...))[:16]
	}
	return digest(value)[:32]
}

// heldBy returns the values that an op's data holds.
func heldBy(op envelope.Op) (all []held) {
	if op.Type.IsRelation() || !rawjson.IsObject(op.Data) {
		return nil
	}
	add := func(raw []byte, isRevision bool) {
		h := held{node: string(op.ID), isRevision: isRevision, raw: raw}
		if json.Unmarshal(raw, &h) == nil && h.Hash != "" {
			all = append(all, h)
		}
	}
	if op.Type == envelope.CreateNode && string(op.Label) == "state_document" {
		add(op.Data, true)
	} else if step := rawjson.Member(op.Data, "step"); rawjson.IsObject(step) {
		for _, body := range rawjson.Members(step) {
			add(body, false)
		}
	}
	return all
}

// chain rebuilds the values of one version of a log.
type chain struct {
	links map[valueKey]held
	// recent spares the next value a walk back to a whole one.
	recent map[valueKey][]byte
	size   int
}

const recentBytes = 64 << 20

func (c *chain) add(h held) {
	if _, known := c.links[h.key()]; !known { // a repeat may build on itself
		h.raw = nil
		c.links[h.key()] = h
	}
}

// value returns nil for one that is missing or damaged.
func (c *chain) value(key valueKey, content func(hash string) []byte) []byte {
	var edits [][]byte
	at := key
	for c.recent[at] == nil && c.links[at].Edits != nil && len(edits) <= len(c.links) {
		edits = append(edits, c.links[at].Edits)
		at = c.links[at].base()
	}
	value := c.recent[at]
	if value == nil {
		value = c.links[at].Value
		if c.links[at].Content != "" {
			value = content(c.links[at].Content)
		}
		if !isJSON(value) {
			return nil
		}
		value = delta.Canonical(value)
	} else if at == key {
		return value
	}
	slices.Reverse(edits)
	value, err := delta.Apply(value, edits...)
	if err != nil || c.links[key].hashOf(value) != key.hash {
		return nil
	}
	c.size += len(value)
	if c.size > recentBytes {
		clear(c.recent)
		c.size = len(value)
	}
	c.recent[key] = value
	return value
}

// values has the log's values before and after the purge.
type values struct {
	old, now *chain
	renamed  map[valueKey]string
}

func newValues() values {
	empty := func() *chain { return &chain{links: map[valueKey]held{}, recent: map[valueKey][]byte{}} }
	return values{old: empty(), now: empty(), renamed: map[valueKey]string{}}
}

func (v values) newHash(key valueKey) string { return cmp.Or(v.renamed[key], key.hash) }

func (v values) note(old, now held) {
	v.old.add(old)
	v.now.add(now)
	v.renamed[old.key()] = now.Hash
}

// rewriteHeld returns a revision or a body as it is to be stored, or nil if it is damaged.
func (s *Scrubber) rewriteHeld(old held, erase bool) []byte {
	v := s.values
	v.old.add(old)
	was := v.old.value(old.key(), s.Read)
	if was == nil {
		return nil
	}
	now, value, members := old, was, map[string][]byte{}
	if old.Content != "" {
		now.Content, value = s.Content(old.Content)
		members["content"] = rawjson.AppendString(nil, now.Content)
		if value == nil {
			value = was
		}
	} else if erase || s.touches(was) {
		value = walk{Scrubber: s, erase: erase}.rewrite(was)
	}
	changed := !bytes.Equal(value, was)
	if changed {
		value = delta.Canonical(value)
	}
	s.checkRest("node", old.node, value)
	base := valueKey{old.base().node, v.newHash(old.base())}
	if old.Edits != nil && (changed || base != old.base()) {
		from := v.now.value(base, s.newContent)
		if from == nil {
			return nil
		}
		now.Edits = delta.Diff(from, value)
		members["edits"] = now.Edits
	} else if old.Value != nil && changed {
		now.Value, members["value"] = value, value
	}
	now.relink(v, members)
	now.Hash = now.hashOf(value)
	v.note(old, now)
	if now.Hash == old.Hash && base == old.base() && slices.Equal(now.Settles, old.Settles) {
		return old.raw
	}
	members["hash"] = rawjson.AppendString(nil, now.Hash)
	if changed && !old.isRevision {
		members["redacted"] = []byte("true") // so that the step is never replayed
	}
	return with(old.raw, members, "redacted")
}

// relink gives the values that h names their new hashes, in h and among the members of its JSON.
func (h *held) relink(v values, members map[string][]byte) {
	if h.Parent != "" {
		h.Parent = v.newHash(h.base())
		members["parent"] = rawjson.AppendString(nil, h.Parent)
	}
	if h.BaseHash != "" {
		h.BaseHash = v.newHash(h.base())
		members["base_hash"] = rawjson.AppendString(nil, h.BaseHash)
	}
	if h.Settles != nil {
		h.Settles = slices.Clone(h.Settles)
		for i, hash := range h.Settles {
			h.Settles[i] = v.newHash(valueKey{h.node, hash})
		}
		members["settles"], _ = json.Marshal(h.Settles)
	}
}
