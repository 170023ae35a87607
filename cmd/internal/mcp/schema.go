package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
)

// variant is one of the operations that a tool carries, with the keys that a model may give it.
type variant struct {
	service.About
	fields []form.Field
}

func (v variant) typeName() string { return strings.ReplaceAll(v.Name(), "-", "_") }

// describeVariants tells which keys go with which type, since the schema cannot.
func describeVariants(variants []variant) string {
	if len(variants) == 1 {
		return ""
	}
	text := "\n\nThe keys of each type, with * on those that it needs:"
	for _, v := range variants {
		var keys []string
		for _, f := range v.fields {
			if f.Required {
				keys = append(keys, f.Key+"*")
			} else if f.Key != "id" && f.Key != "metadata" && f.Key != "run" { // nearly every type has these
				keys = append(keys, f.Key)
			}
		}
		text += fmt.Sprintf("\n- %s (%s): %s", v.typeName(), strings.Join(keys, ", "), strings.TrimPrefix(v.Help, "Record "))
	}
	return text
}

// inputSchema is one flat object with the keys of all the variants, since several hosts refuse a schema that starts with oneOf.
func inputSchema(variants []variant) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	put := func(key string, property *jsonschema.Schema, required bool) {
		schema.Properties[key] = property
		schema.PropertyOrder = append(schema.PropertyOrder, key)
		if required {
			schema.Required = append(schema.Required, key)
		}
	}
	if len(variants) > 1 {
		choice := &jsonschema.Schema{Type: "string", Description: "which of these it is; that decides the other keys"}
		for _, v := range variants {
			choice.Enum = append(choice.Enum, v.typeName())
		}
		put("type", choice, true)
	}
	for _, v := range variants {
		for _, f := range v.fields {
			if schema.Properties[f.Key] == nil {
				property := shapeOf(f)
				property.Description = meanings(variants, f.Key)
				put(f.Key, property, f.Required && len(variants) == 1)
			}
		}
	}
	return schema
}

func shapeOf(f form.Field) *jsonschema.Schema {
	switch f.Shape {
	case form.Text:
		return &jsonschema.Schema{Type: "string"}
	case form.List:
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}
	case form.Integer:
		return &jsonschema.Schema{Type: "integer"}
	case form.Number:
		return &jsonschema.Schema{Type: "number"}
	case form.Boolean:
		return &jsonschema.Schema{Type: "boolean"}
	}
	if f.Type.Kind() == reflect.Slice && f.Type.Elem().Kind() == reflect.Struct {
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "object"}}
	}
	return &jsonschema.Schema{Type: "object"}
}

// meanings says what a key means, for each variant if they differ.
func meanings(variants []variant, key string) string {
	var helps []string
	users := map[string][]string{}
	for _, v := range variants {
		i := slices.IndexFunc(v.fields, func(f form.Field) bool { return f.Key == key })
		if i < 0 {
			continue
		}
		help := helpOf(v, v.fields[i])
		if users[help] == nil {
			helps = append(helps, help)
		}
		users[help] = append(users[help], v.typeName())
	}
	if len(users[helps[0]]) == len(variants) {
		return helps[0]
	}
	for i, help := range helps {
		helps[i] = strings.Join(users[help], ", ") + ": " + help
	}
	return strings.Join(helps, ". ")
}

// helpOf adds the values that a key takes, where those are listed elsewhere in the code.
func helpOf(v variant, f form.Field) string {
	help := cmp.Or(f.ModelHelp, strings.NewReplacer("<ID>", "id", "<", "", ">", "").Replace(f.Help))
	switch v.Name() + " " + f.Key {
	case "patch preconditions":
		return help + "; each is one of " + forms(conditions.Preconditions)
	case "patch effects":
		return help + "; each is one of " + forms(conditions.Effects)
	case "set-status status":
		return "for a goal " + statuses(fold.KindGoal) + "; for a task " + statuses(fold.KindTask) + "; for a patch " + statuses(fold.KindPatch)
	}
	return help
}

func forms(family conditions.Family) string {
	var examples []string
	for _, name := range slices.Sorted(maps.Keys(family)) {
		examples = append(examples, fmt.Sprintf("{%q:%s}", name, family[name]))
	}
	return strings.Join(examples, ", ")
}

func statuses(kind string) string { return screen.Join(", ", fold.Statuses(kind)...) }
