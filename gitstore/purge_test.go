package gitstore_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

const leaked = "hunter two-two"

var purgeLeaked = eventlog.PurgeSpec{Texts: []string{leaked}}

func observe(t *testing.T, l *ledger.Ledger, id ledger.ID, title string) {
	t.Helper()
	require.NoError(t, errOf(l.RecordObservation(t.Context(), ledger.Observation{ID: id, Title: title})))
}

func observeAndCommit(t *testing.T, l *ledger.Ledger, id ledger.ID, title string) {
	t.Helper()
	observe(t, l, id, title)
	require.NoError(t, errOf(l.Commit(t.Context())))
}

func titleOf(t *testing.T, l *ledger.Ledger, id ledger.ID) string {
	t.Helper()
	node, err := agenttest.Graph(t, l).Require(id)
	require.NoError(t, err)
	return node.Title()
}

func syncPlainly(t *testing.T, l *ledger.Ledger) error {
	return errOf(l.Sync(t.Context(), gitstore.SyncOptions{}))
}

// leakedToTwo returns two clones of a remote, all of which have the text.
func leakedToTwo(t *testing.T) (a, b *ledger.Ledger, remote string) {
	a, dir := newAgent(t)
	remote = t.TempDir()
	git(t, remote, "init", "--quiet", "--bare")
	git(t, dir, "remote", "add", "origin", remote)
	observeAndCommit(t, a, "first", "it is "+leaked)
	require.NoError(t, syncPlainly(t, a))
	return a, restore(t, ledger.Source{URL: remote}), remote
}

func lacksLeaked(t *testing.T, clones ...*ledger.Ledger) {
	t.Helper()
	for _, l := range clones {
		assert.Empty(t, agenttest.Holding(t, l.Repo().Dir(), leaked))
	}
}

func TestPurgeWhenTheRemoteMovesBeforeThePush(t *testing.T) {
	t.Parallel()
	a, b, remote := leakedToTwo(t)
	observeAndCommit(t, b, "early", "b goes on")
	require.NoError(t, syncPlainly(t, b))
	_, err := a.Purge(t.Context(), eventlog.PurgeSpec{Texts: purgeLeaked.Texts, Push: true})
	require.ErrorContains(t, err, "has moved")
	assert.Equal(t, "it is "+leaked, titleOf(t, a, "first"))

	require.NoError(t, errOf(a.Purge(t.Context(), purgeLeaked)))
	for _, id := range []ledger.ID{"late", "later"} {
		observeAndCommit(t, b, id, "again "+leaked+"!")
		require.NoError(t, syncPlainly(t, b))
		before := git(t, remote, "rev-parse", "main")
		require.ErrorContains(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Push: true})), "has moved")
		require.ErrorContains(t, syncPlainly(t, a), "still holds")
		assert.Equal(t, before, git(t, remote, "rev-parse", "main"))
		assert.Equal(t, "again «purged»!", titleOf(t, a, id))
		lacksLeaked(t, a)
	}
	git(t, a.Repo().Dir(), "fetch", "--quiet")
	require.NoError(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Push: true})))
	require.NoError(t, syncPlainly(t, a))
	require.NoError(t, errOf(b.Sync(t.Context(), gitstore.SyncOptions{Resend: true})))
	assert.Equal(t, agenttest.GraphJSON(t, a), agenttest.GraphJSON(t, b))
	assert.Equal(t, "b goes on", titleOf(t, a, "early"))
	assert.Equal(t, 1, strings.Count(read(t, b.Repo().Dir(), logPath), "purge.created"))
	lacksLeaked(t, a, b)
}

func TestPurgeIsNotUndoneByAnOldBranch(t *testing.T) {
	t.Parallel()
	a, b, _ := leakedToTwo(t)
	observeAndCommit(t, b, "old", "still "+leaked)
	require.NoError(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Texts: purgeLeaked.Texts, Push: true})))
	dir := a.Repo().Dir()
	git(t, dir, "fetch", "--quiet", b.Repo().Dir(), "main:old")
	require.NoError(t, errOf(a.Merge(t.Context(), ledger.MergeSpec{Branch: "old"})))
	assert.Equal(t, "still «purged»", titleOf(t, a, "old"))
	assert.NotContains(t, git(t, dir, "log", "-p", "main"), leaked)
}

func TestPurgeReachesAShallowCloneAndAFileOnlyText(t *testing.T) {
	t.Parallel()
	a, b, remote := leakedToTwo(t)
	write(t, a.Repo().Dir(), "notes.md", "call Alice Smith today\n")
	require.NoError(t, errOf(a.Commit(t.Context(), "notes.md")))
	require.NoError(t, syncPlainly(t, a))
	require.NoError(t, syncPlainly(t, b))
	dir := filepath.Join(t.TempDir(), "shallow")
	git(t, remote, "clone", "--quiet", "--depth=1", "file://"+remote, dir)
	shallow := agenttest.Open(t, dir, ledger.Options{})
	require.ErrorContains(t, errOf(shallow.Purge(t.Context(), purgeLeaked)), "shallow")
	for _, text := range []string{"Alice Smith", leaked} { // the others miss both
		require.NoError(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Texts: []string{text}, Push: true})))
	}
	for id, l := range map[ledger.ID]*ledger.Ledger{"b": b, "shallow": shallow} {
		observeAndCommit(t, l, id, "Alice Smith has "+leaked)
		require.NoError(t, syncPlainly(t, l))
		assert.Equal(t, "«purged» has «purged»", titleOf(t, l, id))
		assert.Empty(t, agenttest.Holding(t, l.Repo().Dir(), "Alice Smith", leaked))
	}
}

func TestPurgeReachesAPartialClone(t *testing.T) {
	t.Parallel()
	a, _, remote := leakedToTwo(t)
	git(t, remote, "config", "uploadpack.allowFilter", "true")
	git(t, a.Repo().Dir(), "switch", "--quiet", "--create", "side")
	observeAndCommit(t, a, "aside", "the partial clone never fetches this "+leaked)
	require.NoError(t, syncPlainly(t, a))
	dir := filepath.Join(t.TempDir(), "partial")
	git(t, remote, "clone", "--quiet", "--filter=blob:none", "file://"+remote, dir)
	require.NoError(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Texts: purgeLeaked.Texts, Push: true})))
	git(t, remote, "gc", "--quiet", "--prune=now")
	var warnings []string
	partial, err := ledger.Open(t.Context(), dir, ledger.Options{Warn: func(text string) { warnings = append(warnings, text) }})
	require.NoError(t, err)
	defer partial.Close()
	observeAndCommit(t, partial, "own", "again "+leaked)
	require.NoError(t, syncPlainly(t, partial))
	assert.Equal(t, "again «purged»", titleOf(t, partial, "own"))
	assert.NotContains(t, git(t, remote, "log", "--all", "--patch"), leaked)
	assert.Contains(t, strings.Join(warnings, " "), "replace this clone")
}

func TestPurgeRemovesGitsOwnCopies(t *testing.T) {
	t.Parallel()
	a, b, _ := leakedToTwo(t)
	dir := a.Repo().Dir()
	observeAndCommit(t, b, "theirs", "meanwhile")
	require.NoError(t, syncPlainly(t, b))
	observe(t, a, "staged", leaked)
	git(t, dir, "add", ".")
	observeAndCommit(t, a, "ours", leaked)
	git(t, dir, "fsck", "--lost-found")
	tryGit(dir, "-c", "rerere.enabled=true", "pull", "--no-rebase")
	git(t, dir, "merge", "--abort")
	require.NoError(t, errOf(a.Purge(t.Context(), purgeLeaked)))
	lacksLeaked(t, a)
	status, err := a.Repo().Status()
	require.NoError(t, err)
	assert.Contains(t, strings.Join(status.Warnings, " "), "foldlog purge --yes --push")
}

func TestPurgesThatCross(t *testing.T) {
	t.Parallel()
	a, b, _ := leakedToTwo(t)
	observeAndCommit(t, b, "own", "only b has this")
	require.NoError(t, errOf(b.Purge(t.Context(), eventlog.PurgeSpec{Texts: []string{"it is"}})))
	require.NoError(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Texts: purgeLeaked.Texts, Push: true})))
	require.ErrorContains(t, syncPlainly(t, b), "another purge")
	require.NoError(t, errOf(b.Sync(t.Context(), gitstore.SyncOptions{Prefer: gitstore.Theirs})))
	assert.Equal(t, "it is «purged»", titleOf(t, b, "first"))
	assert.Equal(t, "only b has this", titleOf(t, b, "own"))
	lacksLeaked(t, b)
}

func TestPurgeListsWhatItCannotReach(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	observeAndCommit(t, l, "about-hunter22", "it is hunter22")
	git(t, dir, "tag", "-a", "-m", "a release", "v1")
	write(t, dir, "AGENT.md", read(t, dir, "AGENT.md")+"a stashed edit\n")
	git(t, dir, "stash", "--quiet")
	write(t, dir, "mine.txt", "hunter22")
	git(t, dir, "add", "mine.txt")
	moved := filepath.Join(t.TempDir(), "tree")
	git(t, dir, "worktree", "add", "--quiet", moved)
	require.NoError(t, os.RemoveAll(moved))
	report, err := l.Purge(t.Context(), eventlog.PurgeSpec{Texts: []string{"hunter22"}})
	require.NoError(t, err)
	kinds := map[string]int{}
	for _, left := range report.Left {
		kinds[left.Kind]++
	}
	assert.Equal(t, map[string]int{"event": 2, "file": 1, "git ref": 2, "git objects": 1, "staged file": 1, "work tree": 1}, kinds)
	text, _ := json.Marshal(report)
	assert.NotContains(t, string(text), "hunter22")
	assert.Contains(t, git(t, dir, "stash", "show", "-p"), "a stashed edit")
	assert.Equal(t, "hunter22", read(t, dir, "mine.txt"))
}

func TestPurgeByID(t *testing.T) {
	t.Parallel()
	a, b, _ := leakedToTwo(t)
	run, err := a.StartRun(t.Context(), ledger.RunSpec{ID: "visit", Task: "see the doctor at noon"})
	require.NoError(t, err)
	require.NoError(t, errOf(run.RecordObservation(t.Context(), ledger.Observation{ID: "quote", Title: "I was to see the doctor at noon"})))
	require.NoError(t, errOf(run.Finish(t.Context(), "a bad diagnosis")))
	require.NoError(t, syncPlainly(t, a))
	require.NoError(t, syncPlainly(t, b))
	require.ErrorIs(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{IDs: []string{"frist"}})), ledger.ErrNotFound)
	report, err := a.Purge(t.Context(), eventlog.PurgeSpec{IDs: []string{"first", "visit"}, Push: true})
	require.NoError(t, err)
	assert.Len(t, report.Left, 2, "the pair that quotes the task")
	require.NoError(t, syncPlainly(t, b))
	for _, l := range []*ledger.Ledger{a, b} {
		assert.Equal(t, "«erased»", titleOf(t, l, "first"))
		assert.Equal(t, "I was to see the doctor at noon", titleOf(t, l, "quote"))
		assert.Empty(t, agenttest.Holding(t, l.Repo().Dir(), leaked, "diagnosis", "Task: see"))
		assert.Equal(t, []string{"visit"}, closedRuns(t, l.Repo().Dir()))
	}
}

func TestPurgeObeysPolicies(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	write(t, dir, ".agent/policies.toml", "[[rule]]\naction = \"purge\"\neffect = \"deny\"\nactors = [\"agent\"]\n[[rule]]\naction = \"purge\"\neffect = \"require_approval\"\n")
	require.NoError(t, errOf(l.Commit(t.Context(), ".agent/policies.toml")))
	observe(t, l, "first", leaked)
	require.ErrorIs(t, errOf(l.Purge(t.Context(), purgeLeaked)), ledger.ErrDenied)
	ann := l.As(ledger.Actor{Kind: "user", ID: "ann"})
	var held *ledger.HeldError
	require.ErrorAs(t, errOf(ann.Purge(t.Context(), purgeLeaked)), &held)
	assert.Equal(t, leaked, titleOf(t, l, "first"))
	require.NoError(t, l.As(ledger.Actor{Kind: "user", ID: "bob"}).Approve(t.Context(), held.Request, "yes"))
	require.NoError(t, errOf(ann.Purge(t.Context(), purgeLeaked)))
	assert.Contains(t, read(t, dir, logPath), `"actor":{"kind":"user","id":"ann"},"kind":"purge.created","payload":{}`)
	lacksLeaked(t, l)
}

// Edits split the text in each value, and small segments spread the log over several files.
func TestPurgeRebuildsStepsAndStateInEveryClone(t *testing.T) {
	t.Parallel()
	first, b, _ := leakedToTwo(t)
	a := agenttest.Open(t, first.Repo().Dir(), ledger.Options{SegmentBytes: 4 << 10})
	padding := strings.Repeat("so it goes. ", 400)
	save := func(l *ledger.Ledger, run ledger.ID, values ...string) {
		r, err := l.StartRun(t.Context(), ledger.RunSpec{ID: run, Task: "ask"})
		require.NoError(t, err)
		for i, value := range values {
			require.NoError(t, errOf(ledger.Step(t.Context(), r, ledger.StepSpec{Key: string(rune('a' + i)), Model: "m"}, value,
				func(context.Context, *ledger.StepReport) (string, error) { return value, nil })))
			text, _ := json.Marshal(map[string]string{"note": value})
			require.NoError(t, errOf(r.SetState(t.Context(), ledger.StateChange{Key: "doc", Value: text})))
		}
		require.NoError(t, errOf(r.Finish(t.Context(), "done")))
	}
	large := strings.Repeat(padding, 200) + "zebra crossing"
	save(a, "one", large, large+"!", padding+"zebra", padding+"zebra crossing", padding+"zebra crossing, twice")
	require.NoError(t, syncPlainly(t, a))
	require.NoError(t, syncPlainly(t, b))
	save(b, "two", padding+"zebra crossing, twice, thrice")
	require.NoError(t, errOf(a.Purge(t.Context(), eventlog.PurgeSpec{Texts: []string{"zebra crossing"}, Push: true})))
	require.NoError(t, syncPlainly(t, b))
	require.NoError(t, syncPlainly(t, a))
	for _, l := range []*ledger.Ledger{a, b} {
		assert.Empty(t, agenttest.Holding(t, l.Repo().Dir(), "crossing"))
		for id, end := range map[ledger.ID]string{"one:b": "«purged»!", "one:c": "zebra", "one:e": "«purged», twice", "two:a": "«purged», twice, thrice"} {
			step, err := l.ReadStep(agenttest.Graph(t, l), id)
			require.NoError(t, err)
			assert.True(t, strings.HasSuffix(string(step.Output), "goes. "+end+`"`), id)
			assert.Equal(t, step.Input, step.Output)
		}
	}
	_, err := os.Stat(filepath.Join(a.Repo().Dir(), "state", "events", "000002.jsonl"))
	require.NoError(t, err)
}
