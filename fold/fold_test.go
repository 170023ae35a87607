package fold_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/storetest"
)

func appendTo(t require.TestingT, store eventlog.Store, lines string) eventlog.Cursor {
	end, err := storetest.Append(context.Background(), store, eventlog.Events, lines)
	require.NoError(t, err)
	return end
}

func update(t require.TestingT, folder *fold.Folder) *fold.Graph {
	g, err := folder.Update(context.Background())
	require.NoError(t, err)
	return g
}

func foldText(text string) (*fold.Graph, error) {
	store := eventlog.NewMemory()
	if _, err := storetest.Append(context.Background(), store, eventlog.Events, text); err != nil {
		return nil, err
	}
	return fold.Log(context.Background(), store)
}

func line(id, kind, cause, run, payload string) string {
	return linesOf([]eventlog.Event{{
		ID: id, Actor: eventlog.Actor{Kind: "agent", ID: "ann"}, Kind: kind, Payload: []byte(payload), CausationID: cause, CorrelationID: run,
	}})
}

func ops(id, cause string, list ...string) string {
	return line(id, "state.ops_applied", cause, "", "["+strings.Join(list, ",")+"]")
}

func create(id, kind, props string) string {
	return fmt.Sprintf(`{"CreateNode":{"id":%q,"kind":%q,"props":%s}}`, id, kind, props)
}

func TestOps(t *testing.T) {
	const (
		stale  = `{"MarkStale":{"id":"n","reason":"old"}}`
		attach = `{"AttachArtifact":{"id":"n","artifact":{"kind":"log","uri":"u","summary":"","metadata":{}}}}`
		link   = `{"CreateRelation":{"from":"n","rel":"serves","to":"absent","props":{}}}`
		linked = `{"from":"n","rel":"serves","to":"absent","props":{}}`
		start  = `{"a":{"b":1,"c":[1]}}`
	)
	change := func(props string) string { return `{"UpdateNode":{"id":"n","props":` + props + `}}` }
	for name, test := range map[string]struct {
		ops                         []string
		props, artifacts, relations string
		stale, tombstoned           bool
		skipped                     int
	}{
		"update merges":      {ops: []string{change(`{"a":{"c":[2],"d":null}}`)}, props: `{"a":{"b":1,"c":[2],"d":null}}`},
		"update replaces":    {ops: []string{change(`7`), change(`{"z":1}`)}, props: `{"z":1}`},
		"numbers stay exact": {ops: []string{change(`{"a":[18446744073709551615,1.10]}`)}, props: `{"a":[18446744073709551615,1.10]}`},
		"stale":              {ops: []string{change(`0`), stale}, props: `{"stale_reason":"old"}`, stale: true},
		"tombstone": {
			ops:   []string{`{"TombstoneNode":{"id":"n","reason":"gone"}}`, change(`{"a":1}`)},
			props: `{"a":1,"tombstone_reason":"gone"}`, tombstoned: true,
		},
		"attach":          {ops: []string{attach}, props: start, artifacts: `{"kind":"log","uri":"u","hash":null,"summary":"","metadata":{}}`},
		"create again":    {ops: []string{stale, attach, link, create("n", "goal", "{}")}, props: `{}`, relations: linked},
		"repeated edges":  {ops: []string{link, link}, props: start, relations: linked + "," + linked},
		"delete each one": {ops: []string{link, link, `{"DeleteRelation":{"from":"n","rel":"serves","to":"absent"}}`, link}, props: start, relations: linked},
		"absent node":     {ops: []string{`{"MarkStale":{"id":"absent","reason":""}}`, change(`1`)}, props: `1`, skipped: 1},
	} {
		t.Run(name, func(t *testing.T) {
			g, err := foldText(ops("e1", "", create("n", "goal", start)) + ops("e2", "", test.ops...))
			require.NoError(t, err)
			assert.Equal(t, fmt.Sprintf(
				`{"nodes":{"n":{"id":"n","kind":"goal","props":%s,"stale":%t,"tombstoned":%t,"artifacts":[%s]}},"relations":[%s],"version":%d}`,
				test.props, test.stale, test.tombstoned, test.artifacts, test.relations, 1+len(test.ops)-test.skipped), encode(t, g))
			assert.Len(t, g.Warnings(), test.skipped)
		})
	}
}

func TestRunsAndOrigins(t *testing.T) {
	g, err := foldText(line("start", "run.started", "", "r", `{"run_id":"r","task":"fix it","metadata":{"a":1,"b":1}}`) +
		ops("e2", "start", create("r", "run", "{}"), `{"CreateRelation":{"from":"r","rel":"serves","to":"g","props":{}}}`) +
		line("eval", "eval.finished", "start", "", `{}`) +
		ops("e4", "eval", create("eval_1", "eval", `{"status":"Passed","command":"go test","score":0.5}`)) +
		ops("loose", "start", create("note", "observation", "{}")) +
		line("finish", "run.finished", "start", "r", `{"run_id":"r","outcome":"done","metadata":{"b":2}}`) +
		ops("late", "", create("after", "goal", "{}")))
	require.NoError(t, err)

	run, err := g.RequireRun("r")
	require.NoError(t, err)
	assert.Equal(t, []any{"fix it", fold.ID("g"), "done", `{"a":1,"b":2}`}, []any{run.Task, run.Goal, run.Outcome, string(run.Metadata)})
	assert.Equal(t, []fold.ID{"eval_1", "note"}, slices.Collect(g.Made("r")))
	for id, want := range map[fold.ID]string{"eval_1": "eval in r", "note": "loose in r", "after": "late in "} {
		origin, _ := g.Origin(id)
		assert.Equal(t, want, origin.EventID+" in "+string(origin.RunID))
	}
	past, err := g.At("r")
	require.NoError(t, err)
	assert.Equal(t, 6, past.Events())

	eval, ok := fold.Get[fold.Eval](g, "eval_1")
	require.True(t, ok)
	assert.Equal(t, []any{fold.Passed, "go test", 0.5}, []any{eval.Status(), eval.Title(), *eval.Score})
	_, ok = fold.Get[fold.Goal](g, "eval_1")
	assert.False(t, ok)
	_, err = g.Require("evil_1")
	assert.ErrorIs(t, err, eventlog.ErrNotFound)
	assert.ErrorContains(t, err, "did you mean eval_1?")
	_, err = g.At("eval_1")
	assert.ErrorContains(t, err, "that is a node of the kind eval")

	clear(eval.Props)
	again, _ := g.Node("eval_1")
	assert.Equal(t, fold.Passed, again.Status(), "a node is a copy")
}

func TestStagedLinesCountOnlyOnceAppended(t *testing.T) {
	store := eventlog.NewMemory()
	folder := fold.NewFolder(store, fold.Options{})
	for appended := range 2 {
		update(t, folder)
		staged, err := folder.Stage([]byte(storetest.Pair(1)))
		require.NoError(t, err)
		if appended == 1 {
			folder.Appended(appendTo(t, store, storetest.Pair(1)))
		}
		assert.Equal(t, appended, update(t, folder).Version())
		assert.Equal(t, 1, staged.Version())
	}
}

func shared(t *testing.T, name string) string {
	const dir = "../../shared/data"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("no shared data")
	}
	return filepath.Join(dir, name)
}

func foldFile(t *testing.T, path string) (g *fold.Graph, warnings []string, err error) {
	store, err := eventlog.OpenLog(path, func(message string) { warnings = append(warnings, message) })
	require.NoError(t, err)
	if g, err = fold.Log(t.Context(), store); err == nil {
		warnings = append(warnings, g.Warnings()...)
	}
	return g, warnings, err
}

// exact decodes JSON with its integers whole, which float64 would round.
func exact(t *testing.T, text string) any {
	var normal func(any) any
	normal = func(value any) any {
		switch v := value.(type) {
		case object:
			for key := range v {
				v[key] = normal(v[key])
			}
		case []any:
			for i := range v {
				v[i] = normal(v[i])
			}
		case json.Number:
			if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
				return f
			}
		}
		return value
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	require.NoError(t, decoder.Decode(&value))
	return normal(value)
}

func TestReferenceGraphs(t *testing.T) {
	graphs, err := filepath.Glob(shared(t, "vectors/*.graph.json"))
	require.NoError(t, err)
	require.NotEmpty(t, graphs)
	logs := map[string]string{shared(t, "real-agent.graph.json"): shared(t, "real-agent/state/events.jsonl")}
	for _, path := range graphs {
		logs[path] = strings.TrimSuffix(path, ".graph.json") + ".jsonl"
	}
	for graph, log := range logs {
		t.Run(filepath.Base(graph), func(t *testing.T) {
			want, err := os.ReadFile(graph)
			require.NoError(t, err)
			g, _, err := foldFile(t, log)
			require.NoError(t, err)
			assert.Equal(t, exact(t, string(want)), exact(t, encode(t, g)))
		})
	}
}

func TestDamagedLogs(t *testing.T) {
	clean, _, err := foldFile(t, shared(t, "damaged/clean.jsonl"))
	require.NoError(t, err)
	for name, want := range map[string]struct {
		nodes          int // 0 for the graph of the clean log
		warning, fault string
	}{
		"crlf": {}, "bom": {}, "blank-lines": {}, "no-final-newline": {}, "spaced-and-reordered": {},
		"torn-line":         {warning: "a torn line"},
		"nul-tail":          {warning: "NUL bytes"},
		"half-pair":         {nodes: 2, warning: "an unfinished pair"},
		"torn-pair":         {nodes: 2, warning: "an unfinished pair"},
		"lone-surrogate":    {nodes: 3},
		"repeated-block":    {nodes: 3, warning: "repeat an earlier id"},
		"nul-in-the-middle": {fault: "line 5: NUL bytes"},
		"fused-lines":       {fault: "line 5: a torn event and a whole one fused"},
		"conflict-markers":  {fault: "line 5: a git conflict marker"},
		"newer-schema":      {fault: "line 5: schema_version 2 needs a newer version"},
	} {
		t.Run(name, func(t *testing.T) {
			g, warnings, err := foldFile(t, shared(t, "damaged/"+name+".jsonl"))
			if want.fault != "" {
				assert.ErrorIs(t, err, eventlog.ErrDamaged)
				assert.ErrorContains(t, err, want.fault)
				assert.Nil(t, g)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, want.warning == "", warnings == nil)
			assert.Contains(t, strings.Join(warnings, "\n"), want.warning)
			assert.Equal(t, name == "lone-surrogate", strings.Contains(encode(t, g), "\ufffd"))
			if want.nodes == 0 {
				assert.JSONEq(t, encode(t, clean), encode(t, g))
			} else {
				assert.Len(t, slices.Collect(g.Nodes()), want.nodes)
			}
		})
	}
}

func FuzzFold(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(linesOf(seeded(seed).grow(nil, 4)))
	}
	f.Fuzz(func(t *testing.T, text string) {
		g, err := foldText(text)
		if err != nil {
			require.ErrorIs(t, err, eventlog.ErrDamaged)
			return
		}
		answers(t, g)
		_, relations := g.Size()
		require.Len(t, slices.Collect(g.Relations()), relations)
	})
}
