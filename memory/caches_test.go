package memory_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
	"github.com/foldlog/foldlog/pgstore"
)

var accidents = flag.Int("accidents", 8, "how many times each cache file is damaged, and each stream rewritten")

var birds = strings.Fields("heron stork crane egret raven finch robin swift")

// opener opens one agent afresh, as a new process would.
type opener func(opts ledger.Options) *ledger.Ledger

// fill gives an agent enough for every cache to be saved, with texts that span pages.
func fill(t *testing.T, open opener) {
	a := over(t, open(ledger.Options{}))
	for i := range 24 {
		text := fmt.Sprintf("the %s number %d %s", birds[i%8], i, strings.Repeat(birds[i%5]+" wades ", i*i))
		a.say(text)
		_, err := a.l.RecordGoal(t.Context(), ledger.Goal{Title: "count the " + birds[i%7], Summary: text})
		require.NoError(t, err)
	}
	require.NoError(t, a.Close())
	require.NoError(t, a.l.Close())
}

// answers is what a new process says about the facts and the graph, and the folder of its caches.
func answers(t *testing.T, open opener, opts ledger.Options) (said, cacheDir string) {
	l := open(opts)
	m := memory.Open(l)
	g, err := l.Graph(t.Context())
	require.NoError(t, err)
	all := []any{g}
	add := func(answer any, err error) {
		require.NoError(t, err)
		all = append(all, answer)
	}
	add(m.Counts(t.Context()))
	add(m.List(t.Context(), memory.Filter{All: true}))
	for _, text := range []string{"heron stork crane", "raven swift number 7"} {
		add(m.Recall(t.Context(), memory.Query{Text: text}))
		add(m.Search(t.Context(), g, memory.Query{Text: text}))
	}
	encoded, err := json.Marshal(all)
	require.NoError(t, err)
	cacheDir = l.CacheDir()
	require.NoError(t, m.Close())
	require.NoError(t, l.Close())
	return string(encoded), cacheDir
}

func inNewRepo(t *testing.T) (open opener, dir string) {
	dir = inRepo(t).dir()
	return func(opts ledger.Options) *ledger.Ledger {
		l, err := ledger.Open(t.Context(), dir, opts)
		require.NoError(t, err)
		return l
	}, dir
}

func inNewDatabase(t *testing.T) opener {
	url, cache := pgtest.New(t).Database(t), t.TempDir()
	return func(opts ledger.Options) *ledger.Ledger {
		store, err := pgstore.Open(t.Context(), url, "builder", pgstore.Options{Cache: cache})
		require.NoError(t, err)
		l, err := ledger.New(t.Context(), store, opts)
		require.NoError(t, err)
		return l
	}
}

func filesUnder(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

// damage returns a copy of a file with one of the accidents that disks and people cause.
func damage(r *rand.Rand, file []byte) []byte {
	const page = 4096
	b := slices.Clone(file)
	somePage := func() []byte {
		start := r.IntN(len(b)) / page * page
		return b[start:min(len(b), start+page)]
	}
	switch r.IntN(8) {
	case 0:
		return b[:r.IntN(len(b))]
	case 1:
		clear(somePage())
	case 2:
		copy(somePage(), somePage())
	case 3:
		b[r.IntN(min(len(b), 100))] ^= 1 << r.IntN(8)
	case 4:
		return []byte(strings.ReplaceAll(string(b), "wades", "fades"))
	default:
		for range 1 + r.IntN(8) {
			b[r.IntN(len(b))] ^= 1 << r.IntN(8)
		}
	}
	return b
}

func TestDamagedCachesChangeNoAnswer(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) opener{
		"repo":       func(t *testing.T) opener { open, _ := inNewRepo(t); return open },
		"PostgreSQL": inNewDatabase,
	} {
		t.Run(name, func(t *testing.T) {
			open := start(t)
			fill(t, open)
			want, _ := answers(t, open, ledger.Options{NoCache: true})
			_, dir := answers(t, open, ledger.Options{})
			good := filesUnder(t, dir)
			require.GreaterOrEqual(t, len(good), 3, "the two indexes and a checkpoint")
			for damaged := range good {
				r := rand.New(rand.NewPCG(1, uint64(len(filepath.Base(damaged)))))
				for n := range *accidents {
					for path, data := range good {
						if path == damaged && len(data) > 0 {
							data = damage(r, data)
						}
						require.NoError(t, os.WriteFile(path, data, 0o666))
					}
					got, _ := answers(t, open, ledger.Options{})
					require.True(t, got == want, "accident %d to %s changed an answer", n, damaged)
				}
			}
		})
	}
}

func TestCachesFollowRewrittenStreams(t *testing.T) {
	t.Parallel()
	open, dir := inNewRepo(t)
	fill(t, open)
	r := rand.New(rand.NewPCG(2, 0))
	for _, stream := range []string{string(eventlog.Events), factsFile} {
		original := agenttest.Read(t, dir, stream)
		for n := range *accidents {
			answers(t, open, ledger.Options{})
			lines := strings.SplitAfter(original, "\n")
			i := r.IntN(len(lines)/2-1) * 2 // the start of a pair, in the log
			switch n % 4 {
			case 0: // the size, the ids and the last line stay
				lines[i+1] = strings.ReplaceAll(lines[i+1], "the ", "ivy ")
			case 1:
				lines = lines[:i]
			case 2:
				lines = slices.Concat(lines[:i], lines[i+2:i+4], lines[i:i+2], lines[i+4:])
			case 3:
				lines = []string{strings.ReplaceAll(original, birds[r.IntN(3)], "macaw")}
			}
			agenttest.Write(t, dir, stream, strings.Join(lines, ""))
			want, _ := answers(t, open, ledger.Options{NoCache: true})
			got, _ := answers(t, open, ledger.Options{})
			require.True(t, got == want, "rewrite %d of %s left an old answer", n, stream)
		}
		agenttest.Write(t, dir, stream, original)
	}
}
