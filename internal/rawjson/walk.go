package rawjson

import (
	"bytes"
	"iter"
	"math"
	"math/big"
	"slices"
)

// Members yields the decoded key and raw value of each member of a valid
// object, or a nil key and each element of a valid array.
func Members(b []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if !IsObject(b) && !IsArray(b) {
			return
		}
		for i := Space(b, 1); b[i] != '}' && b[i] != ']'; {
			var key []byte
			if b[0] == '{' {
				end, plain := String(b, i)
				key = b[i+1 : end-1]
				if !plain {
					key, _ = Unquote(b[i:end])
				}
				i = Colon(b, end)
			}
			end := Value(b, i, math.MaxInt)
			if !yield(key, b[i:end]) {
				return
			}
			i = Space(b, end)
			if b[i] == ',' {
				i = Space(b, i+1)
			}
		}
	}
}

// IsObject reports whether a valid, trimmed value is an object.
func IsObject(b []byte) bool { return len(b) > 0 && b[0] == '{' }

// IsArray reports whether a valid, trimmed value is an array.
func IsArray(b []byte) bool { return len(b) > 0 && b[0] == '[' }

// IsString reports whether a valid, trimmed value is a string.
func IsString(b []byte) bool { return len(b) > 0 && b[0] == '"' }

// Member returns the last value of key in a valid object, or nil.
func Member(object []byte, key string) (value []byte) {
	for k, v := range Members(object) {
		if string(k) == key {
			value = v
		}
	}
	return value
}

// Text returns the text of key in a valid object, if it is a string.
func Text(object []byte, key string) (string, bool) {
	value := Member(object, key)
	if !IsString(value) {
		return "", false
	}
	text, _ := Unquote(value)
	return string(text), true
}

type member struct{ key, value []byte }

// members lists an object in order. A repeated key keeps its first place and its last value.
type members struct {
	list  []member
	index map[string]int // built once the list is too long to search
}

// fewMembers is room on the stack for the members of most objects.
type fewMembers [12]member

func membersOf(object []byte, room *fewMembers) (m members, repeated []byte) {
	m.list = room[:0]
	for key, value := range Members(object) {
		if i := m.find(key); i >= 0 {
			m.list[i].value, repeated = value, key
		} else {
			m = m.with(key, value)
		}
	}
	return m, repeated
}

func (m members) find(key []byte) int {
	if m.index == nil {
		return slices.IndexFunc(m.list, func(x member) bool { return bytes.Equal(x.key, key) })
	}
	return m.index[string(key)] - 1
}

func (m members) with(key, value []byte) members {
	m.list = append(m.list, member{key, value})
	if m.index == nil && len(m.list) > 32 {
		m.index = map[string]int{}
	}
	for i := len(m.index); m.index != nil && i < len(m.list); i++ {
		m.index[string(m.list[i].key)] = i + 1
	}
	return m
}

// Merge applies patch to base. Two objects merge key by key, recursively; in
// any other case patch replaces base. The result may share memory with patch.
func Merge(base, patch []byte) []byte {
	if !IsObject(base) || !IsObject(patch) {
		return patch
	}
	merged, _ := membersOf(base, new(fewMembers))
	changes, _ := membersOf(patch, new(fewMembers))
	for _, change := range changes.list {
		if i := merged.find(change.key); i >= 0 {
			merged.list[i].value = Merge(merged.list[i].value, change.value)
		} else {
			merged = merged.with(change.key, change.value)
		}
	}
	out := append(make([]byte, 0, len(base)+len(patch)), '{')
	for i, m := range merged.list {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(AppendString(out, m.key), ':'), m.value...)
	}
	return append(out, '}')
}

// Equal compares two valid values, ignoring key order and the spelling of strings and numbers.
func Equal(a, b []byte) bool {
	switch {
	case bytes.Equal(a, b):
		return true
	case IsObject(a) && IsObject(b):
		x, _ := membersOf(a, new(fewMembers))
		y, _ := membersOf(b, new(fewMembers))
		return len(x.list) == len(y.list) && !slices.ContainsFunc(x.list, func(m member) bool {
			i := y.find(m.key)
			return i < 0 || !Equal(m.value, y.list[i].value)
		})
	case IsArray(a) && IsArray(b):
		return slices.EqualFunc(elements(a), elements(b), Equal)
	case IsString(a) && IsString(b):
		x, _ := Unquote(a)
		y, _ := Unquote(b)
		return bytes.Equal(x, y)
	}
	x, _, errX := big.ParseFloat(string(a), 10, 512, big.ToNearestEven)
	y, _, errY := big.ParseFloat(string(b), 10, 512, big.ToNearestEven)
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

func elements(array []byte) (list [][]byte) {
	for _, value := range Members(array) {
		list = append(list, value)
	}
	return list
}
