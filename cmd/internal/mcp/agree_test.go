package mcp_test

import (
	"bufio"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
)

// send gives requests to record --stdin, and returns its replies.
func (a *agent) send(requests string) []gjson.Result {
	a.Helper()
	cmd := a.command("record", "--stdin")
	cmd.Stdin = strings.NewReader(requests)
	out, err := cmd.Output()
	require.NoError(a, err)
	return gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(string(out)), "\n", ",") + "]").Array()
}

// viewer serves the agent, and returns what asks the server a question as the page does.
func (a *agent) viewer() func(question string) gjson.Result {
	cmd := a.command("view", "--serve")
	out, err := cmd.StdoutPipe()
	require.NoError(a, err)
	require.NoError(a, cmd.Start())
	a.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	url, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(a, err)
	return func(question string) gjson.Result {
		response, err := http.Get(strings.TrimSpace(url) + "api/" + question)
		require.NoError(a, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(a, err)
		return gjson.ParseBytes(body)
	}
}

const history = `{"type":"run-start","id":"r1","task":"speed up exports"}
{"type":"goal","id":"g","title":"Exports finish"}
{"type":"goal","id":"g_old","title":"Fax exports","status":"abandoned"}
{"type":"failure","id":"f_fixed","title":"Export times out","blocks":"g"}
{"type":"failure","id":"f_tried","title":"Export drops the header","blocks":"g"}
{"type":"failure","id":"f_moot","title":"The fax is busy","blocks":"g_old"}
{"type":"failure","id":"f_loose","title":"The disk is slow"}
{"type":"patch","id":"p_good","title":"Stream rows","addresses":"f_fixed","metadata":{"lint":"clippy is content"}}
{"type":"eval","patch":"p_good","command":"make test","status":"passed"}
{"type":"decision","target":"p_good","status":"approved","reason":"green"}
{"type":"set-status","id":"p_good","status":"promoted"}
{"type":"patch","id":"p_bad","title":"Raise the time-out","addresses":"f_fixed"}
{"type":"set-status","id":"p_bad","status":"rejected","reason":"clippy objects"}
{"type":"patch","id":"p_waiting","title":"Write the header first","addresses":"f_tried"}
{"type":"remember","text":"Never push with --force to the shared main branch","tags":["git"]}
{"type":"state-set","key":"loop","value":{"page":3}}
{"type":"run-finish","outcome":"done"}
`

func TestAllWaysInAgree(t *testing.T) {
	a := newAgent(t)
	for _, reply := range a.send(history) {
		require.Empty(t, reply.Get("error").Str)
	}
	model, view := a.connect(), a.viewer()
	ids := func(list gjson.Result) []string {
		return strings.Fields(strings.NewReplacer(`[`, "", `]`, "", `"`, "", ",", " ").Replace(list.Get("#.id").Raw))
	}

	// A read on the stream is the command's --json.
	for request, command := range map[string]string{
		`{"type":"lineage","id":"p_good"}`:                     "lineage p_good",
		`{"type":"list","kind":"patches","status":"rejected"}`: "list patches --status rejected",
		`{"type":"list","run":"r1","limit":2}`:                 "list --run r1 --limit 2",
		`{"type":"show","id":"g"}`:                             "show g",
		`{"type":"search","query":"clippy"}`:                   "search clippy",
		`{"type":"recall","query":"push","tags":"git"}`:        "recall push --tag git",
		`{"type":"context","at":"r1"}`:                         "context --at r1",
		`{"type":"state-get","key":"loop"}`:                    "state get loop",
		`{"type":"state-list"}`:                                "state list",
		`{"type":"facts-list"}`:                                "facts list",
		`{"type":"impact","id":"f_fixed"}`:                     "impact f_fixed",
		`{"type":"stats"}`:                                     "stats",
		`{"type":"runs"}`:                                      "runs",
		`{"type":"graph"}`:                                     "graph",
		`{"type":"status"}`:                                    "status",
	} {
		assert.JSONEq(t, a.foldlog(strings.Fields(command+" --json")...), a.send(request)[0].Get("result").Raw, command)
	}

	searched := []string{"p_good", "p_bad"}
	assert.ElementsMatch(t, searched, ids(gjson.Parse(a.foldlog("search", "clippy", "--kind", "patch", "--json"))))
	assert.ElementsMatch(t, searched, ids(gjson.Get(model.call("search", `{"query":"clippy","kind":"patch"}`), "results")))
	assert.ElementsMatch(t, searched, ids(view("search?q=clippy&kind=patch").Get("answer.items")))

	listed := []string{"p_waiting", "p_bad", "p_good"}
	assert.Equal(t, listed, ids(gjson.Parse(a.foldlog("list", "patch", "--json"))))
	assert.Equal(t, listed, ids(gjson.Get(model.call("list", `{"kind":"patch"}`), "results")))
	assert.Equal(t, listed, ids(view("search?kind=patch").Get("answer.items")))

	assert.Contains(t, model.call("lineage", `{"id":"p_good"}`), a.foldlog("lineage", "p_good"))
	assert.JSONEq(t, gjson.Get(a.foldlog("lineage", "p_good", "--json"), "why").Raw, view("story?id=p_good").Get("answer.story.why").Raw)
	for key, figure := range gjson.Parse(a.foldlog("stats", "--json")).Map() {
		if key != "scores" { // the viewer has those in its report
			assert.JSONEq(t, figure.Raw, view("track").Get("answer."+key).Raw, key)
		}
	}

	const sql = "select id from patches where status = 'Rejected'"
	assert.JSONEq(t, `[{"id":"p_bad"}]`, a.foldlog("query", sql, "--json"))
	assert.JSONEq(t, `[{"id":"p_bad"}]`, a.send(`{"type":"query","sql":"` + sql + `"}`)[0].Get("result").Raw)
	assert.Contains(t, model.call("query", `{"sql":"`+sql+`"}`), "p_bad")

	briefing := a.foldlog("context")
	open := []string{"f_tried", "f_loose"}
	assert.ElementsMatch(t, open, regexp.MustCompile(`\bf_\w+`).FindAllString(briefing, -1))
	assert.ElementsMatch(t, open, ids(view("list?name=failures").Get("answer.items")))
	assert.Equal(t, briefing, strings.TrimSpace(model.call("context", `{}`)))

	// Recorded text in an error stays as it was, and each way in words the remedy itself.
	const near, quote = "Never ever push with --force to the shared main branch", "Never push with --force to"
	said, _ := a.command("remember", near).CombinedOutput()
	assert.Contains(t, string(said), quote)
	assert.Contains(t, string(said), "repeat with --force.")
	advice, _ := model.try("remember", `{"text":"`+near+`"}`)
	assert.Contains(t, advice, quote)
	assert.Contains(t, advice, "with force set to true.")

	hook := a.command("hook", "claude-code")
	hook.Stdin = strings.NewReader(`{"hook_event_name":"SessionStart","session_id":"s"}`)
	greeting, err := hook.Output()
	require.NoError(t, err)
	assert.Contains(t, gjson.GetBytes(greeting, "hookSpecificOutput.additionalContext").Str, a.foldlog("context"))
}

func TestAllWaysInReportADamagedMemory(t *testing.T) {
	a := newAgent(t)
	a.foldlog("entity", "set", "postgres")
	facts := agenttest.Read(t, a.dir, "memory/facts.jsonl")
	agenttest.Write(t, a.dir, "memory/facts.jsonl", "<<<<<<< HEAD\n"+facts)
	defer agenttest.Write(t, a.dir, "memory/facts.jsonl", facts)

	for _, command := range []string{"show", "lineage"} {
		cmd := a.command(command, "postgres")
		_ = cmd.Run()
		assert.Equal(t, 6, cmd.ProcessState.ExitCode(), command)
		assert.EqualValues(t, 6, a.send(`{"type":"` + command + `","id":"postgres"}`)[0].Get("code").Int())
	}
	a.connect().refused("show", `{"id":"postgres"}`, "No call can mend this")
}

func TestTheStreamDoesTheRest(t *testing.T) {
	a := newAgent(t)
	remote := t.TempDir()
	agenttest.Git(t, remote, "init", "--bare")
	agenttest.Git(t, a.dir, "remote", "add", "origin", remote)
	a.policies("[[rule]]\naction = 'create_node'\nkind = 'goal'\neffect = 'require_approval'\n")
	const goal = `{"type":"goal","id":"g","title":"Exports finish"}` + "\n"
	first := a.send(goal + `{"type":"remember","text":"The API is rate-limited"}`)

	replies := a.send(`{"type":"approve","actor":"user:owner","id":` + first[0].Get("approval").Raw + "}\n" + goal +
		`{"type":"attach","id":"g","kind":"plan","content":"one\ntwo"}
{"type":"attach","id":"g","kind":"picture","base64":"AAH/"}
{"type":"forget","reason":"it is not","id":` + first[1].Get("id").Raw + `}
{"type":"commit"}
{"type":"sync"}
{"type":"artifact","id":"g","kind":"picture"}
{"type":"recall","query":"API"}
{"type":"events","kind":"goal.created"}`)

	for _, reply := range replies {
		require.Empty(t, reply.Get("error").Str)
	}
	assert.Equal(t, replies[5].Get("commit").Str, agenttest.Git(t, remote, "rev-parse", "main"))
	assert.Equal(t, "one\ntwo", a.foldlog("artifact", "g", "--kind", "plan"))
	assert.Equal(t, "AAH/", replies[7].Get("result.base64").Str)
	assert.Equal(t, "[]", replies[8].Get("result").Raw)
	assert.Equal(t, `["g"]`, replies[9].Get("result.#.payload.id").Raw)
}
