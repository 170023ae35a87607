package service

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/memory"
)

type setEntity struct {
	Key           string   `key:"key,required" help:"its key or an alias"`
	Label         string   `key:"label" help:"its name for people"`
	Type          string   `key:"kind" flag:"type" help:"what sort of thing it is, such as service, person or concept"`
	Body          *string  `key:"body,stdin" help:"what is known about it (<TEXT>, or - for stdin)"`
	Aliases       []string `key:"alias" help:"add another <NAME> for it"`
	Sources       []string `key:"source" help:"add where this is known from (<TEXT>)"`
	Fields        []string `key:"field" help:"set an extra field (<NAME=VALUE>), to JSON if VALUE is that and otherwise to text"`
	RemoveAliases []string `key:"remove-alias" help:"remove an alias (<NAME>)"`
	RemoveSources []string `key:"remove-source" help:"remove a source (<TEXT>)"`
	RemoveFields  []string `key:"remove-field" help:"remove an extra field (<NAME>)"`
	learning
}

func (setEntity) about() About {
	return recording(Stream, "entity set KEY", "Create an entity, or change the one with this key or alias",
		"postgres --label PostgreSQL --type technology --alias pg --field version=17")
}

func (r setEntity) do(ctx context.Context, c *call) (memory.Receipt, error) {
	extra := map[string]json.RawMessage{}
	for _, name := range r.RemoveFields {
		extra[name] = nil
	}
	for _, field := range r.Fields {
		name, value, ok := strings.Cut(field, "=")
		if !ok {
			return memory.Receipt{}, Usage("the field %q is not NAME=VALUE", field)
		}
		extra[name] = []byte(value)
		if !json.Valid(extra[name]) {
			extra[name] = rawjson.AppendString(nil, value)
		}
	}
	return c.learner().SetEntity(ctx, memory.EntityChange{
		Name: r.Key, Label: r.Label, Type: r.Type, Body: r.Body, Extra: extra,
		Aliases: r.Aliases, Sources: r.Sources, RemoveAliases: r.RemoveAliases, RemoveSources: r.RemoveSources,
	})
}
