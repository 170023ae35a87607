package ledger_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

var reviewer = ledger.Actor{Kind: "user", ID: "reviewer"}

// commitRule commits a file under .agent with git itself, beneath the open ledger.
func commitRule(t *testing.T, l *ledger.Ledger, name, text string) {
	t.Helper()
	agenttest.Write(t, l.Repo().Dir(), ".agent/"+name, text)
	agenttest.Git(t, l.Repo().Dir(), "add", ".agent/"+name)
	agenttest.Git(t, l.Repo().Dir(), "commit", "-qm", "rules")
}

func rule(action, effect, more string) string {
	return fmt.Sprintf("[[rule]]\naction = %q\neffect = %q\n%s\n", action, effect, more)
}

func held(t *testing.T, err error) ledger.ID {
	t.Helper()
	h, ok := errors.AsType[*ledger.HeldError](err)
	require.True(t, ok, "not held: %v", err)
	require.ErrorIs(t, err, ledger.ErrDenied)
	return h.Request
}

// earn gives a patch what the default ratchet wants.
func earn(t *testing.T, r ledger.Recorder, patch ledger.ID) {
	t.Helper()
	require.NoError(t, errOf(r.RecordEval(t.Context(), ledger.Eval{Patch: patch, Command: "go test", Status: ledger.Passed})))
	require.NoError(t, errOf(r.RecordDecision(t.Context(), ledger.Decision{Target: patch, Status: ledger.Approved, Reason: "passes"})))
}

const incidents = `{"id":"ops","name":"ops","version":"1","policies":[],"prompts":[],"settings":{},
"object_types":{"incident":{"kind":"incident","required_props":["severity"],"description":""}},
"relation_types":{"threatens":{"rel":"threatens","from_kinds":["incident"],"to_kinds":["goal"],"description":""}}}`

func TestPacksBindEveryWayIn(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx := t.Context()
	node := ledger.Node{ID: "i", Kind: "Incident", Props: raw(`{"severity":2}`), Links: []ledger.Link{{Rel: "threatens", To: "goal"}}}
	agenttest.Write(t, l.Repo().Dir(), ".agent/packs/ops.json", incidents)
	require.ErrorContains(t, errOf(run.RecordNode(ctx, node)), "committed pack")
	commitRule(t, l, "packs/ops.json", incidents)
	require.NoError(t, errOf(run.RecordNode(ctx, node)))
	require.NoError(t, run.SetStatus(ctx, "i", "mitigated", ""))
	assert.Equal(t, ledger.Status("mitigated"), nodeOf(t, l, "i").Status())

	before := logOf(t, l)
	for want, err := range map[string]error{
		"requires: severity":            errOf(run.RecordNode(ctx, ledger.Node{Kind: "incident"})),
		`"j": it lacks`:                 run.Apply(ctx, ledger.CreateNode("j", "incident", nil)),
		`"i": it lacks`:                 run.Apply(ctx, ledger.UpdateNode("i", raw(`{"severity":null}`))),
		"from incident to patch":        run.Link(ctx, "i", "threatens", "patch"),
		"allows it from incident to go": run.Link(ctx, "patch", "threatens", "goal"),
		"a helper of its own":           errOf(run.RecordNode(ctx, ledger.Node{Kind: "patch"})),
	} {
		require.ErrorIs(t, err, ledger.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
	assert.Equal(t, before, logOf(t, l))
}

func TestOurPackIsCommittedOnFirstUseAndOnlyThen(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	tracked := func() string { return agenttest.Git(t, l.Repo().Dir(), "ls-tree", "-r", "HEAD") }
	require.Error(t, errOf(run.ProposePatch(t.Context(), ledger.Patch{Title: "x", Modifies: []string{"a"}, Advances: "nothing"})))
	assert.NotContains(t, tracked(), "packs/foldlog.json")
	require.NoError(t, run.Modifies(t.Context(), "patch", "a b.go", "./a b.go", "odd\nname"))
	assert.Contains(t, tracked(), "packs/foldlog.json")
	assert.Equal(t, "a b.go", nodeOf(t, l, "file:a b.go").Text("path"))
	kinds, _ := agenttest.Graph(t, l).Size()
	assert.Equal(t, 2, kinds[fold.KindFile])
}

func TestAMalformedPolicyRefusesWritesUntilItIsMended(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	commitRule(t, l, "policies.toml", "\n[ratchet]\nevals_passed = 2\n")
	require.ErrorContains(t, run.MarkStale(t.Context(), "patch", "old"), "policies.toml line 3")
	require.ErrorContains(t, appendFact(t, run.Recorder, "a"), "policies.toml line 3")
	agenttest.Write(t, l.Repo().Dir(), ".agent/policies.toml", "")
	require.NoError(t, errOf(l.Commit(t.Context(), ".agent")))
	require.NoError(t, run.MarkStale(t.Context(), "patch", "old"))
}

func appendFact(t *testing.T, r ledger.Recorder, text string) error {
	return r.AppendFacts(t.Context(), func(facts eventlog.Reader) (eventlog.Cursor, []json.RawMessage, error) {
		end, err := facts.Read(t.Context(), eventlog.Facts, eventlog.Cursor{}, func(eventlog.Part) error { return nil })
		return end, []raw{fmt.Appendf(nil, `{"id":%q,"text":%q}`, eventlog.NewID("fact"), text)}, err
	})
}

func TestDenialsHoldOnEveryWayIn(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{UngatedPromotion: true})
	ctx := t.Context()
	require.NoError(t, run.Modifies(ctx, "patch", "prompts/system.md"))
	require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "carrier", Title: "x", Ops: []ledger.Op{ledger.CreateNode("g", "goal", nil)}})))
	require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "done", Title: "x"})))
	require.NoError(t, run.SetStatus(ctx, "done", ledger.Promoted, ""))
	commitRule(t, l, "policies.toml", rule("create_node", "allow", "actors = ['user']")+rule("create_node", "deny", "kind = 'goal'\nreason = 'people set goals'")+
		rule("create_relation", "deny", "kind = 'supersedes'")+rule("update_node", "deny", "kind = 'goal'")+
		rule("change_prompts", "deny", "")+rule("change_memory", "deny", "")+rule("change_tools", "deny", ""))
	agenttest.Write(t, l.Repo().Dir(), ".agent/policies.toml", "")
	fork, err := l.ForkInMemory(ctx, "")
	require.NoError(t, err)

	before := logOf(t, l)
	for name, err := range map[string]error{
		"helper":          errOf(run.RecordGoal(ctx, ledger.Goal{Title: "x"})),
		"raw op":          run.Apply(ctx, ledger.CreateNode("g", "goal", nil)),
		"carried op":      run.SetStatus(ctx, "carrier", ledger.Promoted, ""),
		"fork in memory":  errOf(fork.RecordGoal(ctx, ledger.Goal{Title: "x"})),
		"relation":        run.Link(ctx, "patch", "supersedes", "done"),
		"tombstone":       run.Tombstone(ctx, "goal", "x"),
		"promotion":       run.SetStatus(ctx, "patch", ledger.Promoted, ""),
		"raw promotion":   run.Apply(ctx, ledger.UpdateNode("patch", raw(`{"status":"Promoted"}`))),
		"hiding the file": run.Unlink(ctx, "patch", "modifies", "file:prompts/system.md"),
		"a late file":     run.Modifies(ctx, "done", "skills/a/SKILL.md"),
		"a fact":          appendFact(t, run.Recorder, "a"),
		"its own rules":   errOf(run.Finish(ctx, "done", ".agent/policies.toml")),
	} {
		require.ErrorIs(t, err, ledger.ErrDenied, name)
		assert.ErrorContains(t, err, "policies.toml line", name)
	}
	assert.Equal(t, before, logOf(t, l))
	require.ErrorContains(t, errOf(run.RecordGoal(ctx, ledger.Goal{Title: "x"})), "people set goals (.agent/policies.toml line 5)")
	require.NoError(t, errOf(run.As(reviewer).RecordGoal(ctx, ledger.Goal{Title: "x"})))
}

func TestAnApprovalLetsExactlyThatWriteThroughOnce(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx, goal := t.Context(), ledger.Goal{Title: "Rule the world"}
	commitRule(t, l, "policies.toml", rule("create_node", "require_approval", "kind = 'goal'\napprovers = ['user']"))
	request := held(t, errOf(run.RecordGoal(ctx, goal)))
	require.NoError(t, errOf(run.Finish(ctx, "waiting")))

	l = agenttest.Open(t, l.Repo().Dir(), ledger.Options{})
	assert.Equal(t, request, held(t, errOf(l.RecordGoal(ctx, goal))))
	require.Len(t, slices.Collect(ledger.Approvals(agenttest.Graph(t, l))), 1)
	for want, err := range map[string]error{
		"cannot approve it":   l.Approve(ctx, request, ""),
		"approved by user":    l.As(ledger.Actor{Kind: "agent", ID: "friend"}).Approve(ctx, request, ""),
		"only approving or r": l.SetStatus(ctx, request, ledger.Approved, ""),
		"only approving or":   l.Apply(ctx, ledger.UpdateNode(request, raw(`{"requested_by":{"id":"other"}}`))),
		"only approving":      l.Apply(ctx, ledger.CreateNode("forged", fold.KindApproval, nil)),
	} {
		require.ErrorIs(t, err, ledger.ErrDenied)
		assert.ErrorContains(t, err, want)
	}
	require.NoError(t, errOf(l.RecordDecision(ctx, ledger.Decision{Target: request, Status: ledger.Approved, Reason: "mine"})))
	held(t, errOf(l.RecordGoal(ctx, goal)))

	require.NoError(t, l.As(reviewer).Reject(ctx, request, "too much"))
	require.ErrorContains(t, errOf(l.RecordGoal(ctx, goal)), "was rejected: too much")
	require.NoError(t, l.As(reviewer).Approve(ctx, request, "on second thought"))
	assert.NotEqual(t, request, held(t, errOf(l.RecordGoal(ctx, ledger.Goal{Title: goal.Title, Summary: "and more"}))))

	var through atomic.Int32
	var writers sync.WaitGroup
	for range 8 {
		other := agenttest.Open(t, l.Repo().Dir(), ledger.Options{})
		writers.Go(func() {
			if _, err := other.RecordGoal(ctx, goal); err == nil {
				through.Add(1)
			}
		})
	}
	writers.Wait()
	assert.EqualValues(t, 1, through.Load())
	assert.Equal(t, ledger.Used, nodeOf(t, l, request).Status())
	require.ErrorIs(t, l.As(reviewer).Approve(ctx, request, ""), ledger.ErrConflict)
}

func TestAnApprovalDoesNotCoverWhatAPatchGainsLater(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx := t.Context()
	commitRule(t, l, "policies.toml", rule("change_prompts", "require_approval", ""))
	require.NoError(t, run.Modifies(ctx, "patch", "prompts/a.md"))
	earn(t, run.Recorder, "patch")
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, run.SetStatus(ctx, "patch", ledger.Promoted, "")), ""))
	require.NoError(t, run.Modifies(ctx, "patch", "main.go"))
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, run.SetStatus(ctx, "patch", ledger.Promoted, "")), ""))
	require.NoError(t, run.SetStatus(ctx, "patch", ledger.Promoted, "another reason"))

	agenttest.Write(t, l.Repo().Dir(), "prompts/a.md", "covered by the patch")
	agenttest.Write(t, l.Repo().Dir(), "prompts/b.md", "not covered")
	request := held(t, errOf(run.Finish(ctx, "done", "prompts")))
	assert.Equal(t, "change prompts (prompts/b.md)", nodeOf(t, l, request).Title())
	require.NoError(t, errOf(run.Finish(ctx, "done", "prompts/a.md")))
}

func TestAHeldFactAndAHeldRun(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	commitRule(t, l, "policies.toml", rule("change_memory", "require_approval", "")+rule("create_node", "require_approval", "kind = 'run'"))
	require.NoError(t, l.As(reviewer).Approve(t.Context(), held(t, appendFact(t, run.Recorder, "a")), ""))
	held(t, appendFact(t, run.Recorder, "b"))
	require.NoError(t, appendFact(t, run.Recorder, "a"))
	held(t, appendFact(t, run.Recorder, "a"))
	assert.Regexp(t, `^[^\n]*"text":"a"}\n$`, agenttest.Read(t, l.Repo().Dir(), string(eventlog.Facts)))

	require.NoError(t, l.As(reviewer).Approve(t.Context(), held(t, errOf(l.StartRun(t.Context(), ledger.RunSpec{Task: "more", Goal: "goal"}))), ""))
	require.NoError(t, errOf(l.StartRun(t.Context(), ledger.RunSpec{Task: "more", Goal: "goal"})))
}

func TestAForkIsNoWayAroundTheRules(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx := t.Context()
	require.NoError(t, errOf(run.Finish(ctx, "done")))
	branch, err := l.Fork(ctx, ledger.ForkSpec{Name: "lawless", Dir: t.TempDir()})
	require.NoError(t, err)
	commitRule(t, l, "policies.toml", "[ratchet]\n"+rule("create_node", "deny", "kind = 'task'"))
	fork := agenttest.Open(t, branch.Dir, ledger.Options{UngatedPromotion: true})
	require.NoError(t, fork.SetStatus(ctx, "patch", ledger.Promoted, ""))
	require.NoError(t, errOf(fork.Commit(ctx)))

	merge := ledger.MergeSpec{Branch: "lawless"}
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, errOf(l.Merge(ctx, merge))), ""))
	require.NoError(t, errOf(l.Merge(ctx, merge)))
	assert.Equal(t, ledger.Promoted, nodeOf(t, l, "patch").Status())

	require.NoError(t, errOf(fork.RecordTask(ctx, ledger.Task{Title: "forbidden"})))
	require.NoError(t, errOf(fork.Commit(ctx)))
	require.ErrorContains(t, errOf(l.Merge(ctx, merge)), `may not create the task "forbidden"`)
}

func TestACommittedRatchetBindsEveryCaller(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{UngatedPromotion: true})
	ctx := t.Context()
	commitRule(t, l, "policies.toml", "[ratchet]\npassed_evals = 2\nmin_score = 0.9\nuser_decides = true\n")
	promote := func() error { return run.SetStatus(ctx, "patch", ledger.Promoted, "") }
	earn(t, run.Recorder, "patch")
	for _, want := range []string{"needs 2 passed evals in a row, and has 1", "no eval gives it a score", "is not a user's"} {
		require.ErrorContains(t, promote(), want)
	}
	require.NoError(t, errOf(run.RecordEval(ctx, ledger.Eval{ID: "low", Patch: "patch", Command: "bench", Status: ledger.Passed, Score: new(0.5)})))
	require.ErrorContains(t, promote(), "latest score, 0.5")
	require.ErrorIs(t, run.Apply(ctx, ledger.UpdateNode("low", raw(`{"score":1}`))), ledger.ErrConflict)
	require.NoError(t, errOf(run.RecordEval(ctx, ledger.Eval{Patch: "patch", Command: "bench", Status: ledger.Passed, Score: new(0.9)})))

	require.NoError(t, errOf(run.RecordDecision(ctx, ledger.Decision{ID: "ask", Target: "patch", Status: ledger.Pending, Reason: "?", DecidedBy: reviewer})))
	require.NoError(t, run.SetStatus(ctx, "ask", ledger.Approved, ""))
	require.ErrorContains(t, promote(), "is not a user's")
	require.NoError(t, errOf(run.As(reviewer).RecordDecision(ctx, ledger.Decision{Target: "patch", Status: ledger.Approved, Reason: "good"})))
	require.NoError(t, promote())
}
