package step

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/delta"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/secrets"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Value is an input or an output as its caller gave it.
type Value struct {
	JSON  []byte // canonical
	clean bool
}

// Parse checks a caller's JSON, of which none means null. It scans it now, so that no lock need be held for that.
func Parse(side Side, given []byte) (Value, error) {
	if len(given) > record.MaxContentBytes {
		return Value{}, fmt.Errorf("%w %s: it is over the limit of 32 MiB for a step", eventlog.ErrInvalid, side)
	}
	if len(given) == 0 {
		given = []byte("null")
	}
	strict, err := rawjson.Strict(given, record.MaxDepth-10)
	if err != nil {
		return Value{}, fmt.Errorf("%w %s: %w", eventlog.ErrInvalid, side, err)
	}
	canonical := delta.Canonical(strict)
	_, err = new(secrets.Guard).JSON(canonical)
	return Value{canonical, err == nil}, nil
}

// Safe returns the value without its secrets, and whether it had any. It never
// refuses one: what a step's function returned cannot be asked for again.
func (v Value) Safe(guard secrets.Guard) (safe []byte, redacted bool, err error) {
	if v.clean {
		return v.JSON, false, nil
	}
	guard.Redact = true
	safe, err = guard.JSON(v.JSON)
	if err != nil {
		return nil, false, err
	}
	return delta.Canonical(safe), !bytes.Equal(safe, v.JSON), nil
}

// Summary stands for a value in lists. It never holds a part of one, which a search for a text would miss.
func Summary(value []byte) string {
	if len(value) > 200 {
		return "(" + plain.Count(len(value), "byte") + ")"
	}
	if rawjson.IsString(value) {
		text, _ := rawjson.Unquote(value)
		return string(text)
	}
	return string(value)
}

// FirstDifference says where two canonical values first differ, and how. It is empty if they do not.
func FirstDifference(path string, was, now []byte) string {
	switch {
	case bytes.Equal(was, now):
		return ""
	case rawjson.IsObject(was) && rawjson.IsObject(now):
		a, b := maps.Collect(members(was)), maps.Collect(members(now))
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
		slices.Sort(keys)
		i := slices.IndexFunc(keys, func(key string) bool { return !bytes.Equal(a[key], b[key]) })
		return FirstDifference(path+"."+plain.Clip(plain.Line(keys[i]), 60), a[keys[i]], b[keys[i]])
	case rawjson.IsArray(was) && rawjson.IsArray(now):
		a, b := items(was), items(now)
		i := 0
		for bytes.Equal(a[i], b[i]) {
			i++
		}
		return FirstDifference(path+"["+strconv.Itoa(i)+"]", a[i], b[i])
	case rawjson.IsString(was) && rawjson.IsString(now):
		a, _ := rawjson.Unquote(was)
		b, _ := rawjson.Unquote(now)
		return textDifference(path, string(a), string(b))
	}
	return fmt.Sprintf("%s was %s, and is now %s", path, shown(was), shown(now))
}

func members(object []byte) func(func(string, []byte) bool) {
	return func(yield func(string, []byte) bool) {
		for key, value := range rawjson.Members(object) {
			if !yield(string(key), value) {
				return
			}
		}
	}
}

// items lists an array's items, and then nil.
func items(array []byte) (list [][]byte) {
	for _, item := range rawjson.Members(array) {
		list = append(list, item)
	}
	return append(list, nil)
}

func shown(value []byte) string {
	if value == nil {
		return "absent"
	}
	return plain.Clip(plain.Escape(string(value)), 80)
}

func textDifference(path, was, now string) string {
	same := 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	if line := strings.Count(was[:same], "\n"); line > 0 {
		path += " line " + strconv.Itoa(line+1)
	}
	start := max(0, same-30)
	for start > 0 && !utf8.RuneStart(was[start]) {
		start--
	}
	lead := ""
	if start > 0 {
		lead = "…"
	}
	return fmt.Sprintf("%s was %q, and is now %q", path, lead+plain.Clip(was[start:], 80), lead+plain.Clip(now[start:], 80))
}
