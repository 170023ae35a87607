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
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

const factsPath = "memory/facts.jsonl"

func (f *fleet) tip() string { return git(f.t, f.remote, "rev-parse", "main") }

// refuses asserts that a sync fails and moves neither side's branch, and returns the error with its remedies.
func (f *fleet) refuses(l *ledger.Ledger, prefer gitstore.Side, want error) string {
	f.t.Helper()
	here, there := git(f.t, l.Repo().Dir(), "rev-parse", "HEAD"), f.tip()
	_, err := l.Sync(f.t.Context(), gitstore.SyncOptions{Prefer: prefer})
	require.ErrorIs(f.t, err, want)
	assert.Equal(f.t, here, git(f.t, l.Repo().Dir(), "rev-parse", "HEAD"))
	assert.Equal(f.t, there, f.tip())
	return remedy.Explain(err)
}

func appendTo(t *testing.T, dir, name, lines string) {
	t.Helper()
	write(t, dir, name, read(t, dir, name)+lines)
}

func TestSyncNeverPublishesARemoval(t *testing.T) {
	t.Parallel()
	revert := func(t *testing.T, dir string) { git(t, dir, "revert", "--no-edit", "HEAD") }
	for name, c := range map[string]struct {
		remove             func(t *testing.T, dir string)
		published, diverge bool
	}{
		"a revert of what is published":     {remove: revert, published: true},
		"a revert of what is not":           {remove: revert},
		"a revert while the remote went on": {remove: revert, published: true, diverge: true},
		"an edited record": {published: true, remove: func(t *testing.T, dir string) {
			edit(t, dir, logPath, "in seed", "elsewhere")
			git(t, dir, "commit", "--quiet", "-am", "reword")
		}},
		"deleted content": {published: true, remove: func(t *testing.T, dir string) {
			git(t, dir, "rm", "--quiet", "-r", "artifacts")
			git(t, dir, "commit", "--quiet", "-m", "save space")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, f := t.Context(), newFleet(t, ledger.Options{})
			l := f.clone()
			attached, err := l.AttachContent(ctx, "g", ledger.Artifact{Kind: "log"}, strings.NewReader("output"))
			require.NoError(t, err)
			workRun(t, l, "kept")
			if c.published {
				mustSync(t, l)
			}
			if c.diverge {
				mustSync(t, f.first)
				workRun(t, f.first, "theirs")
				mustSync(t, f.first)
			}
			c.remove(t, l.Repo().Dir())
			assert.Contains(t, f.refuses(l, "", ledger.ErrConflict), "--prefer theirs")
			f.refuses(l, gitstore.Ours, ledger.ErrConflict)
			require.NoError(t, errOf(l.Sync(ctx, gitstore.SyncOptions{Prefer: gitstore.Theirs})))

			restored := f.clone()
			assert.Equal(t, agenttest.GraphJSON(t, l), agenttest.GraphJSON(t, restored))
			assert.Contains(t, agenttest.GraphJSON(t, restored), "in kept")
			assert.NotContains(t, read(t, restored.Repo().Dir(), logPath), "elsewhere")
			assert.NoError(t, errOf(restored.Content(attached)))
		})
	}
}

func TestUndoingOurRemovalSendsBackNothingThatWasForcedAway(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	l, dir := f.first, f.first.Repo().Dir()
	workRun(t, l, "unwanted")
	mustSync(t, l)
	git(t, dir, "commit", "--quiet", "--amend", "-m", "the same records in another commit")
	git(t, dir, "revert", "--no-edit", "HEAD")
	git(t, f.remote, "push", "--quiet", "--force", ".", "main~1:main")
	workRun(t, l, "later")
	require.NoError(t, errOf(l.Sync(t.Context(), gitstore.SyncOptions{Prefer: gitstore.Theirs})))
	published := git(t, f.remote, "show", "main:"+logPath)
	assert.Contains(t, published, "later")
	assert.NotContains(t, published, "unwanted")
}

func TestARemoteThatCannotServeGetsTrueAdvice(t *testing.T) {
	t.Parallel()
	l, dir := newAgent(t)
	bundle, workTree := filepath.Join(t.TempDir(), "agent.bundle"), t.TempDir()
	git(t, dir, "bundle", "create", "--quiet", bundle, "--all")
	git(t, dir, "clone", "--quiet", ".", workTree)
	other := initIn(t, filepath.Join(t.TempDir(), "someone-else"), ledger.Options{})
	git(t, dir, "remote", "add", "origin", bundle)
	workRun(t, l, "new")
	for url, cause := range map[string]string{bundle: "git bundle", workTree: "checked out", other.Repo().Dir(): "someone-else"} {
		git(t, dir, "remote", "set-url", "origin", url)
		_, err := l.Sync(t.Context(), gitstore.SyncOptions{Resend: true})
		assert.ErrorContains(t, err, cause)
		assertRemedy(t, err, "git remote set-url origin")
	}
}

func TestSyncLeavesOutARemovalThatWasUndone(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	dir := f.first.Repo().Dir()
	git(t, dir, "revert", "--no-edit", "HEAD")
	git(t, dir, "revert", "--no-edit", "HEAD")
	workRun(t, f.first, "later")
	want := read(t, dir, logPath)
	assert.Equal(t, 1, mustSync(t, f.first).Sent)
	assert.Equal(t, want, read(t, f.clone().Repo().Dir(), logPath))
}

func TestSyncPassesOnNoDamageButItsRepair(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{factsPath: "<<<<<<< HEAD\n", logPath: "[1]\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, dir := newFleet(t, ledger.Options{}), t.TempDir()
			// A repair of committed damage fails check 4, so these clones are not checked.
			clone := func(dir string) *ledger.Ledger {
				l, err := ledger.Restore(t.Context(), ledger.Source{URL: f.remote}, dir, ledger.Options{})
				require.NoError(t, err)
				t.Cleanup(func() { _ = l.Close() })
				return l
			}
			careless, reader := clone(dir), clone(t.TempDir())
			appendTo(t, dir, name, damage)
			git(t, dir, "commit", "--quiet", "-am", "by hand")
			f.refuses(careless, "", ledger.ErrDamaged)

			git(t, dir, "push", "--quiet")
			assert.Contains(t, f.refuses(reader, gitstore.Theirs, ledger.ErrDamaged), name+" of origin/main")
			require.NoError(t, errOf(careless.Repo().Repair(t.Context())))
			mustSync(t, careless)
			assert.Equal(t, 2, mustSync(t, reader).Received)
			assert.NotContains(t, read(t, reader.Repo().Dir(), name), damage)
		})
	}
}

func TestSyncDoesNotSendBackWhatWasForcedAway(t *testing.T) {
	t.Parallel()
	type hook func(t *testing.T, l *ledger.Ledger)
	pull := func(t *testing.T, l *ledger.Ledger) {
		git(t, l.Repo().Dir(), "pull", "--quiet", "--no-rebase", "--no-edit")
	}
	sync := func(t *testing.T, l *ledger.Ledger) { mustSync(t, l) }
	fetch := func(t *testing.T, l *ledger.Ledger) { git(t, l.Repo().Dir(), "fetch", "--quiet") }
	for name, c := range map[string]struct{ receive, afterwards hook }{
		"cloned":          {},
		"cloned, fetched": {afterwards: fetch},
		"pulled, fetched": {receive: pull, afterwards: fetch},
		"pulled in a merge": {receive: func(t *testing.T, l *ledger.Ledger) {
			commitFile(t, l, "notes", "ours")
			pull(t, l)
		}},
		"synced, amended": {receive: sync, afterwards: func(t *testing.T, l *ledger.Ledger) {
			git(t, l.Repo().Dir(), "commit", "--quiet", "--amend", "-m", "reworded")
		}},
		"synced, with no reflog left": {receive: sync, afterwards: func(t *testing.T, l *ledger.Ledger) {
			fetch(t, l)
			git(t, l.Repo().Dir(), "reflog", "expire", "--expire=now", "--all")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, ledger.Options{})
			owner := f.first.Repo().Dir()
			var l *ledger.Ledger
			if c.receive != nil {
				l = f.clone()
			}
			appendTo(t, owner, factsPath, `{"id":"fact_private","text":"private"}`+"\n")
			workRun(t, f.first, "private")
			mustSync(t, f.first)
			if c.receive != nil {
				c.receive(t, l)
			} else {
				l = f.clone()
			}
			git(t, f.remote, "update-ref", "refs/heads/main", "main~1")
			if c.afterwards != nil {
				c.afterwards(t, l)
			}
			workRun(t, l, "own")
			assert.Contains(t, f.refuses(l, "", ledger.ErrConflict), "no longer has 7 records")
			assert.Contains(t, f.refuses(l, gitstore.Ours, ledger.ErrConflict), "--resend")

			require.NoError(t, errOf(l.Sync(t.Context(), gitstore.SyncOptions{Prefer: gitstore.Theirs})))
			assert.Equal(t, []string{"seed", "own"}, closedRuns(t, f.remote))
			assert.NotContains(t, git(t, f.remote, "log", "--patch", "main"), "private")
			assert.Zero(t, mustSync(t, l).Sent)

			f.refuses(f.first, "", ledger.ErrConflict)
			require.NoError(t, errOf(f.first.Sync(t.Context(), gitstore.SyncOptions{Resend: true})))
			assert.Equal(t, []string{"seed", "own", "private"}, closedRuns(t, f.remote))
			assert.Zero(t, mustSync(t, f.first).Sent)
		})
	}
}

func TestStatusForgetsOnlyTheLossThatASyncAccepted(t *testing.T) {
	t.Parallel()
	for _, lostBefore := range []bool{false, true} {
		f := newFleet(t, ledger.Options{})
		l, dir := f.first, f.first.Repo().Dir()
		workRun(t, l, "private")
		mustSync(t, l)
		if lostBefore {
			addGoal(t, l, "reset")
			git(t, dir, "reset", "--hard")
		}
		git(t, f.remote, "update-ref", "refs/heads/main", "main~1")
		require.NoError(t, errOf(l.Sync(t.Context(), gitstore.SyncOptions{Prefer: gitstore.Theirs})))
		assert.Equal(t, lostBefore, lacking(t, l) != "")
		workRun(t, l, "next")
		assert.Equal(t, lostBefore, lacking(t, l) != "")
		git(t, dir, "reset", "--hard", "HEAD~")
		assert.Contains(t, lacking(t, l), "have vanished")
	}
}

func TestTheOwnerSyncsOnAfterAForcedPush(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	workRun(t, f.first, "private")
	mustSync(t, f.first)
	git(t, f.first.Repo().Dir(), "reset", "--quiet", "--hard", "HEAD~1")
	git(t, f.first.Repo().Dir(), "push", "--quiet", "--force")
	workRun(t, f.first, "own")
	mustSync(t, f.first)
	assert.Equal(t, []string{"seed", "own"}, closedRuns(t, f.remote))
}

func TestSyncFollowsAForcedPushThatKeepsEveryRecord(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	owner := f.first.Repo().Dir()
	write(t, owner, "leak.txt", "private")
	workRun(t, f.first, "leaky", "leak.txt")
	mustSync(t, f.first)
	l := f.clone()
	git(t, owner, "rm", "--quiet", "leak.txt")
	git(t, owner, "commit", "--quiet", "--amend", "--no-edit")
	git(t, owner, "push", "--quiet", "--force")
	workRun(t, l, "own")
	assert.Empty(t, mustSync(t, l).Clashes)
	assert.Equal(t, []string{"seed", "leaky", "own"}, closedRuns(t, f.remote))
	assert.NotContains(t, git(t, f.remote, "log", "--patch", "main"), "private")
}

func TestSyncAsksBeforeItRevivesABranchButFillsANewRemote(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	side := forkInto(t, f.first, "side", "")
	mustSync(t, side)
	git(t, f.remote, "branch", "-D", "side")
	assert.Contains(t, f.refuses(side, "", ledger.ErrConflict), "deleted from origin")
	require.NoError(t, errOf(side.Sync(t.Context(), gitstore.SyncOptions{Resend: true})))

	require.NoError(t, os.RemoveAll(f.remote))
	git(t, "", "init", "--quiet", "--bare", f.remote)
	assert.Equal(t, 2, mustSync(t, f.first).Sent)
}

func TestSyncOfPartialAndShallowClones(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	git(t, f.remote, "config", "uploadpack.allowFilter", "true")
	for i, option := range []string{"--filter=blob:none", "--filter=tree:0", "--depth=1"} {
		dir := t.TempDir()
		git(t, "", "clone", "--quiet", "--branch=main", option, "file://"+filepath.ToSlash(f.remote), dir)
		l, err := ledger.Open(t.Context(), dir, ledger.Options{})
		require.NoError(t, err)
		defer l.Close()
		attached, err := f.first.AttachContent(t.Context(), "g", ledger.Artifact{Kind: "log"}, strings.NewReader(option))
		require.NoError(t, err)
		workRun(t, f.first, fmt.Sprint("theirs", i))
		mustSync(t, f.first)
		git(t, dir, "fetch", "--quiet")
		workRun(t, l, fmt.Sprint("ours", i))
		assert.Equal(t, 1, mustSync(t, l).Sent)
		assert.NoError(t, errOf(l.Content(attached)))
		assert.Equal(t, git(t, f.remote, "show", "main:"+logPath)+"\n", read(t, dir, logPath))

		git(t, dir, "checkout", "--quiet", "-b", fmt.Sprint("side", i))
		workRun(t, l, "aside")
		mustSync(t, l)
	}
}

func TestASHA256RemoteGetsTrueAdvice(t *testing.T) {
	l, dir := newAgent(t)
	remote := filepath.Join(t.TempDir(), "remote.git")
	git(t, "", "init", "--quiet", "--bare", "--object-format=sha256", remote)
	git(t, dir, "remote", "add", "origin", remote)
	advised := func(err error) {
		t.Helper()
		require.ErrorIs(t, err, ledger.ErrInvalid)
		assert.ErrorContains(t, err, "SHA-256")
		assert.NotContains(t, err.Error(), "later sync")
		assert.Contains(t, eventlog.Remedies(err)[0].Command, "--object-format=sha1")
	}
	sync := func() { advised(errOf(l.Sync(t.Context(), gitstore.SyncOptions{}))) }
	restore := func() {
		advised(errOf(ledger.Restore(t.Context(), ledger.Source{URL: remote}, t.TempDir(), ledger.Options{})))
	}
	sync()
	other := t.TempDir()
	git(t, other, "init", "--quiet", "--object-format=sha256")
	git(t, other, "commit", "--quiet", "--allow-empty", "-m", "first")
	git(t, other, "push", "--quiet", remote, "main")
	sync()
	restore()
	withoutGit(t, sync)
	withoutGit(t, restore)
}

func TestAnIDRepeatedInSharedHistoryBlocksNoSync(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{})
	appendTo(t, f.first.Repo().Dir(), factsPath, `{"id":"twice","text":"one"}`+"\n"+`{"id":"twice","text":"two"}`+"\n")
	workRun(t, f.first, "repeats")
	mustSync(t, f.first)
	l := f.clone()
	git(t, l.Repo().Dir(), "reset", "--quiet", "--soft", "HEAD~1")
	git(t, l.Repo().Dir(), "commit", "--quiet", "-m", "the same lines in another commit")
	workRun(t, l, "own")
	mustSync(t, l)
	assert.Equal(t, 2, strings.Count(read(t, l.Repo().Dir(), factsPath), "twice"))
}

func TestALongReplayKeepsWhatIsCommittedMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFleet(t, ledger.Options{SegmentBytes: 30_000})
	l := f.clone()
	workRun(t, f.first, "theirs")
	mustSync(t, f.first)
	want := []string{"seed", "theirs"}
	next := func(l *ledger.Ledger) {
		want = append(want, fmt.Sprint("ours", len(want)))
		workRun(t, l, want[len(want)-1])
	}
	for range 20 {
		next(l)
	}
	writer := agenttest.Open(t, l.Repo().Dir(), f.opts)
	done := make(chan error, 1)
	go func() { done <- errOf(l.Sync(t.Context(), gitstore.SyncOptions{})) }()
	for len(done) == 0 && len(want) < 80 {
		next(writer)
	}
	require.NoError(t, <-done)
	mustSync(t, l)
	assert.Equal(t, want, closedRuns(t, f.remote))
	sound(t, l.Repo().Dir())
	assert.Equal(t, agenttest.GraphJSON(t, l), agenttest.GraphJSON(t, f.clone()))
}
