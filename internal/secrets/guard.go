package secrets

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/remedy"
)

// AllowPath is where an agent repo lists its false alarms.
const AllowPath = layout.AllowedSecrets

// Guard keeps secrets out of one write.
type Guard struct {
	// Redact replaces a secret with a note of its kind, where otherwise it is an error.
	Redact bool
	// Personal counts payment card and US social security numbers as secrets too.
	Personal bool
	// Contacts lists those of [ContactKinds] that count as secrets too.
	Contacts []string
	// Allowed returns the allow-list: a fingerprint, a rule's id or field:NAME on
	// each line, with # for comments. It is called only when something is found.
	Allowed func() ([]byte, error)

	clean []string // texts that were found clean; an event and its ops repeat most of theirs
}

// scan returns the secrets in a text that the allow-list does not excuse. The path is that of its field, if it has one.
func (g *Guard) scan(text string, path []string) ([]Finding, error) {
	if slices.Contains(g.clean, text) {
		return nil, nil
	}
	found := findEverywhere(text)
	if g.Personal {
		found = append(found, scanPersonal(text)...)
	}
	found = append(found, scanContacts(text, g.Contacts)...)
	if len(found) == 0 && len(g.clean) < 16 && len(text) > 32 {
		g.clean = append(g.clean, text)
	}
	return g.unexcused(found, path)
}

const fieldEntry = "field:"

func (g *Guard) unexcused(found []Finding, path []string) ([]Finding, error) {
	if len(found) == 0 {
		return nil, nil
	}
	found = disjoint(found)
	if g.Allowed == nil {
		return found, nil
	}
	list, err := g.Allowed()
	isLineEnd := func(r rune) bool { return r == '\n' || r == '\r' }
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(string(list), "\ufeff"), isLineEnd) {
		entry, _, _ := strings.Cut(line, "#")
		entry = strings.TrimSpace(entry)
		field, isField := strings.CutPrefix(entry, fieldEntry)
		field = strings.TrimSpace(field)
		found = slices.DeleteFunc(found, func(f Finding) bool {
			if isField && field != "" {
				return field == f.name || strings.HasSuffix("."+strings.Join(withoutIndexes(path), "."), "."+field)
			}
			return entry == f.Fingerprint || entry == f.Kind
		})
	}
	return found, err
}

func withoutIndexes(path []string) []string {
	return slices.DeleteFunc(slices.Clone(path), func(step string) bool { return span(step, isDigit) == len(step) })
}

func refusal(where string, f Finding) error {
	err := fmt.Errorf("%w: %s holds what looks like a secret (%s), and history is permanent", eventlog.ErrSecret, where, f.Kind)
	if slices.Contains(ContactKinds, f.Kind) {
		err = fmt.Errorf("%w: %s holds a contact detail (%s), which %s keeps out of the memory", eventlog.ErrSecret, where, f.Kind, layout.Policies)
	}
	entry := f.Fingerprint
	if f.name != "" {
		entry += " (or " + fieldEntry + f.name + ", for any value of that name)"
	}
	return remedy.Run(err, "allow a false alarm, after adding the line "+entry+" to "+AllowPath, "foldlog", "commit", "--include", AllowPath)
}

func redact(text string, found []Finding) string {
	var b strings.Builder
	done := 0
	for _, f := range found {
		b.WriteString(text[done:f.Start] + "[REDACTED " + f.Kind + "]")
		done = f.End
	}
	return b.String() + text[done:]
}

// Name refuses a secret in an id or a path, which cannot be redacted and still mean the same.
func (g *Guard) Name(what, name string) error {
	found, err := g.scan(name, nil)
	if err == nil && len(found) > 0 {
		err = refusal(what, found[0])
	}
	return err
}

// File checks a file's content, and returns it redacted if the guard does that.
func (g *Guard) File(name string, data []byte) ([]byte, error) {
	text := string(data)
	found, err := g.scan(text, nil)
	if err != nil || len(found) == 0 {
		return data, err
	}
	if !g.Redact {
		return nil, refusal(fmt.Sprintf("%s line %d", name, 1+bytes.Count(data[:found[0].Start], []byte("\n"))), found[0])
	}
	return []byte(redact(text, found)), nil
}
