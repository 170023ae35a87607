package service

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

type recordNode struct {
	Kind  string          `key:"kind,required" model:"" help:"its kind"`
	Title string          `key:"title" model:"" help:"one line that names it"`
	Props json.RawMessage `key:"props" model:"" help:"its props, as a <JSON> object"`
	Links []string        `key:"link" model:"relations from it, each as REL:ID" help:"a relation from it, as <REL:ID>"`
	created
}

func (recordNode) about() About {
	return recording(Model, "record node", "Record a node of a kind that a pack declares", `--kind incident --props '{"severity":2}' --link "references:$goal"`)
}

func (r recordNode) permit(c *call) error {
	for _, link := range r.Links {
		rel, to, _ := strings.Cut(link, ":")
		if err := c.notVerdict(rel, ledger.ID(to)); err != nil {
			return err
		}
	}
	return nil
}

func (r recordNode) do(ctx context.Context, c *call) (Reply, error) {
	props := rawjson.OrEmpty(r.Props)
	if r.Title != "" && rawjson.IsObject(props) {
		props = rawjson.Merge(props, rawjson.Object{}.Text("title", r.Title))
	}
	if r.Metadata != nil && rawjson.IsObject(props) {
		props = rawjson.Merge(props, rawjson.Object{}.Raw("metadata", r.Metadata))
	}
	node := ledger.Node{ID: r.ID, Kind: r.Kind, Props: props}
	for _, link := range r.Links {
		rel, to, ok := strings.Cut(link, ":")
		if !ok {
			return Reply{}, form.Invalid("write the link %.60q as REL:ID", link)
		}
		node.Links = append(node.Links, ledger.Link{Rel: rel, To: ledger.ID(to)})
	}
	return reply(c.recorder.RecordNode(ctx, node))
}
