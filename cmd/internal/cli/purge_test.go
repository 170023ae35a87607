package cli_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
)

var (
	purgeSeed  = flag.Uint64("purge-seed", 1, "the seed of the text that the tests of purge plant")
	purgeKills = flag.Int("purge-kills", 3, "how many purges to kill")
)

// planter runs commands in one folder, with a text to plant. No escaping changes the text's two ends.
type planter struct {
	t          *testing.T
	root, text string
	ends       []string
	random     *rand.Rand
}

func newPlanter(t *testing.T) *planter {
	p := &planter{t: t, root: t.TempDir(), random: rand.New(rand.NewPCG(*purgeSeed, 0))}
	p.ends = []string{fmt.Sprint("Zq", p.random.IntN(9000)+1000), fmt.Sprint("xK", p.random.IntN(9000)+1000)}
	awkward := []rune(`"\<&*_% é😀`)
	p.random.Shuffle(len(awkward), func(i, j int) { awkward[i], awkward[j] = awkward[j], awkward[i] })
	p.text = p.ends[0] + string(awkward) + p.ends[1]
	return p
}

func (p *planter) path(name string) string { return filepath.Join(p.root, name) }

func (p *planter) quoted() string {
	text, _ := json.Marshal(p.text)
	return string(text[1 : len(text)-1])
}

// command splits a line at spaces. In it TEXT is the text, and in it and in stdin QUOTED is the text as JSON has it.
func (p *planter) command(dir, line, stdin string) *exec.Cmd {
	fill := strings.NewReplacer("TEXT", p.text, "QUOTED", p.quoted())
	args := strings.Fields(line)
	for i := range args {
		args[i] = fill.Replace(args[i])
	}
	cmd := command(p.t, args...)
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+p.path("cache-"+dir))
	cmd.Dir, cmd.Stdin = p.path(dir), strings.NewReader(fill.Replace(stdin))
	return cmd
}

func (p *planter) feed(dir, line, stdin string) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd := p.command(dir, line, stdin)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(p.t, err, "%s in %s: %s", line, dir, &stderr)
	return strings.TrimSpace(string(out))
}

func (p *planter) run(dir string, lines ...string) (last string) {
	p.t.Helper()
	for _, line := range lines {
		last = p.feed(dir, line, "")
	}
	return last
}

func (p *planter) overMCP(dir, flags, tool string, arguments map[string]string) {
	server := p.command(dir, "mcp "+flags, "")
	server.Stdin = nil
	client := mcp.NewClient(&mcp.Implementation{Name: "planter"}, nil)
	session, err := client.Connect(p.t.Context(), &mcp.CommandTransport{Command: server}, nil)
	require.NoError(p.t, err)
	defer session.Close()
	result, err := session.CallTool(p.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(p.t, err)
	require.False(p.t, result.IsError, result.Content[0])
}

// graph returns a repo's graph, less its hashes, with one word for both the text and the mark.
func (p *planter) graph(dir string) map[string]string {
	l, err := ledger.Open(p.t.Context(), p.path(dir), ledger.Options{NoCache: true})
	require.NoError(p.t, err)
	defer l.Close()
	planted := regexp.MustCompile(p.ends[0] + `(.{1,100}?` + p.ends[1] + `)|«purged»|(\w\w/)?[0-9a-f]{16,}`)
	graph := gjson.Parse(agenttest.GraphJSON(p.t, l))
	parts := map[string]string{}
	for id, node := range graph.Get("nodes").Map() {
		if !strings.HasPrefix(id, "state:") && !node.Get("props.step").Exists() { // their values are stored anew
			parts[id] = planted.ReplaceAllString(node.Raw, "*")
		}
	}
	for _, relation := range graph.Get("relations").Array() {
		parts[relation.Raw] = ""
	}
	return parts
}

// plant puts the text in through each way in that a repo and a store both have.
func (p *planter) plant(dir, name, flags string) {
	feed := func(line, stdin string) string {
		return p.feed(dir, flags+" "+strings.ReplaceAll(line, "NAME", name), stdin)
	}
	agenttest.Write(p.t, p.root, "input/log.txt", "a log with "+p.text+", or ?q="+url.QueryEscape(p.text)+"\n")
	agenttest.Write(p.t, p.root, "input/trace.json", fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"0000000000000001",
		"status":{"code":2,"message":"%s"}}]}]}]}`, p.random.Uint64(), p.quoted()))
	feed("import otlp ../input/trace.json", "")
	for _, event := range []string{
		`"UserPromptSubmit","prompt":"please use QUOTED"`,
		`"PostToolUse","tool_name":"Write","tool_use_id":"t","tool_input":{"file_path":"/project/a.txt","content":"QUOTED\n"},"tool_response":{"type":"create"}`,
		`"SessionEnd","reason":"other"`,
	} {
		feed("hook claude-code", `{"session_id":"`+name+`","cwd":"/project","hook_event_name":`+event+"}")
	}
	agenttest.Write(p.t, p.root, "input/talk.jsonl", `{"type":"user","sessionId":"past-`+name+`","uuid":"`+name+`","timestamp":"2026-01-01T00:00:00Z","message":{"role":"user","content":"once it was `+p.quoted()+`"}}`+"\n")
	agenttest.Write(p.t, p.root, "input/memory.jsonl", `{"type":"entity","name":"gate-`+name+`","entityType":"door","observations":["`+p.quoted()+`"]}`+"\n")
	assert.Contains(p.t, feed("import claude-code ../input/talk.jsonl", ""), "1 task")
	assert.Contains(p.t, feed("import mcp-memory ../input/memory.jsonl", ""), "1 entit")
	feed("run start --id NAME --task TEXT", "")
	p.overMCP(dir, flags+" --run "+name, "record", map[string]string{"type": "observation", "title": "a model saw " + p.text})
	for range 2 { // the second gets the stored output
		assert.Equal(p.t, p.text, feed("step --run NAME --key say -- echo TEXT", ""))
	}
	padding := strings.Repeat("so it goes. ", 90)
	feed("record --stdin", strings.ReplaceAll(`{"type":"goal","id":"NAME-goal","title":"QUOTED","metadata":{"QUOTED":["QUOTED"]}}
		{"type":"failure","id":"NAME-failure","title":"it broke","summary":"at QUOTED"}
		{"type":"tombstone","id":"NAME-failure","reason":"QUOTED"}
		{"type":"state-set","key":"NAME","value":{"note":"`+padding+p.ends[0]+`"}}
		{"type":"state-set","key":"NAME","value":{"note":"`+padding+`QUOTED"}}
		{"type":"entity-set","key":"NAME","label":"Door","body":"its code is QUOTED"}
		`, "NAME", name))
	feed("attach NAME-goal --kind log --file ../input/log.txt", "")
	feed("forget "+feed("remember NAME:TEXT", "")+" --reason TEXT", "")
	feed("run finish --run NAME --outcome TEXT", "")
	feed("search door", "")
}

func TestPurgeLeavesNoByte(t *testing.T) {
	t.Parallel()
	p, store := newPlanter(t), pgtest.New(t).Database(t)
	agenttest.Git(t, p.root, "init", "--quiet", "--bare", "remote.git")
	p.run("", "init a")
	agenttest.Git(t, p.path("a"), "remote", "add", "origin", "../remote.git")
	agenttest.Write(t, p.path("a"), "skills/door/SKILL.md", "---\nname: door\ndescription: opens it\n---\nType "+p.text+"\n")
	agenttest.Write(t, p.path("a"), "identity/IDENTITY.md", "I know "+p.text+"\n")
	p.run("a", "identity update --approved-by ann --reason TEXT")
	p.plant("a", "first", "")
	p.run("a", "snapshot", "commit --include skills", "fork side --dir ../side", "sync")
	p.run("side", "remember side:TEXT", "commit", "sync", "record goal --title TEXT")
	p.run("", "restore remote.git b", "restore remote.git c --branch side")
	p.run("b", "remember b:TEXT", "commit", "fork own", "run start --id open --task TEXT", "search door")
	agenttest.Write(t, p.root, "input/own.txt", "only c has "+p.text)
	p.run("c", "attach first-goal --kind own --file ../input/own.txt")
	agenttest.Write(t, p.path("c"), ".git/foldlog/quarantine/torn", `{"title":"`+p.quoted())
	agenttest.Write(t, p.path("c"), ".git/foldlog/cache/hook-queue/1-1.json", `{"Text":"`+p.quoted()+`"}`)
	on := "--store " + store
	p.run("a", "store load "+on)
	p.plant("a", "fleet", on)
	p.run("a", "store publish "+on)
	require.NoError(t, os.Mkdir(p.path("worker"), 0o777))
	p.run("worker", "search door "+on, "record goal --id unpublished --title TEXT "+on)

	clones, before := []string{"a", "side", "b", "c"}, map[string]map[string]string{}
	for _, dir := range clones {
		before[dir] = p.graph(dir)
		require.NotEmpty(t, agenttest.Holding(t, p.path(dir), p.ends...))
	}
	require.NotEmpty(t, agenttest.Holding(t, p.path("cache-worker"), p.ends...))
	runs := agenttest.Git(t, p.path("a"), "log", "--format=%at %(trailers:key=Run-Id)", "--grep=Run-Id")

	shown := p.feed("a", "purge --text-file - "+on, "\ufeffTEXT\r\n") + p.feed("a", "purge --text-file - --json", "TEXT")
	assert.Equal(t, before["a"], p.graph("a"))
	shown += p.feed("a", "purge --text-file - --yes "+on, "TEXT")
	assert.NotContains(t, shown, p.ends[1])
	p.run("a", "store publish "+on, "store load "+on, "purge --yes --push")
	for _, dir := range append(clones, "a") {
		p.run(dir, "sync")
	}
	p.run("b", "merge own", "merge side")
	assert.Contains(t, p.run("worker", "show unpublished "+on), "«purged»")
	agenttest.Git(t, p.path("remote.git"), "gc", "--quiet", "--prune=now")

	require.NoError(t, os.RemoveAll(p.path("input")))
	// The start of the text is also a state document's whole earlier value, and stays there.
	assert.Empty(t, agenttest.Holding(t, p.root, p.ends[1]))
	rows, err := pgtest.Exec(t, store, fmt.Sprintf(`SELECT count(*) FROM (SELECT line FROM foldlog.lines UNION ALL SELECT data FROM foldlog.files) AS stored
		WHERE position('%s' IN line) > 0`, p.ends[1]))
	require.NoError(t, err)
	assert.Equal(t, "0", rows)
	for _, dir := range clones {
		assert.Subset(t, p.graph(dir), before[dir], dir)
		agenttest.Conforms(t, p.path(dir))
		assert.Empty(t, agenttest.Git(t, p.path(dir), "fsck", "--strict", "--no-dangling"))
		assert.False(t, gjson.Get(p.run(dir, "status --json"), "incomplete").Bool(), dir)
		assert.True(t, strings.HasSuffix(gjson.Get(p.run(dir, "state get first"), "note").Str, "goes. «purged»"))
	}
	assert.Equal(t, runs, agenttest.Git(t, p.path("a"), "log", "--format=%at %(trailers:key=Run-Id)", "--grep=Run-Id"))
	assert.FileExists(t, p.path("c/.git/foldlog/cache/hook-queue/1-1.json"))
	p.run("", "restore remote.git again") // it verifies the identity's hash
}

// Each purge is stopped by a kill or by a limit on the size of files, and then the other work tree is the first to be used.
func TestPurgeIsAllOrNothing(t *testing.T) {
	t.Parallel()
	for round := range *purgeKills + 1 {
		p := newPlanter(t)
		p.run("", "init a")
		p.run("a", "record goal --id committed --title TEXT", "fork side --dir ../side", "commit", "fork idle")
		p.run("side", "record goal --title TEXT --summary "+strings.Repeat("long", 5000))
		p.run("a", "record goal --id uncommitted --title TEXT")
		before := []map[string]string{p.graph("a"), p.graph("side")}
		cmd := p.command("a", "purge --text-file - --yes", "TEXT")
		if round == 0 {
			cmd.Path, cmd.Args = agenttest.Need(t, "sh"), append([]string{"sh", "-c", `ulimit -f 32; exec "$@"`, "sh"}, cmd.Args...)
			require.Error(t, cmd.Run())
		} else {
			p.killPurge(cmd, round)
		}
		p.run("side", "commit")
		p.run("a", "commit")
		assert.Equal(t, before, []map[string]string{p.graph("a"), p.graph("side")})
		purged := strings.Contains(agenttest.Read(t, p.path("a"), "state/events.jsonl"), "purge.created")
		t.Logf("round %d: purged %t", round, purged)
		if purged {
			assert.Empty(t, agenttest.Holding(t, p.root, p.ends...))
		} else {
			assert.NotContains(t, agenttest.Git(t, p.path("a"), "log", "-p", "--all"), "«purged»")
		}
		agenttest.Conforms(t, p.path("a"))
		agenttest.Conforms(t, p.path("side"))
	}
}

// killPurge kills a purge soon after it has written a move's note or, in every other round, its own.
func (p *planter) killPurge(cmd *exec.Cmd, round int) {
	ended, held, err := os.Pipe() // any git that it started inherits the pipe
	require.NoError(p.t, err)
	defer ended.Close()
	cmd.ExtraFiles = []*os.File{held}
	require.NoError(p.t, cmd.Start())
	require.NoError(p.t, held.Close())
	done := make(chan bool, 1)
	go func() {
		_, _ = ended.Read(make([]byte, 1))
		done <- true
	}()
	note := p.path("a/.git/foldlog/" + [...]string{"move", "purge"}[round%2])
	for _, err := os.Stat(note); err != nil && len(done) == 0; _, err = os.Stat(note) {
		time.Sleep(100 * time.Microsecond)
	}
	time.Sleep(time.Duration(round/2*(round/2)) * 300 * time.Microsecond)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	<-done
}
