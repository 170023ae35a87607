// Package form describes a request struct as a list of keys, and fills it from
// JSON or from the words of a command line. Flags, stream requests and MCP
// schemas all come from these tags:
//
//	key      the name, then any of the options of [Field], with commas between
//	help     what it means; a word in <angle brackets> names the flag's value
//	flag     the flag's name, if that differs; "name,n" adds a short form
//	default  the value when none is given, as JSON
//	min      the least that an integer may be
//	model    opens the key to a language model, with other words than help if it is not empty
//	closed   why a model may not give the key
//
// A field with no key is for Go callers alone. The keys of an embedded struct count too.
package form

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Shape is what kind of value a key takes.
type Shape int

// The shapes of keys.
const (
	Text Shape = iota
	List       // of strings; one string alone will do
	Integer
	Number
	Boolean
	JSON
)

func (s Shape) String() string {
	return [...]string{"a string", "a list of strings", "a number", "a number", "true or false", "JSON"}[s]
}

// Field is one key of a request.
type Field struct {
	Key, Flag, Shorthand string
	Help, Default        string
	Min                  *int64
	Shape                Shape
	Type                 reflect.Type

	Required bool // option "required"
	Shell    bool // option "shell": only the command line has it
	Stdin    bool // option "stdin": the command line reads it from stdin, if it is "-" or required and left out
	Commas   bool // option "commas": the command line splits its items at commas
	Git      bool // option "git": it has no meaning over a shared store
	Project  bool // option "project": a model has it only if its server was given a project

	Model         bool
	ModelRequired bool // option "model-required"
	ModelHelp     string
	Closed        string

	index []int
}

var described sync.Map // of reflect.Type to []Field

// Fields lists the keys of a struct type. The result is shared, and must not be changed.
func Fields(t reflect.Type) []Field {
	if known, ok := described.Load(t); ok {
		return known.([]Field)
	}
	var fields []Field
	for _, member := range reflect.VisibleFields(t) {
		if member.Tag.Get("key") != "" {
			fields = append(fields, describe(member))
		}
	}
	described.Store(t, fields)
	return fields
}

func describe(member reflect.StructField) Field {
	tag := member.Tag
	key := strings.Split(tag.Get("key"), ",")
	has := func(option string) bool { return slices.Contains(key[1:], option) }
	flag, shorthand, _ := strings.Cut(tag.Get("flag"), ",")
	modelHelp, model := tag.Lookup("model")
	var least *int64
	if n, err := strconv.ParseInt(tag.Get("min"), 10, 64); err == nil {
		least = &n
	}
	return Field{
		Key: key[0], Flag: cmp.Or(flag, key[0]), Shorthand: shorthand,
		Help: tag.Get("help"), Default: tag.Get("default"), Min: least,
		Shape: shapeOf(member.Type), Type: member.Type,
		Required: has("required"), Shell: has("shell"), Stdin: has("stdin"), Commas: has("commas"), Git: has("git"), Project: has("project"),
		Model: model, ModelRequired: has("model-required"), ModelHelp: modelHelp, Closed: tag.Get("closed"),
		index: member.Index,
	}
}

func shapeOf(t reflect.Type) Shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return Text
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String:
		return List
	case t.Kind() == reflect.Int, t.Kind() == reflect.Int64:
		return Integer
	case t.Kind() == reflect.Float64:
		return Number
	case t.Kind() == reflect.Bool:
		return Boolean
	}
	return JSON
}

// In returns the field's value in a request.
func (f Field) In(request reflect.Value) reflect.Value { return request.FieldByIndex(f.index) }

// SetDefaults gives each key of a request the value that it has when none is given.
func SetDefaults(request reflect.Value) {
	for _, f := range Fields(request.Type()) {
		if f.Default == "" {
			continue
		}
		if err := json.Unmarshal([]byte(f.Default), f.In(request).Addr().Interface()); err != nil {
			panic(err) // the tag is ours
		}
	}
}

// Keys names the fields, for a message.
func Keys(fields []Field) string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return strings.Join(keys, ", ")
}
