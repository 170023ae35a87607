package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/secrets"
)

var (
	actions = append([]string{CreateNode, UpdateNode, CreateRelation, PromotePatch, Purge}, Changes...)
	effects = []string{Allow, Deny, RequireApproval}
)

const keys = "[ratchet] takes passed_evals, min_score, effects and user_decides; [memory] takes refuse; [[rule]] takes action, effect, kind, paths, actors, approvers and reason"

// Parse reads a file of policies. Whatever it does not understand is an error
// that names the line, since a misspelt rule would protect nothing. Known
// reports whether a kind of node, or of relation, is in the vocabulary.
func Parse(text []byte, known func(action, kind string) bool) (p Policy, err error) {
	text = envelope.TrimBOM(text)
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&p)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return Policy{}, malformed(line, fmt.Errorf("unknown key %.60q: %s", strings.Join(unknown.Errors[0].Key(), "."), keys))
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return Policy{}, malformed(line, explain(err))
	}
	if err != nil {
		return Policy{}, malformed(firstBadLine(text), explain(err))
	}
	lines := keyLines(text)
	if key, err := p.Ratchet.check(); err != nil {
		return Policy{}, malformed(lines.of("ratchet", 0, key), err)
	}
	for i, kind := range p.Memory.Refuse {
		p.Memory.Refuse[i], err = oneOf("kind of detail", cmp.Or(kind, " "), secrets.ContactKinds)
		if err != nil {
			return Policy{}, malformed(lines.of("memory", 0, "refuse"), err)
		}
	}
	for i := range p.Rules {
		p.Rules[i].Line = lines.of("rule", i, "")
		if key, err := p.Rules[i].check(known); err != nil {
			return Policy{}, malformed(lines.of("rule", i, key), err)
		}
	}
	return p, nil
}

func malformed(line int, cause error) error {
	return fmt.Errorf("%w %s line %d: %w", eventlog.ErrInvalid, layout.Policies, line, cause)
}

// explain keeps the names of Go types out of a message.
func explain(err error) error {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if strings.Contains(message, "policy.") || strings.HasPrefix(message, "cannot ") {
		return errors.New("the value has the wrong type: " + keys + "; refuse, paths, actors and approvers are lists of strings")
	}
	return errors.New(message)
}

// firstBadLine places a fault that the decoder reports without a position, such as a repeated key.
func firstBadLine(text []byte) int {
	line, end := 0, 0
	for next := range bytes.Lines(text) {
		line, end = line+1, end+len(next)
		err := toml.Unmarshal(text[:end], new(Policy))
		if _, onlyCut := errors.AsType[*toml.DecodeError](err); err != nil && !onlyCut {
			break
		}
	}
	return line
}

func (r *Ratchet) check() (key string, err error) {
	switch {
	case r == nil:
	case r.PassedEvals != nil && *r.PassedEvals < 0:
		return "passed_evals", errors.New("passed_evals must be 0 or more")
	case r.MinScore != nil && (math.IsNaN(*r.MinScore) || math.IsInf(*r.MinScore, 0)):
		return "min_score", errors.New("min_score must be a finite number")
	case r.Effects != "":
		r.Effects, err = oneOf("effects", r.Effects, []string{EffectsMet, EffectsNotUnmet})
		return "effects", err
	}
	return "", nil
}

func (r *Rule) check(known func(action, kind string) bool) (key string, err error) {
	if r.Action, err = oneOf("action", r.Action, actions); err != nil {
		return "action", err
	}
	if r.Effect, err = oneOf("effect", r.Effect, effects); err != nil {
		return "effect", err
	}
	isChange := slices.Contains(Changes, r.Action)
	switch {
	case r.Kind != "" && (isChange || r.Action == PromotePatch || r.Action == Purge):
		return "kind", fmt.Errorf("%s takes no kind", r.Action)
	case r.Kind != "" && !known(r.Action, r.Kind):
		return "kind", fmt.Errorf("%.60q is neither a baseline kind for %s nor declared in a committed pack", r.Kind, r.Action)
	case r.Paths != nil && !isChange:
		return "paths", fmt.Errorf("paths are for %s", strings.Join(Changes, ", "))
	case r.Paths != nil && len(r.Paths) == 0:
		return "paths", errors.New("an empty list of paths matches nothing; leave it out for the default ones")
	case r.Approvers != nil && r.Effect != RequireApproval:
		return "approvers", errors.New("approvers are for the effect " + RequireApproval)
	}
	for _, pattern := range r.Paths {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return "paths", fmt.Errorf("%.60q is not a pattern such as prompts/** or **/*.md", pattern)
		}
	}
	if err := checkActors(r.Actors); err != nil {
		return "actors", err
	}
	return "approvers", checkActors(r.Approvers)
}

func checkActors(list []string) error {
	for _, entry := range list {
		kind, id, named := strings.Cut(entry, ":")
		if (eventlog.Actor{Kind: kind, ID: "any"}).Validate() != nil || named && id == "" {
			return fmt.Errorf("%.60q is not agent, user, system or tool, alone or as KIND:ID", entry)
		}
	}
	return nil
}

func oneOf(key, word string, words []string) (string, error) {
	i := slices.IndexFunc(words, func(w string) bool { return plain.SameWord(w, word) })
	if i >= 0 {
		return words[i], nil
	}
	if word == "" {
		return "", fmt.Errorf("the rule needs an %s: one of %s", key, strings.Join(words, ", "))
	}
	return "", fmt.Errorf("unknown %s %.60q: use one of %s", key, word, strings.Join(words, ", "))
}

// place is a key of the nth table with some name. The empty key is the table's header.
type place struct {
	table string
	nth   int
	key   string
}

type places map[place]int

func keyLines(text []byte) places {
	lines, count, at := places{}, map[string]int{}, place{}
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		e := parser.Expression()
		parts := e.Key()
		parts.Next()
		name := strings.ToLower(string(parts.Node().Data))
		at.key = name
		if e.Kind != unstable.KeyValue {
			at = place{table: name, nth: count[name]}
			count[name]++
		}
		lines[at] = parser.Shape(parts.Node().Raw).Start.Line
	}
	return lines
}

// of falls back on the table's header, and then on the key that holds it inline.
func (p places) of(table string, nth int, key string) int {
	for _, at := range [...]place{{table, nth, key}, {table, nth, ""}, {key: table}} {
		if line := p[at]; line > 0 {
			return line
		}
	}
	return 1
}
