package secrets

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// JSON checks every key and string of a valid value, and returns it redacted if the guard does that.
func (g *Guard) JSON(value []byte) ([]byte, error) {
	redacted, err := g.redactValue(value, "", make([]string, 0, 8))
	if redacted == nil {
		return value, err
	}
	return redacted, err
}

// edit is the redacted key and value of one member. Each is nil if it was clean.
type edit struct{ key, value []byte }

// redactValue returns a value redacted, or nil if it is clean. The name is the
// one that the value goes by: its key, or for an element that of its array.
func (g *Guard) redactValue(value []byte, name string, path []string) ([]byte, error) {
	if rawjson.IsString(value) {
		return g.redactText(unquote(value), name, path)
	}
	var edits map[int]edit
	var label []byte // of an object such as {"name": "DB_PASSWORD", "value": …}
	flag := ""       // the element before, in a command's arguments such as ["--token", …]
	i := 0
	for key, member := range rawjson.Members(value) {
		step := string(key)
		switch {
		case key == nil:
			step = strconv.Itoa(i)
		case strings.EqualFold(step, "value") && label != nil:
			name = unquote(label)
		case strings.EqualFold(step, "value"): // it goes by its parent's name
		default:
			name = step
		}
		if (strings.EqualFold(step, "name") || strings.EqualFold(step, "key")) && rawjson.IsString(member) {
			label = member
		}
		safeKey, err := g.redactText(step, "", append(path, "(a key)"))
		if err != nil {
			return nil, err
		}
		safe, err := g.redactValue(member, cmp.Or(flag, name), append(path, step))
		if err != nil {
			return nil, err
		}
		if safe != nil || safeKey != nil {
			if edits == nil {
				edits = map[int]edit{}
			}
			edits[i] = edit{safeKey, safe}
		}
		flag = ""
		if key == nil && bytes.HasPrefix(member, []byte(`"--`)) {
			flag = unquote(member)
		}
		i++
	}
	if edits == nil {
		return nil, nil
	}
	return edited(value, edits), nil
}

func unquote(quoted []byte) string {
	text := quoted[1 : len(quoted)-1]
	if slices.Contains(text, '\\') {
		text, _ = rawjson.Unquote(quoted)
	}
	return string(text)
}

func edited(container []byte, edits map[int]edit) []byte {
	out, i := []byte{container[0]}, 0
	for key, member := range rawjson.Members(container) {
		if i > 0 {
			out = append(out, ',')
		}
		e := edits[i]
		if e.key != nil {
			out = append(append(out, e.key...), ':')
		} else if key != nil {
			out = append(rawjson.AppendString(out, key), ':')
		}
		if e.value != nil {
			member = e.value
		}
		out = append(out, member...)
		i++
	}
	return rawjson.Clean(append(out, container[len(container)-1])) // two keys may now be one
}

// redactText returns a text as a redacted JSON string, or nil if it is clean.
func (g *Guard) redactText(text, name string, path []string) ([]byte, error) {
	// A lone word, or a header's scheme and word, is scanned as it would stand in a file: name: "word".
	prefix, suffix := "", ""
	if name != "" && len(text) >= 6 && (!strings.Contains(text, " ") || strings.EqualFold(name, "authorization") || strings.EqualFold(name, "cookie")) {
		suffix = `"`
		if strings.Contains(text, suffix) {
			suffix = "`"
		}
		prefix = name[max(0, len(name)-nameReach):] + ": " + suffix
	}
	found, err := g.scan(prefix+text+suffix, path)
	found = slices.DeleteFunc(found, func(f Finding) bool { return f.End <= len(prefix) })
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if !g.Redact {
		return nil, refusal("the field "+strings.Join(path, "."), found[0])
	}
	for i := range found {
		found[i].Start = max(0, found[i].Start-len(prefix))
		found[i].End = min(len(text), found[i].End-len(prefix))
	}
	return rawjson.AppendString(nil, redact(text, found)), nil
}
