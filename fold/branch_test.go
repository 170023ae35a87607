package fold_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
)

// segmented writes a log that starts a new segment after each number of events.
func segmented(t require.TestingT, root string, events []eventlog.Event, cuts ...int) *eventlog.Files {
	require.NoError(t, os.RemoveAll(root))
	require.NoError(t, os.MkdirAll(filepath.Join(root, "state", "events"), 0o777))
	start := 0
	for n, end := range append(cuts, len(events)) {
		require.NoError(t, os.WriteFile(filepath.Join(root, eventlog.SegmentPath(n)), []byte(linesOf(events[start:end])), 0o666))
		start = end
	}
	return eventlog.OpenFiles(root, eventlog.FilesOptions{
		Local: filepath.Join(root, "local"), SegmentBytes: 1, Segmented: func() (bool, error) { return true, nil },
	})
}

func TestABranchEqualsAFoldOfItsWholeLog(t *testing.T) {
	ctx, dir := context.Background(), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		pick := seeded(rapid.Uint64().Draw(t, "seed"))
		shared := pick.grow(nil, 1+pick(40))
		cuts := []int{pick(len(shared)), len(shared)}
		ours := segmented(t, filepath.Join(dir, "ours"), pick.grow(slices.Clip(shared), pick(30)), cuts...)
		theirs := segmented(t, filepath.Join(dir, "theirs"), pick.grow(slices.Clip(shared), pick(30)), cuts...)
		defer ours.Close()
		defer theirs.Close()
		opts := fold.Options{Cache: filepath.Join(dir, "ours", "cache")}
		saved := fold.NewFolder(ours, opts)
		update(t, saved)
		require.NoError(t, saved.Save())

		trunk := update(t, fold.NewFolder(ours, opts))
		before := answers(t, trunk)
		whole, err := fold.Log(ctx, theirs)
		require.NoError(t, err)
		branch, err := trunk.Branch(ctx, theirs, 1+pick(2))
		require.NoError(t, err)
		again, err := branch.Branch(ctx, theirs, 1+pick(2))
		require.NoError(t, err)
		for _, g := range []*fold.Graph{branch, again} {
			require.Equal(t, answersWithoutWarnings(t, whole), answersWithoutWarnings(t, g))
			require.Equal(t, fold.Diff(trunk, whole), fold.Diff(trunk, g))
		}
		require.Equal(t, before, answers(t, trunk))

		_, err = trunk.Branch(ctx, theirs, 3)
		require.ErrorIs(t, err, eventlog.ErrReplaced)
	})
}

func TestAnOriginNamesTheSegmentThatAnAppendStarted(t *testing.T) {
	ctx, pick := context.Background(), seeded(1)
	first := pick.grow(nil, 3)
	lines := []byte(linesOf(pick.grow(first, 3)[len(first):]))
	store := segmented(t, filepath.Join(t.TempDir(), "repo"), first)
	defer store.Close()
	folder := fold.NewFolder(store, fold.Options{})
	update(t, folder)
	w, err := store.Lock(ctx)
	require.NoError(t, err)
	defer func() { require.NoError(t, w.Unlock()) }()
	g, err := folder.Stage(lines)
	require.NoError(t, err)
	end, err := w.Append(ctx, eventlog.Events, folder.End(), lines)
	require.NoError(t, err)
	folder.Appended(end)

	old, _ := g.EventAt(len(first))
	appended, _ := g.EventAt(len(first) + 1)
	require.Equal(t, []int{0, 1}, []int{old.Segment, appended.Segment})
}
