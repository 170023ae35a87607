package mcp_test

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
)

func TestTheToolsAreDescribed(t *testing.T) {
	c := newAgent(t).connect()
	byHint := map[bool][]string{}
	manual := agenttest.Read(t, agenttest.Root(), "docs/mcp.md")
	for name, tool := range c.tools {
		byHint[tool.Annotations.ReadOnlyHint] = append(byHint[tool.Annotations.ReadOnlyHint], name)
		assert.Contains(t, manual, "| `"+name+"` |")
		for key, property := range resolve(t, tool.InputSchema).Schema().Properties {
			assert.NotEmpty(t, property.Type, "%s %s", name, key)
			assert.Regexp(t, "^[^`]+$", property.Description, "%s %s", name, key)
			assert.NotRegexp(t, "--|may be repeated", property.Description)
		}
	}
	assert.ElementsMatch(t, []string{"context", "search", "list", "lineage", "query", "why", "blame", "show", "recall"}, byHint[true])
	assert.ElementsMatch(t, []string{"start_run", "record", "update", "finish_run", "remember", "forget"}, byHint[false])
}

// work records a run in which one patch is rejected and another promoted, and returns its commit.
func (c *client) work() string {
	c.call("record", `{"type":"goal","id":"g1","title":"Exports finish","metadata":{"budget":12345678901234567890}}`)
	run := get(c.call("start_run", `{"task":"fix the time-out","goal":"g1"}`), "id")
	c.call("record", `{"type":"failure","id":"f1","title":"Export times out","blocks":"g1"}`)
	c.call("record", `{"type":"patch","id":"p1","title":"Raise the time-out","addresses":["f1"]}`)
	c.call("update", `{"type":"set_status","id":"p1","status":"rejected","reason":"it runs out of memory"}`)
	c.call("record", `{"type":"patch","id":"p2","title":"Stream rows","addresses":["f1"],"modifies":["export.go"],"preconditions":[{"NodeExists":"f1"}]}`)
	c.call("update", `{"type":"link","from":"p2","rel":"supersedes","to":"p1"}`)
	c.refused("update", `{"type":"set_status","id":"p2","status":"promoted"}`, "it has no eval (record one that passed)")
	c.call("record", `{"type":"eval","id":"e1","patch":"p2","command":"go test","status":"passed"}`)
	c.call("update", `{"type":"attach","id":"e1","kind":"log","uri":"https://ci.example.com/7"}`)
	c.call("record", `{"type":"decision","target":"p2","status":"approved","reason":"memory stays flat"}`)
	c.call("update", `{"type":"set_status","id":"p2","status":"promoted"}`)
	c.call("update", `{"type":"pin","id":"p2","commit":"4f2a9c1"}`)
	c.call("remember", `{"text":"Exports must stream, or they run out of memory","kind":"lesson","tags":["export"]}`)
	return get(c.call("finish_run", `{"id":"`+run+`","outcome":"streamed"}`), "commit")
}

// knowsOfWork asks what a later conversation would.
func (c *client) knowsOfWork() {
	assert.Contains(c, c.call("context", `{}`), `because "it runs out of memory"`)
	assert.Equal(c, "p1", get(c.call("search", `{"query":"raising time-outs","kind":"patches"}`), "results.0.id"))
	assert.Equal(c, `["p2"]`, get(c.call("list", `{"kind":"patch","status":"promoted"}`), "results.#.id"))
	assert.Contains(c, c.call("lineage", `{"id":"p2"}`), "memory stays flat")
	assert.Contains(c, c.call("show", `{"id":"g1"}`), "12345678901234567890")
	fact := get(c.call("recall", `{"query":"why do exports stream?","tags":["export"]}`), "results.0.id")
	assert.Contains(c, c.call("lineage", `{"id":"`+fact+`"}`), "fix the time-out")
	assert.Contains(c, c.call("show", `{"id":"`+fact+`"}`), "Exports must stream")
}

func TestALaterConversationKnows(t *testing.T) {
	a := newAgent(t)
	first := a.connect()
	commit := first.work()
	require.NoError(t, first.session.Close(), "the server exits 0 when its input ends")
	assert.Equal(t, agenttest.Git(t, a.dir, "rev-parse", "HEAD"), commit)
	assert.Empty(t, agenttest.Git(t, a.dir, "status", "--porcelain"))
	assert.Contains(t, agenttest.Read(t, a.dir, "memory/active_memory.md"), "Exports must stream")
	a.connect().knowsOfWork()
	assert.Empty(t, agenttest.Git(t, a.dir, "status", "--porcelain"), "the read-only tools wrote")
}

func TestOverASharedStore(t *testing.T) {
	a := newAgent(t)
	a.env = []string{"FOLDLOG_STORE=" + pgtest.New(t).Database(t)}
	a.foldlog("store", "load")
	assert.Empty(t, a.connect().work())
	a.connect().knowsOfWork()
	a.connect().refused("finish_run", `{"id":"r","outcome":"done","include":["skills/x"]}`, "in an agent's git repo")
	a.foldlog("store", "publish")
	assert.Contains(t, a.log(), "Stream rows")
}

func TestFactsChange(t *testing.T) {
	c := newAgent(t).connect()
	const text = "The billing API allows fifty requests a second for each tenant in every region"
	old := get(c.call("remember", `{"text":"`+text+`"}`), "id")
	assert.JSONEq(t, `{"id":"`+old+`","existing":true}`, c.call("remember", `{"text":"`+text+`"}`))
	c.refused("remember", `{"text":"`+text+` now"}`, "repeat the call with supersedes set to "+old+".\nTo keep both, repeat the call with force set to true")
	next := get(c.call("remember", `{"text":"`+text+` now","supersedes":"`+old+`"}`), "id")
	assert.Equal(t, `["`+next+`"]`, get(c.call("recall", `{"query":"billing"}`), "results.#.id"))
	c.call("forget", `{"id":"`+next+`","reason":"the API is gone"}`)
	assert.Contains(t, get(c.call("recall", `{"query":"billing"}`), "note"), "try other words")
	assert.Contains(t, get(c.call("recall", `{"query":"billing","all":true}`), "results.#.status"), "forgotten")
}

func TestRefusalsSayWhatToSend(t *testing.T) {
	c := newAgent(t).connect()
	c.call("record", `{"type":"goal","id":"goal_export","title":"Exports finish"}`)
	before := c.log()
	for _, row := range [][3]string{
		{"record", `{"title":"x"}`, "one of goal, task,"},
		{"record", `{"type":"goal"}`, `needs the key "title"`},
		{"record", `{"type":"goal","titel":"x"}`, "it takes title, summary"},
		{"record", `{"type":"goal","title":7}`, "title must be a string"},
		{"record", `{"type":"goal","title":"x","status":"over"}`, "use one of Open, InProgress"},
		{"record", `{"type":"goal","id":"goal_export","title":"x"}`, "choose another id"},
		{"record", `{"type":"failure","title":"x"}`, "To start a run, call start_run."},
		{"record", `{"type":"task","title":"x","goal":"goal_exprt"}`, "did you mean goal_export"},
		{"record", `{"type":"goal","title":"ghp_` + `R8mQ2vXk7LpZ4tWn9cYb3HsJ6dFg1AeU5oNi"}`, "Repeat the call without the secret"},
		{"record", `{"type":"goal","title":"x","summary":"` + strings.Repeat("long ", 250_000) + `"}`, "over the limit of 1 MiB"},
		{"update", `{"type":"attach","id":"goal_export","kind":"log"}`, `needs the key "uri"`},
		{"start_run", `{}`, `start_run needs the key "task"`},
		{"finish_run", `{"outcome":"done"}`, `finish_run needs the key "id"`},
		{"recall", `{"q":"x"}`, "it takes query, top"},
		{"recall", `{}`, `needs the key "query"`},
		{"recall", `{"query":"x","top":"3"}`, "top must be a number"},
		{"recall", `{"query":"x","tags":[1]}`, "tags must be a list of strings"},
		{"search", `{"query":"x","top":900}`, "from 1 to 25"},
		{"list", `{"kind":"wish"}`, "there are: "},
		{"show", `{"id":"goal_exprt"}`, "did you mean goal_export"},
		{"context", `{"budget":5}`, "at least 300"},
	} {
		c.refused(row[0], row[1], row[2])
	}
	assert.Equal(t, before, c.log())

	for tool, arguments := range map[string]string{
		"record": `{"type":"goal","title":"x","patch":"","addresses":[],"score":null,"metadata":{}}`,
		"recall": `{"query":"x","kind":null,"tags":null}`,
	} {
		text, refused := c.try(tool, arguments)
		assert.False(t, refused, "models fill in keys that they do not need: %s", text)
	}
}

func TestSeveralOpenRuns(t *testing.T) {
	c := newAgent(t).connect()
	c.foldlog("run", "start", "--id", "r1", "--task", "one conversation")
	c.foldlog("run", "start", "--id", "r2", "--task", "another")
	c.refused("remember", `{"text":"Rows are buffered"}`, "repeat the call with run set to ID")
	fact := get(c.call("remember", `{"text":"Rows are buffered","run":"r2"}`), "id")
	assert.Contains(t, c.call("show", `{"id":"`+fact+`"}`), `"derived_from":["r2"]`)
	c.call("start_run", `{"id":"r3","task":"its own"}`)
	c.call("record", `{"type":"failure","id":"f1","title":"Slow"}`)
	assert.Equal(t, "r3", get(c.foldlog("lineage", "f1", "--json"), "origin.run_id"))
}

func TestResultsAreBounded(t *testing.T) {
	c := newAgent(t).connect()
	c.call("start_run", `{"id":"r1","task":"fill it"}`)
	long := strings.Repeat("wide <日本> ", 6000)
	var lines strings.Builder
	for i := range 150 {
		fmt.Fprintf(&lines, `{"type":"task","id":"t%d","title":"%d %s"}`+"\n", i, i, long[:14*60])
		fmt.Fprintf(&lines, `{"type":"link","from":"t%d","rel":"depends_on","to":"t%d"}`+"\n", i, max(i-1, 0))
	}
	load := c.command("record", "--stdin")
	load.Stdin = strings.NewReader(lines.String())
	require.NoError(t, load.Run())
	for i := range 12 {
		c.call("remember", fmt.Sprintf(`{"text":"%d %s","force":true}`, i, long[:14*300]))
	}
	assert.Contains(t, get(c.call("recall", `{"query":"wide","top":25}`), "note"), "did not fit")
	assert.Contains(t, c.call("lineage", `{"id":"t149"}`), "The rest did not fit")
	c.call("search", `{"query":"wide","top":25}`)
	c.call("context", `{"budget":1000000}`)
	c.refused("lineage", `{"id":"`+long+`"}`, "wide")

	var ids []string
	for offset := "0"; offset != ""; {
		page := c.call("list", `{"kind":"task","limit":100,"offset":`+offset+`}`)
		ids = append(ids, regexp.MustCompile(`t\d+`).FindAllString(get(page, "results.#.id"), -1)...)
		_, offset, _ = strings.Cut(get(page, "note"), "offset ")
	}
	require.Len(t, ids, 150)
	for i, id := range ids {
		assert.Equal(t, fmt.Sprint("t", 149-i), id)
	}

	c.call("record", `{"type":"goal","id":"g1","title":"Long","summary":"`+long+`"}`)
	whole := ""
	for offset := "0"; offset != ""; {
		parts := strings.Split(c.call("show", `{"id":"g1","offset":`+offset+`}`)+"\n\n", "\n\n")
		_, offset, _ = strings.Cut(strings.TrimSuffix(parts[2], "."), "offset ")
		whole += parts[1]
	}
	assert.Equal(t, long, get(whole, "props.summary"))
}

func TestParallelCallsOnTwoServers(t *testing.T) {
	a := newAgent(t)
	var calls sync.WaitGroup
	servers := []*client{a.connect(), a.connect()}
	for i := range 12 {
		c := servers[i%2]
		calls.Go(func() {
			c.call("record", `{"type":"goal","id":"shared","title":"Sent by all","run":"none"}`)
			c.call("start_run", fmt.Sprintf(`{"id":"r%d","task":"work"}`, i))
			c.call("record", fmt.Sprintf(`{"type":"failure","id":"f%d","title":"Broken","run":"r%[1]d"}`, i))
			c.call("remember", fmt.Sprintf(`{"text":"lesson%d","run":"r%[1]d"}`, i))
			assert.Contains(t, c.call("recall", fmt.Sprintf(`{"query":"lesson%d"}`, i)), fmt.Sprintf(`"lesson%d"`, i))
			c.call("search", `{"query":"broken"}`)
			c.call("context", `{}`)
			c.call("finish_run", fmt.Sprintf(`{"id":"r%d","outcome":"done"}`, i))
		})
	}
	calls.Wait()
	assert.JSONEq(t, `{"goal":1,"run":12,"failure":12}`, get(a.foldlog("status", "--json"), "kinds"))
	assert.Equal(t, "12", get(a.foldlog("facts", "list", "--json"), "#"))
	assert.Equal(t, 12, strings.Count(agenttest.Git(t, a.dir, "log"), "Run-Id:"))
}

func TestAnAnsweredCallOutlivesTheServer(t *testing.T) {
	a := newAgent(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		c := a.connect()
		id := get(c.call("record", `{"type":"goal","title":"Kept"}`), "id")
		require.NoError(t, c.process.Process.Signal(signal))
		_ = c.session.Wait() // it ends with its input still open
		assert.Equal(t, signal == syscall.SIGTERM, c.session.Close() == nil)
		assert.Equal(t, "Kept", get(a.foldlog("show", id), "props.title"))
	}
}
