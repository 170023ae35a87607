package lineage_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

// busyLog is a seeded log on disk in which old work keeps being changed, with a checkpoint beside it.
type busyLog struct {
	rawLog
	*rand.Rand
	t    *testing.T
	root string
	made map[string]int // by kind
}

func newBusyLog(t *testing.T, seed uint64) *busyLog {
	l := &busyLog{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, root: t.TempDir(), made: map[string]int{"goal": 3}}
	for i := range 3 {
		l.node(fmt.Sprint("goal", i), "goal", nil)
	}
	return l
}

func (l *busyLog) of(choices ...any) any { return choices[l.IntN(len(choices))] }

func (l *busyLog) fresh(kind string) string {
	l.made[kind]++
	return fmt.Sprint(kind, l.made[kind]-1)
}

// some returns the id of a node of one of the kinds, which may not exist yet.
func (l *busyLog) some(kinds ...any) string {
	kind := l.of(kinds...).(string)
	return fmt.Sprint(kind, l.IntN(l.made[kind]+1))
}

func (l *busyLog) props() props {
	return props{
		"status":  l.of("Promoted", "Promoted", "Rejected", "Passed", "Failed", "Superseded", "Stale", "odd", nil),
		"command": l.of("test", "bench \"é\"", fmt.Sprint("rare", l.IntN(60)), 7, nil), "score": l.of(l.Float64(), l.IntN(3), nil, "1"),
		"model": l.of("small", "large", nil), "success": l.of(true, false, nil),
		"metadata": l.of(nil, props{}, props{"metric": "ms", "better": props{"ms": "lower"}}, props{"cost": l.Float64()}, props{"input_tokens": l.IntN(99)}),
	}
}

func (l *busyLog) change() {
	node := l.some("patch", "eval", "model_call", "task")
	switch l.IntN(20) {
	case 0:
		l.start(l.of(l.fresh("run"), l.fresh("run"), l.some("run")).(string))
	case 1:
		l.event("run.finished", props{"run_id": l.of(l.run, l.some("run"))})
	case 2, 3, 4:
		patch, eval := l.fresh("patch"), l.fresh("eval")
		l.node(patch, "patch", l.props())
		l.node(eval, "eval", l.props())
		l.link(l.of(patch, patch, l.some("patch")).(string), fold.ValidatedBy, eval)
	case 5, 6, 7:
		kind := l.of("model_call", "model_call", "task", "tool_call").(string)
		l.node(l.fresh(kind), kind, l.props())
	case 8, 9, 10, 11:
		l.link(l.some("patch", "task", "run", "tool_call"), l.of(fold.Serves, fold.Advances, fold.References).(string), l.some("goal", "goal", "task"))
	case 12, 13:
		key := l.of("status", "command", "score", "metadata").(string)
		l.op("UpdateNode", props{"id": node, "props": props{key: l.props()[key]}})
	case 14:
		l.op(l.of("TombstoneNode", "MarkStale").(string), props{"id": node, "reason": "why not"})
	case 15:
		l.node(node, l.of("patch", "eval", "model_call", "task").(string), l.props())
	case 16:
		patch, by := l.some("patch"), l.some("patch")
		l.op("UpdateNode", props{"id": patch, "props": props{"status": "Stale", "reverted": props{"decision": "d", "by": by}}})
		l.link(by, fold.Supersedes, l.of(patch, l.some("patch")).(string))
	case 17:
		l.link(l.some("patch"), fold.ValidatedBy, l.some("eval"))
	case 18:
		n := l.IntN(l.made["patch"] + 1)
		l.op("DeleteRelation", props{"from": fmt.Sprint("patch", n), "rel": fold.ValidatedBy, "to": fmt.Sprint("eval", n)})
	case 19:
		l.op("DeleteRelation", props{"from": l.some("patch", "task"), "rel": fold.Serves, "to": l.some("goal")})
	}
}

func (l *busyLog) path(name string) string { return filepath.Join(l.root, "cache", name) }

// grow adds events, and returns the graph as a new process gets it by way of the checkpoint.
func (l *busyLog) grow(events int) *fold.Graph {
	for end := l.events + events; l.events < end; {
		l.change()
	}
	require.NoError(l.t, os.MkdirAll(filepath.Join(l.root, "state"), 0o777))
	require.NoError(l.t, os.WriteFile(filepath.Join(l.root, string(eventlog.Events)), l.lines, 0o666))
	folder := fold.NewFolder(eventlog.OpenFiles(l.root, eventlog.FilesOptions{}), fold.Options{Cache: l.path("")})
	g, err := folder.Update(l.t.Context())
	require.NoError(l.t, err)
	require.NoError(l.t, folder.Save())
	return g
}

var somePrices = lineage.Prices{{Model: "small", Input: new(0.3), Output: new(1.0)}}

// answers is what the reads that count say of a graph.
func answers(t *testing.T, g *fold.Graph) string {
	recent := lineage.Span{Since: time.UnixMilli(int64(g.Events() - 150))}
	all := []any{lineage.WorkIn(g, lineage.Span{}).Scores(), why(t, g, "goal0", lineage.Options{NoIncoming: true})}
	for _, o := range []lineage.StatsOptions{{}, {By: "goal"}, {By: "model"}, {Span: recent}, {Goal: "goal1"}} {
		o.Prices = somePrices
		record, err := o.Stats(g)
		require.NoError(t, err)
		all = append(all, record)
	}
	text, err := json.Marshal(all)
	require.NoError(t, err)
	return string(text)
}

func TestTheSummaryChangesNoAnswer(t *testing.T) {
	for seed := range uint64(2) {
		l := newBusyLog(t, seed)
		for _, events := range []int{1200, 1, 300, 800, 40} {
			g, full := l.grow(events), l.graph(t)
			require.Equal(t, answers(t, full), answers(t, g), "seed %d, %d events", seed, l.events)
			require.FileExists(t, l.path("summary"))
			past := l.events - l.IntN(500)
			require.Equal(t, answers(t, full.Prefix(past)), answers(t, g.Prefix(past)), "seed %d, at %d", seed, past)
		}
	}
}

func TestCountsAgreeWithTheNodes(t *testing.T) {
	l := newBusyLog(t, 7)
	stats(t, l.grow(1500), "")
	g := l.grow(500)

	want := lineage.TrackRecord{Patches: map[fold.Status]int{}, Evals: map[fold.Status]int{}}
	for run := range g.Runs() {
		want.Runs++
		if run.Finished == nil {
			want.OpenRuns++
		}
	}
	for node := range g.Nodes() {
		switch {
		case node.Tombstoned:
		case node.Kind == fold.KindPatch:
			want.Patches[lineage.StatusOf(node)]++
			if standing.Undoes(g, node.ID) != "" {
				want.Undoing++
			}
		case node.Kind == fold.KindEval:
			want.Evals[node.Status()]++
		case node.Kind == fold.KindModelCall:
			want.Usage.InputTokens += node.Usage().InputTokens
		}
	}
	got := stats(t, g, "")
	assert.Positive(t, want.Undoing)
	assert.Equal(t, []any{want.Runs, want.OpenRuns, want.Patches, want.Undoing, want.Evals, want.Usage.InputTokens},
		[]any{got.Runs, got.OpenRuns, got.Patches, got.Undoing, got.Evals, got.Usage.InputTokens})

	// A crowd stands for the steps that the whole story lists.
	work := func(opts lineage.Options) lineage.Subtree {
		story := why(t, g, "goal0", opts).Why
		return story[slices.IndexFunc(story, func(s lineage.Section) bool { return s.Title == "What followed" })].Subtree
	}
	short, whole := work(lineage.Options{}), work(lineage.Options{All: true})
	require.NotEmpty(t, short.Crowds)
	for _, crowd := range short.Crowds {
		members := func(b lineage.Subtree) (ids []fold.ID, statuses map[fold.Status]int) {
			statuses = map[fold.Status]int{}
			for _, step := range b.Steps {
				if step.Role == crowd.Role && step.Kind == crowd.Kind {
					ids = append(ids, step.ID)
					statuses[step.Status]++
				}
			}
			delete(statuses, "")
			return ids, statuses
		}
		told, _ := members(short)
		all, statuses := members(whole)
		assert.Len(t, all, crowd.Total)
		assert.Equal(t, all[crowd.Omitted:], told)
		if crowd.Kind != fold.KindRun { // whose steps take their status from the run's events
			assert.Equal(t, statuses, crowd.Statuses)
		}
	}
}

func TestSummary(t *testing.T) {
	kept := func(t *testing.T) (*busyLog, lineage.TrackRecord, []byte) {
		l := newBusyLog(t, 1)
		record := stats(t, l.grow(1100), "")
		file, err := os.ReadFile(l.path("summary"))
		require.NoError(t, err)
		return l, record, file
	}
	// When this fails, raise summaryVersion, or else an older summary would be misread. Then pin the new file.
	t.Run("has the version of its layout", func(t *testing.T) {
		_, _, file := kept(t)
		if file[0] == 'f' {
			t.Skip("the pinned bytes are little-endian")
		}
		const version = 8 // where it lies, after that of the layers
		assert.Equal(t, "version 2, de79e27bb41c23db", fmt.Sprintf("version %d, %016x", file[version], xxhash.Sum64(file[version:len(file)-8])))
	})
	t.Run("is used, and mended if it is damaged", func(t *testing.T) {
		l, want, good := kept(t)
		before, _ := os.Stat(l.path("summary"))
		require.NoError(t, os.Chtimes(l.path("summary"), time.Time{}, before.ModTime().Add(-time.Hour)))
		stats(t, l.grow(0), "")
		after, _ := os.Stat(l.path("summary"))
		assert.True(t, after.ModTime().Before(before.ModTime()), "it was made again")

		for at := 0; at < len(good); at += 1 + at {
			flipped := slices.Clone(good)
			flipped[at] ^= 0x40
			for _, bad := range [][]byte{flipped, good[:at]} {
				require.NoError(t, os.WriteFile(l.path("summary"), bad, 0o666))
				require.Equal(t, want, stats(t, l.grow(0), ""))
				mended, _ := os.ReadFile(l.path("summary"))
				require.True(t, slices.Equal(good, mended))
			}
		}
	})
	t.Run("of another log is passed over", func(t *testing.T) {
		_, _, foreign := kept(t)
		l := newBusyLog(t, 2)
		g := l.grow(1200)
		require.NoError(t, os.WriteFile(l.path("summary"), foreign, 0o666))
		assert.Equal(t, stats(t, l.graph(t), ""), stats(t, g, ""))
	})
	t.Run("is not put back by a graph that has outlived its checkpoint", func(t *testing.T) {
		l := newBusyLog(t, 1)
		old := l.grow(1100)
		require.NoError(t, os.RemoveAll(l.path("")))
		stats(t, old, "")
		assert.NoDirExists(t, l.path(""))
		l.grow(0)
		stats(t, old, "")
		assert.NoFileExists(t, l.path("summary"))
	})
	t.Run("is made right over a damaged checkpoint", func(t *testing.T) {
		l, want, _ := kept(t)
		good, err := os.ReadFile(l.path("layer-0"))
		require.NoError(t, err)
		for at := 5000; at < len(good); at += 3 * 4096 {
			bad := slices.Clone(good)
			bad[at] ^= 1
			require.NoError(t, os.RemoveAll(l.path("summary")))
			require.NoError(t, os.WriteFile(l.path("layer-0"), bad, 0o666))
			require.Equal(t, want, stats(t, l.grow(0), ""))
		}
	})
}
