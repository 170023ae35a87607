// Package delta describes how one JSON document differs from another, in about
// as many bytes as changed. Numbers keep their spelling, null is a value like
// any other, and a key can be removed. All input must be valid JSON.
package delta

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// tree is a value that is taken apart only as far as someone looks into it.
type tree struct {
	raw     string           // empty once it is open
	members map[string]*tree // nil for an open array
	items   []*tree
	text    []byte // of a string that was edited; it then stands in place of raw
}

func parse(text []byte) *tree { return &tree{raw: strings.TrimSpace(string(text))} }

// open reports whether the value is an object or an array.
func (t *tree) open() bool {
	if t.raw == "" {
		return true
	}
	if t.raw[0] == '{' {
		t.members = map[string]*tree{}
	} else if t.raw[0] != '[' {
		return false
	}
	gjson.Parse(t.raw).ForEach(func(key, value gjson.Result) bool {
		if t.members != nil {
			t.members[key.Str] = &tree{raw: value.Raw}
		} else {
			t.items = append(t.items, &tree{raw: value.Raw})
		}
		return true
	})
	t.raw = ""
	return true
}

// child returns the value under a key or an index, or nil.
func (t *tree) child(key string) *tree {
	if t == nil || !t.open() {
		return nil
	}
	if i, err := strconv.Atoi(key); t.members == nil && err == nil && i >= 0 && i < len(t.items) {
		return t.items[i]
	}
	return t.members[key]
}

// encode writes the value. With deep, it also respells what nobody opened.
func (t *tree) encode(out []byte, deep bool) []byte {
	switch {
	case t.text != nil:
		return rawjson.AppendString(out, t.text)
	case t.raw != "" && (!deep || !t.open()):
		if deep && t.raw[0] == '"' {
			return rawjson.AppendString(out, gjson.Parse(t.raw).Str)
		}
		return append(out, t.raw...)
	case t.members == nil:
		out = append(out, '[')
		for i, item := range t.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.encode(out, deep)
		}
		return append(out, ']')
	}
	out = append(out, '{')
	for i, key := range slices.Sorted(maps.Keys(t.members)) {
		if i > 0 {
			out = append(out, ',')
		}
		out = t.members[key].encode(append(rawjson.AppendString(out, key), ':'), deep)
	}
	return append(out, '}')
}

// Canonical gives a document one spelling: compact, with sorted keys.
func Canonical(doc []byte) []byte { return parse(doc).encode(make([]byte, 0, len(doc)), true) }

// Overlay gives the fields at some dotted paths the values that they have in
// from, and removes those that it lacks. A * stands for every key or item.
// With no from it only removes.
func Overlay(doc, from []byte, paths []string) []byte {
	if len(paths) == 0 {
		return doc
	}
	var source *tree
	if from != nil {
		source = parse(from)
	}
	root := parse(doc)
	for _, path := range paths {
		root.overlay(source, strings.Split(path, "."))
	}
	return root.encode(nil, false)
}

func (t *tree) overlay(from *tree, path []string) {
	if t == nil || !t.open() {
		return
	}
	if t.members == nil && len(path) == 1 && path[0] == "*" {
		t.items = nil
		if from != nil && from.open() {
			t.items = from.items
		}
		return
	}
	keys := path[:1]
	if path[0] == "*" {
		keys = slices.Collect(maps.Keys(t.members))
		for i := range t.items {
			keys = append(keys, strconv.Itoa(i))
		}
		if len(path) == 1 && from != nil && from.open() {
			keys = slices.AppendSeq(keys, maps.Keys(from.members))
		}
	}
	for _, key := range keys {
		switch source := from.child(key); {
		case len(path) > 1:
			t.child(key).overlay(source, path[1:])
		case t.members == nil: // to remove an item would move the others
			if item := t.child(key); item != nil {
				*item = *cmp.Or(source, &tree{raw: "null"})
			}
		case source == nil:
			delete(t.members, key)
		default:
			t.members[key] = source
		}
	}
}
