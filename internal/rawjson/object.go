package rawjson

import (
	"strconv"
)

// Object is a JSON object under construction. The zero value is empty. Each
// method returns the longer object and, as append does, may reuse the receiver.
type Object []byte

// Raw adds a member whose value is valid JSON; an empty value is null.
func (o Object) Raw(key string, value []byte) Object {
	if len(value) == 0 {
		return append(o.key(key, 4), "null}"...)
	}
	return append(append(o.key(key, len(value)), value...), '}')
}

// Text adds a string member.
func (o Object) Text(key, value string) Object {
	return append(AppendString(o.key(key, len(value)), value), '}')
}

// Nullable adds a string member, or null for the empty string.
func (o Object) Nullable(key, value string) Object {
	if value == "" {
		return o.Raw(key, nil)
	}
	return o.Text(key, value)
}

// Int adds an integer member.
func (o Object) Int(key string, value int64) Object {
	return append(strconv.AppendInt(o.key(key, 20), value, 10), '}')
}

// OrEmpty returns value, or the empty object if there is none.
func OrEmpty(value []byte) []byte {
	if len(value) == 0 {
		return []byte("{}")
	}
	return value
}

// Array joins valid values into an array.
func Array[T ~[]byte](values []T) []byte {
	size := len("[]")
	for _, value := range values {
		size += len(value) + len(",")
	}
	out := append(make([]byte, 0, size), '[')
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}

func (o Object) key(key string, room int) Object {
	room += len(key) + len(`{"":""}`)
	if cap(o)-len(o) < room {
		o = append(make(Object, 0, 2*len(o)+room+64), o...)
	}
	if len(o) <= len("{}") {
		o = append(o[:0], '{')
	} else {
		o[len(o)-1] = ','
	}
	return append(AppendString(o, key), ':')
}
