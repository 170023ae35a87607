package ledger_test

import (
	"bytes"
	"context"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func nested(levels int) raw { return raw(strings.Repeat("[", levels) + strings.Repeat("]", levels)) }

func TestRefusalsWriteNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, run := story(t, ledger.Options{})
	over, err := l.StartRun(ctx, ledger.RunSpec{ID: "over", Task: "work"})
	require.NoError(t, err)
	require.NoError(t, errOf(over.Finish(ctx, "done")))
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	goal := func(g ledger.Goal) error { return errOf(run.RecordGoal(ctx, g)) }
	metadata := func(value raw) error { return goal(ledger.Goal{Title: "t", Metadata: value}) }
	event := func(kind, payload string) error {
		return errOf(run.RecordEvent(ctx, ledger.Event{Kind: kind, Payload: raw(payload)}))
	}
	before, events := logOf(t, l), agenttest.Graph(t, l).Events()

	for want, refusals := range map[error]map[string]error{
		ledger.ErrNotFound: {
			"an endpoint":       errOf(run.RecordTask(ctx, ledger.Task{Title: "t", Goal: "typo"})),
			"a cause":           errOf(l.RecordEval(ctx, ledger.Eval{Patch: "typo", Command: "c", Status: ledger.Passed})),
			"a status's node":   run.SetStatus(ctx, "typo", ledger.Done, ""),
			"a link's end":      run.Link(ctx, "patch", "addresses", "typo"),
			"a relation":        run.Unlink(ctx, "patch", "blocks", "goal"),
			"a run":             errOf(l.ResumeRun(ctx, "typo")),
			"a run's goal":      errOf(l.StartRun(ctx, ledger.RunSpec{Task: "t", Goal: "typo"})),
			"the last of a set": run.Apply(ctx, ledger.CreateNode("new", "goal", nil), ledger.MarkStale("typo", "old")),
			"content's node":    errOf(run.AttachContent(ctx, "typo", ledger.Artifact{Kind: "log"}, strings.NewReader("text"))),
			"a file to include": errOf(run.Finish(ctx, "done", "typo.md")),
		},
		ledger.ErrExists: {
			"other content":  goal(ledger.Goal{ID: "goal", Title: "Another"}),
			"another kind":   errOf(l.StartRun(ctx, ledger.RunSpec{ID: "goal", Task: "t"})),
			"a finished run": errOf(l.StartRun(ctx, ledger.RunSpec{ID: "over", Task: "work"})),
			"twice in a set": run.Apply(ctx, ledger.CreateNode("new", "goal", nil), ledger.CreateNode("new", "task", nil)),
		},
		ledger.ErrConflict: {
			"after the finish": errOf(over.RecordFailure(ctx, ledger.Failure{Title: "late"})),
			"another outcome":  errOf(over.Finish(ctx, "failed")),
		},
		ledger.ErrInvalid: {
			"no title":             goal(ledger.Goal{Title: " "}),
			"a newline in an id":   goal(ledger.Goal{ID: "a\nb", Title: "t"}),
			"bad UTF-8 in an id":   goal(ledger.Goal{ID: "a\xff", Title: "t"}),
			"a patch's status":     goal(ledger.Goal{Title: "t", Status: ledger.Promoted}),
			"a raw status":         run.Apply(ctx, ledger.UpdateNode("goal", raw(`{"status":"Great"}`))),
			"a status of no text":  run.Apply(ctx, ledger.CreateNode("new", "goal", raw(`{"status":7}`))),
			"a null status":        run.Apply(ctx, ledger.UpdateNode("goal", raw(`{"status":null}`))),
			"an actor":             errOf(run.As(ledger.Actor{Kind: "robot", ID: "r"}).RecordFailure(ctx, ledger.Failure{Title: "t"})),
			"an end's kind":        errOf(run.RecordEval(ctx, ledger.Eval{Patch: "goal", Command: "c", Status: ledger.Passed})),
			"no cause":             errOf(l.RecordFailure(ctx, ledger.Failure{Title: "t"})),
			"a call with no run":   errOf(l.RecordToolCall(ctx, ledger.ToolCall{Tool: "shell"})),
			"a result of no call":  run.FinishCall(ctx, "goal", ledger.CallResult{}),
			"an undeclared kind":   run.Apply(ctx, ledger.CreateNode("new", "host", nil)),
			"an undeclared link":   run.Link(ctx, "patch", "likes", "goal"),
			"props of no object":   run.Apply(ctx, ledger.UpdateNode("goal", raw(`[1]`))),
			"the zero op":          run.Apply(ctx, ledger.Op{}),
			"no uri":               run.Attach(ctx, "patch", ledger.Artifact{Kind: "log"}),
			"no outcome":           errOf(run.Finish(ctx, "\n")),
			"NaN":                  errOf(run.RecordHypothesis(ctx, ledger.Hypothesis{Title: "t", Confidence: new(math.NaN())})),
			"a helper's event":     event("goal.created", `{"id":"new"}`),
			"a forged start":       event("run.started", `{"run_id":"new"}`),
			"a forged finish":      event("run.finished", `{"run_id":"run"}`),
			"forged ops":           event("state.ops_applied", `[]`),
			"two payloads":         event("a.b", `1,"kind":"x"`),
			"a deep payload":       event("a.b", string(nested(100))),
			"torn JSON":            metadata(raw(`{"a":`)),
			"smuggled keys":        metadata(raw(`{},"extra":1`)),
			"duplicate keys":       metadata(raw(`{"a":1,"\u0061":2}`)),
			"beyond float64":       metadata(raw(`[1e999]`)),
			"101 levels":           metadata(nested(96)),
			"400,000 levels":       metadata(nested(400_000)),
			"a field over 1 MiB":   goal(ledger.Goal{Title: strings.Repeat("a ", 1<<19+1)}),
			"an event over 1 MiB":  goal(ledger.Goal{Title: "t", Summary: strings.Repeat("a ", 1<<19-100)}),
			"content over 32 MiB":  errOf(run.AttachContent(ctx, "patch", ledger.Artifact{Kind: "log"}, bytes.NewReader(make([]byte, 32<<20+1)))),
			"duplicates in an op":  run.Apply(ctx, ledger.UpdateNode("goal", raw(`{"a":1,"a":2}`))),
			"duplicates at finish": errOf(run.FinishWith(ctx, ledger.Ending{Outcome: "done", Metadata: raw(`{"a":1,"a":2}`)})),
		},
		context.Canceled: {"a cancelled call": errOf(run.RecordGoal(cancelled, ledger.Goal{Title: "t"}))},
	} {
		for name, err := range refusals {
			assert.ErrorIs(t, err, want, name)
		}
	}
	assert.Equal(t, before, logOf(t, l))
	assert.Equal(t, events, agenttest.Graph(t, l).Events())
	assert.Empty(t, agenttest.Git(t, l.Repo().Dir(), "status", "--porcelain"))
}

func TestInputAtTheLimitsIsKept(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l := agenttest.New(t, ledger.Options{})
	require.NoError(t, errOf(l.RecordGoal(ctx, ledger.Goal{Title: "deep", Metadata: nested(95)})))
	require.NoError(t, errOf(l.RecordGoal(ctx, ledger.Goal{Title: "long", Summary: strings.Repeat("a ", 1<<19-400)})))
	assert.ErrorContains(t, errOf(l.RecordGoal(ctx, ledger.Goal{Title: strings.Repeat("a ", 1<<20)})), "1 MiB")
	for range 2 {
		odd := ledger.Goal{ID: "odd", Title: "a\xffb", Metadata: raw("[\"\\ud800\",\"\xfe\",9007199254740993]")}
		require.NoError(t, errOf(l.RecordGoal(ctx, odd)))
	}
	odd := nodeOf(t, l, "odd")
	assert.Equal(t, "a\ufffdb", odd.Title())
	assert.JSONEq(t, `["\ufffd","\ufffd",9007199254740993]`, string(odd.Metadata()))
	assert.Contains(t, logOf(t, l), "9007199254740993")
}

func TestAClosedLedgerTouchesNothing(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	require.NoError(t, l.Close())
	assert.ErrorIs(t, errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: "late"})), ledger.ErrReadOnly)
	assert.ErrorIs(t, errOf(run.Finish(t.Context(), "done")), ledger.ErrReadOnly)
	assert.NoFileExists(t, filepath.Join(l.Repo().Dir(), ".agent", "lease"))
}

func TestTheRatchet(t *testing.T) {
	t.Parallel()
	for name, promote := range map[string]func(*ledger.Run) error{
		"helper": func(run *ledger.Run) error { return run.SetStatus(t.Context(), "patch", "promoted", "") },
		"raw op": func(run *ledger.Run) error {
			return run.Apply(t.Context(), ledger.UpdateNode("patch", raw(`{"st\u0061tus":"\u0050romoted"}`)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			l, run := story(t, ledger.Options{})
			denied := func(missing string) {
				t.Helper()
				err := promote(run)
				require.ErrorIs(t, err, ledger.ErrDenied)
				require.ErrorContains(t, err, missing)
			}
			eval := func(id ledger.ID, status ledger.Status) {
				require.NoError(t, errOf(run.RecordEval(ctx, ledger.Eval{ID: id, Patch: "patch", Command: "test", Status: status})))
			}
			decide := func(id ledger.ID, status ledger.Status) {
				require.NoError(t, errOf(run.RecordDecision(ctx, ledger.Decision{ID: id, Target: "patch", Reason: "why", Status: status})))
			}
			denied("no eval")
			eval("e1", ledger.Passed)
			denied("no decision")
			decide("d1", ledger.Approved)
			eval("e2", ledger.Failed)
			denied("e2, is Failed")
			require.ErrorIs(t, run.SetStatus(ctx, "e2", ledger.Passed, ""), ledger.ErrConflict)
			eval("e3", ledger.Started)
			denied("e3, is Started")
			require.NoError(t, run.SetStatus(ctx, "e3", ledger.Passed, ""))
			decide("d2", ledger.Rejected)
			denied("d2, is Rejected")
			require.ErrorIs(t, run.Apply(ctx, ledger.UpdateNode("d2", raw(`{"status":"Approved"}`))), ledger.ErrConflict)
			decide("d3", ledger.Pending)
			denied("d3, is Pending")
			require.NoError(t, run.SetStatus(ctx, "d3", ledger.Approved, "agreed"))
			require.NoError(t, promote(run))
			assert.Equal(t, ledger.Promoted, nodeOf(t, l, "patch").Status())
			assert.ErrorIs(t, run.Apply(ctx, ledger.CreateNode("born", "patch", raw(`{"status":"Promoted"}`))), ledger.ErrDenied)
		})
	}
	_, ungated := story(t, ledger.Options{UngatedPromotion: true})
	assert.NoError(t, ungated.SetStatus(t.Context(), "patch", ledger.Promoted, ""))
}

func TestTheRatchetSeesEarlierOpsOfItsOwnSet(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	_, run := story(t, ledger.Options{})
	require.NoError(t, errOf(run.RecordEval(ctx, ledger.Eval{Patch: "patch", Command: "test", Status: ledger.Passed})))
	require.NoError(t, errOf(run.RecordDecision(ctx, ledger.Decision{Target: "patch", Reason: "why", Status: ledger.Approved})))
	assert.ErrorIs(t, run.Apply(ctx,
		ledger.CreateNode("latest", "eval", raw(`{"status":"Failed"}`)),
		ledger.CreateRelation("patch", "validated_by", "latest", nil),
		ledger.UpdateNode("patch", raw(`{"status":"Promoted"}`)),
	), ledger.ErrDenied)
}
