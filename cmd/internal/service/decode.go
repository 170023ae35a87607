package service

import (
	"reflect"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

var scopeFields = form.Fields(reflect.TypeFor[Scope]())

// Pick returns the operation that an object's key "type" names, in any letter case and with - or _.
func Pick(among []*Operation, object []byte) (*Operation, error) {
	name, named := "", false
	for key := range rawjson.Members(object) {
		if !named && isType(string(key)) {
			name, named = rawjson.Text(object, string(key))
		}
	}
	for _, op := range among {
		if op.name == name {
			return op, nil
		}
	}
	names := make([]string, len(among))
	for i, op := range among {
		if plain.SameWord(op.name, name) {
			return op, nil
		}
		names[i] = op.name
	}
	if !named {
		return nil, form.Invalid("it needs the key \"type\", with one of %s", strings.Join(names, ", "))
	}
	return nil, form.Invalid("unknown type %.40q; use one of %s", name, strings.Join(names, ", "))
}

func isType(key string) bool { return strings.EqualFold(key, "type") }

// Offered lists the keys of a request that this caller may give, with those of its scope.
func (s *Service) Offered(about About, request reflect.Type) (offered []form.Field) {
	for _, f := range form.Fields(request) {
		if s.mayGive(f) {
			f.Required = s.requires(f)
			offered = append(offered, f)
		}
	}
	for _, f := range scopeFields {
		if s.mayGive(f) && (s.Caller != Model || about.needs == needsRun) && form.Find(offered, f.Key) < 0 {
			offered = append(offered, f)
		}
	}
	return offered
}

func (s *Service) requires(f form.Field) bool {
	return f.Required || f.ModelRequired && s.Caller == Model
}

// Decode fills a request from an object that [form.Object] has checked, and
// returns the service in the scope that the object names. The key "type" is passed over.
// Called is what the client knows the operation as, for messages.
func (s *Service) Decode(called string, about About, request reflect.Value, object []byte) (*Service, error) {
	own := form.Fields(request.Type())
	fields := slices.Concat(own, scopeFields)
	named, given := make([]bool, len(fields)), make([]bool, len(fields))
	scope := Scope{Printed: s.scope.Printed}
	for key, value := range rawjson.Members(object) {
		// Models send an empty value for a key that they do not need.
		if isType(string(key)) || s.Caller == Model && slices.Contains([]string{"null", `""`, "[]", "{}"}, string(value)) {
			continue
		}
		i := form.Find(fields, string(key))
		if i < 0 {
			return nil, form.Invalid("%s has no key %.40q; it takes %s", called, key, form.Keys(s.Offered(about, request.Type())))
		}
		f := fields[i]
		if named[i] {
			return nil, form.Invalid("the key %q is given twice, in two spellings", f.Key)
		}
		if s.Caller == Model && !s.mayGive(f) {
			return nil, errClosedKey(f)
		}
		named[i] = true
		given[i] = string(value) != "null" || f.Type == reflect.TypeFor[anyJSON]()
		if !given[i] {
			continue
		}
		target := request
		if i >= len(own) {
			target = reflect.ValueOf(&scope).Elem()
		}
		if s.Caller == Model && f.Shape != form.Text {
			value = unwrapped(value)
		}
		if err := f.SetJSON(target, value); err != nil {
			return nil, err
		}
	}
	for i, f := range own {
		if s.requires(f) && !given[i] {
			return nil, form.Invalid("%s needs the key %q", called, f.Key)
		}
	}
	return s.In(scope), nil
}

// anyJSON is a value for which null is a value like any other, and not the lack of one.
type anyJSON []byte

func (v *anyJSON) UnmarshalJSON(text []byte) error {
	*v = slices.Clone(text)
	return nil
}

// unwrapped returns the list or object that a string holds, as some MCP hosts send them, or else the value itself.
func unwrapped(value []byte) []byte {
	if !rawjson.IsString(value) {
		return value
	}
	text, _ := rawjson.Unquote(value)
	inner, err := rawjson.Strict(text, envelope.MaxDepth)
	if err != nil || inner[0] != '[' && inner[0] != '{' {
		return value
	}
	return inner
}
