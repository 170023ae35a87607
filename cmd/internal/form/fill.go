package form

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Invalid is the error for a request that cannot be read.
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w request: %w", eventlog.ErrInvalid, fmt.Errorf(format, args...))
}

// Object checks that a text is one JSON object, and compacts it.
func Object(text []byte) ([]byte, error) {
	text, err := rawjson.Strict(envelope.TrimBOM(text), envelope.MaxDepth)
	if err != nil {
		return nil, Invalid("%w", err)
	}
	if !rawjson.IsObject(text) {
		return nil, Invalid("it must be a JSON object")
	}
	return text, nil
}

// Find returns the place of the field that a key names, in any letter case and with - or _, or -1.
func Find(fields []Field, key string) int {
	exact := slices.IndexFunc(fields, func(f Field) bool { return f.Key == key })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(fields, func(f Field) bool { return plain.SameWord(f.Key, key) || plain.SameWord(f.Flag, key) })
}

// SetJSON sets the field of a request from a valid JSON value.
func (f Field) SetJSON(request reflect.Value, value []byte) error {
	value, ok := f.Shape.accept(value)
	if !ok {
		return Invalid("%s must be %s", f.Key, f.Shape)
	}
	err := json.Unmarshal(value, f.In(request).Addr().Interface())
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("%s cannot hold %s", f.Key, mistyped.Value)
	}
	if err != nil && f.Shape == JSON && !errors.Is(err, eventlog.ErrInvalid) {
		return Invalid("%s: %w", f.Key, err)
	}
	return err
}

// accept reports whether a value has the shape, and returns it as encoding/json needs it.
func (s Shape) accept(value []byte) ([]byte, bool) {
	switch s {
	case Text:
		return value, rawjson.IsString(value)
	case List:
		if rawjson.IsString(value) {
			return rawjson.Array([][]byte{value}), true
		}
		var items []*string
		return value, json.Unmarshal(value, &items) == nil && !slices.Contains(items, nil)
	case Integer, Number:
		n, err := strconv.ParseFloat(string(value), 64)
		if s == Integer && n == math.Trunc(n) && math.Abs(n) < 1<<53 { // some languages write 5 as 5.0
			value = strconv.AppendInt(nil, int64(n), 10)
		}
		return value, err == nil
	case Boolean:
		return value, value[0] == 't' || value[0] == 'f'
	}
	return value, true
}

// SetWords sets the field of a request from a command line: one word, or any number for a list or a text.
func (f Field) SetWords(request reflect.Value, words ...string) error {
	target := f.In(request)
	text := strings.Join(words, " ")
	switch f.Shape {
	case Text:
		if target.Kind() == reflect.Pointer {
			target.Set(reflect.New(f.Type.Elem()))
			target = target.Elem()
		}
		if parsed, ok := target.Addr().Interface().(encoding.TextUnmarshaler); ok {
			return parsed.UnmarshalText([]byte(text))
		}
		target.SetString(text)
	case List:
		if f.Commas {
			words = strings.FieldsFunc(strings.Join(words, ","), func(r rune) bool { return r == ',' })
		}
		target.Set(reflect.MakeSlice(f.Type, len(words), len(words)))
		for i, word := range words {
			target.Index(i).SetString(word)
		}
	default:
		value, err := rawjson.Strict([]byte(text), envelope.MaxDepth)
		if err != nil && f.Shape == Number {
			err = errors.New("it must be a finite number")
		}
		if err != nil {
			return fmt.Errorf("%w %s: %w", eventlog.ErrInvalid, f.Key, err)
		}
		return f.SetJSON(request, value)
	}
	return nil
}
