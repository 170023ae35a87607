package ledger_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/storetest"
	"github.com/foldlog/foldlog/ledger"
)

func TestUnlinkingIsAnUpdateOfBothEnds(t *testing.T) {
	t.Parallel()
	for kind, edge := range map[string]fold.Relation{
		"eval":     {From: "patch", Rel: fold.ValidatedBy, To: "bad"},
		"decision": {From: "patch", Rel: fold.RejectedBy, To: "no"},
		"patch":    {From: "patch", Rel: fold.Advances, To: "goal"},
	} {
		t.Run(kind, func(t *testing.T) {
			l, run := story(t, ledger.Options{UngatedPromotion: true})
			ctx, unlink := t.Context(), ledger.DeleteRelation(edge.From, edge.Rel, edge.To)
			require.NoError(t, errOf(run.RecordEval(ctx, ledger.Eval{ID: "bad", Patch: "patch", Command: "test", Status: ledger.Failed})))
			require.NoError(t, errOf(run.RecordDecision(ctx, ledger.Decision{ID: "no", Target: "patch", Status: ledger.Rejected, Reason: "slow"})))
			require.NoError(t, errOf(run.ProposePatch(ctx, ledger.Patch{ID: "carrier", Title: "x", Ops: []ledger.Op{unlink}})))
			fork := forkOf(t, l)
			commitRule(t, l, "policies.toml", rule("update_node", "deny", fmt.Sprintf("kind = %q", kind)))
			require.NoError(t, fork.Apply(ctx, unlink))
			for _, err := range []error{l.Apply(ctx, unlink), l.Promote(ctx, "carrier", ledger.Promotion{}), mergeFrom(t, l, fork)} {
				assert.ErrorContains(t, err, "may not update the "+kind)
			}
		})
	}
}

func TestAMergeBringsOnlyTheUneditedOwnPackUnasked(t *testing.T) {
	t.Parallel()
	l, run := story(t, ledger.Options{})
	ctx := t.Context()
	require.NoError(t, errOf(run.Finish(ctx, "done")))
	fork := forkOf(t, l)
	commitRule(t, l, "policies.toml", rule("change_tools", "deny", ""))
	require.NoError(t, fork.Modifies(ctx, "patch", "export.go")) // it declares the kind "file"
	commitRule(t, fork, "packs/foldlog.json", strings.Replace(packs.Own, `["path"]`, `[]`, 1))
	require.ErrorContains(t, mergeFrom(t, l, fork), "may not change tools")

	commitRule(t, fork, "packs/foldlog.json", packs.Own)
	require.NoError(t, mergeFrom(t, l, fork))

	require.NoError(t, os.Remove(filepath.Join(fork.Repo().Dir(), packs.OwnPath)))
	require.NoError(t, errOf(fork.Commit(ctx, layout.Rules)))
	assert.ErrorContains(t, mergeFrom(t, l, fork), "may not change tools")
	commitRule(t, fork, "packs/foldlog.json", packs.Own)
}

// commitByHand commits a file with git, which asks no gate.
func commitByHand(t *testing.T, l *ledger.Ledger, path, text string) {
	t.Helper()
	agenttest.Write(t, l.Repo().Dir(), path, text)
	agenttest.Git(t, l.Repo().Dir(), "add", path)
	agenttest.Git(t, l.Repo().Dir(), "commit", "-qm", "by hand")
}

func TestAMergeBringsNoRulesThatStopAllRecording(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	fork := forkOf(t, l)
	for text, cause := range map[string]string{"[[rules]]\n": "unknown key", strings.Repeat("#", 1<<20+1): "limited to 1 MiB"} {
		commitByHand(t, fork, layout.Policies, text)
		assert.ErrorContains(t, mergeFrom(t, l, fork), cause)
	}
	assert.NoError(t, errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: "still records"})))
}

func TestRuleFilesHaveASizeLimit(t *testing.T) {
	t.Parallel()
	for path, valid := range map[string]string{layout.Policies: "", layout.AllowedSecrets: "", layout.Packs + "/ops.json": packs.Own} {
		t.Run(path, func(t *testing.T) {
			l := agenttest.New(t, ledger.Options{Gates: []ledger.Gate{func(*fold.Graph, ledger.Action) error { return nil }}})
			ctx, atLimit := t.Context(), valid+strings.Repeat("\n", 1<<20-len(valid))
			agenttest.Write(t, l.Repo().Dir(), path, atLimit+"\n")
			require.ErrorContains(t, errOf(l.Commit(ctx, path)), "limited to 1 MiB")

			commitByHand(t, l, path, atLimit+"\n")
			require.ErrorContains(t, errOf(l.RecordGoal(ctx, ledger.Goal{Title: "x"})), "limited to 1 MiB")
			status, err := l.Repo().Status()
			require.NoError(t, err)
			assert.Contains(t, strings.Join(status.Warnings, "\n"), "limited to 1 MiB")

			agenttest.Write(t, l.Repo().Dir(), path, atLimit)
			require.NoError(t, errOf(l.Commit(ctx, path)))
			assert.NoError(t, errOf(l.RecordGoal(ctx, ledger.Goal{Title: "x"})))
		})
	}
}

func TestTheModelOfARestoreIsScannedAndGated(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	commitRule(t, l, "policies.toml", rule("change_tools", "deny", `actors = ["tool"]`)+rule("change_tools", "require_approval", `actors = ["agent"]`))
	token := "ghp_" + rand.Text() + rand.Text()[:10]
	restore := func(actor ledger.Actor, model string) error {
		dir := filepath.Join(t.TempDir(), "copy")
		restored, err := ledger.Restore(t.Context(), ledger.Source{URL: l.Repo().Dir(), Model: model}, dir, ledger.Options{Actor: actor})
		config, _ := os.ReadFile(filepath.Join(dir, layout.Config))
		assert.Equal(t, err == nil, strings.Contains(string(config), model))
		if err == nil {
			agenttest.Keep(t, restored)
		}
		return err
	}
	assert.ErrorIs(t, restore(reviewer, token), ledger.ErrSecret)
	assert.ErrorContains(t, restore(ledger.Actor{Kind: "tool", ID: "ci"}, "other-model"), "may not change tools")
	assert.ErrorContains(t, restore(ledger.Actor{}, "other-model"), "needs approval")
	assert.NoError(t, restore(reviewer, "other-model"))
	assert.ErrorIs(t, errOf(ledger.Init(t.Context(), t.TempDir(), ledger.Options{Agent: token})), ledger.ErrSecret)
}

func TestARepeatedIDInSharedHistoryBlocksNoMerge(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	l, err := ledger.Init(ctx, filepath.Join(t.TempDir(), "agent"), ledger.Options{})
	require.NoError(t, err)
	defer l.Close()
	twice := storetest.Pair(1) + strings.ReplaceAll(storetest.Pair(1), "goal_0001", "goal_0002")
	commitByHand(t, l, string(eventlog.Events), twice)
	branch, err := l.Fork(ctx, ledger.ForkSpec{Name: "side", Dir: filepath.Join(t.TempDir(), "side")})
	require.NoError(t, err)
	side, err := ledger.Open(ctx, branch.Dir, ledger.Options{})
	require.NoError(t, err)
	defer side.Close()
	require.NoError(t, errOf(side.RecordGoal(ctx, ledger.Goal{ID: "new", Title: "x"})))
	require.NoError(t, errOf(side.Commit(ctx)))
	for _, want := range []int{2, 0} {
		m, err := l.Merge(ctx, ledger.MergeSpec{Branch: "side"})
		require.NoError(t, err)
		assert.Equal(t, want, m.Events)
		assert.Empty(t, m.Conflicts)
	}
	assert.Equal(t, "x", nodeOf(t, l, "new").Title())
}
