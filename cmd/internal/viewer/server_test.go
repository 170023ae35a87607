package viewer

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/demo"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// fetch goes to url whatever its Host header says.
func fetch(t *testing.T, method, url, host string) (status int, body string) {
	r := must(http.NewRequestWithContext(t.Context(), method, url, nil))
	r.Host = host
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func ask(t *testing.T, url, question string) gjson.Result {
	status, body := fetch(t, http.MethodGet, url+"api/"+question, "")
	require.Equal(t, http.StatusOK, status)
	return gjson.Parse(body)
}

func TestForeignHostsAreRefused(t *testing.T) {
	url, _ := served(t, inMemory(t), Options{})
	for host, want := range map[string]int{
		"localhost:8080": 200, "LOCALHOST": 200, "127.0.0.1:1": 200, "[::1]:8080": 200, "named.test:8080": 200,
		"other.test": 403, "localhost.other.test": 403, "127.0.0.1.other.test:80": 403, "192.0.2.7:8080": 403, ":80": 403,
	} {
		for _, path := range []string{"", "api/summary"} {
			status, _ := fetch(t, http.MethodGet, url+path, host)
			assert.Equal(t, want, status, "%s /%s", host, path)
		}
	}
}

func TestServerOnlyReads(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	require.NoError(t, demo.Record(t.Context(), l))
	url, _ := served(t, l, Options{})
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
		status, _ := fetch(t, method, url+"api/story?id=run_1", "")
		assert.Equal(t, http.StatusMethodNotAllowed, status)
	}
	for _, path := range []string{"AGENT.md", "state/events.jsonl", "page/main.js"} {
		status, _ := fetch(t, http.MethodGet, url+path, "")
		assert.Equal(t, http.StatusNotFound, status)
	}
	for _, question := range []string{"summary", "report?period=all", "list?name=goals", "list?period=all&name=promoted", "track", "statuses", "runs?page=-1", "story?id=run_1", "search?limit=x", "facets", "cards"} {
		assert.Empty(t, ask(t, url, question).Get("error").String(), question)
	}
	assert.Empty(t, agenttest.Git(t, l.Repo().Dir(), "status", "--porcelain"))
}

func TestRefusalsNameTheCause(t *testing.T) {
	l := inMemory(t)
	require.NoError(t, demo.Record(t.Context(), l))
	url, _ := served(t, l, Options{})
	for question, want := range map[string]string{
		"story?id=patch_stream_row": "did you mean patch_stream_rows", "story?id=run_1&at=run_9": `run "run_9"`, "crowd?id=nobody": `"nobody"`,
		"track?id=run_1": "its kind is run", "runs?page=9223372036854775807": "of the runs", "memo?name=nobody": `"nobody"`, "report?period=3": `period "3"`, "other": `question "other"`,
	} {
		assert.Contains(t, ask(t, url, question).Get("error").String(), want, question)
	}
	page := ask(t, url, "search?kind=patch&limit=1").Get("answer")
	assert.Equal(t, `["patch_stream_rows"]`, page.Get("items.#.id").Raw)
	assert.True(t, page.Get("more").Bool())
}

func TestLinksToWhatWasNeverRecorded(t *testing.T) {
	url, _ := served(t, fortnight(t, inMemory(t)), Options{})
	fact := ask(t, url, "cards").Get("answer.items.0.name").String()
	assert.Equal(t, `["nobody"]`, ask(t, url, "lacking?page=node&id=run_1&id=nobody").Get("answer").Raw)
	assert.Equal(t, `["nothing"]`, ask(t, url, "lacking?page=memo&id=nothing&id="+fact).Get("answer").Raw)
}

func TestARevertFlagsFactsThatWereAlreadyListed(t *testing.T) {
	ctx, l := t.Context(), inMemory(t)
	run, m := must(l.StartRun(ctx, ledger.RunSpec{Task: "T"})), memory.Open(l)
	defer m.Close()
	patch := must(run.ProposePatch(ctx, ledger.Patch{Title: "P"}))
	require.NoError(t, run.SetStatus(ctx, patch, ledger.Promoted, ""))
	must(m.In(run.Recorder).Remember(ctx, memory.Note{Text: "It works."}))
	url, _ := served(t, l, Options{})
	assert.Equal(t, "0", ask(t, url, "facets").Get("answer.review").Raw)
	must(run.Revert(ctx, patch, ledger.Revert{Reason: "it does not"}))
	ask(t, url, "summary")
	assert.Equal(t, "1", ask(t, url, "facets").Get("answer.review").Raw)
}

func TestDamageIsNeverShownAsHistory(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	require.NoError(t, demo.Record(t.Context(), l))
	url, _ := served(t, l, Options{})
	before, dir := ask(t, url, "summary").Get("answer.version").String(), l.Repo().Dir()
	log := agenttest.Read(t, dir, "state/events.jsonl")

	agenttest.Write(t, dir, "state/events.jsonl", "<<<<<<< HEAD\n"+log)
	assert.Regexp(t, `events.jsonl.*1`, ask(t, url, "summary").Get("error").String())
	agenttest.Write(t, dir, "state/events.jsonl", log)
	assert.Equal(t, before, ask(t, url, "summary").Get("answer.version").String())
}

func TestStopsFollowAGrowingOrReplacedLog(t *testing.T) {
	ctx, l := t.Context(), tangle(t, 1)
	whole := viewOf(t, l)
	require.Greater(t, len(whole.stops), 10)
	early := must(newView(ctx, over(l), Options{At: string(whole.stops[4].run)}, nil))
	assert.Equal(t, whole.stops, stopsOf(whole.g, early))
	assert.Equal(t, early.stops, stopsOf(early.g, whole))
	assert.Equal(t, whole.stops, stopsOf(whole.g, must(newView(ctx, over(tangle(t, 2)), Options{At: "n0"}, nil))))
}
