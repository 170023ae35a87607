package viewer

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/demo"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func inMemory(t *testing.T) *ledger.Ledger {
	l := must(ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{UngatedPromotion: true}))
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func viewOf(t *testing.T, l *ledger.Ledger) *view {
	return must(newView(t.Context(), over(l), Options{}, nil))
}

// tangle records overlapping runs that make hubs and cycles, and that undo what earlier runs did.
func tangle(t *testing.T, seed uint64) *ledger.Ledger {
	ctx, l, random := t.Context(), inMemory(t), rand.New(rand.NewPCG(seed, 0))
	goal := must(l.RecordGoal(ctx, ledger.Goal{ID: "goal", Title: "G"}))
	var open []*ledger.Run
	var failures, tasks, patches []ledger.ID
	pick := func(ids []ledger.ID) ledger.ID { return ids[random.IntN(len(ids))] }
	for n := range 170 {
		id := ledger.ID(fmt.Sprint("n", n))
		if len(open) == 0 {
			open = append(open, must(l.StartRun(ctx, ledger.RunSpec{ID: id, Task: "work", Goal: goal})))
			continue
		}
		switch run, choice := open[random.IntN(len(open))], random.IntN(14); {
		case len(failures) == 0 || choice == 0 && len(failures) < 3:
			failures = append(failures, must(run.RecordFailure(ctx, ledger.Failure{ID: id, Title: "F", Blocks: goal})))
		case len(tasks) == 0 || choice == 1:
			tasks = append(tasks, must(run.RecordTask(ctx, ledger.Task{ID: id, Title: "T", Goal: goal})))
		case len(patches) == 0 || choice < 4:
			patches = append(patches, must(run.ProposePatch(ctx, ledger.Patch{ID: id, Title: "P", Addresses: []ledger.ID{pick(failures)}, Advances: goal})))
		case choice == 4:
			must(run.RecordEval(ctx, ledger.Eval{ID: id, Patch: pick(patches), Command: "test", Status: ledger.Passed}))
		case choice < 7:
			require.NoError(t, run.SetStatus(ctx, pick(append(tasks, goal)), []ledger.Status{fold.Open, fold.Blocked}[random.IntN(2)], ""))
		case choice < 10:
			from, to := pick(tasks[:min(4, len(tasks))]), pick(tasks[:min(4, len(tasks))])
			if from != to && run.Unlink(ctx, from, fold.DependsOn, to) != nil {
				require.NoError(t, run.Link(ctx, from, fold.DependsOn, to))
			}
		case choice == 10 && len(open) < 3:
			open = append(open, must(l.StartRun(ctx, ledger.RunSpec{ID: id, Task: "more work"})))
		default:
			must(run.Finish(ctx, "done"))
			open = slices.DeleteFunc(open, func(other *ledger.Run) bool { return other == run })
		}
	}
	return l
}

// assertPastIsExact compares the versions of each story with the story as it is told at each stop.
func assertPastIsExact(t *testing.T, v *view, ids []fold.ID, budget int) (changes int) {
	p := newPast(v, 0)
	for _, id := range ids {
		versions := must(p.versions(t.Context(), must(v.tell(t.Context(), v.g, id)), budget))
		changes += len(versions) - 1
		for stop := range len(v.stops) + 1 {
			want := must(v.tell(t.Context(), v.graphAt(stop), id))
			if i := slices.IndexFunc(versions, func(v version) bool { return v.From <= stop }); i >= 0 {
				require.Equal(t, want, versions[i].Story, "%s at stop %d", id, stop)
			} else if budget == exportBounds.pastEdges {
				require.Nil(t, want, "%s at stop %d", id, stop)
			}
		}
	}
	return changes
}

func TestExportedPastIsExact(t *testing.T) {
	for seed := range uint64(2) {
		v := viewOf(t, tangle(t, seed))
		var ids []fold.ID
		for node := range v.g.Nodes() {
			ids = append(ids, node.ID)
		}
		whole := assertPastIsExact(t, v, ids, exportBounds.pastEdges)
		assert.Greater(t, whole, len(ids), "the stories do change")
		assert.Less(t, assertPastIsExact(t, v, ids, 100), whole, "a small budget gives less, and nothing wrong")
	}
}

func TestRealAgent(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(agenttest.Outside(t, "real-agent"))))
	agenttest.Git(t, dir, "init")
	v := viewOf(t, agenttest.Open(t, dir, ledger.Options{}))
	assertPastIsExact(t, v, []fold.ID{"patch_run_day173_20260820T220908Z_1", "run_day173_20260820T220908Z", "goal_skill_quality"}, exportBounds.pastEdges)
	assert.Equal(t, 50, v.openFailures().total)
	assert.Len(t, must(v.runs(0)), 629)
	assert.Equal(t, 478, facetsOf(must(v.recollection.cards())).Facts)
	assert.Len(t, must(v.search(t.Context(), query{words: "clippy", kind: "patch", limit: 50})).Items, 9)
}

func unpack[T any](t *testing.T, page *bytes.Buffer, name string) (value T) {
	match := regexp.MustCompile(`id="piece-` + name + `">([^<]*)<`).FindSubmatch(page.Bytes())
	require.NotNil(t, match, name)
	require.NoError(t, json.NewDecoder(must(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(match[1]))))).Decode(&value))
	return value
}

func TestExportIsBounded(t *testing.T) {
	l, _ := sample(t)
	var page bytes.Buffer
	assert.Empty(t, must(Export(t.Context(), &page, over(l), Options{})))
	whole := len(unpack[[]indexed](t, &page, "index"))
	assert.NotContains(t, page.String(), "Stream rows", "recorded text never meets the HTML parser")

	page.Reset()
	leftOut := must(bounds{nodes: 3, runPages: 1, rows: 9, facts: 1, entities: 2, storyBytes: 1 << 20, memoryBytes: 1 << 20}.export(t.Context(), &page, over(l), Options{Start: demo.RejectedPatch}))
	assert.Equal(t, []string{fmt.Sprintf("%d older nodes, of %d in all", whole-3, whole), "the earlier past of 3 stories", "4 older memories"}, leftOut)
	assert.Equal(t, leftOut, unpack[summary](t, &page, "summary").LeftOut)
	var ids []fold.ID
	for _, node := range unpack[[]indexed](t, &page, "index") {
		ids = append(ids, node.ID)
	}
	assert.ElementsMatch(t, []fold.ID{demo.RejectedPatch, "run_1", "failure_timeout"}, ids, "the named node and its story come first, however old")

	small := exportBounds
	small.storyBytes = 1
	page.Reset()
	must(small.export(t.Context(), &page, over(l), Options{}))
	assert.Len(t, unpack[[]indexed](t, &page, "index"), 1)
}

func TestExportOfThePast(t *testing.T) {
	l := inMemory(t)
	require.NoError(t, demo.Record(t.Context(), l))
	m := memory.Open(l)
	defer m.Close()
	must(m.Remember(t.Context(), memory.Note{Text: "Learned later."}))
	var page bytes.Buffer
	must(Export(t.Context(), &page, over(l), Options{At: "run_1"}))
	assert.Empty(t, unpack[[]card](t, &page, "cards"))
	assert.Zero(t, unpack[map[string]listing](t, &page, "lists-all")["learned"].Total)
	assert.Len(t, unpack[[]runRow](t, &page, "runs-0"), 1)
	assert.Equal(t, 1, unpack[map[string]listing](t, &page, "lists-")["failures"].Total, "a rejected patch does not address its failure")

	_, err := Export(t.Context(), &page, over(l), Options{At: "run_1", Start: demo.PromotedPatch})
	assert.ErrorIs(t, err, ledger.ErrNotFound)
}

func TestRunsComeInPages(t *testing.T) {
	l := inMemory(t)
	for n := range runsPerPage + 2 {
		must(must(l.StartRun(t.Context(), ledger.RunSpec{ID: ledger.ID(fmt.Sprint("r", n)), Task: "T"})).Finish(t.Context(), []string{"Failed: no disk", "failedover"}[n%2]))
	}
	v := viewOf(t, l)
	assert.Equal(t, runRow{ID: "r2", Stop: 2}, runRow{ID: must(v.runs(0))[0].ID, Stop: must(v.runs(0))[0].Stop})
	oldest := must(v.runs(1))
	require.Len(t, oldest, 2)
	assert.Equal(t, []string{"failed", "other"}, []string{oldest[0].Result, oldest[1].Result})
	_, err := v.runs(2)
	assert.ErrorIs(t, err, ledger.ErrNotFound)

	small := exportBounds
	small.nodes, small.runPages = 1, 1
	p := open(t, saved(t, small, l, Options{Start: "r0"}))
	assert.Contains(t, p.text("#notices"), "2 older runs")
	assert.Equal(t, "2", value[string](p, "slider.min"), "the slider has only the runs that the file has")
}

func TestContent(t *testing.T) {
	ctx, l := t.Context(), agenttest.New(t, ledger.Options{})
	goal := must(l.RecordGoal(ctx, ledger.Goal{Title: "G"}))
	attach := func(data string) ledger.Artifact {
		return must(l.AttachContent(ctx, goal, ledger.Artifact{Kind: "output"}, strings.NewReader(data)))
	}
	long, binary, lost := attach("first\n"+strings.Repeat("line\n", contentLimit)+"FAIL\n"), attach("a\x00b"), attach("lost")
	require.NoError(t, os.Remove(filepath.Join(l.Repo().Dir(), lost.URI)))
	defer agenttest.Write(t, l.Repo().Dir(), lost.URI, "lost")
	v := viewOf(t, l)

	c := v.content(ctx, long.Hash)
	assert.True(t, strings.HasPrefix(c.Text, "first\n") && strings.HasSuffix(c.Text, "FAIL\n"))
	assert.Less(t, len(c.Text), contentLimit+10)
	assert.Contains(t, c.Note, "The middle is left out")
	assert.Equal(t, content{Note: "A binary file of 3 bytes, at " + binary.URI + "."}, v.content(ctx, binary.Hash))
	for _, hash := range []string{lost.Hash, "", "../../AGENT.md", "input-", "input-6e6f"} {
		c := v.content(ctx, hash)
		assert.Empty(t, c.Text)
		assert.Contains(t, c.Note, "It cannot be shown")
		assert.NotContains(t, c.Note, l.Repo().Dir())
	}
}

func TestDamagedMemoryDoesNotHideTheLog(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	require.NoError(t, demo.Record(t.Context(), l))
	agenttest.Write(t, l.Repo().Dir(), "memory/facts.jsonl", "<<<<<<< HEAD\n{\"text\":\"kept\"}\n")
	defer agenttest.Write(t, l.Repo().Dir(), "memory/facts.jsonl", "")
	var page bytes.Buffer
	leftOut := must(Export(t.Context(), &page, over(l), Options{}))
	require.Len(t, leftOut, 1)
	assert.Regexp(t, `^the memory, as .*facts.jsonl`, leftOut[0])
	assert.NotEmpty(t, unpack[[]indexed](t, &page, "index"))
}
