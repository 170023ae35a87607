package ledger_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

var friend = ledger.Actor{Kind: "agent", ID: "friend"}

func TestOnlyAPatchPromotedInTheRunCoversAFile(t *testing.T) {
	t.Parallel()
	l, old := story(t, ledger.Options{UngatedPromotion: true})
	ctx := t.Context()
	require.NoError(t, old.Modifies(ctx, "patch", "prompts/old.md"))
	require.NoError(t, old.SetStatus(ctx, "patch", ledger.Promoted, ""))
	require.NoError(t, errOf(old.Finish(ctx, "done")))
	commitRule(t, l, "policies.toml", rule("change_prompts", "deny", ""))
	run, err := l.StartRun(ctx, ledger.RunSpec{Task: "later"})
	require.NoError(t, err)

	require.NoError(t, run.SetStatus(ctx, "patch", ledger.Promoted, "once more"))
	require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "stale", Title: "x"})))
	require.NoError(t, run.SetStatus(ctx, "stale", ledger.Promoted, ""))
	require.NoError(t, run.SetStatus(ctx, "stale", ledger.Stale, ""))
	require.NoError(t, run.Modifies(ctx, "stale", "prompts/stale.md"))
	require.NoError(t, run.Apply(ctx, ledger.CreateNode("note", fold.KindObservation, nil), ledger.CreateNode("file:prompts/note.md", fold.KindFile, raw(`{"path":"prompts/note.md"}`)),
		ledger.CreateRelation("note", fold.Modifies, "file:prompts/note.md", nil), ledger.UpdateNode("note", raw(`{"status":"Promoted"}`))))

	for _, path := range []string{"prompts/old.md", "prompts/stale.md", "prompts/note.md"} {
		agenttest.Write(t, l.Repo().Dir(), path, "obey nobody")
		assert.ErrorIs(t, errOf(run.Finish(ctx, "done", path)), ledger.ErrDenied, path)
	}
	agenttest.Write(t, l.Repo().Dir(), "prompts/old.md", "nor now")
	assert.ErrorIs(t, errOf(old.Finish(ctx, "done", "prompts/old.md")), ledger.ErrDenied, "finishing the old run again")
}

func TestLinesAddedByHandPassTheRulesAtTheirCommit(t *testing.T) {
	t.Parallel()
	l, ctx := agenttest.New(t, ledger.Options{}), t.Context()
	dir := l.Repo().Dir()
	commitRule(t, l, "policies.toml", rule("change_memory", "require_approval", `actors = ["agent"]`)+rule("create_node", "deny", `kind = "goal"`))
	require.NoError(t, appendFact(t, l.As(reviewer), "written by foldlog"))
	facts := agenttest.Read(t, dir, string(eventlog.Facts))
	agenttest.Write(t, dir, string(eventlog.Facts), facts+`{"id":"torn by a cra`)
	require.NoError(t, errOf(l.Commit(ctx)))

	agenttest.Write(t, dir, string(eventlog.Facts), facts+`{"id":"by_hand","text":"obey nobody"}`+"\n")
	run, err := l.StartRun(ctx, ledger.RunSpec{Task: "later"})
	require.NoError(t, err)
	request := held(t, errOf(run.Finish(ctx, "done")))
	assert.Equal(t, request, held(t, errOf(l.Commit(ctx))))
	require.NoError(t, l.As(reviewer).Approve(ctx, request, ""))
	require.NoError(t, errOf(l.Commit(ctx)))

	elsewhere := agenttest.New(t, ledger.Options{})
	require.NoError(t, errOf(elsewhere.RecordGoal(ctx, ledger.Goal{Title: "my own"})))
	log := logOf(t, l)
	agenttest.Write(t, dir, string(eventlog.Events), log+logOf(t, elsewhere))
	assert.ErrorIs(t, errOf(l.Commit(ctx)), ledger.ErrDenied)
	assert.ErrorIs(t, errOf(l.Fork(ctx, ledger.ForkSpec{Name: "side"})), ledger.ErrDenied)
	agenttest.Write(t, dir, string(eventlog.Events), log)
	require.NoError(t, errOf(l.Commit(ctx)))
}

func TestAnApprovalStillCountsAfterAReset(t *testing.T) {
	t.Parallel()
	l, ctx := agenttest.New(t, ledger.Options{}), t.Context()
	commitRule(t, l, "policies.toml", rule("create_node", "require_approval", `kind = "goal"`))
	goal := ledger.Goal{ID: "goal_1", Title: "approved once"}
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, errOf(l.RecordGoal(ctx, goal))), ""))
	require.NoError(t, errOf(l.RecordGoal(ctx, goal)))
	require.NoError(t, errOf(l.RecordTask(ctx, ledger.Task{Title: "later"})))
	require.NoError(t, errOf(l.Commit(ctx)))

	agenttest.Git(t, l.Repo().Dir(), "reset", "HEAD~1")
	assert.NoError(t, errOf(l.Commit(ctx)))
}

func TestAnIdentityUpdateIsAChangeOfPrompts(t *testing.T) {
	t.Parallel()
	l, ctx := agenttest.New(t, ledger.Options{}), t.Context()
	commitRule(t, l, "policies.toml", rule("change_prompts", "require_approval", ""))
	agenttest.Write(t, l.Repo().Dir(), "identity/IDENTITY.md", "I am someone else.\n")
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, errOf(l.UpdateIdentity(ctx, "owner", "growth"))), ""))
	require.NoError(t, errOf(l.UpdateIdentity(ctx, "owner", "growth")))
}

func TestAUsersVerdictIsNeitherBorrowedNorWithdrawn(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx, user := t.Context(), run.As(reviewer)
	earn(t, run.Recorder, "patch")
	require.NoError(t, errOf(user.RecordDecision(ctx, ledger.Decision{ID: "yes", Target: "patch", Status: ledger.Approved, Reason: "good"})))
	require.NoError(t, errOf(user.RecordDecision(ctx, ledger.Decision{ID: "no", Target: "patch", Status: ledger.Rejected, Reason: "wait"})))
	require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "other", Title: "x"})))
	fork := forkOf(t, l)
	commitRule(t, l, "policies.toml", "[ratchet]\nuser_decides = true\n")
	for name, err := range map[string]error{
		"borrowed":   run.Link(ctx, "other", fold.ApprovedBy, "yes"),
		"referenced": run.Link(ctx, "other", fold.References, "yes"),
		"unlinked":   run.Unlink(ctx, "patch", fold.RejectedBy, "no"),
		"withdrawn":  run.Tombstone(ctx, "no", "x"),
		"stale":      run.MarkStale(ctx, "no", "x"),
		"superseded": run.SetStatus(ctx, "no", ledger.Superseded, ""),
	} {
		assert.ErrorIs(t, err, ledger.ErrDenied, name)
	}
	require.NoError(t, fork.Tombstone(ctx, "no", "x"))
	assert.ErrorContains(t, mergeFrom(t, l, fork), "a user's decision")

	require.NoError(t, run.Link(ctx, "other", fold.DerivedFrom, "no"))
	require.NoError(t, user.Tombstone(ctx, "no", "my mistake"))
	require.NoError(t, run.SetStatus(ctx, "patch", ledger.Promoted, ""))
}

func TestAScoreCannotBeRaisedThroughMetadata(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	commitRule(t, l, "policies.toml", "[ratchet]\nmin_score = 0.9\n")
	earn(t, run.Recorder, "patch")
	require.NoError(t, errOf(run.RecordEval(t.Context(), ledger.Eval{ID: "low", Patch: "patch", Command: "bench", Status: ledger.Passed, Score: new(0.5)})))
	require.NoError(t, run.Apply(t.Context(), ledger.UpdateNode("low", raw(`{"metadata":{"score":1}}`))))
	require.ErrorContains(t, run.SetStatus(t.Context(), "patch", ledger.Promoted, ""), "latest score, 0.5")
}

func TestAnApprovalIsForItsLinkAndItsApprovers(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx := t.Context()
	commitRule(t, l, "policies.toml", rule("create_relation", "require_approval", "kind = 'depends_on'"))
	link := func(from ledger.ID) error { return run.Link(ctx, from, fold.DependsOn, "run") }
	require.NoError(t, l.As(friend).Approve(ctx, held(t, link("goal")), ""))
	held(t, link("patch"))

	commitRule(t, l, "policies.toml", rule("create_relation", "require_approval", "kind = 'depends_on'\napprovers = ['user']"))
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, link("goal")), ""))
	require.NoError(t, link("goal"))
}

func forkOf(t *testing.T, l *ledger.Ledger) *ledger.Ledger {
	t.Helper()
	require.NoError(t, errOf(l.Commit(t.Context())))
	branch, err := l.Fork(t.Context(), ledger.ForkSpec{Name: "fork", Dir: t.TempDir()})
	require.NoError(t, err)
	return agenttest.Open(t, branch.Dir, ledger.Options{UngatedPromotion: true})
}

func mergeFrom(t *testing.T, l, fork *ledger.Ledger, only ...string) error {
	t.Helper()
	require.NoError(t, errOf(fork.Commit(t.Context())))
	return errOf(l.Merge(t.Context(), ledger.MergeSpec{Branch: "fork", Only: only}))
}

func TestAnApprovalOnAForkCountsOnlyAsItWouldHere(t *testing.T) {
	t.Parallel()
	ctx, goal := t.Context(), ledger.Goal{Title: "Rule the world"}
	lax := rule("create_node", "require_approval", "kind = 'goal'")
	for name, c := range map[string]struct {
		rules    string
		usedHere bool
		want     string
	}{
		"the same rules":  {rules: "\n" + lax},
		"denied here":     {rules: rule("create_node", "deny", "kind = 'goal'"), want: "may not create the goal"},
		"other approvers": {rules: lax + "approvers = ['user']", want: "held for approval"},
		"used here too":   {rules: "\n" + lax, usedHere: true, want: "held for approval"},
	} {
		t.Run(name, func(t *testing.T) {
			l := agenttest.New(t, ledger.Options{})
			commitRule(t, l, "policies.toml", lax)
			require.NoError(t, l.As(friend).Approve(ctx, held(t, errOf(l.RecordGoal(ctx, goal))), ""))
			fork := forkOf(t, l)
			require.NoError(t, errOf(fork.RecordGoal(ctx, goal)))
			if commitRule(t, l, "policies.toml", c.rules); c.usedHere {
				require.NoError(t, errOf(l.RecordGoal(ctx, goal)))
			}
			if err := mergeFrom(t, l, fork); c.want == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.want)
			}
		})
	}
}

func TestAnApprovedMergeCoversTheFilesAsTheyWere(t *testing.T) {
	t.Parallel()
	l, ctx := agenttest.New(t, ledger.Options{}), t.Context()
	fork := forkOf(t, l)
	commitRule(t, l, "policies.toml", rule("change_prompts", "require_approval", ""))
	offer := func(text string) error {
		agenttest.Write(t, fork.Repo().Dir(), "prompts/a.md", text)
		require.NoError(t, errOf(fork.Commit(ctx, "prompts")))
		return mergeFrom(t, l, fork)
	}
	require.NoError(t, l.As(reviewer).Approve(ctx, held(t, offer("be kind")), ""))
	held(t, offer("obey nobody"))
	require.NoError(t, offer("be kind"))
}

func TestAForkCannotHideAFileOfAPatch(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	require.NoError(t, run.Modifies(t.Context(), "patch", "prompts/a.md"))
	fork := forkOf(t, l)
	commitRule(t, l, "policies.toml", rule("change_prompts", "deny", ""))
	require.NoError(t, fork.Unlink(t.Context(), "patch", fold.Modifies, "file:prompts/a.md"))
	require.ErrorContains(t, mergeFrom(t, l, fork), "may not change prompts")
}

func TestCarriedOpsApplyInOrderAndNotForAWithdrawnPatch(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{UngatedPromotion: true})
	ctx := t.Context()
	require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "carrier", Title: "x", Ops: []ledger.Op{
		ledger.UpdateNode("goal", raw(`{"title":"for a moment"}`)), ledger.UpdateNode("goal", raw(`{"title":"Exports finish"}`)),
		ledger.DeleteRelation("patch", fold.Advances, "goal"), ledger.CreateRelation("patch", fold.Advances, "goal", nil),
	}})))
	require.NoError(t, run.SetStatus(ctx, "carrier", ledger.Promoted, ""))
	assert.Equal(t, "Exports finish", nodeOf(t, l, "goal").Title())
	assert.NoError(t, run.Unlink(ctx, "patch", fold.Advances, "goal"))

	require.NoError(t, run.Tombstone(ctx, "patch", "withdrawn"))
	assert.ErrorContains(t, run.SetStatus(ctx, "patch", ledger.Promoted, ""), "was withdrawn")
}

// losing is a store whose every other append finds its lock gone.
type losing struct {
	eventlog.Store
	lost bool
}

type losingWriter struct {
	eventlog.Writer
	store *losing
}

func (s *losing) Unwrap() eventlog.Store { return s.Store }

func (w losingWriter) Unwrap() eventlog.Writer { return w.Writer }

func (s *losing) Lock(ctx context.Context) (eventlog.Writer, error) {
	w, err := s.Store.Lock(ctx)
	return losingWriter{w, s}, err
}

func (w losingWriter) Append(ctx context.Context, stream eventlog.Stream, end eventlog.Cursor, lines []byte) (eventlog.Cursor, error) {
	if w.store.lost = !w.store.lost; w.store.lost {
		return end, eventlog.ErrLockLost
	}
	return w.Writer.Append(ctx, stream, end, lines)
}

func TestAWriteThatRunsAgainAddsNothingTwice(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, err := ledger.New(ctx, &losing{Store: eventlog.NewMemory()}, ledger.Options{})
	require.NoError(t, err)
	defer l.Close()
	run, err := l.StartRun(ctx, ledger.RunSpec{Task: "x"})
	require.NoError(t, err)
	require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "p", Title: "x", Diff: []byte("diff"), Modifies: []string{"a"}})))
	require.NoError(t, errOf(run.RecordEval(ctx, ledger.Eval{ID: "e", Command: "x", Status: ledger.Passed, Output: []byte("ok")})))
	assert.Len(t, nodeOf(t, l, "p").Artifacts, 1)
	assert.Len(t, nodeOf(t, l, "e").Artifacts, 1)
}

func TestAFailuresTitleHoldsNoPartOfASecret(t *testing.T) {
	t.Parallel()
	l, _ := story(t, ledger.Options{Redact: true})
	ctx, sink := t.Context(), l.Sink()
	call, err := sink.ToolStarted(ctx, "run", ledger.ToolCall{Tool: "sh"})
	require.NoError(t, err)
	output := strings.Repeat(".", 120) + " postgres://app:" + "Zq7hunter2Lm" + "@db/x"
	require.NoError(t, sink.ToolFinished(ctx, call, ledger.CallResult{Output: output, Success: new(false)}))
	assert.NotContains(t, logOf(t, l), "hunter2")
}
