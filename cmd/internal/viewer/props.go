package viewer

import (
	"encoding/json"
	"strings"

	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
)

const propsShown = 200

// prop is a dotted path and its value as text, so that the browser rounds no number.
type prop [2]string

// flatten lists the values in the JSON at a path, leaving out the empty ones.
func flatten(path string, data []byte, limit int) []prop {
	props, more := []prop{}, 0
	var add func(path string, value []byte)
	add = func(path string, value []byte) {
		if rawjson.IsObject(value) {
			if path != "" {
				path += "."
			}
			for key, member := range rawjson.Members(value) {
				add(path+string(key), member)
			}
			return
		}
		text := textOf(value)
		if text != "" && len(props) == propsShown {
			more++
		} else if text != "" {
			props = append(props, prop{plain.Clip(path, titleLimit), plain.Clip(text, limit)})
		}
	}
	add(path, data)
	if more > 0 {
		props = append(props, prop{"…", plain.Count(more, "more value")})
	}
	return props
}

// textOf returns a string as it is, a list with one item a line, and any other value as its JSON.
func textOf(value []byte) string {
	var text string
	var items []json.RawMessage
	if json.Unmarshal(value, &text) == nil {
		return text
	}
	if json.Unmarshal(value, &items) != nil {
		return string(value)
	}
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = string(item)
	}
	return strings.Join(lines, "\n")
}
