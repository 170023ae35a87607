package gitstore_test

import (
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
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger"
)

func TestBranchesAreComparedFromWhereTheyParted(t *testing.T) {
	ctx, opts := t.Context(), ledger.Options{SegmentBytes: 1}
	goals := func(l *ledger.Ledger, ids ...ledger.ID) {
		for _, id := range ids {
			_, err := l.RecordGoal(ctx, ledger.Goal{ID: id, Title: string(id)})
			require.NoError(t, err)
		}
		_, err := l.Commit(ctx)
		require.NoError(t, err)
	}
	l := agenttest.New(t, opts)
	goals(l, "a", "b", "c")
	dir := filepath.Join(t.TempDir(), "other")
	_, err := l.Fork(ctx, ledger.ForkSpec{Name: "other", Dir: dir})
	require.NoError(t, err)
	other := agenttest.Open(t, dir, opts)
	require.NoError(t, other.SetStatus(ctx, "a", fold.Satisfied, ""))
	goals(other, "theirs")
	goals(l, "ours")
	agenttest.Git(t, l.Repo().Dir(), "branch", "no-folder", "other")

	for _, branch := range []string{"other", "no-folder"} {
		log, err := l.Repo().ReadBranch(branch)
		require.NoError(t, err)
		assert.Equal(t, 3, log.(storeapi.BranchLog).SharedSegments())
		g, err := l.GraphAt(ctx, branch)
		require.NoError(t, err)
		text, err := g.MarshalJSON()
		require.NoError(t, err)
		assert.Equal(t, agenttest.GraphJSON(t, other), string(text))
		d := fold.Diff(agenttest.Graph(t, l), g)
		assert.Equal(t, [][]fold.ID{{"theirs"}, {"ours"}, {"a"}}, [][]fold.ID{d.AddedNodes, d.RemovedNodes, d.ChangedNodes})
	}

	// A line that the other branch repeats from a shared segment is not taken again.
	first := agenttest.Read(t, dir, eventlog.SegmentPath(0))
	segments, err := other.Repo().Segments()
	require.NoError(t, err)
	last := segments[len(segments)-1]
	agenttest.Write(t, dir, last, agenttest.Read(t, dir, last)+first)
	agenttest.Git(t, dir, "commit", "-qam", "a repeat")
	merged, err := l.Merge(ctx, ledger.MergeSpec{Branch: "other"})
	require.NoError(t, err)
	assert.Equal(t, 4, merged.Events)
	assert.Empty(t, agenttest.Graph(t, l).Warnings())
	agenttest.Git(t, dir, "reset", "-q", "--hard", "HEAD~")
}

func TestEachRunOfALargeBacklogGetsItsCommit(t *testing.T) {
	const runs = 600
	l := agenttest.New(t, ledger.Options{})
	dir := l.Repo().Dir()
	var lines []byte
	for i := range runs {
		e := eventlog.Event{ID: fmt.Sprint("start", i), Actor: eventlog.Actor{Kind: "agent", ID: "other"}, Kind: "run.started"}
		e.Payload = fmt.Appendf(nil, `{"run_id":"r%d","task":"t","outcome":"done"}`, i)
		lines = e.AppendLine(lines)
		e.ID, e.Kind, e.CausationID = fmt.Sprint("finish", i), "run.finished", e.ID
		lines = e.AppendLine(lines)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, string(eventlog.Events)), lines, 0o666))
	// An attempt that was killed has written one entry and a half.
	entry := "\n## 1970-01-01 00:00 UTC: r%d\n\n- Task: t\n- Goal: none\n- Outcome: done\n"
	want := agenttest.Read(t, dir, "journal/JOURNAL.md")
	agenttest.Write(t, dir, "journal/JOURNAL.md", want+fmt.Sprintf(entry, 0)+fmt.Sprintf(entry, 1)[:40])

	_, err := l.Commit(t.Context())
	require.NoError(t, err)
	subjects := strings.Split(agenttest.Git(t, dir, "log", "--format=%s"), "\n")
	require.Equal(t, []string{"commit: the records of 599 runs", "init: agent agent"}, subjects[runs:])
	agenttest.Git(t, dir, "fsck", "--strict")
	for i := range runs {
		assert.Equal(t, fmt.Sprintf("run r%d: done", i), subjects[runs-1-i])
		want += fmt.Sprintf(entry, i)
	}
	assert.Equal(t, want, agenttest.Read(t, dir, "journal/JOURNAL.md"))
	assert.Empty(t, agenttest.Git(t, dir, "status", "--porcelain"))
}

func TestStatusGoesOnFromItsLastCount(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	dir := l.Repo().Dir()
	counts := func(events int, actor string) int {
		var lines []byte
		for i := range events {
			e := eventlog.Event{ID: fmt.Sprint("e", i), Actor: eventlog.Actor{Kind: "agent", ID: actor}, Kind: "note.created", Payload: []byte("{}")}
			lines = e.AppendLine(lines)
		}
		agenttest.Write(t, dir, string(eventlog.Events), string(lines))
		status, err := l.Repo().Status()
		require.NoError(t, err)
		return status.UncommittedEvents
	}
	assert.Equal(t, 3000, counts(3000, "a"))
	assert.FileExists(t, filepath.Join(l.Repo().CacheDir(), "backlog"))
	assert.Equal(t, 3010, counts(3010, "a"), "it grew")
	assert.Equal(t, 2500, counts(2500, "a"), "it was cut")
	assert.Equal(t, 2400, counts(2400, "a much longer name"), "it was replaced")
	_, err := l.Commit(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, counts(2401, "a much longer name"), "it was committed")
}
