package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/briefing"
	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/internal/storetest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

const publisherURL, publisherDir = "FOLDLOG_TEST_PUBLISHER_URL", "FOLDLOG_TEST_PUBLISHER_DIR"

// small makes the tests' logs span several segments.
var small = ledger.Options{Agent: "builder", SegmentBytes: 100 << 10}

func TestMain(m *testing.M) {
	if url := os.Getenv(workerURL); url != "" {
		work(url)
		return
	}
	if url := os.Getenv(publisherURL); url != "" {
		ctx := context.Background()
		store, err := pgstore.Open(ctx, url, "builder", pgstore.Options{})
		if err != nil {
			log.Fatal(err)
		}
		l, err := ledger.Open(ctx, os.Getenv(publisherDir), small)
		if err == nil {
			_, err = fleet.Publish(ctx, store, l, nil)
		} else if errors.Is(err, ledger.ErrNotFound) {
			_, err = fleet.PublishNew(ctx, store, os.Getenv(publisherDir), small, func(_ string, done, _ int64) {
				fmt.Println(done)
			})
		}
		if err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// site is a repo, an empty database, and a worker on it.
type site struct {
	*testing.T
	url          string
	repo, worker *ledger.Ledger
	store        *pgstore.Store
}

func TestFleet(t *testing.T) {
	server := pgtest.New(t)
	for name, test := range map[string]func(site){
		"a round trip keeps every byte":    roundTrip,
		"divergence is refused":            divergence,
		"a failed load leaves nothing":     failedLoad,
		"a publish can be killed":          killedPublish,
		"also into a new folder":           killedPublishIntoNew,
		"line endings are no divergence":   lineEndings,
		"identity changes beside a worker": identityChange,
		"a row cannot name any file":       strayPath,
	} {
		t.Run(name, func(t *testing.T) {
			s := site{T: t, url: server.Database(t), repo: agenttest.New(t, small)}
			var err error
			s.store, err = pgstore.Open(t.Context(), s.url, "builder", pgstore.Options{Cache: t.TempDir()})
			require.NoError(t, err)
			s.worker, err = ledger.New(t.Context(), s.store, ledger.Options{})
			require.NoError(t, err)
			defer s.worker.Close()
			test(s)
		})
	}
}

func (s site) load() fleet.Loaded {
	s.Helper()
	loaded, err := fleet.Load(s.Context(), s.repo, s.store)
	require.NoError(s, err)
	return loaded
}

func (s site) publish(to *ledger.Ledger) fleet.Published {
	s.Helper()
	published, err := fleet.Publish(s.Context(), s.store, to, nil)
	require.NoError(s, err)
	return published
}

// run records a finished run of six events, with about so many kilobytes.
func (s site) run(l *ledger.Ledger, id string, kilobytes int) {
	s.Helper()
	run, err := l.StartRun(s.Context(), ledger.RunSpec{ID: ledger.ID(id), Task: "work"})
	require.NoError(s, err)
	_, err = run.RecordObservation(s.Context(), ledger.Observation{Title: "seen", Summary: strings.Repeat("word ", kilobytes*100)})
	require.NoError(s, err)
	_, err = run.Finish(s.Context(), "done")
	require.NoError(s, err)
}

func (s site) text(r eventlog.Reader) string {
	s.Helper()
	text, _, err := storetest.Read(s.Context(), r, eventlog.Events, eventlog.Cursor{})
	require.NoError(s, err)
	return text
}

func (s site) boundaries(l *ledger.Ledger) []string {
	return strings.Fields(agenttest.Git(s, l.Repo().Dir(), "log", "--reverse", "--format=%(trailers:key=Run-Id,valueonly)"))
}

func roundTrip(s site) {
	for _, id := range []string{"a", "b", "c"} {
		s.run(s.repo, id, 60)
	}
	old, err := s.repo.AttachContent(s.Context(), "a", ledger.Artifact{Kind: "log"}, strings.NewReader("from the repo"))
	require.NoError(s, err)
	loaded := s.load()
	assert.Equal(s, []int{20, 1}, []int{loaded.Events, loaded.Artifacts})
	assert.Equal(s, fleet.Loaded{Agent: "builder", Changed: []string{}, Removed: []string{}, Uncommitted: []string{}}, s.load())

	s.run(s.worker, "d", 300)
	s.run(s.worker, "e", 1)
	added, err := s.worker.AttachContent(s.Context(), "e", ledger.Artifact{Kind: "log"}, strings.NewReader("from a worker"))
	require.NoError(s, err)
	assert.Zero(s, s.load().Events, "the store may be ahead")
	published := s.publish(s.repo)
	assert.Equal(s, []int{14, 2, 1}, []int{published.Events, published.Runs, published.Artifacts})
	assert.Equal(s, fleet.Published{Agent: "builder", Unloaded: []string{}}, s.publish(s.repo))

	dir := filepath.Join(s.TempDir(), "new")
	require.NoError(s, fleet.Create(s.Context(), s.store, dir, gitstore.Options{}))
	fresh := agenttest.Open(s, dir, small)
	s.publish(fresh)
	for _, l := range []*ledger.Ledger{s.repo, fresh} {
		assert.True(s, s.text(s.store) == s.text(l.Store()))
		assert.Equal(s, []string{"a", "b", "c", "d", "e"}, s.boundaries(l))
		assert.Empty(s, agenttest.Git(s, l.Repo().Dir(), "status", "--porcelain"))
		assert.FileExists(s, filepath.Join(l.Repo().Dir(), eventlog.SegmentPath(1)))
		for _, artifact := range []ledger.Artifact{old, added} {
			_, err := l.Content(artifact)
			assert.NoError(s, err)
		}
	}
}

func divergence(s site) {
	s.run(s.repo, "shared", 1)
	s.load()
	s.run(s.repo, "ours", 1)
	_, err := fleet.Publish(s.Context(), s.store, s.repo, nil)
	assert.ErrorContains(s, err, "6 lines that the store lacks")

	s.run(s.worker, "theirs", 1)
	repo, store := s.text(s.repo.Store()), s.text(s.store)
	_, err = fleet.Publish(s.Context(), s.store, s.repo, nil)
	assert.ErrorIs(s, err, eventlog.ErrConflict)
	assert.ErrorContains(s, err, "diverged at line 7")
	_, err = fleet.Load(s.Context(), s.repo, s.store)
	assert.ErrorContains(s, err, "diverged at line 7")
	assert.Equal(s, []string{repo, store}, []string{s.text(s.repo.Store()), s.text(s.store)})

	_, err = fleet.Load(s.Context(), agenttest.New(s, ledger.Options{Agent: "another"}), s.store)
	assert.ErrorContains(s, err, `is the agent "another"`)
}

func failedLoad(s site) {
	s.run(s.repo, "a", 1)
	artifact, err := s.repo.AttachContent(s.Context(), "a", ledger.Artifact{Kind: "log"}, strings.NewReader("whole"))
	require.NoError(s, err)
	agenttest.Write(s, s.repo.Repo().Dir(), artifact.URI, "edited")
	defer agenttest.Write(s, s.repo.Repo().Dir(), artifact.URI, "whole")
	_, err = fleet.Load(s.Context(), s.repo, s.store)
	assert.ErrorIs(s, err, eventlog.ErrDamaged)
	agents, err := s.store.Agents(s.Context())
	require.NoError(s, err)
	assert.Empty(s, agents)
	assert.Empty(s, s.text(s.store))
}

func killedPublish(s site) {
	s.load()
	var want []string
	for n := range 24 {
		want = append(want, fmt.Sprint("run", n))
		s.run(s.worker, want[n], 40)
	}
	dir := s.repo.Repo().Dir()
	journal := func() int { return strings.Count(agenttest.Read(s, dir, "journal/JOURNAL.md"), "\n## ") }
	for kill := range 5 {
		cmd := exec.CommandContext(s.Context(), os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), publisherURL+"="+s.url, publisherDir+"="+dir), os.Stderr
		goal := min(journal()+3, len(want))
		require.NoError(s, cmd.Start())
		require.Eventually(s, func() bool { return journal() >= goal }, time.Minute, time.Millisecond)
		time.Sleep(time.Duration(kill) * time.Millisecond) // to fall on different steps of a commit
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	s.publish(s.repo)
	assert.Equal(s, want, s.boundaries(s.repo))
	assert.Equal(s, len(want), journal())
	assert.True(s, s.text(s.store) == s.text(s.repo.Store()))
	assert.Empty(s, agenttest.Git(s, dir, "status", "--porcelain"))
}

func killedPublishIntoNew(s site) {
	s.load()
	for n := range 12 {
		s.run(s.worker, fmt.Sprint("run", n), 40)
	}
	dir := filepath.Join(s.TempDir(), "builder")
	cmd := exec.CommandContext(s.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), publisherURL+"="+s.url, publisherDir+"="+dir), os.Stderr
	progress, err := cmd.StdoutPipe()
	require.NoError(s, err)
	require.NoError(s, cmd.Start())
	_, err = progress.Read(make([]byte, 1))
	require.NoError(s, err)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()

	if _, err := ledger.Open(s.Context(), dir, small); errors.Is(err, ledger.ErrNotFound) {
		_, err = fleet.PublishNew(s.Context(), s.store, dir, small, nil)
		require.NoError(s, err)
	}
	assert.True(s, s.text(s.store) == s.text(agenttest.Open(s, dir, small).Store()), "it is whole, or was absent and is now")
}

func lineEndings(s site) {
	s.run(s.repo, "a", 1)
	s.load()
	s.run(s.worker, "b", 1)
	agenttest.Git(s, s.repo.Repo().Dir(), "rm", "--quiet", ".gitattributes")
	agenttest.Git(s, s.repo.Repo().Dir(), "commit", "--quiet", "-m", "as another runtime would have it")
	dir := filepath.Join(s.TempDir(), "windows")
	agenttest.Git(s, s.TempDir(), "clone", "--quiet", "--config", "core.autocrlf=true", s.repo.Repo().Dir(), dir)
	require.Contains(s, agenttest.Read(s, dir, string(eventlog.Events)), "\r\n")
	assert.Equal(s, 6, s.publish(agenttest.Open(s, dir, small)).Events)
	assert.Equal(s, s.text(s.store), agenttest.Git(s, dir, "show", "HEAD:"+string(eventlog.Events))+"\n")
}

func identityChange(s site) {
	s.load()
	ctx, stop := context.WithCancel(s.Context())
	var wg sync.WaitGroup
	other, err := pgstore.Open(ctx, s.url, "builder", pgstore.Options{Cache: s.TempDir()})
	require.NoError(s, err)
	defer other.Close()
	wg.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			_, err := storetest.Append(s.Context(), other, eventlog.Events, storetest.Pair(n))
			assert.NoError(s, err)
		}
	})
	agenttest.Write(s, s.repo.Repo().Dir(), "identity/IDENTITY.md", "A narrower remit.\n")
	_, err = fleet.UpdateIdentity(s.Context(), s.store, s.repo, "maintainer", "less to do")
	stop()
	wg.Wait()
	require.NoError(s, err)

	told, err := briefing.Now(s.Context(), s.worker, briefing.DefaultBudget)
	require.NoError(s, err)
	assert.Contains(s, told, "> A narrower remit.\n")
	s.publish(s.repo)
	assert.Contains(s, s.text(s.store), "less to do")
	assert.True(s, s.text(s.store) == s.text(s.repo.Store()))
}

func strayPath(s site) {
	s.load()
	_, err := pgtest.Exec(s, s.url, `INSERT INTO foldlog.files (agent, path, revision, data, declared) VALUES ('builder', 'notes/stray', 1, 'x', true)`)
	require.NoError(s, err)
	_, err = fleet.Publish(s.Context(), s.store, s.repo, nil)
	assert.ErrorIs(s, err, eventlog.ErrInvalid)
	assert.NoFileExists(s, filepath.Join(s.repo.Repo().Dir(), "notes", "stray"))
}
