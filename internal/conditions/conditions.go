// Package conditions reads what a patch assumes and what it promises: the
// format's preconditions and expected effects.
package conditions

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// The forms of a precondition.
const (
	StateVersionIs   = "StateVersionIs"
	ProjectCommitIs  = "ProjectCommitIs"
	NodeExists       = "NodeExists"
	NodeDoesNotExist = "NodeDoesNotExist"
	TestStillFailing = "TestStillFailing"
	FileHashIs       = "FileHashIs"
)

// The forms of an expected effect.
const (
	TestPasses       = "TestPasses"
	EvalScoreAtLeast = "EvalScoreAtLeast"
	FailureResolved  = "FailureResolved"
	NoRegression     = "NoRegression"
)

// Family maps each form of a precondition, or of an effect, to an example of its value.
type Family map[string]string

// The two families.
var (
	Preconditions = Family{
		StateVersionIs: `18`, ProjectCommitIs: `"4f2a9c1"`, NodeExists: `"ID"`, NodeDoesNotExist: `"ID"`,
		TestStillFailing: `{"name":"TestExport"}`, FileHashIs: `{"path":"export.go","hash":"SHA256"}`,
	}
	Effects = Family{
		TestPasses: `{"name":"TestExport"}`, EvalScoreAtLeast: `{"metric":"pass_rate","value":0.9}`,
		FailureResolved: `{"failure":"ID"}`, NoRegression: `{"metric":"latency"}`,
	}
)

// Condition is a precondition or an effect.
type Condition struct {
	Form   string
	Name   string // a commit, a node, a test, a path or a metric
	Hash   string
	Number float64 // a version or a score
}

// Parse reads one condition. If it fails, Name holds the text, and the form is empty.
func (f Family) Parse(text []byte) (Condition, error) {
	var forms map[string]json.RawMessage
	if json.Unmarshal(text, &forms) == nil && len(forms) == 1 {
		for form, value := range forms {
			if example, known := f[form]; known {
				if c, ok := read(form, value, []byte(example)); ok {
					return c, nil
				}
				return Condition{Name: string(text)}, fmt.Errorf("write it as {%q:%s}", form, example)
			}
		}
	}
	return Condition{Name: string(text)}, errors.New("it must be an object with one key, among " + strings.Join(slices.Sorted(maps.Keys(f)), ", "))
}

// read fills in the condition from a value, which must have the shape of the form's example.
func read(form string, value, example []byte) (c Condition, ok bool) {
	c.Form = form
	scalar := func(key string, value, example []byte) bool {
		switch {
		case !rawjson.IsString(example):
			return string(value) != "null" && json.Unmarshal(value, &c.Number) == nil
		case key == "hash":
			return json.Unmarshal(value, &c.Hash) == nil && c.Hash != ""
		}
		return json.Unmarshal(value, &c.Name) == nil && c.Name != ""
	}
	if !rawjson.IsObject(example) {
		ok = scalar("", value, example) && c.Number >= 0 && c.Number == float64(int64(c.Number))
		return c, ok
	}
	var fields map[string]json.RawMessage
	ok = json.Unmarshal(value, &fields) == nil
	for key, part := range rawjson.Members(example) {
		ok = ok && scalar(string(key), fields[string(key)], part)
	}
	return c, ok
}

// Of returns the conditions under one key of a patch's props. One in an unknown form is kept, with no form.
func (f Family) Of(patch fold.Node, key string) (list []Condition) {
	var items []json.RawMessage
	value := rawjson.Member(patch.Props, key)
	if value != nil && json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	for _, item := range items {
		c, _ := f.Parse(item)
		list = append(list, c)
	}
	return list
}

// String puts the condition into words.
func (c Condition) String() string {
	number := strconv.FormatFloat(c.Number, 'f', -1, 64)
	switch c.Form {
	case StateVersionIs:
		return "the graph is at version " + number
	case ProjectCommitIs:
		return "the project is at commit " + c.Name
	case NodeExists:
		return c.Name + " exists"
	case NodeDoesNotExist:
		return c.Name + " does not exist"
	case TestStillFailing:
		return c.Name + " still fails"
	case FileHashIs:
		return c.Name + " has the hash " + c.Hash
	case TestPasses:
		return c.Name + " passes"
	case EvalScoreAtLeast:
		return c.Name + " is at least " + number
	case FailureResolved:
		return c.Name + " is resolved"
	case NoRegression:
		return c.Name + " does not regress"
	}
	return c.Name
}
