package ledger_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// everyHelper tells the story of the reference's every-helper log, and makes each call through do.
func everyHelper(t *testing.T, l *ledger.Ledger, do func(call func() error)) {
	ctx := t.Context()
	project := ledger.Project{Repo: "shop", Branch: "main", Commit: "1111111"}
	var run *ledger.Run
	for _, call := range []func() error{
		func() error {
			return errOf(l.RecordGoal(ctx, ledger.Goal{ID: "goal_export", Title: "Exports finish", Summary: "large exports must not time out"}))
		},
		func() (err error) {
			run, err = l.StartRun(ctx, ledger.RunSpec{ID: "run_1", Task: "fix the export time-out"})
			return err
		},
		func() error { return run.SetStatus(ctx, "goal_export", ledger.InProgress, "work began") },
		func() error {
			return errOf(run.RecordTask(ctx, ledger.Task{ID: "task_stream", Title: "Stream the export", Summary: "write rows as they come", Goal: "goal_export"}))
		},
		func() error {
			return errOf(run.RecordFrame(ctx, ledger.Frame{ID: "frame_outer", Title: "Export work"}))
		},
		func() error {
			return errOf(run.RecordFrame(ctx, ledger.Frame{ID: "frame_inner", Title: "Profiling", Parent: "frame_outer"}))
		},
		func() error {
			return errOf(run.RecordProjectSnapshot(ctx, ledger.ProjectSnapshot{ID: "snapshot_1", Project: project, Artifacts: []ledger.Artifact{{Kind: "file", URI: "go.mod"}}}))
		},
		func() error {
			return errOf(run.RecordModelCall(ctx, ledger.ModelCall{ID: "model_1", Model: "model-a", Prompt: "why is the export slow", Output: "it buffers"}))
		},
		func() error {
			return errOf(run.RecordToolCall(ctx, ledger.ToolCall{ID: "tool_1", Tool: "shell", Input: "go test ./export", Output: "FAIL", Success: new(false)}))
		},
		func() error {
			return errOf(run.RecordObservation(ctx, ledger.Observation{ID: "obs_1", Title: "Memory climbs", Summary: "2 GB at 1M rows"}))
		},
		func() error {
			return errOf(run.RecordFailure(ctx, ledger.Failure{ID: "failure_timeout", Title: "Export times out", Summary: "no answer in 30 s", Blocks: "goal_export"}))
		},
		func() error { return run.Link(ctx, "obs_1", "observes", "failure_timeout") },
		func() error {
			return errOf(run.RecordHypothesis(ctx, ledger.Hypothesis{
				ID: "hyp_buffer", Title: "Rows are buffered", Summary: "nothing is sent until the end", Explains: "failure_timeout", Confidence: new(0.8),
			}))
		},
		func() error {
			return errOf(run.ProposePatch(ctx, ledger.Patch{
				ID: "patch_stream", Title: "Stream rows", Summary: "flush each page", Addresses: []ledger.ID{"failure_timeout"}, Advances: "goal_export",
				Base: project, Artifacts: []ledger.Artifact{{Kind: "git.diff", URI: "artifacts/stream.diff", Hash: "cd34", Summary: "the change"}},
			}))
		},
		func() error {
			return errOf(run.RecordEval(ctx, ledger.Eval{ID: "eval_1", Patch: "patch_stream", Command: "go test ./export", Status: ledger.Passed, Score: new(1.0)}))
		},
		func() error {
			return run.Attach(ctx, "eval_1", ledger.Artifact{Kind: "log", URI: "artifacts/eval_1.txt"})
		},
		func() error {
			return errOf(run.RecordDecision(ctx, ledger.Decision{
				ID: "decision_1", Target: "patch_stream", Status: ledger.Approved, Reason: "the large export passes", DecidedBy: ledger.Actor{Kind: "user", ID: "owner"},
			}))
		},
		func() error { return run.SetStatus(ctx, "patch_stream", ledger.Promoted, "approved") },
		func() error { return run.SetStatus(ctx, "task_stream", ledger.Done, "") },
		func() error { return errOf(run.Finish(ctx, "promoted")) },
	} {
		do(call)
	}
}

func TestHelpersWriteWhatTheReferenceDoes(t *testing.T) {
	t.Parallel()
	reference, err := eventlog.OpenLog(agenttest.Outside(t, "vectors/every-helper.jsonl"), nil)
	require.NoError(t, err)
	defer reference.Close()
	l := agenttest.New(t, ledger.Options{Agent: "builder"})
	everyHelper(t, l, func(call func() error) { require.NoError(t, call()) })

	sameMembers := func(what string, want, got []byte) {
		for key, value := range gjson.ParseBytes(want).Map() {
			if member := gjson.GetBytes(got, key); assert.True(t, member.Exists(), "%s lacks %s", what, key) &&
				!slices.Contains([]string{"preconditions", "expected_effects", "base_state_version"}, key) {
				assert.JSONEq(t, value.Raw, member.Raw, "%s of %s", key, what)
			}
		}
	}
	isOps := func(e eventlog.Event) bool { return e.Kind == "state.ops_applied" }
	want, got := slices.DeleteFunc(eventsOf(t, reference), isOps), slices.DeleteFunc(eventsOf(t, l.Store()), isOps)
	require.Len(t, got, len(want))
	for i, e := range want {
		require.Equal(t, e.Kind, got[i].Kind)
		sameMembers(e.Kind, e.Payload, got[i].Payload)
	}
	g, err := fold.Log(t.Context(), reference)
	require.NoError(t, err)
	for node := range g.Nodes() {
		ours := nodeOf(t, l, node.ID)
		assert.Equal(t, node.Kind, ours.Kind)
		assert.Equal(t, node.Artifacts, ours.Artifacts)
		sameMembers(string(node.ID), node.Props, ours.Props)
	}
	assert.ElementsMatch(t, edges(g), edges(agenttest.Graph(t, l)))
}

func edges(g *fold.Graph) (list []string) {
	for r := range g.Relations() {
		list = append(list, fmt.Sprint(r.From, " ", r.Rel, " ", r.To))
	}
	return list
}

func TestRepeatsWriteNothingInEitherStore(t *testing.T) {
	t.Parallel()
	memory, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{Agent: "builder"})
	require.NoError(t, err)
	defer memory.Close()
	var graphs []string
	for _, l := range []*ledger.Ledger{memory, agenttest.New(t, ledger.Options{Agent: "builder"})} {
		everyHelper(t, l, func(call func() error) {
			require.NoError(t, call())
			once := eventsOf(t, l.Store())
			require.NoError(t, call())
			require.Equal(t, once, eventsOf(t, l.Store()))
		})
		text, err := json.Marshal(agenttest.Graph(t, l))
		require.NoError(t, err)
		graphs = append(graphs, string(text))
	}
	assert.JSONEq(t, graphs[0], graphs[1])
	assert.Nil(t, memory.Repo())
	assert.ErrorIs(t, errOf(memory.Commit(t.Context())), ledger.ErrInvalid)
}

func TestARepeatIsJudgedByTheRecordAsItWasMade(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	require.NoError(t, run.SetStatus(t.Context(), "patch", "rejected", "too slow"))
	before := logOf(t, l)
	require.NoError(t, errOf(run.ProposePatch(t.Context(), ledger.Patch{ID: "patch", Title: "Stream rows", Advances: "goal"})))
	assert.Equal(t, before, logOf(t, l))
	assert.Equal(t, ledger.Rejected, nodeOf(t, l, "patch").Status())
}

func TestCauses(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, run := story(t, ledger.Options{})
	require.NoError(t, errOf(l.RecordEval(ctx, ledger.Eval{Patch: "patch", Command: "test", Status: ledger.Failed})))
	custom, err := l.RecordEvent(ctx, ledger.Event{Kind: "deploy.finished", Payload: raw("{\n\"n\": 1.0}"), About: "goal"})
	require.NoError(t, err)
	require.NoError(t, errOf(l.RecordEvent(ctx, ledger.Event{Kind: "deploy.started"})))
	require.NoError(t, errOf(run.As(ledger.Actor{Kind: "tool", ID: "ci"}).RecordEvent(ctx, ledger.Event{Kind: "build.done"})))

	of := map[string]eventlog.Event{}
	for _, e := range eventsOf(t, l.Store()) {
		of[e.Kind] = e
	}
	for kind, want := range map[string][2]string{
		"goal.created":    {"", ""},
		"run.started":     {"", "run"},
		"patch.proposed":  {of["run.started"].ID, "run"},
		"eval.finished":   {of["patch.proposed"].ID, ""},
		"deploy.finished": {of["goal.created"].ID, ""},
		"deploy.started":  {"", ""},
		"build.done":      {of["run.started"].ID, "run"},
	} {
		assert.Equal(t, want, [2]string{of[kind].CausationID, of[kind].CorrelationID}, kind)
	}
	assert.Equal(t, custom, of["deploy.finished"].ID)
	assert.Equal(t, `{"n":1.0}`, string(of["deploy.finished"].Payload))
	assert.Equal(t, "tool:ci", of["build.done"].Actor.String())
}

func TestRunsOverlapAndOutliveTheirHandle(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	first := agenttest.New(t, ledger.Options{})
	ids := []ledger.ID{"a", "b", "c"}
	for _, id := range ids {
		require.NoError(t, errOf(first.StartRun(ctx, ledger.RunSpec{ID: id, Task: "work", Metadata: raw(`{"day":7}`)})))
	}
	require.NoError(t, first.Close())

	l := agenttest.Open(t, first.Repo().Dir(), ledger.Options{})
	for open, id := range slices.Backward(ids) {
		run, err := l.ResumeRun(ctx, id)
		require.NoError(t, err)
		failure, err := run.RecordFailure(ctx, ledger.Failure{Title: "broke"})
		require.NoError(t, err)
		assert.Regexp(t, `^failure_[0-9A-Z]{26}$`, failure)
		commit, err := run.FinishWith(ctx, ledger.Ending{Outcome: "done", Metadata: raw(`{"cost":2}`)})
		require.NoError(t, err)
		assert.Contains(t, slices.Collect(agenttest.Graph(t, l).Made(id)), failure)
		assert.Len(t, slices.Collect(agenttest.Graph(t, l).OpenRuns()), open)
		assert.JSONEq(t, `{"day":7,"cost":2}`, string(nodeOf(t, l, id).Metadata()))
		again, err := run.Finish(ctx, "done")
		require.NoError(t, err)
		assert.Equal(t, commit, again)
	}
}

func TestAResultUpdatesItsCall(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, run := story(t, ledger.Options{})
	tool, err := run.RecordToolCall(ctx, ledger.ToolCall{Tool: "shell", Input: "ls", Metadata: raw(`{"a":1}`)})
	require.NoError(t, err)
	assert.Contains(t, string(nodeOf(t, l, tool).Props), `"output_summary":null,"success":null`)
	require.NoError(t, run.FinishCall(ctx, tool, ledger.CallResult{Output: "go.mod", Success: new(true), Metadata: raw(`{"b":2}`)}))
	assert.JSONEq(t, `{"run_id":"run","tool":"shell","input_summary":"ls","output_summary":"go.mod","success":true,"metadata":{"a":1,"b":2}}`,
		string(nodeOf(t, l, tool).Props))

	model, err := run.RecordModelCall(ctx, ledger.ModelCall{Model: "m", Prompt: "why"})
	require.NoError(t, err)
	require.NoError(t, errOf(run.Finish(ctx, "done")))
	require.NoError(t, l.FinishCall(ctx, model, ledger.CallResult{Output: "late"}))
	assert.Equal(t, "late", nodeOf(t, l, model).Text("output_summary"))
}

func TestAGraphIsFrozen(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, run := story(t, ledger.Options{})
	g := agenttest.Graph(t, l)
	before, err := json.Marshal(g)
	require.NoError(t, err)

	clear(nodeOf(t, l, "patch").Props)
	require.NoError(t, run.Unlink(ctx, "patch", "advances", "goal"))
	require.NoError(t, run.MarkStale(ctx, "patch", "old"))
	require.NoError(t, run.Tombstone(ctx, "goal", "dropped"))
	require.NoError(t, errOf(run.Finish(ctx, "done")))
	assert.True(t, nodeOf(t, l, "patch").Stale)
	assert.True(t, nodeOf(t, l, "goal").Tombstoned)
	assert.Equal(t, []string{"run serves goal"}, edges(agenttest.Graph(t, l)))
	require.NoError(t, l.Close())

	after, err := json.Marshal(g)
	require.NoError(t, err)
	assert.Equal(t, string(before), string(after))
	assert.Len(t, slices.Collect(g.OpenRuns()), 1)
}

func TestAttachedContentIsCommittedAndVerified(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	dir := l.Repo().Dir()
	a, err := run.AttachContent(t.Context(), "patch", ledger.Artifact{Kind: "diff"}, strings.NewReader("+rows"))
	require.NoError(t, err)
	require.NoError(t, errOf(run.Finish(t.Context(), "done")))
	assert.Equal(t, "+rows", agenttest.Git(t, dir, "show", "HEAD:"+a.URI))
	data, err := l.Content(nodeOf(t, l, "patch").Artifacts[0])
	require.NoError(t, err)
	assert.Equal(t, "+rows", string(data))
	agenttest.Write(t, dir, a.URI, "edited")
	assert.ErrorIs(t, errOf(l.Content(a)), ledger.ErrDamaged)
	agenttest.Git(t, dir, "restore", a.URI)
}

func TestOnlyACommittedPackAddsVocabulary(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	agenttest.Write(t, l.Repo().Dir(), ".agent/packs/ops.json", `{"id":"ops","name":"ops","version":"1","policies":[],"prompts":[],"settings":{},
		"object_types":{"host":{"kind":"host","required_props":[],"description":""}},"relation_types":{}}`)
	host := ledger.CreateNode("web", "host", nil)
	require.ErrorIs(t, l.Apply(t.Context(), host), ledger.ErrInvalid)
	require.NoError(t, errOf(l.Commit(t.Context(), ".agent/packs")))
	require.NoError(t, l.Apply(t.Context(), host))
}
