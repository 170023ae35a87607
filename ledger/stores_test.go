package ledger_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/storetest"
	"github.com/foldlog/foldlog/ledger"
)

// embedding is a wrapper that only embeds its store.
type embedding struct{ eventlog.Store }

// watching also wraps the writer, and calls a function before each append.
type watching struct {
	eventlog.Store
	onAppend func()
}

type watchingWriter struct {
	eventlog.Writer
	onAppend func()
}

func (s watching) Lock(ctx context.Context) (eventlog.Writer, error) {
	w, err := s.Store.Lock(ctx)
	return watchingWriter{w, s.onAppend}, err
}

func (w watchingWriter) Append(ctx context.Context, s eventlog.Stream, end eventlog.Cursor, lines []byte) (eventlog.Cursor, error) {
	w.onAppend()
	return w.Writer.Append(ctx, s, end, lines)
}

// detached keeps the caller's context from the store beneath it.
type detached struct{ eventlog.Store }

func (s detached) Unwrap() eventlog.Store { return s.Store }

func (s detached) Lock(context.Context) (eventlog.Writer, error) {
	return s.Store.Lock(context.Background())
}

// over opens a ledger on a wrapped repo whose policy denies tasks.
func over(t *testing.T, wrap func(eventlog.Store) eventlog.Store) *ledger.Ledger {
	t.Helper()
	first := agenttest.New(t, ledger.Options{Agent: "builder"})
	commitRule(t, first, "policies.toml", rule("create_node", "deny", `kind = "task"`))
	repo, err := gitstore.Open(first.Repo().Dir(), gitstore.Options{})
	require.NoError(t, err)
	l, err := ledger.New(t.Context(), wrap(repo), ledger.Options{})
	require.NoError(t, err)
	return agenttest.Keep(t, l)
}

func TestTheRepoPassesTheStoreSuite(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) eventlog.Store {
		repo, err := gitstore.Init(t.Context(), t.TempDir(), gitstore.Layout{}, gitstore.Options{})
		require.NoError(t, err)
		return repo
	})
}

func TestAWrappedRepoKeepsItsRulesCommitsAndContent(t *testing.T) {
	t.Parallel()
	appends := 0
	for name, wrap := range map[string]func(eventlog.Store) eventlog.Store{
		"embedded":        func(s eventlog.Store) eventlog.Store { return embedding{s} },
		"its writer too":  func(s eventlog.Store) eventlog.Store { return embedding{watching{s, func() { appends++ }}} },
		"by Unwrap alone": func(s eventlog.Store) eventlog.Store { return detached{s} },
	} {
		t.Run(name, func(t *testing.T) {
			l, ctx := over(t, wrap), t.Context()
			assert.Equal(t, "builder", l.Actor().ID)
			run, err := l.StartRun(ctx, ledger.RunSpec{ID: "run", Task: "work"})
			require.NoError(t, err)
			require.ErrorIs(t, errOf(run.RecordTask(ctx, ledger.Task{Title: "denied"})), ledger.ErrDenied)
			a, err := run.AttachContent(ctx, "run", ledger.Artifact{Kind: "log"}, strings.NewReader("kept"))
			require.NoError(t, err)
			commit, err := run.Finish(ctx, "done")
			require.NoError(t, err)
			assert.Equal(t, "kept", agenttest.Git(t, l.Repo().Dir(), "show", commit+":"+a.URI))
		})
	}
	assert.Equal(t, 3, appends, "every line goes through the wrapper")
}

func TestAWrapperThatHidesTheRulesIsRefused(t *testing.T) {
	t.Parallel()
	l := over(t, func(s eventlog.Store) eventlog.Store { return watching{detached{s}, func() {}} })
	assert.ErrorContains(t, errOf(l.RecordGoal(t.Context(), ledger.Goal{Title: "unchecked"})), "hides the writer")
	assert.Empty(t, logOf(t, l))
}

func TestContentIsDurableOrRefused(t *testing.T) {
	t.Parallel()
	ctx, root, local := t.Context(), t.TempDir(), t.TempDir()
	open := func(wrap func(eventlog.Store) eventlog.Store) *ledger.Ledger {
		l, err := ledger.New(ctx, wrap(eventlog.OpenFiles(root, eventlog.FilesOptions{Local: local})), ledger.Options{})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, l.Close()) })
		return l
	}
	own := open(func(s eventlog.Store) eventlog.Store { return watching{s, func() {}} }) // it has only what eventlog.Store asks for
	require.NoError(t, errOf(own.RecordGoal(ctx, ledger.Goal{ID: "goal", Title: "kept"})))
	require.ErrorContains(t, errOf(own.AttachContent(ctx, "goal", ledger.Artifact{Kind: "log"}, strings.NewReader("text"))), "keeps no attached content")
	assert.Empty(t, nodeOf(t, own, "goal").Artifacts)

	bare := func(s eventlog.Store) eventlog.Store { return s }
	a, err := open(bare).AttachContent(ctx, "goal", ledger.Artifact{Kind: "log"}, strings.NewReader("text"))
	require.NoError(t, err)
	data, err := open(bare).Content(a)
	require.NoError(t, err)
	assert.Equal(t, "text", string(data))
}

func TestReadersGetTheDurableGraphDuringAWrite(t *testing.T) {
	t.Parallel()
	var l *ledger.Ledger
	var seen []int
	read := func() { // a reader that waited for this write would wait for ever
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		g, err := l.Graph(ctx)
		require.NoError(t, err)
		seen = append(seen, g.Events())
	}
	l = over(t, func(s eventlog.Store) eventlog.Store { return watching{s, read} })
	l.AddProjection("digest.md", func(context.Context, eventlog.Reader) ([]byte, error) {
		read()
		return nil, nil
	})
	run, err := l.StartRun(t.Context(), ledger.RunSpec{Task: "work"})
	require.NoError(t, err)
	require.NoError(t, errOf(run.Finish(t.Context(), "done")))
	assert.Equal(t, []int{0, 2, 4}, seen, "before each of two fsyncs, and then before the commit")
}

// stalling is a store whose reads wait while its mutex is held.
type stalling struct {
	eventlog.Store
	mu      *sync.Mutex
	reading chan struct{}
}

func (s stalling) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	if !s.mu.TryLock() {
		s.reading <- struct{}{}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	return s.Store.Read(ctx, stream, from, visit)
}

func TestAReaderBehindASlowOneHonoursItsDeadline(t *testing.T) {
	t.Parallel()
	store := stalling{eventlog.NewMemory(), new(sync.Mutex), make(chan struct{})}
	l, err := ledger.New(t.Context(), store, ledger.Options{})
	require.NoError(t, err)
	defer l.Close()
	store.mu.Lock()
	defer store.mu.Unlock()
	go func() { _, _ = l.Graph(t.Context()) }()
	<-store.reading
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, errOf(l.Graph(ctx)), context.DeadlineExceeded)
}
