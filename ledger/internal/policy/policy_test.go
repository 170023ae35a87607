package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/ledger/internal/policy"
)

func known(_, kind string) bool { return kind == "goal" }

const rule = "[[rule]]\naction = 'create_node'\neffect = 'deny'\n"

var malformed = map[string]string{
	rule + "kind = \n":                          "line 4: ",
	rule + "knid = 'goal'":                      `line 4: unknown key "rule.knid"`,
	rule + "kind = 'gaol'":                      `line 4: "gaol" is neither`,
	rule + "effect = 'allow'\nreason = 'x'":     "line 4: ",
	rule + "actors = 'agent'":                   "line 4: the value has the wrong type",
	rule + "actors = ['robot']":                 `line 4: "robot" is not agent`,
	rule + "paths = ['a']":                      "line 4: paths are for",
	rule + "approvers = ['user']":               "line 4: approvers are for",
	rule + "\n[[rule]]\neffect = 'deny'":        "line 5: the rule needs an action",
	rule + "[[rule]]\naction = 'promote_patch'": "line 4: the rule needs an effect",
	"# a\r\n[ratchet]\r\npassed_evals = -1":     "line 3: passed_evals",
	"[ratchet]\nmin_score = nan":                "line 2: min_score",
	"[ratchet]\nuser_decides = 'yes'":           "line 2: the value has the wrong type",
	"\n\n[rules]\n":                             `line 3: unknown key "rules"`,
	"\nrule = [{action = 'fly'}]":               `line 2: unknown action "fly"`,

	"[[rule]]\naction = 'change_tools'\neffect = 'deny'\npaths = ['[']": `line 4: "[" is not a pattern`,
}

func TestAFaultNamesItsLine(t *testing.T) {
	for text, want := range malformed {
		_, err := policy.Parse([]byte(text), known)
		require.ErrorIs(t, err, eventlog.ErrInvalid, text)
		assert.ErrorContains(t, err, layout.Policies+" "+want, text)
	}
}

func TestTheFirstMatchingRuleGoverns(t *testing.T) {
	p, err := policy.Parse([]byte("\ufeff"+`[[rule]]
action = "Change-Prompts"
effect = "allow"
paths = ["prompts/drafts/"]
[[rule]]
action = "change_prompts"
effect = "require-approval"
actors = ["agent", "tool:ci"]
`), known)
	require.NoError(t, err)
	agent := eventlog.Actor{Kind: "agent", ID: "a"}
	for path, line := range map[string]int{
		"prompts/drafts/a.md": 1, "prompts/a.md": 5, "./Prompts/drafts/../a.md": 5, `prompts\a.md`: 5, "sub/CLAUDE.md": 5, "promptsx/a.md": 0,
	} {
		if got := p.Governing(policy.ChangePrompts, path, agent); line == 0 {
			assert.Nil(t, got, path)
		} else if assert.NotNil(t, got, path) {
			assert.Equal(t, line, got.Line, path)
		}
	}
	assert.NotNil(t, p.Governing(policy.ChangePrompts, "prompts/a", eventlog.Actor{Kind: "tool", ID: "ci"}))
	assert.Nil(t, p.Governing(policy.ChangePrompts, "prompts/a", eventlog.Actor{Kind: "user", ID: "ci"}))
}

func TestEachCodingAgentsFilesAreGovernedByDefault(t *testing.T) {
	p, err := policy.Parse([]byte("[[rule]]\naction = 'change_prompts'\neffect = 'deny'\n[[rule]]\naction = 'change_tools'\neffect = 'deny'"), known)
	require.NoError(t, err)
	for action, paths := range map[string][]string{
		policy.ChangePrompts: {"CLAUDE.md", "AGENTS.md", "sub/GEMINI.md"},
		policy.ChangeTools:   {".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".opencode/plugins/a.js", "opencode.json"},
	} {
		for _, path := range paths {
			assert.NotNil(t, p.Governing(action, path, eventlog.Actor{Kind: "agent", ID: "a"}), path)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range malformed {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := policy.Parse(text, known); err != nil {
			assert.Regexp(t, `line [1-9]`, err.Error())
		}
	})
}
