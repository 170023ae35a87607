package viewer

import (
	"fmt"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/demo"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

func TestBrowsing(t *testing.T) {
	l, _ := sample(t)
	bothWays(t, l, Options{}, func(t *testing.T, p *tab) {
		p.each(t, surveying, clickingThrough, expanding, evidence, sliding, remembering, keys, narrow, badAddresses)
	})
}

func surveying(t *testing.T, p *tab) {
	assert.Equal(t, "Overview · builder · foldlog", value[string](p, "document.title"))
	assert.Equal(t, []string{"3", "50%", "50%", "unknown"}, p.texts(".figure strong"))
	assert.Equal(t, []string{"promoted 1", "rejected or failed 1", "open 1"}, p.texts(".overview .chip"))
	assert.Contains(t, p.text(".goal"), "Every export finishes Satisfied 2 runs · 2 patches · 50% promoted")
	assert.Equal(t, []string{"A byte order mark breaks the header"}, p.texts("#list-failures .name"))
	assert.Equal(t, []string{"needs approval"}, p.texts("#list-waiting .badge"))

	p.click(`.chip[data-key="failed"]`)
	assert.Equal(t, []string{"fix the export time-out"}, p.texts(".latest .name"))
	p.click(`.timeline [data-key="run run_1"]`)
	assert.Equal(t, "fix the export time-out", p.text("h1"))
}

// overlaps counts the pairs of cards that cover each other.
const overlaps = `[...document.querySelectorAll(".card")].map(e => e.getBoundingClientRect()).flatMap((a, i, all) =>
	all.slice(0, i).filter(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length`

func clickingThrough(t *testing.T, p *tab) {
	p.visit("#/node/patch_stream_rows")
	var lefts []float64
	for _, id := range []string{"goal_exports", "failure_timeout", "hyp_buffer", "patch_stream_rows", "eval_2"} {
		lefts = append(lefts, value[float64](p, fmt.Sprintf("document.querySelector(%q).offsetLeft", cardOf(id))))
	}
	assert.IsIncreasing(t, lefts, "the spine runs from left to right")
	assert.Zero(t, value[int](p, overlaps))
	assert.Equal(t, "addressed by patch Raise the time-out to 5 minutes Rejected", p.text(cardOf("patch_longer_timeout")))
	assert.Contains(t, p.text(".prose"), "5M rows export in 11 s with flat memory")

	p.click(cardOf("patch_longer_timeout"))
	assert.Equal(t, []string{"Proposed", "Rejected"}, p.texts(".history .badge"))
	assert.Contains(t, p.text(".panel"), "it now runs out of memory instead")
	p.click(cardOf("failure_timeout"))
	assert.Equal(t, "Large exports time out", p.text("h1"))
	p.back()
	p.back()
	assert.Equal(t, "Stream rows as they are read", p.text("h1"))
}

func expanding(t *testing.T, p *tab) {
	p.visit("#/node/goal_imports")
	assert.Len(t, p.texts(".card.is-task:not(.crowd)"), 3)
	assert.Contains(t, p.text(".panel"), "1 run")
	assert.Equal(t, "+ 22 more tasks 25 in all 25 Open", p.text(".crowd"))
	p.click(".crowd")
	assert.Len(t, p.texts(".card.is-task:not(.crowd)"), 20)
	p.click(".crowd")
	assert.Len(t, p.texts(".card.is-task"), 25)
	assert.Empty(t, p.texts(".crowd"))
	assert.Zero(t, value[int](p, overlaps))
	p.click(cardOf("task_0"))
	assert.Equal(t, "Import format 0", p.text("h1"))
}

func evidence(t *testing.T, p *tab) {
	p.visit("#/node/patch_stream_rows")
	assert.Equal(t, "+ for row := range query() {", p.text(".diff .added"))
	assert.Equal(t, "- rows := loadAll()", p.text(".diff .removed"))
	assert.Contains(t, p.text(".card"), "modifies file export/csv.go")
	p.click(cardOf("eval_2"))
	assert.Equal(t, "ok export 11.2s", p.text(".panel pre"))
	p.visit("#/node/patch_skip_bom")
	assert.Contains(t, p.text(".prose"), "TestHeader")
	assert.Contains(t, p.text(".prose"), "not shown")
	p.visit("#/node/" + url.QueryEscape("state:progress"))
	assert.Contains(t, p.text(".panel pre"), `"cursor": 12345678901234567890`)
	assert.Contains(t, p.text(".panel pre"), "kept kept", "the whole value, not only its last edit")
}

func sliding(t *testing.T, p *tab) {
	p.visit("#/node/failure_timeout")
	assert.Contains(t, p.text(cardOf("goal_exports")), "Satisfied")
	p.do(chromedp.Focus(chromedp.CSS("#slider")))
	p.leaving(func() { p.press(kb.Home) })
	assert.Equal(t, "#/node/failure_timeout?at=run_1", p.hash())
	assert.Equal(t, "after fix the export time-out", p.text("#then b"))
	assert.Contains(t, p.text(cardOf("goal_exports")), "Open")
	assert.Empty(t, p.texts(cardOf("hyp_buffer")))
	p.leaving(func() { p.press("]") })
	assert.Equal(t, "#/node/failure_timeout?at=run_2", p.hash())
	assert.NotEmpty(t, p.texts(cardOf("hyp_buffer")))

	p.click(cardOf("patch_stream_rows"))
	assert.Equal(t, "#/node/patch_stream_rows?at=run_2", p.hash(), "a click keeps the moment")
	assert.Empty(t, p.texts(".diff"), "it was attached later")
	p.leaving(func() { p.press("[") })
	assert.Equal(t, "Not recorded yet", p.text("h1"))
	p.click("#present")
	assert.NotEmpty(t, p.texts(".diff"))

	rail := value[[]float64](p, "(({left, right, top}) => [left, right, top + 10])(slider.getBoundingClientRect())")
	p.do(chromedp.DragAndDropXY(rail[1]-8, rail[2], rail[0], rail[2], 6))
	p.shows("h1", "Not recorded yet")
}

func remembering(t *testing.T, p *tab) {
	p.click(`nav [href="#/memory"]`)
	assert.Equal(t, []string{"Releases go out on Tuesdays.", "Stream large results"}, p.texts(".memo .name"))
	p.click(`.chip[data-key="tag process"]`)
	assert.Equal(t, []string{"Releases go out on Tuesdays."}, p.texts(".memo .name"))
	p.back()
	p.click(`.chip[data-key="kind lesson"]`)
	p.click(".memo")
	assert.Equal(t, "Buffering every row runs out of memory.", p.text(".body"))
	p.click(`.heading [href="#/node/run_3"]`)
	assert.Equal(t, "taught fact Stream large results", p.text(".card.is-fact"))
	p.click(".card.is-fact")
	assert.Equal(t, "Stream large results", p.text("h1"))

	p.visit("#/memory?q=EXPORTER")
	p.click(`.memo[data-key="memo exporter"]`)
	assert.ElementsMatch(t, []string{"The exporter", "The postgres", "The dashboard", "The disk"}, p.texts(".card .name"))
	assert.Len(t, p.texts(".wires:has(.tip) ~ .card"), 4)
	p.click(`.chip[data-key="1 hop"]`)
	p.click(`.chip[data-key="with ended relations"]`)
	assert.ElementsMatch(t, []string{"The exporter", "The postgres", "The dashboard", "The ftp"}, p.texts(".card .name"))
	p.click(`.card[data-key="memo postgres"]`)
	assert.Equal(t, "The postgres", p.text("h1"))
}

func keys(t *testing.T, p *tab) {
	p.visit("#/node/hyp_buffer")
	p.leaving(func() { p.press("j" + kb.ArrowLeft + kb.Enter) })
	assert.Equal(t, "#/node/failure_timeout", p.hash())
	assert.Equal(t, "node failure_timeout", value[string](p, "document.activeElement.dataset.key"), "the focus follows")
	p.leaving(func() { p.press("3") })
	assert.Equal(t, "#/memory", p.hash())

	const ground = "getComputedStyle(document.body).backgroundColor"
	light := value[string](p, ground)
	p.press("t")
	assert.NotEqual(t, light, value[string](p, ground))
	p.press("t?")
	assert.Equal(t, light, value[string](p, ground))
	assert.True(t, value[bool](p, "keys.open"))
	p.do(chromedp.Click(chromedp.CSS("#keys button")))
}

func narrow(t *testing.T, p *tab) {
	p.resize(360, 740)
	defer p.resize(1440, 900)
	for _, hash := range []string{"#/nodes", "#/overview", "#/node/patch_stream_rows", "#/memory", "#/memo/exporter"} {
		p.visit(hash)
		assert.LessOrEqual(t, value[int](p, "document.documentElement.scrollWidth"), 360, hash)
	}
}

func badAddresses(t *testing.T, p *tab) {
	for hash, named := range map[string]string{
		"#/node/nobody": "nobody", "#/node/eval_1?at=never": "never", "#/memo/nothing": "nothing", "#/constructor": "constructor", "#/node/%E0%A4": "%E0%A4",
	} {
		p.visit(hash)
		assert.Equal(t, "Nothing to show", p.text("h1"), hash)
		assert.Contains(t, p.text("main p"), named)
	}
}

func TestLiveUpdate(t *testing.T) {
	ctx, l := t.Context(), agenttest.New(t, ledger.Options{})
	url, stop := served(t, agenttest.Open(t, l.Repo().Dir(), ledger.Options{}), Options{})
	p := open(t, url)
	assert.Contains(t, p.text("main"), "Nothing is recorded yet")
	require.NoError(t, demo.Record(ctx, l))
	p.shows(".goal", "Satisfied")

	p.visit("#/node/failure_timeout")
	p.do(chromedp.Focus(chromedp.CSS(cardOf("hyp_buffer"))))
	must(l.RecordHypothesis(ctx, ledger.Hypothesis{Title: "The disk is slow", Explains: "failure_timeout"}))
	p.shows(".card", "The disk is slow")
	assert.Equal(t, "node hyp_buffer", value[string](p, "document.activeElement.dataset.key"), "the reader keeps their place")

	p.visit("#/memory")
	m := memory.Open(l)
	defer m.Close()
	must(m.Remember(ctx, memory.Note{Text: "Disks fill up."}))
	p.shows(".memo", "Disks fill up.")

	p.shows("#state", "Live")
	stop()
	p.shows("#state", "The server does not answer")
	assert.Contains(t, p.text(".memo"), "Disks fill up.")
	p.expected = "net::ERR_"
}

func TestAStalledServerIsNotLive(t *testing.T) {
	l := inMemory(t)
	s := &server{service: over(l)}
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	p := open(t, web.URL+"/")
	p.shows("#state", "Live")
	func() {
		s.mu.Lock() // so requests are taken, and never answered
		defer s.mu.Unlock()
		require.NoError(t, demo.Record(t.Context(), l))
		value[bool](p, `(now => (Date.now = () => now() + (window.skipped ?? 0), true))(Date.now)`)
		value[bool](p, `(fetched => (window.fetch = (...args) => (window.skipped ??= 3600_000, fetched(...args)), true))(fetch)`)
		p.shows("#state", "waiting for the server")
	}()
	// The page takes the stall to have lasted an hour, and must not rest in proportion.
	p.shows(".goal", "Satisfied")
	p.shows("#state", "Live")
}

func TestApproversAreNamed(t *testing.T) {
	ctx := t.Context()
	l, run := sample(t)
	request := must(service.Do(ctx, over(l), service.Approvals{}))[0].ID
	require.NoError(t, l.As(ledger.Actor{Kind: "user", ID: "ana"}).Approve(ctx, request, "it is planned"))
	frame := must(run.RecordFrame(ctx, ledger.Frame{Title: "Third quarter"}))
	v := viewOf(t, l)
	assert.Equal(t, "approved by user:ana", v.rowOf(request).By)
	var facts []string
	must(v.tell(ctx, v.g, frame)).eachStep(func(step *lineage.Step) { facts = append(facts, step.Facts...) })
	assert.Contains(t, facts, "approved by user:ana")
}

func TestHostileTextStaysText(t *testing.T) {
	const text = `</script><script>window.ran=1</script><img src=x onerror="window.ran=1"><!--script-->{{policy}} [a](javascript:window.ran=1)`
	const id = `javascript:window.ran=1//"><b/#?at=%41&'`
	ctx, l := t.Context(), agenttest.New(t, ledger.Options{})
	run := must(l.StartRun(ctx, ledger.RunSpec{ID: "__proto__", Task: text}))
	must(run.RecordGoal(ctx, ledger.Goal{ID: "constructor", Title: text, Summary: "left \u202eright\x1b[2J"}))
	must(run.RecordFailure(ctx, ledger.Failure{ID: id, Title: text, Summary: text, Blocks: "constructor", Metadata: fmt.Appendf(nil, `{"__proto__":{%q:%[1]q}}`, text)}))
	require.NoError(t, run.Attach(ctx, id, ledger.Artifact{Kind: "link", URI: "javascript:window.ran=1", Summary: text}))
	must(run.AttachContent(ctx, id, ledger.Artifact{Kind: "page"}, strings.NewReader(text)))
	m := memory.Open(l)
	defer m.Close()
	fact := must(m.In(run.Recorder).Remember(ctx, memory.Note{Title: text, Text: text, Tags: []string{"<b>"}}))
	must(run.Finish(ctx, text))

	bothWays(t, l, Options{Start: id}, func(t *testing.T, p *tab) {
		assert.Equal(t, text, p.text("h1"))
		assert.Equal(t, text, p.text(".panel pre"))
		assert.Equal(t, id, p.text(".panel .id"))
		assert.Contains(t, p.text(".artifact code"), "javascript:window.ran=1")
		start := p.hash()
		p.click(cardOf("constructor"))
		assert.Contains(t, p.text(".panel"), `left \u202eright\u001b[2J`)
		p.click(".card.is-failure")
		assert.Equal(t, start, p.hash())

		for _, hash := range []string{"#/overview", start, start + "?at=__proto__", "#/node/__proto__", "#/nodes?q=" + url.QueryEscape(text), "#/memory", "#/memo/" + fact.ID} {
			p.visit(hash)
			assert.Contains(t, p.text("main"), text, hash)
			assert.Zero(t, value[int](p, `document.querySelectorAll("img, main script, [onerror], a[href]:not([href^='#/'])").length`), hash)
		}
		assert.False(t, value[bool](p, `"ran" in window`))
	})
}

func TestPageOpensOnAFact(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	m := memory.Open(l)
	defer m.Close()
	oldest := must(m.Remember(t.Context(), memory.Note{Text: "Prices are kept in cents"}))
	must(m.Remember(t.Context(), memory.Note{Text: "Exports must stream"}))
	small := exportBounds
	small.facts = 1
	p := open(t, saved(t, small, l, Options{Memo: oldest.ID}))
	assert.Equal(t, "#/memo/"+oldest.ID, p.hash())
	assert.Contains(t, p.text("main"), "Prices are kept in cents")
}

func TestPageSaysWhatAnExportLeftOut(t *testing.T) {
	l, _ := sample(t)
	small := exportBounds
	small.nodes, small.crowd, small.contentBytes = 14, 5, 0
	p := open(t, saved(t, small, l, Options{Start: demo.PromotedPatch}))
	assert.Regexp(t, `leaves out \d+ older nodes.*newest 5 neighbours.*2 stored files`, p.text("#notices"))
	assert.Contains(t, p.text(".artifact"), "left out of this file")
	p.visit("#/node/goal_imports")
	p.click(".crowd")
	assert.Equal(t, "20 more tasks not listed here 25 Open", p.text(".crowd"))
	assert.Len(t, p.texts(cardOf("task_20")+".lacking:not([href])"), 1)
	p.visit("#/node/task_20")
	assert.Contains(t, p.text("main"), "It may have been left out")
}

// Whatever the shape of a story, the diagram has a card for each node that package lineage names, and no other.
func TestDiagramIsTheLineage(t *testing.T) {
	l := tangle(t, 7)
	g := must(l.Graph(t.Context()))
	p := open(t, saved(t, exportBounds, l, Options{}))
	for i, node := range slices.Collect(g.Nodes()) {
		if i%6 != 0 {
			continue
		}
		want := []fold.ID{node.ID}
		(&story{Why: must(lineage.Why(g, node.ID)).Why}).eachStep(func(step *lineage.Step) { want = append(want, step.ID) })
		slices.Sort(want)
		p.visit("#/node/" + string(node.ID))
		assert.ElementsMatch(t, slices.Compact(want), value[[]fold.ID](p, `[...document.querySelectorAll(".card:not(.crowd)")].map(e => e.dataset.key.slice(5))`), node.ID)
		assert.Zero(t, value[int](p, overlaps), node.ID)
	}
}
