package mcp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
)

// schemaOf is one flat object with the keys of all the types, since several hosts refuse a schema that starts with oneOf.
func schemaOf(types []*request.Type) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}}}
	put := func(name string, property *jsonschema.Schema, required bool) {
		schema.Properties[name], schema.PropertyOrder = property, append(schema.PropertyOrder, name)
		if required {
			schema.Required = append(schema.Required, name)
		}
	}
	if len(types) > 1 {
		put("type", &jsonschema.Schema{Type: "string", Description: "which of these it is; that decides the other keys"}, true)
		for _, t := range types {
			schema.Properties["type"].Enum = append(schema.Properties["type"].Enum, typeName(t))
		}
	}
	for _, t := range types {
		for _, f := range t.Fields {
			if schema.Properties[f.Name] == nil {
				property := shapeOf(f)
				property.Description = meanings(types, f.Name)
				put(f.Name, property, f.Required && len(types) == 1)
			}
		}
	}
	return schema
}

func shapeOf(f request.Field) *jsonschema.Schema {
	switch {
	case f.Shape == request.List:
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "string"}}
	case f.Shape == request.Number:
		return &jsonschema.Schema{Type: "number"}
	case f.Shape == request.Boolean:
		return &jsonschema.Schema{Type: "boolean"}
	case f.Name == "preconditions" || f.Name == "effects":
		return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "object"}}
	case f.Shape == request.JSON:
		return &jsonschema.Schema{Type: "object"}
	}
	return &jsonschema.Schema{Type: "string"}
}

// meanings says what a key means, for each type if they differ.
func meanings(types []*request.Type, key string) string {
	var helps []string
	users := map[string][]string{}
	for _, t := range types {
		for _, f := range t.Fields {
			if f.Name != key {
				continue
			}
			help := helpOf(t, f)
			if users[help] = append(users[help], typeName(t)); len(users[help]) == 1 {
				helps = append(helps, help)
			}
		}
	}
	if len(users[helps[0]]) == len(types) {
		return helps[0]
	}
	for i, help := range helps {
		helps[i] = strings.Join(users[help], ", ") + ": " + help
	}
	return strings.Join(helps, ". ")
}

// helpOf is a flag's help, unless a model needs other words.
func helpOf(t *request.Type, f request.Field) string {
	switch t.Name + " " + f.Name {
	case "patch commits":
		return fmt.Sprintf("take its files and diff from the project: a commit, a range such as main..HEAD, or %q", request.Uncommitted)
	case "patch preconditions":
		return "what it assumes, checked when it is promoted; each is one of " + forms(conditions.Preconditions)
	case "patch effects":
		return "what it should bring about; each is one of " + forms(conditions.Effects)
	case "eval score":
		return "its measured result, if it has one"
	case "patch modifies":
		return "the files that it changes, from the project's top"
	case "patch addresses":
		return "the ids of the failures that it is for"
	case "node link":
		return "relations from it, each as REL:ID"
	case request.RunFinish + " id":
		return "the run, as start_run returned it"
	case request.RunFinish + " outcome":
		return "how it ended, in one line that a later conversation can use"
	case request.RunFinish + " include":
		return "skills to commit with it, such as skills/export, from the agent repo's top"
	case "set-status status":
		return "for a goal " + statuses(fold.KindGoal) + "; for a task " + statuses(fold.KindTask) + "; for a patch " + statuses(fold.KindPatch)
	case "link rel", "unlink rel":
		return "such as supersedes, depends_on, derived_from, references, serves, blocks, explains or addresses"
	}
	return strings.NewReplacer("`ID`", "id", "as `JSON`", "as an object", "`", "").Replace(f.Help)
}

func forms(family conditions.Family) string {
	var examples []string
	for _, form := range slices.Sorted(maps.Keys(family)) {
		examples = append(examples, fmt.Sprintf("{%q:%s}", form, family[form]))
	}
	return strings.Join(examples, ", ")
}

func statuses(kind string) string {
	var names []string
	for _, status := range fold.Statuses(kind) {
		names = append(names, string(status))
	}
	return strings.Join(names, ", ")
}
