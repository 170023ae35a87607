package viewer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
	"github.com/foldlog/foldlog/pgstore"
)

var longTitle = strings.Repeat("Keep the order of the columns. ", 20) + "The very end."

// fortnight records a run a day, each with a patch, a score and a model call. Every third patch is rejected, and the
// call of the last day but one has no price. Then a last run reverts patch_10, and takes two steps.
func fortnight(t *testing.T, l *ledger.Ledger) *ledger.Ledger {
	ctx, m, ana := t.Context(), memory.Open(l), ledger.Actor{Kind: "user", ID: "ana"}
	defer m.Close()
	day := func(n int) ledger.Recorder { return l.At(time.Date(2026, 3, n, 12, 0, 0, 0, time.UTC)) }
	goal := must(day(1).RecordGoal(ctx, ledger.Goal{ID: "goal", Title: "Exports are fast"}))
	var replaced memory.Receipt
	for n := 1; n <= 14; n++ {
		id := func(kind string) ledger.ID { return ledger.ID(fmt.Sprint(kind, "_", n)) }
		run := must(day(n).StartRun(ctx, ledger.RunSpec{ID: id("run"), Task: "tune the export", Goal: goal}))
		usage := ledger.Usage{InputTokens: 1000, OutputTokens: 100, Cost: new(0.5)}
		if n == 13 {
			usage.Cost = nil
		}
		must(run.RecordModelCall(ctx, ledger.ModelCall{Model: "small-1", Prompt: "tune", Output: "tuned", Usage: usage}))
		must(run.RecordTask(ctx, ledger.Task{ID: id("task"), Title: fmt.Sprint("Try setting ", n), Goal: goal}))
		patch := must(run.ProposePatch(ctx, ledger.Patch{ID: id("patch"), Title: fmt.Sprint("Setting ", n), Summary: "commits 0123abc..4567def", Advances: goal}))
		if n%3 == 0 {
			must(run.RecordFailure(ctx, ledger.Failure{ID: id("failure"), Title: "The linter objects"}))
			must(run.RecordEval(ctx, ledger.Eval{Patch: patch, Command: "./bench", Status: ledger.Failed}))
			require.NoError(t, run.SetStatus(ctx, patch, ledger.Rejected, "Clippy failed after the retries"))
		} else {
			must(run.RecordEval(ctx, ledger.Eval{Patch: patch, Command: "./bench", Status: ledger.Passed, Score: new(float64(n % 13))}))
			must(run.As(ana).RecordDecision(ctx, ledger.Decision{Target: patch, Status: ledger.Approved, Reason: "it is faster"}))
			require.NoError(t, run.SetStatus(ctx, patch, ledger.Promoted, ""))
		}
		switch n {
		case 2:
			replaced = must(m.In(run.Recorder).Remember(ctx, memory.Note{Text: "Batches hold a hundred rows."}))
		case 10:
			must(m.In(run.Recorder).Remember(ctx, memory.Note{Text: "Buffers may grow without a limit."}))
		}
		must(run.Finish(ctx, "done"))
	}
	run := must(day(15).StartRun(ctx, ledger.RunSpec{ID: "run_15", Task: "undo a setting"}))
	must(m.In(run.Recorder).Remember(ctx, memory.Note{Text: "A thousand rows fit in one batch.", Supersedes: replaced.ID}))
	undoing := must(run.ProposePatch(ctx, ledger.Patch{ID: "patch_undo", Title: longTitle}))
	must(run.As(ana).Revert(ctx, "patch_10", ledger.Revert{Reason: "it runs out of memory", By: undoing}))
	must(ledger.Step(ctx, run, ledger.StepSpec{Key: "ask", Tool: "oracle"}, map[string]json.Number{"rows": "12345678901234567890"},
		func(context.Context, *ledger.StepReport) (string, error) {
			return "first line\n<b>second</b> line", nil
		}))
	must(run.StartStep(ctx, ledger.StepSpec{Key: "deploy"}, json.RawMessage(`"to staging"`)))
	must(run.Finish(ctx, "done"))
	return l
}

func TestFortnight(t *testing.T) {
	bothWays(t, fortnight(t, inMemory(t)), Options{}, func(t *testing.T, p *tab) {
		p.resize(1280, 800)
		p.each(t, reporting, searching, returning, reverting, stepping, uncut)
	})
}

func TestOverviewOfConversationsImportedOutOfOrder(t *testing.T) {
	l := inMemory(t)
	for _, month := range []time.Month{1, 6, 3} {
		run := must(l.At(time.Date(2026, month, 20, 12, 0, 0, 0, time.UTC)).StartRun(t.Context(), ledger.RunSpec{Task: "talk"}))
		must(run.ProposePatch(t.Context(), ledger.Patch{Title: "An edit"}))
	}
	url, _ := served(t, l, Options{})
	p := open(t, url)
	assert.Equal(t, "Since 2026-06-14", p.text("h1"))
	assert.Equal(t, "1", p.texts(".figure strong")[1], "a count of patches, and no rate")
}

func reporting(t *testing.T, p *tab) {
	assert.Equal(t, "Since 2026-03-09", p.text("h1"))
	assert.Equal(t, []string{"7", "50%", "67%", "at least $2.50"}, p.texts(".figure strong"))
	assert.Equal(t, "Mar 13: cost unknown, 1 call, 1,100 tokens", value[string](p, `document.querySelector(".columns .unknown").title`))
	assert.Equal(t, "needs reviewfact Buffers may grow without a limit.", strings.Replace(p.text("#list-waiting .name"), "review ", "review", 1))
	assert.Equal(t, "reverted by user:ana · it runs out of memory", p.text("#list-reverted .more"))
	assert.Contains(t, p.text("#list-regressions"), "11 to 0 · later 1")
	assert.Contains(t, p.text("#list-scores"), "1 regression")
	assert.Equal(t, "Clippy failed after the retries 2 patches", p.text("#list-rejections summary"))
	assert.Equal(t, "The linter objects 2 times, 2 open", p.text("#list-recurring summary"))

	p.click(`[data-key="period all"]`)
	assert.Equal(t, []string{"15", "64%", "71%", "at least $6.50"}, p.texts(".figure strong"))
	assert.Len(t, p.texts("#list-promoted .entry"), 4)
	p.click(`[data-key="more promoted"]`)
	assert.Len(t, p.texts("#list-promoted .entry"), 9)
	p.click(`.chip[data-key="promoted"]`)
	p.click(`.chip[data-key="promoted"]`)
	p.click(`[data-key="more runs"]`)
	assert.Len(t, p.texts(".latest .name"), 15)
}

func searching(t *testing.T, p *tab) {
	p.visit("#/nodes?kind=patch")
	assert.Equal(t, []string{"any status", "Promoted 9", "Rejected 4", "Proposed 1", "Reverted 1"}, p.texts(`[aria-label="status"] .chip`))
	p.press("/")
	value[string](p, `search.value = ""`) // Chromium's driver types a key even where the page has taken it
	p.press("clippy retry")
	p.shows("h1", "clippy retry")
	assert.Equal(t, []string{"Setting 12", "Setting 9", "Setting 6", "Setting 3"}, p.texts(".row .name"))
	assert.Equal(t, "Clippy failed after the retries", p.texts(".row .more")[0])
	p.leaving(func() { p.press(kb.ArrowDown + kb.Enter) })
	assert.Equal(t, "#/node/patch_12", p.hash())
	p.back()
	assert.Equal(t, "clippy retry", value[string](p, "search.value"))

	p.leaving(func() { p.press("/" + kb.Escape) })
	assert.Equal(t, "#/nodes?kind=patch", p.hash())
	assert.Empty(t, value[string](p, "search.value"))
	p.click(`.chip[data-key="status Reverted"]`)
	assert.Equal(t, []string{"Setting 10"}, p.texts(".row .name"))
	p.click(`.chip[data-key="kind run"]`)
	assert.Equal(t, []string{"any status", "finished 15"}, p.texts(`[aria-label="status"] .chip`))
	p.visit("#/nodes?q=zebra")
	assert.Equal(t, "No node matches.", p.text(".rows"))
}

// returning leaves pages that a filter, "Show more" or an expanded hub has changed, and comes back.
func returning(t *testing.T, p *tab) {
	const place = `[Math.round(scrollY), document.activeElement.dataset.key, Math.round(document.querySelector(".canvas")?.scrollTop ?? -1), document.querySelectorAll(".group[open]").length].join()`
	leaveBy := func(selector string) {
		t.Helper()
		value[bool](p, fmt.Sprintf(`(e => (e.scrollIntoView({block: "center"}), e.focus(), true))(document.querySelector(%q))`, selector))
		want := value[string](p, place)
		require.NotRegexp(t, `^0,.*,(0|-1),0$`, want, "it has been scrolled")
		p.click(selector)
		p.back()
		assert.Equal(t, want, value[string](p, place), "back from %s", selector)
		p.reload()
		assert.Equal(t, want, value[string](p, place), "reloaded at %s", selector)
	}
	p.visit("#/nodes")
	p.click(`[data-key="more"]`)
	leaveBy(`[data-key="row task_2"]`)
	p.click(`.chip[data-key="status Open"]`)
	leaveBy(`[data-key="row task_1"]`)

	p.visit("#/node/goal")
	p.click(`.crowd.is-task`)
	leaveBy(cardOf("task_1"))

	p.visit("#/overview?period=all")
	require.NoError(t, p.driver.click("#list-rejections summary"))
	leaveBy(`#list-rejections a[href="#/node/patch_3"]`)
}

func reverting(t *testing.T, p *tab) {
	p.visit("#/memory")
	p.click(`.chip[data-key="review"]`)
	assert.Equal(t, []string{"Buffers may grow without a limit."}, p.texts(".memo:has(.badge) .name"))
	assert.Len(t, p.texts(".memo"), 1)
	p.click(".memo")
	p.click(".callout a")
	assert.Equal(t, "Reverted by user:ana, and undone by patch_undo it runs out of memory", p.text(".callout"))
	assert.Equal(t, []string{"Proposed", "Promoted", "Reverted"}, p.texts(".history .badge"))
	p.visit("#/node/patch_11")
	assert.Equal(t, "Approved by user:ana it is faster", p.text(".callout"))

	p.visit("#/node/run_2")
	p.click(".card.is-fact")
	assert.Equal(t, "superseded", p.text(".heading .badge"))
	p.click(".callout a")
	assert.Equal(t, "A thousand rows fit in one batch.", p.text("h1"))
	assert.Empty(t, p.texts(".callout"))
}

func stepping(t *testing.T, p *tab) {
	p.visit("#/node/run_15:ask")
	assert.Equal(t, []string{`{ "rows": 12345678901234567890 }`, "first line <b>second</b> line"}, p.texts(".bodies pre"))
	assert.NotContains(t, p.text(".panel"), "step.input")
	p.visit("#/node/run_15:deploy")
	assert.Equal(t, "Input to staging Output It is running, or in doubt.", p.text(".bodies"))
}

func uncut(t *testing.T, p *tab) {
	const hidden = `(e => Math.max(0, e.scrollHeight - e.parentElement.clientHeight))(document.querySelector("h1 span"))`
	p.visit("#/node/patch_undo")
	assert.Positive(t, value[int](p, hidden))
	require.NoError(t, p.driver.click("h1"))
	assert.Zero(t, value[int](p, hidden))
	assert.Equal(t, longTitle, p.text("h1"))

	p.visit("#/node/run_12")
	assert.Contains(t, p.text(".stages"), "RESULT")
	assert.Zero(t, value[int](p, `(e => e.scrollWidth - e.clientWidth)(document.querySelector(".canvas"))`), "the diagram fits")
}

// No link of any page of a file leads to one that it lacks, however little it holds.
func TestLinksOfAFilePastItsBounds(t *testing.T) {
	small := exportBounds
	small.nodes, small.facts, small.rows, small.goals = 12, 1, 2, 0
	p := open(t, saved(t, small, fortnight(t, inMemory(t)), Options{Start: "run_10"}))
	assert.Regexp(t, `leaves out \d+ older nodes, of \d+ in all; the end of \d+ lists on the overview; .*1 older memory`, p.text("#notices"))
	pages, seen, unlinked := []string{"#/overview?period=all", "#/nodes", "#/memory"}, map[string]bool{}, 0
	for i := 0; i < len(pages); i++ {
		p.visit(pages[i])
		require.NotEqual(t, "Nothing to show", p.text("h1"), pages[i])
		unlinked += len(p.texts(".lacking"))
		for _, link := range value[[]string](p, `[...document.querySelectorAll("main a:is([href^='#/node/'], [href^='#/memo/'])")].map(a => a.hash.split("?")[0])`) {
			if !seen[link] {
				pages, seen[link] = append(pages, link), true
			}
		}
	}
	assert.Greater(t, len(seen), small.nodes)
	assert.Positive(t, unlinked)
	p.visit("#/overview?period=all")
	assert.Contains(t, p.text("#list-promoted"), "7 more are left out of this file")
}

func TestPostgres(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	store := pgtest.New(t).Database(t)
	writer := must(ledger.New(t.Context(), must(pgstore.Open(t.Context(), store, "builder", pgstore.Options{Cache: t.TempDir()})), ledger.Options{}))
	reader := service.New(service.Config{Store: store, Agent: "builder", Caller: service.Shell, NoCache: true})
	t.Cleanup(func() { assert.NoError(t, errors.Join(reader.Close(), writer.Close())) })
	l := fortnight(t, writer)
	open(t, savedFrom(t, exportBounds, reader, Options{})).each(t, reporting)

	url, _ := servedFrom(t, reader, Options{})
	p := open(t, url)
	p.each(t, reverting, stepping)
	p.visit("#/nodes?q=workers")
	must(l.RecordGoal(t.Context(), ledger.Goal{Title: "Another worker wrote this"}))
	p.shows(".row", "Another worker wrote this")
}
