package memory_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func TestAFactHasTheEnvelopeAndItsRun(t *testing.T) {
	a := inRepo(t)
	run, err := a.l.StartRun(t.Context(), ledger.RunSpec{ID: "run_1", Task: "learn"})
	require.NoError(t, err)
	id := a.id(a.In(run.Recorder).Remember(t.Context(), memory.Note{Text: "\nfirst\r\nsecond \xff\n", Title: " A\ntitle", Kind: "Task_Log", Tags: []string{"a", " A", "b", ""}}))
	var line map[string]any
	require.NoError(t, json.Unmarshal([]byte(a.stream()), &line))
	assert.InDelta(t, time.Now().UnixMilli(), line["ts_ms"], 3_600_000)
	delete(line, "ts_ms")
	assert.Equal(t, map[string]any{
		"id": id, "text": "first\nsecond \ufffd", "derived_from": []any{"run_1"}, "supersedes": nil, "title": "A title", "kind": "task-log", "tags": []any{"a", "b"},
	}, line)
	a.say("outside the run")
	assert.Equal(t, []string{id}, a.list(memory.Filter{Run: "run_1"}))
}

func TestWritingLooksFirst(t *testing.T) {
	a := inRepo(t)
	id := a.remember(memory.Note{Text: "The billing API allows 10 requests a second.", Title: "Limit"})
	before := a.stream()

	r, err := a.Remember(t.Context(), memory.Note{Text: "The billing  API allows 10 requests a second.\n", Force: true})
	require.NoError(t, err)
	assert.Equal(t, memory.Receipt{ID: id, Existing: true}, r)
	r, err = a.Remember(t.Context(), memory.Note{Text: "The billing API allows 10 requests a second.", Tags: []string{"new"}})
	require.NoError(t, err)
	assert.Contains(t, r.Warning, "keeps its own title, kind and tags")

	for _, near := range []memory.Note{
		{Text: "The billing API permits 10 requests a second."},
		{Text: "billing APIs allow 10 requests each second"},
		{Text: "The billing API allows 10 requests a second.", Title: "Another"},
	} {
		_, err = a.Remember(t.Context(), near)
		var duplicate *memory.DuplicateError
		require.ErrorAs(t, err, &duplicate, near.Text)
		assert.Equal(t, id, duplicate.Match.ID)
		assert.ErrorIs(t, err, ledger.ErrExists)
	}
	assert.Equal(t, before, a.stream())

	a.remember(memory.Note{Text: "The search API allows uploads of 10 MB."})
	r, err = a.Remember(t.Context(), memory.Note{Text: "The billing API allows 50 requests a second."})
	require.NoError(t, err)
	assert.Contains(t, r.Warning, id+" is worded alike")
	for _, name := range []string{"ana", "ben"} {
		a.set(memory.EntityChange{Name: name})
		a.remember(memory.Note{Text: "the weekly billing report always goes to " + name + " for review"})
	}
	a.id(a.Forget(t.Context(), a.say("Deploys wait for Monday"), "no longer"))
	a.remember(memory.Note{Text: "Deploys wait for Monday"})
	assert.Equal(t, 6, a.counts().Facts)
}

func TestChangesOnlyAppend(t *testing.T) {
	a, ctx := inRepo(t), t.Context()
	v1 := a.remember(memory.Note{Text: "The limit is ten", Kind: "reference", Tags: []string{"api"}})
	start := a.stream()
	v2 := a.id(a.Retag(ctx, v1, []string{"limits"}, []string{"API"}))
	assert.Equal(t, v2, a.show(v1).ID, "the old id leads to the retagged fact")
	assert.Equal(t, v2, a.id(a.Retag(ctx, v1, []string{"LIMITS"}, nil)))

	raised := memory.Note{Text: "The limit is fifty", Supersedes: v1}
	v3 := a.remember(raised)
	assert.Equal(t, v3, a.remember(raised), "a retry")
	assert.Equal(t, []any{"reference", []string{"limits"}, v2}, []any{a.show(v3).Kind, a.show(v3).Tags, a.show(v3).Supersedes})
	_, err := a.Remember(ctx, memory.Note{Text: "The limit is twenty", Supersedes: v1})
	require.ErrorIs(t, err, ledger.ErrConflict)
	assert.ErrorContains(t, err, v3)
	assert.Equal(t, []string{v3}, a.ask("limit"))
	assert.Len(t, a.recall(memory.Query{Text: "limit", All: true}), 3)

	gone := a.id(a.Forget(ctx, v3, "the API closed"))
	assert.Equal(t, gone, a.id(a.Forget(ctx, v3, "the API closed")))
	assert.Empty(t, a.ask("limit"))
	assert.Zero(t, a.counts())
	var chain []string
	for _, f := range a.show(v1).Chain {
		chain = append(chain, string(f.Status)+": "+f.Text)
	}
	assert.Equal(t, []string{"superseded: The limit is ten", "superseded: The limit is ten", "forgotten: The limit is fifty", "forgotten: the API closed"}, chain)
	assert.True(t, strings.HasPrefix(a.stream(), start))
	assert.Equal(t, 4, strings.Count(a.stream(), "\n"))
}

func TestRefusalsWriteNothing(t *testing.T) {
	a := inRepo(t)
	a.set(memory.EntityChange{Name: "thing"})
	before := a.stream()
	for name, c := range map[string]struct {
		note memory.Note
		want error
	}{
		"no text":        {memory.Note{Text: " \n", Title: "only a title"}, ledger.ErrInvalid},
		"too large":      {memory.Note{Text: strings.Repeat("word ", 300_000)}, ledger.ErrInvalid},
		"control in tag": {memory.Note{Text: "x", Tags: []string{"a\x1b[2J"}}, ledger.ErrInvalid},
		"reserved kind":  {memory.Note{Text: "x", Kind: "Entity"}, ledger.ErrInvalid},
		"unknown id":     {memory.Note{Text: "x", Supersedes: "fact_0"}, ledger.ErrNotFound},
		"an entity":      {memory.Note{Text: "x", Supersedes: "thing"}, ledger.ErrInvalid},
		"password":       {memory.Note{Text: "use postgres://app:" + "Zr8kQ2mXw7@db.example/app"}, ledger.ErrSecret},
		"card":           {memory.Note{Text: "pay with 4111 1111 1111 1111"}, ledger.ErrSecret},
		"SSN in a title": {memory.Note{Text: "x", Title: "Pat, 078-05-1120"}, ledger.ErrSecret},
	} {
		_, err := a.Remember(t.Context(), c.note)
		assert.ErrorIs(t, err, c.want, name)
	}
	assert.Equal(t, before, a.stream())

	redacting := over(t, agenttest.Open(t, a.dir(), ledger.Options{Redact: true}))
	assert.Equal(t, "pay with [REDACTED payment-card-number]", a.show(redacting.say("pay with 4111 1111 1111 1111")).Text)
}

func TestLargeTextIsStoredWithAWarning(t *testing.T) {
	a := inMemory(t)
	r, err := a.Remember(t.Context(), memory.Note{Text: strings.Repeat("filler ", 15_000) + "needle"})
	require.NoError(t, err)
	assert.Contains(t, r.Warning, "attached file")
	hits, err := a.Recall(t.Context(), memory.Query{Text: "needle"})
	require.NoError(t, err)
	assert.Regexp(t, `^…(filler )+needle$`, hits[0].Snippet)
}

func TestList(t *testing.T) {
	a := withLines(t, `{"id":"b","ts_ms":2000,"text":"b","kind":"task_log","tags":["X","y"]}
{"id":"a","ts_ms":1000,"text":"a","kind":"note","tags":["x"]}
{"id":"c","ts_ms":3000,"text":"c"}
{"id":"d","ts_ms":4000,"text":"d","supersedes":"c"}
`)
	for want, f := range map[string]memory.Filter{
		"d b a": {}, "d c b a": {All: true}, "d b": {Limit: 2}, "b": {Kind: "Task-Log"}, "b a": {Tags: []string{"x"}},
		"": {Tags: []string{"y", "z"}}, "c b": {Since: time.UnixMilli(2000), Until: time.UnixMilli(3000), All: true},
	} {
		assert.Equal(t, want, strings.Join(a.list(f), " "))
	}
}
