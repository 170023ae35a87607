package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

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
	d := newDraft(record.NodeCreated, cmp.Or(node.Kind, "node"), node.ID)
	kind := record.Spelled(node.Kind, packs.Kinds)
	if node.Kind == "" {
		d.fail("it needs a kind")
	} else if slices.Contains(packs.Kinds, kind) && kind != "policy" && kind != "behavior" {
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
	return r.createWith(ctx, d, func(t *write.Tx) error {
		d.kind = record.Spelled(d.kind, t.Rules().Vocabulary.AllKinds())
		d.payload = d.payload.Text("kind", d.kind).Raw("props", rawjson.OrEmpty(node.Props))
		return d.stage(t, r.by)
	})
}
