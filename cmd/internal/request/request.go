// Package request is the one form in which a write arrives from outside Go: as
// flags, as a line of `record --stdin`, or as a tool call. It holds no rules;
// those are the ledger's.
package request

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// Request is one write. Which fields count depends on its Type.
type Request struct {
	Type     *Type `json:"-"`
	ID, Run  ledger.ID
	Actor    string
	Metadata json.RawMessage

	Title, Summary, Task, Outcome, Reason, Command string
	Status                                         ledger.Status
	Score, Confidence                              *float64
	DecidedBy                                      string `json:"decided-by"`

	Goal, Observes, Blocks, Explains, Advances, Patch, Target, Parent, About ledger.ID
	Addresses                                                                []ledger.ID
	From, To                                                                 ledger.ID
	Rel                                                                      string

	Model, Tool, Prompt, Input, Output string
	Success                            *bool

	Repo, Branch, Commit, Worktree string
	Kind, URI, File, Hash          string
	Include                        []string
	Payload                        json.RawMessage
	Ops                            []ledger.Op

	Project, Commits string
	Modifies, Link   []string
	Preconditions    []ledger.Precondition
	Effects          []ledger.Effect
	AcceptUnchecked  bool `json:"accept-unchecked"`
	Props            json.RawMessage

	Text, Supersedes, Key string
	Tags, Ephemeral       []string
	Force                 bool
	Value                 json.RawMessage
	IfRevision            *int `json:"if-revision"`
	SchemaVersion         int  `json:"schema-version"`
}

// Reply is the answer to a request.
type Reply struct {
	ID       ledger.ID `json:"id"`
	Commit   string    `json:"commit,omitempty"`
	URI      string    `json:"uri,omitempty"`
	Hash     string    `json:"hash,omitempty"`
	Revision int       `json:"-"` // of a state document, which only the stream can set
}

// Shape is what kind of value a field takes.
type Shape int

// The shapes of fields.
const (
	Text Shape = iota
	List       // of strings; one string alone will do
	Number
	Boolean
	JSON
)

func (s Shape) String() string {
	return [...]string{"a string", "a list of strings", "a number", "true or false", "JSON"}[s]
}

// Field is a key of a request, and the flag of the same name.
type Field struct {
	Name, Help string
	Shape      Shape
	Required   bool
}

// MaxBytes bounds one request. It leaves room for escapes around the largest event.
const MaxBytes = 8 << 20

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w request: %w", ledger.ErrInvalid, fmt.Errorf(format, args...))
}

// Parse reads a JSON object whose keys are named as the flags, with - or _.
func Parse(text []byte) (*Request, error) {
	text, err := strictObject(text)
	if err != nil {
		return nil, err
	}
	t, err := typeOf(text)
	if err != nil {
		return nil, err
	}
	fields := append([]Field{{Name: "type"}, {Name: "run"}, {Name: "actor"}}, t.Fields...)
	object, given := rawjson.Object("{}"), make([]bool, len(fields))
	for key, value := range rawjson.Members(text) {
		i := slices.IndexFunc(fields, func(f Field) bool { return plain.SameWord(f.Name, string(key)) })
		if i < 0 {
			return nil, invalid("%s has no key %.40q; it takes %s", t.Name, key, fieldNames(fields[1:]))
		} else if given[i] {
			return nil, invalid("the key %q is given twice, in two spellings", fields[i].Name)
		}
		if given[i] = true; string(value) == "null" && fields[i].Name != "payload" && fields[i].Name != "value" {
			continue
		}
		if value, err = fields[i].accept(value); err != nil {
			return nil, err
		}
		object = object.Raw(fields[i].Name, value)
	}
	for _, f := range t.Fields {
		if f.Required && rawjson.Member(object, f.Name) == nil {
			return nil, invalid("%s needs the key %q", t.Name, f.Name)
		}
	}
	r := &Request{Type: t}
	if err := json.Unmarshal(object, r); errors.Is(err, ledger.ErrInvalid) {
		return nil, err
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, invalid("%s cannot hold %s", strings.ToLower(mistyped.Field), mistyped.Value)
	} else if err != nil {
		return nil, invalid("%w", err)
	}
	return r, nil
}

// strictObject checks that a request is one JSON object, and compacts it.
func strictObject(text []byte) ([]byte, error) {
	text, err := rawjson.Strict(envelope.TrimBOM(text), envelope.MaxDepth)
	if err != nil {
		return nil, invalid("%w", err)
	} else if !rawjson.IsObject(text) {
		return nil, invalid("it must be a JSON object")
	}
	return text, nil
}

func typeOf(object []byte) (*Type, error) {
	for key := range rawjson.Members(object) {
		if !plain.SameWord("type", string(key)) {
			continue
		} else if name, ok := rawjson.Text(object, string(key)); ok {
			if t := Lookup(name); t != nil {
				return t, nil
			}
			return nil, invalid("unknown type %.40q; use one of %s", name, strings.Join(typeNames(), ", "))
		}
	}
	return nil, invalid("it needs the key \"type\", with one of %s", strings.Join(typeNames(), ", "))
}

func (f Field) accept(value []byte) ([]byte, error) {
	ok := true
	switch f.Shape {
	case Text:
		ok = rawjson.IsString(value)
	case List:
		if rawjson.IsString(value) {
			value = rawjson.Array([][]byte{value})
		}
		var items []*string
		ok = json.Unmarshal(value, &items) == nil && !slices.Contains(items, nil)
	case Number:
		ok = value[0] == '-' || value[0]-'0' <= 9
	case Boolean:
		ok = value[0] == 't' || value[0] == 'f'
	case JSON:
	}
	if !ok {
		return nil, invalid("%s must be %s", f.Name, f.Shape)
	}
	return value, nil
}

func fieldNames(fields []Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}
