package gitstore_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

// These tests run ordinary git commands beside an agent.

func addGoal(t *testing.T, l *ledger.Ledger, id ledger.ID) {
	t.Helper()
	require.NoError(t, errOf(l.RecordGoal(t.Context(), ledger.Goal{ID: id, Title: "a goal"})))
}

func commitAll(t *testing.T, l *ledger.Ledger) {
	t.Helper()
	require.NoError(t, errOf(l.Commit(t.Context())))
}

// lacking returns the warnings of a status that says a restore would lack something, and else nothing.
func lacking(t *testing.T, l *ledger.Ledger) string {
	t.Helper()
	status, err := l.Repo().Status()
	require.NoError(t, err)
	if !status.Incomplete {
		return ""
	}
	return strings.Join(status.Warnings, "\n")
}

func assertRemedy(t *testing.T, err error, command string) {
	t.Helper()
	require.Error(t, err)
	assert.Contains(t, remedy.Explain(err), command)
	assert.NotContains(t, err.Error(), command, "a message names no command")
}

func assertRestoresWhole(t *testing.T, l *ledger.Ledger) *ledger.Ledger {
	t.Helper()
	restored := restore(t, ledger.Source{URL: l.Repo().Dir()})
	assert.Equal(t, agenttest.GraphJSON(t, l), agenttest.GraphJSON(t, restored))
	return restored
}

func TestHousekeepingStopsNothing(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	for _, command := range []string{
		"maintenance run --task=loose-objects", "maintenance run --task=loose-objects", "maintenance run --task=incremental-repack",
		"maintenance run --task=commit-graph", "pack-refs --all", "update-index --split-index", "update-index --index-version=4",
	} {
		git(t, dir, strings.Fields(command)...)
		wholeRun(t, l)
	}
	sound(t, dir)
	assertRestoresWhole(t, l)
}

func TestAClonesBorrowedObjectsAreFound(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	wholeRun(t, l)
	middle, last := t.TempDir(), t.TempDir()
	git(t, middle, "clone", "--shared", dir, ".")
	git(t, last, "clone", "--shared", middle, ".")
	relative, err := filepath.Rel(filepath.Join(last, ".git/objects"), filepath.Join(middle, ".git/objects"))
	require.NoError(t, err)
	write(t, last, ".git/objects/info/alternates", "# through another borrower\n"+relative+"\n")
	require.NoError(t, writeTo(t, last))
	sound(t, last)

	require.NoError(t, os.RemoveAll(middle))
	err = writeTo(t, last)
	require.ErrorContains(t, err, filepath.Join(filepath.Base(middle), ".git/objects")+", which is gone")
	assertRemedy(t, err, "foldlog restore")
}

func TestAStoppedMergeOfTheLogCanBeUndone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	l := f.clone()
	workRun(t, f.first, "theirs")
	mustSync(t, f.first)
	workRun(t, l, "ours")
	dir := l.Repo().Dir()
	git(t, dir, "fetch")
	_, merged := tryGit(dir, "merge", "origin/main")
	require.False(t, merged)
	assertRemedy(t, errOf(l.Graph(t.Context())), "merge --abort")
	git(t, dir, "merge", "--abort")
	mustSync(t, l)
	assert.Equal(t, []string{"seed", "theirs", "ours"}, closedRuns(t, f.remote))
}

func TestNoWriteWhileGitIsStoppedHalfway(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	addGoal(t, l, "g")
	commitAll(t, l)
	for _, branch := range []string{"side", "main"} {
		git(t, dir, "checkout", "-B", branch, "main")
		write(t, dir, "notes", branch)
		git(t, dir, "add", "notes")
		git(t, dir, "commit", "-m", branch)
	}
	patch := filepath.Join(t.TempDir(), "patch")
	write(t, "", patch, git(t, dir, "format-patch", "--stdout", "-1", "side")+"\n")
	for _, c := range [][2]string{
		{"rebase side", "rebase --abort"}, {"merge side", "merge --abort"}, {"cherry-pick side", "cherry-pick --abort"},
		{"revert --no-commit HEAD", "revert --abort"}, {"am " + patch, "am --abort"}, {"bisect start", "bisect reset"},
	} {
		stop := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com"}, strings.Fields(c[0])...)...)
		stop.Dir = dir
		_ = stop.Run() // most stop at a conflict
		err := errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: "lost on abort"}))
		require.ErrorIs(t, err, ledger.ErrConflict, c[0])
		assertRemedy(t, err, c[1])
		assert.ErrorIs(t, errOf(l.AttachContent(t.Context(), "g", ledger.Artifact{Kind: "log"}, strings.NewReader("x"))), ledger.ErrConflict)
		git(t, dir, strings.Fields(c[1])...)
		sound(t, dir)
	}
	wholeRun(t, l)
}

func TestACheckoutWithoutTheLogIsNoEmptyAgent(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	wholeRun(t, l)
	for option, mend := range map[string]string{"--sparse": "sparse-checkout disable", "--no-checkout": "checkout HEAD -- ."} {
		clone := t.TempDir()
		git(t, clone, "clone", option, dir, ".")
		assertRemedy(t, writeTo(t, clone), mend)
		git(t, clone, strings.Fields(mend)...)
		require.NoError(t, writeTo(t, clone))
		assert.Len(t, closedRuns(t, clone), 2)
	}
	require.NoError(t, os.Remove(filepath.Join(dir, logPath)))
	assertRemedy(t, errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: "on nothing"})), "foldlog repair")
	require.NoError(t, errOf(l.Repo().Repair(t.Context())))
	sound(t, dir)
}

func TestASparseCheckoutDeletesNothing(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	write(t, dir, "skills/shown/notes.md", "one")
	write(t, dir, "skills/hidden/notes.md", "two")
	wholeRun(t, l, "skills")
	git(t, dir, "sparse-checkout", "set", "--cone", ".agent", "identity", "journal", "memory", "state", "skills/shown")
	write(t, dir, "skills/shown/notes.md", "three")
	wholeRun(t, l, "skills")
	assert.Equal(t, "two", git(t, dir, "show", "HEAD:skills/hidden/notes.md"))
	sound(t, dir)
}

func TestAPartialCloneNamesTheFetchThatItNeeds(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	wholeRun(t, l)
	git(t, dir, "branch", "earlier")
	wholeRun(t, l)
	wholeRun(t, l)
	git(t, dir, "config", "uploadpack.allowFilter", "true")
	clone := t.TempDir()
	git(t, clone, "clone", "--no-local", "--filter=blob:none", dir, ".")
	partial := agenttest.Open(t, clone, ledger.Options{})
	require.NoError(t, partial.Switch(t.Context(), "earlier"))
	require.NoError(t, partial.Switch(t.Context(), "main"))
	assertRemedy(t, errOf(partial.Repo().Audit(t.Context())), "fetch --refetch --no-filter")
	git(t, clone, "fetch", "--refetch", "--no-filter")
}

func TestAPartialCloneMerges(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	git(t, dir, "switch", "--create", "bolder")
	wholeRun(t, l)
	git(t, dir, "switch", "main")
	git(t, dir, "config", "uploadpack.allowFilter", "true")
	clone := t.TempDir()
	git(t, clone, "clone", "--no-local", "--filter=blob:none", dir, ".")
	merged, err := agenttest.Open(t, clone, ledger.Options{}).Merge(t.Context(), ledger.MergeSpec{Branch: "origin/bolder"})
	require.NoError(t, err)
	assert.Len(t, merged.Runs, 1)
	git(t, clone, "fetch", "--refetch", "--no-filter")
}

func TestUnknownRepositoryFormatsTakeNoWrites(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		"[extensions]\nfuture = true":         `"future"`,
		"[extensions]\nrefStorage = reftable": "refs migrate",
		"repositoryformatversion = 2":         "version 2",
	} {
		_, dir := toDamage(t)
		write(t, dir, ".git/config", "[core]\nrepositoryformatversion = 1\n"+config)
		err := writeTo(t, dir)
		require.Error(t, err)
		assert.Contains(t, remedy.Explain(err), want)
		assert.Empty(t, read(t, dir, logPath))
	}
}

func TestStatusTellsOfVanishedRecords(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		committed  bool
		lose, mend string
	}{
		"stash":  {lose: "stash", mend: "stash pop"},
		"reset":  {committed: true, lose: "reset --hard HEAD~", mend: "reset --hard ORIG_HEAD"},
		"revert": {committed: true, lose: "revert --no-edit HEAD", mend: "reset --hard HEAD~"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, dir := newAgent(t)
			git(t, dir, "branch", "earlier")
			addGoal(t, l, "g")
			if c.committed {
				commitAll(t, l)
			}
			git(t, dir, strings.Fields(c.lose)...)
			assert.Contains(t, lacking(t, l), "have vanished")
			git(t, dir, strings.Fields(c.mend)...)
			assert.Empty(t, lacking(t, l))
			commitAll(t, l)
			git(t, dir, "checkout", "earlier")
			assert.Empty(t, lacking(t, l), "another branch never had them")
		})
	}
	for _, rename := range []string{"branch --move", "switch --create"} {
		t.Run("after "+rename, func(t *testing.T) {
			t.Parallel()
			l, dir := newAgent(t)
			addGoal(t, l, "g")
			git(t, dir, strings.Fields(rename+" master")...)
			git(t, dir, strings.Fields(rename+" trunk")...)
			git(t, dir, "reset", "--hard")
			assert.Contains(t, lacking(t, l), "on the branch trunk")
		})
	}
	t.Run("stashed before later records", func(t *testing.T) {
		t.Parallel()
		l, dir := newAgent(t)
		addGoal(t, l, "stashed")
		git(t, dir, "stash")
		addGoal(t, l, "later")
		assert.Regexp(t, "`foldlog commit`.*`git stash pop`", lacking(t, l))
		commitAll(t, l)
		tryGit(dir, "stash", "pop") // it stops at a conflict
		assertRemedy(t, errOf(l.Graph(t.Context())), "foldlog repair")
		require.NoError(t, errOf(l.Repo().Repair(t.Context())))
		assert.Empty(t, lacking(t, l))
		commitAll(t, l)
		assertRestoresWhole(t, l)
	})
	t.Run("from the middle", func(t *testing.T) {
		t.Parallel()
		l, dir := newAgent(t)
		addGoal(t, l, "first")
		addGoal(t, l, "second")
		commitAll(t, l)
		write(t, dir, logPath, strings.SplitAfterN(read(t, dir, logPath), "\n", 3)[2])
		git(t, dir, "commit", "--all", "--amend", "--no-edit")
		assert.Contains(t, lacking(t, l), "have vanished")
		wholeRun(t, l)
		assert.Contains(t, lacking(t, l), "have vanished")
	})
	t.Run("later records hide nothing", func(t *testing.T) {
		t.Parallel()
		l, dir := newAgent(t)
		addGoal(t, l, "g")
		git(t, dir, "restore", ".")
		wholeRun(t, l)
		_, receipt, found := strings.Cut(lacking(t, l), "`rm ")
		require.True(t, found)
		require.NoError(t, os.Remove(strings.Trim(receipt, "`.'")))
		wholeRun(t, l)
		assert.Empty(t, lacking(t, l))
	})
}

func TestStatusMissesNoRecordThatWasNeverCommitted(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	for _, id := range []ledger.ID{"first", "second", "third"} {
		addGoal(t, l, id)
	}
	all := read(t, dir, logPath)
	lines := strings.SplitAfter(all, "\n")
	write(t, dir, logPath, strings.Join(append(lines[:2], lines[4:]...), "")) // as `git restore --patch` can
	assert.Contains(t, lacking(t, l), "have vanished")
	commitAll(t, l)
	assert.Contains(t, lacking(t, l), "have vanished")

	_, receipt, _ := strings.Cut(lacking(t, l), "`rm ")
	addGoal(t, l, "later")
	require.NoError(t, os.Remove(strings.Trim(receipt, "`.'")))
	assert.Empty(t, lacking(t, l))
	remaining := read(t, dir, logPath)
	addGoal(t, l, "last")
	last := strings.TrimPrefix(read(t, dir, logPath), remaining)
	git(t, dir, "restore", ".")
	appendTo(t, dir, logPath, last)
	assert.Contains(t, lacking(t, l), "have vanished", "accepting one loss does not hide the next")
}

func TestStatusTellsOfRecordsLeftOnADetachedHead(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	git(t, dir, "checkout", "--quiet", "--detach")
	addGoal(t, l, "committed")
	commitAll(t, l)
	assert.Empty(t, lacking(t, l))
	git(t, dir, "checkout", "--quiet", "main")
	assert.Contains(t, lacking(t, l), "on a detached HEAD")
	git(t, dir, "branch", "kept", "HEAD@{1}")
	assert.Empty(t, lacking(t, l))

	git(t, dir, "checkout", "--quiet", "--detach")
	addGoal(t, l, "uncommitted")
	git(t, dir, "checkout", "--quiet", "--force", "main")
	assert.Contains(t, lacking(t, l), "on a detached HEAD")
}

func TestStatusTellsOfRecordsThatWentWithTheirWorkTree(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	tree := filepath.Join(t.TempDir(), "side")
	git(t, dir, "worktree", "add", "--quiet", tree)
	side, err := ledger.Open(t.Context(), tree, ledger.Options{})
	require.NoError(t, err)
	addGoal(t, side, "g")
	require.NoError(t, side.Close())
	git(t, dir, "worktree", "remove", "--force", tree)
	require.NoError(t, l.Switch(t.Context(), "side"))
	assert.Contains(t, lacking(t, l), "on the branch side")
}

func TestAStashedSegmentIsNotSealed(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{SegmentBytes: 1})
	addGoal(t, l, "first")
	addGoal(t, l, "second")
	git(t, l.Repo().Dir(), "stash")
	assert.Contains(t, lacking(t, l), "have vanished")
	assertRemedy(t, errOf(l.Commit(t.Context())), "git stash pop")
	git(t, l.Repo().Dir(), "stash", "pop")
	commitAll(t, l)
	assertRestoresWhole(t, l)
}

func TestRecordsThatASyncSpreadOverTwoSegmentsAreWatched(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{SegmentBytes: 20_000})
	l := f.clone()
	large := func(l *ledger.Ledger, size int) {
		_, err := l.RecordGoal(t.Context(), ledger.Goal{Title: "large", Summary: strings.Repeat("x ", size/4)})
		require.NoError(t, err)
	}
	large(l, 10_000)
	addGoal(t, l, "last")
	large(f.first, 10_000)
	commitAll(t, f.first)
	mustSync(t, f.first)
	mustSync(t, l)
	git(t, l.Repo().Dir(), "stash")
	assert.Contains(t, lacking(t, l), "have vanished")
	git(t, l.Repo().Dir(), "stash", "pop")
	commitAll(t, l)
	assertRestoresWhole(t, l)
}

func TestRepairKeepsLinesThatComeBackIntoASealedSegment(t *testing.T) {
	t.Parallel()
	for name, builtOn := range map[string]bool{"alone": false, "built on": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, dir := toDamage(t)
			l, err := ledger.Open(t.Context(), dir, ledger.Options{SegmentBytes: 1})
			require.NoError(t, err)
			defer l.Close()
			addGoal(t, l, "first")
			addGoal(t, l, "second")
			if builtOn {
				require.NoError(t, l.Attach(t.Context(), "first", ledger.Artifact{Kind: "link", URI: "https://example.com"}))
			}
			want := agenttest.GraphJSON(t, l)
			git(t, dir, "stash")
			git(t, dir, "add", "--all")
			git(t, dir, "commit", "-m", "by hand")
			git(t, dir, "stash", "pop")

			assert.Contains(t, lacking(t, l), "sealed")
			assertRemedy(t, errOf(l.Commit(t.Context())), "foldlog repair")
			require.NoError(t, errOf(l.Repo().Repair(t.Context())))
			commitAll(t, l)
			assert.Empty(t, lacking(t, l))
			sound(t, dir)
			assert.Equal(t, want, agenttest.GraphJSON(t, l))
			assert.Equal(t, map[bool][]int{true: {4}}[builtOn], failedChecks(t, dir))
		})
	}
}

func TestAttachedContentReachesARestore(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]string{
		"reset":                {"", "reset HEAD~"},
		"soft reset":           {"", "reset --soft HEAD~"},
		"clean":                {"clean -fd"},
		"stash and clean":      {"stash", "clean -fd", "", "stash pop"},
		"git commits the log":  {"", "reset HEAD~", "commit -am log"},
		"git removes the file": {"", "rm -r artifacts", "commit -m tidy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, dir := newAgent(t)
			addGoal(t, l, "g")
			artifact, err := l.AttachContent(t.Context(), "g", ledger.Artifact{Kind: "log"}, strings.NewReader("evidence"))
			require.NoError(t, err)
			for _, step := range steps {
				if step == "" {
					commitAll(t, l)
				} else {
					git(t, dir, strings.Fields(step)...)
				}
			}
			status, err := l.Repo().Status()
			require.NoError(t, err)
			assert.True(t, status.Incomplete || status.UncommittedEvents > 0, "status is not clean")
			commitAll(t, l)
			assert.Empty(t, lacking(t, l))
			sound(t, dir)
			content, err := assertRestoresWhole(t, l).Content(artifact)
			require.NoError(t, err)
			assert.Equal(t, "evidence", string(content))

			write(t, dir, artifact.URI, "altered")
			assert.ErrorIs(t, errOf(l.Commit(t.Context(), "artifacts")), ledger.ErrDenied)
			require.NoError(t, errOf(l.Repo().Repair(t.Context())))
			assert.Equal(t, "evidence", read(t, dir, artifact.URI))
		})
	}
}

func TestLostContentIsToldUntilItIsAttachedAgain(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	addGoal(t, l, "g")
	attach := func() ledger.Artifact {
		artifact, err := l.AttachContent(t.Context(), "g", ledger.Artifact{Kind: "log"}, strings.NewReader("evidence"))
		require.NoError(t, err)
		return artifact
	}
	write(t, dir, attach().URI, "altered in place")
	for range 2 {
		wholeRun(t, l)
		assert.Contains(t, lacking(t, l), "lost or altered")
	}
	assert.Empty(t, git(t, dir, "ls-files", "artifacts"))
	attach()
	commitAll(t, l)
	assert.Empty(t, lacking(t, l))
}

func TestOnlyWhatRepairMendsHasItsRemedy(t *testing.T) {
	t.Parallel()
	_, dir := toDamage(t)
	require.NoError(t, writeTo(t, dir))
	good := read(t, dir, logPath)
	write(t, dir, logPath, "<<<<<<< HEAD\n"+good)
	assertRemedy(t, writeTo(t, dir), "foldlog repair")

	write(t, dir, logPath, strings.Replace(good, `"schema_version":1`, `"schema_version":2`, 1))
	err := writeTo(t, dir)
	require.ErrorIs(t, err, ledger.ErrDamaged)
	assert.Empty(t, eventlog.Remedies(err))
}

func TestTheManifestAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	repo, dir := toDamage(t)
	manifest := read(t, dir, "AGENT.md")
	write(t, dir, "AGENT.md", strings.ReplaceAll(manifest, "\n", " \t\r\n"))
	segmented, err := repo.Segmented()
	require.NoError(t, err)
	assert.True(t, segmented)
	require.NoError(t, errOf(repo.Agent()))

	write(t, dir, "AGENT.md", manifest+strings.Repeat("x", 1<<20))
	assert.ErrorContains(t, writeTo(t, dir), "limit of 1 MiB")
	assert.ErrorContains(t, errOf(gitstore.OpenUnchecked(dir, gitstore.Options{}).Status()), "limit of 1 MiB")
}

func TestAForkThatDiedBeforeItsFolderCanBeRepeated(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	wholeRun(t, l)
	spec := ledger.ForkSpec{Name: "trial", Dir: filepath.Join(t.TempDir(), "trial")}
	write(t, dir, ".git/worktrees", "a file in the way")
	require.Error(t, errOf(l.Fork(t.Context(), spec)))
	require.NotEmpty(t, git(t, dir, "branch", "--list", "trial"))
	assert.NoDirExists(t, spec.Dir)

	require.NoError(t, os.Remove(filepath.Join(dir, ".git/worktrees")))
	require.NoError(t, errOf(l.Fork(t.Context(), spec)))
	sound(t, spec.Dir)
	assert.ErrorIs(t, errOf(l.Fork(t.Context(), ledger.ForkSpec{Name: "trial"})), ledger.ErrExists)
}

func TestStatusSeesALogThatChangedButKeptItsSize(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	workRun(t, l, "first")
	require.Empty(t, lacking(t, l), "and what this one notes must not hide the edit")
	edit(t, dir, logPath, "in first", "in other")
	assert.Contains(t, lacking(t, l), "no longer starts with its committed version")
	git(t, dir, "restore", logPath)
}
