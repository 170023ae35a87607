package gitstore_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func TestTextCannotForgeATrailer(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	require.NoError(t, errOf(l.RecordGoal(t.Context(), ledger.Goal{ID: "goal", Title: "t"})))
	cases := [][2]string{
		{"promoted", "promoted"},
		{"ok\n\nRun-Id: forged\nGoal: forged", "ok Run-Id: forged Goal: forged"},
		{"ok\r\n---\n## 2020: forged", "ok --- ## 2020: forged"},
		{"a\x00b\x1b[2J\u2028c\xff", `a\x00b\x1b[2J c` + "\ufffd"},
		{strings.Repeat("long ", 200), strings.Repeat("long ", 199) + "long"},
	}
	for _, c := range cases {
		run, err := l.StartRun(t.Context(), ledger.RunSpec{Task: c[0], Goal: "goal"})
		require.NoError(t, err)
		for range 2 {
			require.NoError(t, errOf(run.Finish(t.Context(), c[0])))
		}
		write(t, dir, ".git/message", git(t, dir, "log", "-1", "--format=%B")+"\n")
		assert.Equal(t, fmt.Sprintf("Run-Id: %s\nGoal: goal\nOutcome: %s", run.ID(), c[1]), git(t, dir, "interpret-trailers", "--parse", ".git/message"))
	}
	assert.Equal(t, len(cases), strings.Count(read(t, dir, "journal/JOURNAL.md"), "\n## "))
	require.NoError(t, errOf(start(t, l, "run_1").Finish(t.Context(), "done")))
	assert.Equal(t, "run run_1: done\n\nRun-Id: run_1\nGoal: none\nOutcome: done", git(t, dir, "log", "-1", "--format=%B"))
	sound(t, dir)
}

func TestIncludes(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	included := func(paths ...string) []string {
		files := touched(t, dir, wholeRun(t, l, paths...))
		return files[1 : len(files)-1] // less the journal and the log
	}
	write(t, dir, "identity/IDENTITY.md", "a stray edit")
	write(t, dir, "skills/.gitignore", "*.tmp\n")
	for _, name := range []string{"skills/a/SKILL.md", "skills/a/scratch.tmp", "skills/b/SKILL.md", "skills/c"} {
		write(t, dir, name, name)
	}
	assert.Equal(t, []string{"skills/a/SKILL.md"}, included(filepath.Join(dir, "skills", "a")))
	assert.Equal(t, []string{"skills/.gitignore", "skills/b/SKILL.md", "skills/c"}, included("./skills/"))

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "skills/a")))
	assert.Equal(t, []string{"skills/a/SKILL.md"}, included("skills/a"))

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "skills/b")))
	require.NoError(t, os.Remove(filepath.Join(dir, "skills/c")))
	write(t, dir, "skills/b", "was a folder")
	write(t, dir, "skills/c/SKILL.md", "was a file")
	assert.Equal(t, []string{"skills/b", "skills/b/SKILL.md", "skills/c", "skills/c/SKILL.md"}, included("skills"))
	sound(t, dir, "M identity/IDENTITY.md")
}

func TestAnIncludedLinkIsNotFollowed(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("links need a privilege")
	}
	l, dir := newAgent(t)
	outside := t.TempDir()
	write(t, outside, "run.sh", "not the agent's")
	write(t, dir, "tools/run.sh", "true\n")
	require.NoError(t, os.Chmod(filepath.Join(dir, "tools/run.sh"), 0o755))
	wholeRun(t, l, "tools")
	sound(t, dir)

	require.NoError(t, os.RemoveAll(filepath.Join(dir, "tools")))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "tools")))
	assert.ErrorIs(t, errOf(l.Commit(t.Context(), "tools/run.sh")), ledger.ErrInvalid)
	wholeRun(t, l, "tools")
	assert.Equal(t, outside, git(t, dir, "show", "HEAD:tools"))
	sound(t, dir)
}

func TestARefusedIncludeLeavesTheRunOpen(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	write(t, dir, "JOURNAL.md", "first\n")
	wholeRun(t, l, "JOURNAL.md")
	run := start(t, l, "")
	write(t, dir, "JOURNAL.md", "rewritten\n")
	write(t, dir, "../outside.md", "text")
	before, manifest := read(t, dir, logPath), read(t, dir, "AGENT.md")
	for path, want := range map[string]error{
		"../outside.md": ledger.ErrInvalid, filepath.Join(dir, "..", "outside.md"): ledger.ErrInvalid,
		".git/config": ledger.ErrInvalid, ".": ledger.ErrInvalid, "absent": ledger.ErrNotFound,
		"identity": ledger.ErrDenied, ".agent/lease": ledger.ErrDenied, "JOURNAL.md": ledger.ErrDenied,
	} {
		assert.ErrorIs(t, errOf(run.Finish(t.Context(), "done", path)), want, path)
	}
	for _, line := range []string{"agent_id: builder\n", "log_segments: 1\n"} {
		edit(t, dir, "AGENT.md", line, "")
		assert.ErrorIs(t, errOf(run.Finish(t.Context(), "done", "AGENT.md")), ledger.ErrDenied, line)
		write(t, dir, "AGENT.md", manifest)
	}
	assert.Equal(t, before, read(t, dir, logPath))
	write(t, dir, "JOURNAL.md", "first\n")
}

// failToCommit finishes a run while the index has a conflict, which is then undone.
func failToCommit(t *testing.T, dir string, run *ledger.Run, include ...string) {
	t.Helper()
	blob := func(name string) string { return git(t, dir, "rev-parse", "HEAD:"+name) }
	git(t, dir, "update-index", "--add", "--cacheinfo", "100644,"+blob("AGENT.md")+",contested")
	ours := git(t, dir, "write-tree")
	git(t, dir, "update-index", "--cacheinfo", "100644,"+blob(".gitignore")+",contested")
	git(t, dir, "read-tree", "-i", "-m", "HEAD", git(t, dir, "write-tree"), ours)
	_, err := run.Finish(t.Context(), "done", include...)
	require.ErrorIs(t, err, ledger.ErrConflict)
	require.ErrorContains(t, err, "finish it again")
	git(t, dir, "reset", "--quiet")
}

func TestFinishingAgainCompletesAFailedCommit(t *testing.T) {
	t.Parallel()
	l, dir := impatientAgent(t)
	run := start(t, l, "run")
	failToCommit(t, dir, run)

	lock := filepath.Join(dir, ".git", "index.lock")
	write(t, dir, ".git/index.lock", "another program's")
	require.ErrorIs(t, errOf(run.Finish(t.Context(), "done")), ledger.ErrLocked)
	assert.Equal(t, "another program's", read(t, dir, ".git/index.lock"))
	assert.Empty(t, closedRuns(t, dir))
	require.NoError(t, os.Remove(lock))

	require.NoError(t, errOf(run.Finish(t.Context(), "done")))
	assert.Equal(t, []string{"run"}, closedRuns(t, dir))
	assert.Equal(t, 1, strings.Count(read(t, dir, logPath), `"run.finished"`))
	assert.Equal(t, 1, strings.Count(read(t, dir, "journal/JOURNAL.md"), "\n## "))
	sound(t, dir)
}

func TestTheNextRunClosesOneWhoseCommitFailed(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	write(t, dir, "notes.md", "learned")
	first := start(t, l, "first")
	failToCommit(t, dir, first, "notes.md")
	require.NoError(t, errOf(start(t, l, "second").Finish(t.Context(), "done")))
	assert.NotContains(t, git(t, dir, "show", "HEAD~:"+logPath), "second")

	want := git(t, dir, "rev-parse", "HEAD~")
	for range 2 {
		commit, err := first.Finish(t.Context(), "done", "notes.md")
		require.NoError(t, err)
		assert.Equal(t, want, commit)
	}
	assert.Equal(t, []string{"first", "second"}, closedRuns(t, dir))
	assert.Equal(t, []string{"notes.md"}, touched(t, dir, "HEAD"))
	sound(t, dir)
}

func TestOurOwnStaleGitLocksAreCleared(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	for marker, lock := range map[string]string{"index": "index.lock", "refs%2Fheads%2Fmain": "refs/heads/main.lock"} {
		write(t, dir, ".git/foldlog/held/"+marker, "half written")
		require.NoError(t, os.Link(filepath.Join(dir, ".git/foldlog/held", marker), filepath.Join(dir, ".git", lock)))
	}
	write(t, dir, ".git/foldlog/held/config", "")
	write(t, dir, ".git/config.lock", "")
	wholeRun(t, l)
	assert.FileExists(t, filepath.Join(dir, ".git/config.lock"), "a marker proves nothing about another file")
	sound(t, dir)
}

func TestTheLease(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	record := func() error { return errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: "t"})) }
	foreign := func(left time.Duration) string {
		return fmt.Sprintf(`{"worker_id":"rust-7","pid":42,"expires_at_ms":%d}`, time.Now().Add(left).UnixMilli())
	}
	for text, holder := range map[string]string{foreign(time.Hour): "rust-7 (pid 42)", "{torn": "cannot be parsed"} {
		write(t, dir, ".agent/lease", text)
		err := record()
		assert.ErrorIs(t, err, ledger.ErrLocked)
		assert.ErrorContains(t, err, holder)
		require.NoError(t, agenttest.Open(t, dir, ledger.Options{}).Close())
		assert.Equal(t, text, read(t, dir, ".agent/lease"))
	}
	assert.Empty(t, read(t, dir, logPath))

	write(t, dir, ".agent/lease", foreign(-time.Second))
	require.NoError(t, record())
	assert.Contains(t, read(t, dir, ".agent/lease"), "foldlog@")

	// A handle that found our lease in place gives it up too: its maker may have died.
	second := agenttest.Open(t, dir, ledger.Options{})
	wholeRun(t, second)
	sound(t, dir)
	require.NoError(t, second.Close())
	assert.NoFileExists(t, filepath.Join(dir, ".agent/lease"))
}

func TestAnOpenHandleFollowsACheckout(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	wholeRun(t, l)
	git(t, dir, "branch", "earlier")
	earlier := agenttest.GraphJSON(t, l)
	require.NoError(t, errOf(start(t, l, "later").Finish(t.Context(), "done")))

	git(t, dir, "checkout", "earlier")
	assert.ErrorIs(t, l.MarkStale(t.Context(), "later", "gone"), ledger.ErrNotFound)
	assert.Equal(t, earlier, agenttest.GraphJSON(t, l))
	assert.Equal(t, wholeRun(t, l), git(t, dir, "rev-parse", "earlier"))
	git(t, dir, "checkout", "main")
	assert.Contains(t, agenttest.GraphJSON(t, l), `"later"`)
	sound(t, dir)
}

func TestTidyPacksAreReadByGit(t *testing.T) {
	l, dir := newAgent(t)
	for range 2 {
		for range 4 {
			wholeRun(t, l)
		}
		write(t, dir, ".git/foldlog/loose", "1000000000 0")
		wholeRun(t, l)
	}
	indexes, err := filepath.Glob(filepath.Join(dir, ".git/objects/pack/*.idx"))
	require.NoError(t, err)
	require.Len(t, indexes, 4, "the log and the journal, twice")
	for _, index := range indexes {
		assert.Contains(t, git(t, dir, "verify-pack", "--verbose", index), "chain length = 1")
	}
	sound(t, dir)
	clone := filepath.Join(t.TempDir(), "clone")
	git(t, dir, "clone", "--no-local", dir, clone)
	sound(t, clone)
	assert.Equal(t, agenttest.GraphJSON(t, l), agenttest.GraphJSON(t, agenttest.Open(t, clone, ledger.Options{})))
	withoutGit(t, func() {
		assert.Equal(t, agenttest.GraphJSON(t, l), agenttest.GraphJSON(t, restore(t, ledger.Source{URL: dir})))
	})
}

// Git names a new pack before its index, so a commit can meet one during any repack or fetch.
func TestAPackWithNoIndexYetIsPassedOver(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	run := start(t, l, "")
	git(t, dir, "gc", "--quiet")
	write(t, dir, ".git/objects/pack/pack-"+strings.Repeat("1", 40)+".pack", "PACK")
	assert.NoError(t, errOf(run.Finish(t.Context(), "done")))
}
