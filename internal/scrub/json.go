package scrub

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// walk rewrites the strings of a valid JSON value, and keeps every other byte.
type walk struct {
	*Scrubber
	// record says that the value is a payload, props or a fact, whose own keys and names stay.
	record bool
	erase  bool
	// kept has the values, by where they start, that are already as they should be.
	kept map[*byte]bool

	in, out []byte
}

func (w walk) rewrite(value []byte) []byte {
	start := rawjson.Space(value, 0)
	w.in, w.out = value, append(make([]byte, 0, len(value)), value[:start]...)
	end := w.value(start, nil)
	return append(w.out, value[end:]...)
}

// value copies the value at i, which lies under a path of keys, and returns its end.
func (w *walk) value(i int, path []string) (end int) {
	first := w.in[i]
	if (first == '{' || first == '[') && !w.kept[&w.in[i]] {
		return w.container(i, path)
	}
	end = rawjson.Value(w.in, i, envelope.MaxDepth)
	token := w.in[i:end]
	switch {
	case w.kept[&w.in[i]]:
	case first == '"':
		token = w.text(token, w.record && isName(path))
	case w.texts.known[string(token)] && strings.IndexByte("tfn", first) < 0 && (!w.record || len(path) != 1):
		token = rawjson.AppendString(nil, Mark) // a number, such as a card's
	}
	w.out = append(w.out, token...)
	return end
}

func (w *walk) container(start int, path []string) int {
	isObject, keys := w.in[start] == '{', map[string]bool{}
	w.out = append(w.out, w.in[start])
	for i := start + 1; ; {
		next := i + len(w.in[i:]) - len(bytes.TrimLeft(w.in[i:], ", \t\r\n"))
		w.out = append(w.out, w.in[i:next]...)
		if w.in[next] == '}' || w.in[next] == ']' {
			w.out = append(w.out, w.in[next])
			return next + 1
		}
		if !isObject {
			i = w.value(next, path)
			continue
		}
		end, _ := rawjson.String(w.in, next)
		key, _ := rawjson.Unquote(w.in[next:end])
		i = rawjson.Colon(w.in, end)
		w.out = append(w.out, w.key(w.in[next:end], w.record && len(path) == 0, keys)...)
		w.out = append(w.out, w.in[end:i]...)
		i = w.value(i, append(path, string(key)))
	}
}

// key scrubs a key, and numbers it if the object has that key already.
func (w *walk) key(quoted []byte, stays bool, taken map[string]bool) []byte {
	old, _ := rawjson.Unquote(quoted)
	base := old
	if !stays {
		base = w.Text(old)
	}
	key := string(base)
	for n := 2; taken[key] && hasMark(base); n++ {
		key = fmt.Sprintf("%s %d", base, n)
	}
	taken[key] = true
	if key == string(old) {
		return quoted
	}
	return rawjson.AppendString(nil, key)
}

func (w *walk) text(quoted []byte, isName bool) []byte {
	old, _ := rawjson.Unquote(quoted)
	_, isContent := layout.ContentHash(string(old))
	now, learned := w.strings[string(old)]
	switch {
	case isName || isContent || len(old) == 0:
		now = w.rehash(old)
	case w.erase:
		now = []byte(Erased)
	case !learned:
		now = w.Text(old)
	}
	if bytes.Equal(old, now) {
		return quoted
	}
	return rawjson.AppendString(nil, now)
}

// isName reports a place in a record that holds an id, a word of the vocabulary or a hash.
func isName(path []string) bool {
	if len(path) == 0 {
		return false
	}
	switch key := path[0]; key {
	case "entity", "relation", "retraction":
		return len(path) == 2 && (path[1] == "replaced_by" || path[1] == "type")
	case "step":
		return len(path) == 2 && path[1] != "error"
	case "artifact", "artifacts":
		return len(path) == 2 && (path[1] == "kind" || path[1] == "hash")
	case "derived_from", "supersedes", "approvers":
		return true
	case "id", "kind", "status", "hash", "sha256", "imported", "ts":
		return len(path) == 1
	default:
		isActor := strings.HasSuffix(key, "_by") && len(path) == 2
		return isActor || strings.HasSuffix(key, "_id") && len(path) == 1
	}
}

// with returns an object with some members replaced or added, in their old order.
func with(object []byte, members map[string][]byte, order ...string) []byte {
	out := rawjson.Object("{}")
	for key, value := range rawjson.Members(object) {
		if now, given := members[string(key)]; given {
			value = now
		}
		out = out.Raw(string(key), value)
	}
	for _, key := range order {
		if members[key] != nil && rawjson.Member(object, key) == nil {
			out = out.Raw(key, members[key])
		}
	}
	return out
}

// splice returns whole with a part of it, which must share its memory, replaced.
func splice(whole, part, now []byte) []byte {
	start := cap(whole) - cap(part)
	return bytes.Join([][]byte{whole[:start], now, whole[start+len(part):]}, nil)
}
