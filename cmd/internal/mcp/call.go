package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// schemaFor derives a schema from a struct. A list is never null in it, since some hosts take only one type for a key.
func schemaFor[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		panic(err) // the struct is ours
	}
	for _, property := range schema.Properties {
		if slices.Contains(property.Types, "array") {
			property.Type, property.Types = "array", nil
		}
	}
	return schema
}

// add hands a tool its arguments as they came. The SDK would check them against
// the schema, but it rounds numbers, refuses null, and does not say what to send instead.
func add(server *sdk.Server, tool *sdk.Tool, answer func(context.Context, []byte) (*sdk.CallToolResult, error)) {
	server.AddTool(tool, func(ctx context.Context, call *sdk.CallToolRequest) (result *sdk.CallToolResult, _ error) {
		defer func() {
			if fault := recover(); fault != nil {
				result = refusal(fmt.Errorf("foldlog failed inside %s: %v", tool.Name, fault))
			}
		}()
		result, err := answer(ctx, rawjson.OrEmpty(call.Params.Arguments))
		if err != nil {
			return refusal(err), nil
		}
		return result, nil
	})
}

func say(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func refusal(err error) *sdk.CallToolResult {
	result := say(plain.EscapeLines(short(advise(err), maxRefusal)))
	result.IsError = true
	return result
}

// data gives a value both as structured content and as its text, for hosts that read only one.
func data[T any](value T, err error) (*sdk.CallToolResult, error) {
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	result := say(string(text))
	result.StructuredContent = json.RawMessage(text)
	return result, err
}

// addData adds a tool that answers with JSON.
func addData[In, Out any](server *sdk.Server, tool *sdk.Tool, answer func(context.Context, In) (Out, error)) {
	tool.OutputSchema = schemaFor[Out]()
	addTyped(server, tool, func(ctx context.Context, in In) (*sdk.CallToolResult, error) { return data(answer(ctx, in)) })
}

// addText adds a tool that answers with text.
func addText[In any](server *sdk.Server, tool *sdk.Tool, answer func(context.Context, In) (string, error)) {
	addTyped(server, tool, func(ctx context.Context, in In) (*sdk.CallToolResult, error) {
		text, err := answer(ctx, in)
		return say(text), err
	})
}

func addTyped[In any](server *sdk.Server, tool *sdk.Tool, answer func(context.Context, In) (*sdk.CallToolResult, error)) {
	schema := schemaFor[In]()
	tool.InputSchema = schema
	add(server, tool, func(ctx context.Context, arguments []byte) (*sdk.CallToolResult, error) {
		in, err := decode[In](schema, arguments)
		if err != nil {
			return nil, fmt.Errorf("%w call of %s: %w", ledger.ErrInvalid, tool.Name, err)
		}
		return answer(ctx, in)
	})
}

func decode[In any](schema *jsonschema.Schema, arguments []byte) (in In, _ error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(arguments, &given) != nil {
		return in, errors.New("its arguments must be a JSON object")
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if schema.Properties[key] == nil {
			return in, fmt.Errorf("it has no key %.40q; it takes %s", key, strings.Join(schema.PropertyOrder, ", "))
		}
	}
	for _, key := range schema.Required {
		if given[key] == nil || string(given[key]) == "null" {
			return in, fmt.Errorf("it needs the key %q: %s", key, schema.Properties[key].Description)
		}
	}
	err := json.Unmarshal(arguments, &in)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && schema.Properties[mistyped.Field] != nil {
		want := schema.Properties[mistyped.Field]
		if want.Items != nil {
			return in, fmt.Errorf("%s must be a list of strings", mistyped.Field)
		}
		return in, fmt.Errorf("%s must be a JSON %s", mistyped.Field, want.Type)
	}
	return in, err
}
