package fold_test

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
)

func seeded(seed uint64) choose { return rand.New(rand.NewPCG(seed, 0)).IntN }

// answers is all that a graph can say of a generated log.
func answers(t require.TestingT, g *fold.Graph) string {
	return answersWithoutWarnings(t, g) + encode(t, g.Warnings())
}

func answersWithoutWarnings(t require.TestingT, g *fold.Graph) string {
	nodes, relations := g.Size()
	touched, edges := g.Touched(g.Events() / 2)
	origin, _ := g.Event("e3")
	all := []any{
		g, g.Through(g.Events() / 2), g.Events(), g.Checksum(), g.Prefix(g.Events() / 2).Checksum(), nodes, relations, touched, edges, origin,
		slices.Collect(g.Runs()), slices.Collect(g.OpenRuns()), slices.Collect(g.Newest("goal")),
	}
	for _, name := range slices.Concat(nodeIDs, runIDs) {
		id := fold.ID(name)
		all = append(all, g.History(id), slices.Collect(g.In(id)), slices.Collect(g.Out(id)), slices.Collect(g.Made(id)))
	}
	return encode(t, all)
}

// cached is a log on disk with a checkpoint beside it.
type cached struct {
	root string
	t    require.TestingT
	read int64 // how many bytes the last folder had to fold
}

func (c *cached) write(events []eventlog.Event) {
	require.NoError(c.t, os.MkdirAll(filepath.Join(c.root, "state"), 0o777))
	require.NoError(c.t, os.WriteFile(filepath.Join(c.root, string(eventlog.Events)), []byte(linesOf(events)), 0o666))
}

func (c *cached) store() eventlog.Reader { return eventlog.OpenFiles(c.root, eventlog.FilesOptions{}) }

func (c *cached) folder() *fold.Folder {
	c.read = 0
	return fold.NewFolder(c.store(), fold.Options{Cache: filepath.Join(c.root, "cache"), Progress: func(done, _ int64) { c.read = done }})
}

func (c *cached) layers() []string {
	layers, err := filepath.Glob(filepath.Join(c.root, "cache", "layer-*"))
	require.NoError(c.t, err)
	return layers
}

func (c *cached) agrees(folder *fold.Folder) {
	full, err := fold.Log(context.Background(), c.store())
	require.NoError(c.t, err)
	require.Equal(c.t, answers(c.t, full), answers(c.t, update(c.t, folder)))
}

func (c *cached) harm(path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	require.NoError(c.t, err)
	if len(data) > 0 {
		require.NoError(c.t, os.WriteFile(path, change(data), 0o666))
	}
}

func TestCheckpointPlusTailEqualsFullFold(t *testing.T) {
	root, deepest := filepath.Join(t.TempDir(), "repo"), 0
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, os.RemoveAll(root))
		pick := seeded(rapid.Uint64().Draw(t, "seed"))
		c := &cached{root: root, t: t}
		events := pick.grow(nil, 20+pick(80))
		longLived := c.folder()
		for range 6 {
			c.write(events)
			folder := c.folder()
			if pick(4) == 0 {
				folder = longLived
			}
			// Saving before any question is asked lets an unseen bad page lie beneath a new layer.
			update(t, folder)
			require.NoError(t, folder.Save())
			c.agrees(folder)

			layers := c.layers()
			deepest = max(deepest, len(layers))
			switch accident := pick(10); {
			case accident == 0:
				events = events[:pick(len(events)+1)]
			case accident == 1 && len(events) > 0: // an edit that keeps the size
				events[pick(len(events))].Actor.ID = "eve"
			case accident == 2:
				events = pick.grow(nil, 50)
			case len(layers) == 0:
			case accident == 3:
				require.NoError(t, os.Remove(pick.of(layers...)))
			case accident == 4:
				c.harm(pick.of(layers...), func(b []byte) []byte { return b[:pick(len(b))] })
			case accident == 5:
				c.harm(pick.of(layers...), func(b []byte) []byte { b[pick(len(b))] ^= 1; return b })
			}
			events = pick.grow(events, pick(40))
		}
	})
	assert.Greater(t, deepest, 1, "layers were never stacked")
}

func TestCheckpoint(t *testing.T) {
	events := seeded(1).grow(nil, 100)
	saved := func(t *testing.T) *cached {
		c := &cached{root: t.TempDir(), t: t}
		c.write(events)
		folder := c.folder()
		update(t, folder)
		require.NoError(t, folder.Save())
		return c
	}
	t.Run("spares the history", func(t *testing.T) {
		c, more := saved(t), seeded(2).grow(slices.Clip(events), 3)
		c.write(more)
		c.agrees(c.folder())
		assert.EqualValues(t, len(linesOf(more[len(events):])), c.read)
	})
	t.Run("ignores a layer that was made over another", func(t *testing.T) {
		c, other := saved(t), &cached{root: t.TempDir(), t: t}
		c.write(seeded(2).grow(slices.Clip(events), 30))
		other.write(seeded(3).grow(nil, 100))
		for _, folder := range []*fold.Folder{c.folder(), other.folder()} {
			update(t, folder)
			require.NoError(t, folder.Save())
		}
		require.Len(t, c.layers(), 2)
		require.NoError(t, os.Rename(other.layers()[0], c.layers()[0]))
		c.agrees(c.folder())
	})
	t.Run("heals from any bad page", func(t *testing.T) {
		c := saved(t)
		path := c.layers()[0]
		good, err := os.ReadFile(path)
		require.NoError(t, err)
		for at := 9; at < len(good); at += 4096 {
			bad := slices.Clone(good)
			bad[at] ^= 1
			require.NoError(t, os.WriteFile(path, bad, 0o666))
			c.agrees(c.folder())
		}
	})
	t.Run("says so when it cannot heal", func(t *testing.T) {
		c := saved(t)
		g := update(t, c.folder())
		c.harm(c.layers()[0], func(b []byte) []byte { return make([]byte, len(b)) })
		c.write(events[:1])
		_, err := g.MarshalJSON()
		assert.Error(t, err)
	})
	t.Run("does not heal from a log that was edited meanwhile", func(t *testing.T) {
		c, edited := saved(t), slices.Clone(events)
		g := update(t, c.folder())
		c.harm(c.layers()[0], func(b []byte) []byte { return make([]byte, len(b)) })
		edited[50].TimeMS++
		c.write(edited)
		_, err := g.MarshalJSON()
		assert.ErrorContains(t, err, "the log changed")
	})
	t.Run("is not needed", func(t *testing.T) {
		c := &cached{root: t.TempDir(), t: t}
		c.write(events)
		require.NoError(t, os.WriteFile(filepath.Join(c.root, "cache"), nil, 0o666))
		folder := c.folder()
		c.agrees(folder)
		assert.Error(t, folder.Save())
		c.agrees(folder)
	})
}

func TestAnyNumberOfCores(t *testing.T) {
	events := seeded(3).grow(nil, 2500)
	text := linesOf(events)
	require.Greater(t, len(text), 4*envelope.BlockSize)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var first string
	for _, cores := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(cores)
		g, err := foldText(text)
		require.NoError(t, err)
		if cores == 1 {
			first = answers(t, g)
			replay(t, events).check(t, g)
		}
		assert.True(t, first == answers(t, g), "%d cores", cores)

		_, err = foldText(linesOf(events[:2000]) + "first fault\n" + linesOf(events[2000:]) + "second fault\n")
		assert.ErrorContains(t, err, "line 2001:")
	}
}

func TestGraphsStayFrozenBesideAWriter(t *testing.T) {
	c, pick := &cached{root: t.TempDir(), t: t}, seeded(4)
	events := pick.grow(nil, 100)
	c.write(events)
	folder := c.folder()
	want := answers(t, update(t, folder))
	require.NoError(t, folder.Save())
	// The readers also race to find a bad page and to heal it.
	c.harm(c.layers()[0], func(b []byte) []byte { b[3*4096] ^= 1; return b })
	folder = c.folder()
	frozen := update(t, folder)

	var wg sync.WaitGroup
	defer wg.Wait()
	for range 3 {
		wg.Go(func() {
			for range 10 {
				assert.True(t, want == answers(t, frozen), "a frozen graph changed")
			}
		})
	}
	for range 100 {
		before := len(events)
		events = pick.grow(events, 3)
		_, err := folder.Stage([]byte(linesOf(events[before:])))
		require.NoError(t, err)
	}
}
