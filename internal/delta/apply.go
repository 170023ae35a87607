package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/rawjson"
)

type edit struct {
	Path        []string
	Set, Insert json.RawMessage
	Remove      bool
	At, Cut     int
}

// Apply makes the edits of each [Diff] in turn.
func Apply(doc []byte, diffs ...[]byte) ([]byte, error) {
	root := parse(doc)
	for _, diff := range diffs {
		var edits []edit
		if err := json.Unmarshal(diff, &edits); err != nil {
			return nil, errors.New("it is not a list of edits")
		}
		for _, e := range edits {
			if !e.apply(root) {
				return nil, fmt.Errorf("the edit at %.80q does not fit the document", e.Path)
			}
		}
	}
	return root.encode(make([]byte, 0, len(doc)), false), nil
}

func (e edit) apply(target *tree) bool {
	var parent *tree
	var key string
	for _, key = range e.Path {
		parent, target = target, target.child(key)
	}
	inObject := parent != nil && parent.members != nil
	switch {
	case e.Set != nil && target != nil:
		*target = *parse(e.Set)
	case e.Set != nil && inObject:
		parent.members[key] = parse(e.Set)
	case e.Remove && inObject:
		delete(parent.members, key)
	default:
		return target != nil && e.Insert != nil && e.splice(target)
	}
	return true
}

func (e edit) splice(target *tree) bool {
	fits := func(length int) bool { return e.At >= 0 && e.Cut >= 0 && e.At <= length && e.Cut <= length-e.At }
	if insert := parse(e.Insert); target.open() && target.members == nil && insert.open() && fits(len(target.items)) {
		target.items = slices.Replace(target.items, e.At, e.At+e.Cut, insert.items...)
		return true
	}
	if target.open() || target.raw[0] != '"' || !rawjson.IsString(e.Insert) {
		return false
	}
	if target.text == nil {
		target.text = append([]byte{}, gjson.Parse(target.raw).Str...)
	}
	if !fits(len(target.text)) {
		return false
	}
	target.text = slices.Replace(target.text, e.At, e.At+e.Cut, []byte(gjson.ParseBytes(e.Insert).Str)...)
	return true
}
