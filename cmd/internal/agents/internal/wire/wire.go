// Package wire holds what the formats of several coding agents share. Those
// formats change often, so an unknown field or type is never an error.
package wire

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Profile is the plain facts about an agent.
type Profile struct {
	ID   string // on the command line and in records, such as claude-code
	Name string // in prose
	// ProjectVariable is the environment variable in which hooks are told the project's folder, if there is one.
	ProjectVariable string
	// ContextBytes is the most that a hook may add to the model's context. Zero leaves it to the briefing's budget.
	ContextBytes int
	// UndatedNames says that the names of its transcripts do not sort by time.
	UndatedNames bool
	// FirstUse tells the user what to do after set-up.
	FirstUse string
}

// Parser reads one transcript.
type Parser interface {
	// Line emits the steps that a line completes. It returns the line's type if that is unknown.
	Line(line gjson.Result) (unknown string)
	// End emits what is still held.
	End()
}

// NoType is the type of a line that names none.
const NoType = "(no type)"

// Validate must pass JSON before gjson reads it, since gjson recurses without a limit.
func Validate(data []byte) error { return rawjson.Validate(data, 200) }

// Text returns a string, or the text of a list of content blocks.
func Text(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, block := range content.Array() {
		if text := cmp.Or(block.Str, block.Get("text").Str); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}

// Describe words a tool's arguments as name=value.
func Describe(input gjson.Result) string {
	if !input.IsObject() {
		return steps.Window(input.String())
	}
	var parts []string
	for name, value := range input.ForEach {
		parts = append(parts, name.Str+"="+value.String())
	}
	return steps.Window(strings.Join(parts, " "))
}

// ResponseText returns what a tool's structured response says.
func ResponseText(response gjson.Result) string {
	if !response.IsObject() {
		return Text(response)
	}
	if stdout := response.Get("stdout"); stdout.Exists() {
		return stdout.Str + "\n" + response.Get("stderr").Str
	}
	if text := Text(response.Get("content")); text != "" {
		return text
	}
	return Describe(response)
}

// Time returns a line's timestamp, or the zero time.
func Time(line gjson.Result) time.Time {
	when, _ := time.Parse(time.RFC3339Nano, line.Get("timestamp").Str)
	return when
}

// StartsWithAny reports whether a text has one of the prefixes.
func StartsWithAny(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// Waiting holds the calls that have no result yet, in the order they were made.
type Waiting []*steps.Step

// Take removes and returns the call with an id, or nil.
func (w *Waiting) Take(id string) *steps.Step {
	return w.TakeFunc(func(call *steps.Step) bool { return call.ID == id })
}

// TakeFunc removes and returns the first call that matches, or nil.
func (w *Waiting) TakeFunc(match func(*steps.Step) bool) *steps.Step {
	i := slices.IndexFunc(*w, match)
	if i < 0 {
		return nil
	}
	call := (*w)[i]
	*w = slices.Delete(*w, i, i+1)
	return call
}

// Remarks follows what a model says during a turn, to give each call the words that led up to it.
type Remarks struct{ before, last string }

// Add notes what the model has just said.
func (r *Remarks) Add(text string) {
	if text != "" && text != r.last {
		r.before, r.last = r.last, steps.Window(text)
	}
}

// String returns the last remark. One as short as "Now the tests:" comes with the one before it.
func (r Remarks) String() string {
	if len(r.last) >= 80 || r.before == "" {
		return r.last
	}
	return r.before + "\n" + r.last
}
