package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// nodeCreated is the event of a node whose kind has no event of its own.
const nodeCreated = "node.created"

// Node is a node of a kind that a pack declares.
type Node struct {
	ID    ID
	Kind  string
	Props json.RawMessage // a JSON object
	Links []Link
}

// Link is a relation from a new node to another.
type Link struct {
	Rel string
	To  ID
}

// RecordNode records a node of the caller's own kind, with its relations.
func (r Recorder) RecordNode(ctx context.Context, node Node) (ID, error) {
	d := newDraft(nodeCreated, cmp.Or(node.Kind, "node"), node.ID)
	if node.Kind == "" {
		d.fail("it needs a kind")
	} else if kind := spelled(node.Kind, packs.Kinds); slices.Contains(packs.Kinds, kind) && kind != "policy" && kind != "behavior" {
		d.fail("this kind has a helper of its own")
		d.err = remedy.Run(d.err, "list the helpers", "foldlog", "record", "--help")
	}
	d.props = d.json("props", node.Props)
	for _, link := range node.Links {
		if link.To == "" {
			d.fail("its link %q leads nowhere", link.Rel)
		}
		d.to(link.Rel, link.To)
	}
	return r.createWith(ctx, d, func(t *tx) error {
		d.kind = spelled(d.kind, t.rules.vocabulary.AllKinds())
		d.payload = d.payload.Text("kind", d.kind).Raw("props", rawjson.OrEmpty(node.Props))
		return t.create(r, d)
	})
}
