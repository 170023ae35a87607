// Package policy reads .agent/policies.toml, and says which rule governs an action.
package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
)

// The actions that a rule can govern.
const (
	CreateNode     = "create_node"
	UpdateNode     = "update_node"
	CreateRelation = "create_relation"
	PromotePatch   = "promote_patch"
	ChangeMemory   = "change_memory"
	ChangePrompts  = "change_prompts"
	Purge          = "purge"
	ChangeTools    = "change_tools"
)

// The effects of a rule.
const (
	Allow           = "allow"
	Deny            = "deny"
	RequireApproval = "require_approval"
)

// What a ratchet may ask of a patch's expected effects.
const (
	EffectsMet      = "met"       // its evals show each one to be met
	EffectsNotUnmet = "not_unmet" // they show none to be unmet
)

// Changes lists the actions that are told apart by the path of a file.
var Changes = []string{ChangeMemory, ChangePrompts, ChangeTools}

var defaultPaths = map[string][]string{
	ChangeMemory:  {"memory/**"},
	ChangePrompts: {"prompts/**", layout.IdentityDir + "/**", layout.Skills + "/**", "**/SKILL.md", "**/" + layout.Manifest, "**/AGENTS.md", "**/CLAUDE.md", "**/GEMINI.md", layout.IdentityFile},
	ChangeTools:   {"tools/**", layout.Rules + "/**", ".claude/**", ".codex/**", ".gemini/**", ".opencode/**", "opencode.json", ".mcp.json"},
}

// Policy is a whole file. The zero value allows everything.
type Policy struct {
	Ratchet *Ratchet `toml:"ratchet"`
	Memory  Memory   `toml:"memory"`
	Rules   []Rule   `toml:"rule"`
}

// Memory says what facts may not hold.
type Memory struct {
	Refuse []string `toml:"refuse"` // kinds of contact detail
}

// Ratchet says what a patch needs to be promoted.
type Ratchet struct {
	PassedEvals *int     `toml:"passed_evals"`
	MinScore    *float64 `toml:"min_score"`
	UserDecides bool     `toml:"user_decides"`
	// Effects is EffectsMet, EffectsNotUnmet, or empty if expected effects bind nothing.
	Effects string `toml:"effects"`
}

// Rule governs one action. An empty list matches anything.
type Rule struct {
	Action    string   `toml:"action"`
	Effect    string   `toml:"effect"`
	Kind      string   `toml:"kind"` // of node, or of relation
	Paths     []string `toml:"paths"`
	Actors    []string `toml:"actors"`
	Approvers []string `toml:"approvers"`
	Reason    string   `toml:"reason"`
	Line      int      `toml:"-"`
}

// String gives the rule's reason, if it has one, and its place.
func (r Rule) String() string {
	place := fmt.Sprintf("%s line %d", layout.Policies, r.Line)
	if r.Reason == "" {
		return place
	}
	return plain.Line(r.Reason) + " (" + place + ")"
}

// Governing returns the first rule that matches, or nil. The subject is a kind, or for a change a path.
func (p Policy) Governing(action, subject string, actor eventlog.Actor) *Rule {
	for i, rule := range p.Rules {
		if rule.Action == action && Among(rule.Actors, actor) && rule.covers(subject) {
			return &p.Rules[i]
		}
	}
	return nil
}

func (r Rule) covers(subject string) bool {
	defaults, isChange := defaultPaths[r.Action]
	if isChange && r.Paths == nil {
		return matches(defaults, subject)
	}
	if isChange {
		return matches(r.Paths, subject)
	}
	return r.Kind == "" || plain.SameWord(r.Kind, subject)
}

// Concerns reports whether a path is one that a kind of change covers, by default or by some rule.
func (p Policy) Concerns(change, path string) bool {
	return matches(defaultPaths[change], path) ||
		slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.Action == change && r.covers(path) })
}

// matches ignores letter case, as some file systems do. A pattern that names a folder covers what it holds.
func matches(patterns []string, name string) bool {
	name = strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:])
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.ToLower(path.Clean("/" + pattern)[1:])
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
	})
}

// Among reports whether a list of KIND and KIND:ID entries names an actor. The empty list names everyone.
func Among(list []string, actor eventlog.Actor) bool {
	return len(list) == 0 || slices.Contains(list, actor.Kind) || slices.Contains(list, actor.String())
}
