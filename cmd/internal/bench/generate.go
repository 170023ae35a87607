package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// generator writes a log shaped like a live agent's: runs of 15 to 18 events
// that plan a task, propose a patch, test it and decide, under a few hub goals.
type generator struct {
	random    *rand.Rand
	dir       string
	segmented bool

	file          *os.File
	log           *bufio.Writer
	journal       strings.Builder
	segment, size int
	events        int
	bytes         int64
	clock         int64
	run, runStart string
	err           error
}

// generated describes a log.
type generated struct {
	dir    string
	events int
	bytes  int64
	runs   int
	patch  string // one from its middle
	// week is the time of its last 2,000 events, which is a live agent's busy week. The generator's clock runs faster.
	week [2]time.Time
}

const hubGoals = 6

var words = strings.Fields(`the a of to in and retry cache export parser config token key task test build fix — "quoted" shallow clone
	ranking signal warning guard session evaluator commit tree module wizard api risk ledger round stale path error écrit`)

func generate(dir string, events int, seed uint64, segmented bool) (generated, error) {
	g := &generator{random: rand.New(rand.NewPCG(seed, 0)), dir: dir, segmented: segmented, clock: 1_780_000_000_000}
	g.open()
	for i := range hubGoals {
		id, props := fmt.Sprint("goal_", i), g.titled().Text("status", "Open")
		g.pair("goal.created", withID(id, props), createNode(id, "goal", props))
	}
	out := generated{dir: dir}
	for n := 0; g.events < events && g.err == nil; n++ {
		if patch := g.oneRun(n); g.events <= events/2 {
			out.patch = patch
		}
		if g.events <= events-2000 {
			out.week[0] = time.UnixMilli(g.clock)
		}
		out.runs, out.week[1] = n+1, time.UnixMilli(g.clock)
	}
	g.close()
	out.events, out.bytes = g.events, g.bytes
	if err := os.MkdirAll(filepath.Join(dir, "journal"), 0o777); err != nil {
		return out, err
	}
	return out, errors.Join(g.err, os.WriteFile(filepath.Join(dir, "journal", "JOURNAL.md"), []byte(g.journal.String()), 0o666))
}

func (g *generator) open() {
	path := filepath.Join(g.dir, eventlog.SegmentPath(g.segment))
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		g.file, err = os.Create(path)
	}
	g.log, g.size, g.err = bufio.NewWriterSize(g.file, 1<<20), 0, errors.Join(g.err, err)
}

func (g *generator) close() { g.err = errors.Join(g.err, g.log.Flush(), g.file.Sync(), g.file.Close()) }

func (g *generator) hex(n int) string {
	return fmt.Sprintf("%016x%016x%016x", g.random.Uint64(), g.random.Uint64(), g.random.Uint64())[:n]
}

func (g *generator) text(count int) string {
	picked := make([]string, count/2+g.random.IntN(count+1))
	for i := range picked {
		picked[i] = words[g.random.IntN(len(words))]
	}
	return strings.Join(picked, " ")
}

func (g *generator) titled() rawjson.Object {
	return rawjson.Object{}.Text("title", g.text(16)).Text("summary", g.text(14)).Raw("metadata", []byte("{}"))
}

func withID(id string, props []byte) []byte {
	return rawjson.Merge(rawjson.Object{}.Text("id", id), props)
}

func createNode(id, kind string, props []byte) []byte {
	return rawjson.Object{}.Raw("CreateNode", rawjson.Object{}.Text("id", id).Text("kind", kind).Raw("props", props))
}

func updateNode(id string, props []byte) []byte {
	return rawjson.Object{}.Raw("UpdateNode", rawjson.Object{}.Text("id", id).Raw("props", props))
}

func relate(from, rel, to string) []byte {
	return rawjson.Object{}.Raw("CreateRelation", rawjson.Object{}.Text("from", from).Raw("props", []byte("{}")).Text("rel", rel).Text("to", to))
}

func (g *generator) event(kind string, payload []byte, cause string) string {
	g.clock += g.random.Int64N(4000)
	e := eventlog.Event{
		ID: "event_" + g.hex(32), TimeMS: g.clock, Actor: eventlog.Actor{Kind: "agent", ID: "bench"},
		Kind: kind, Payload: payload, CausationID: cause, CorrelationID: g.run,
	}
	n, _ := g.log.Write(e.AppendLine(nil)) // close reports the first failure
	g.events, g.size, g.bytes = g.events+1, g.size+n, g.bytes+int64(n)
	return e.ID
}

func (g *generator) pair(kind string, payload []byte, ops ...[]byte) string {
	if g.segmented && int64(g.size) >= new(eventlog.Files).SegmentLimit(g.segment) {
		g.close()
		g.segment++
		g.open()
	}
	id := g.event(kind, payload, g.runStart)
	g.event("state.ops_applied", rawjson.Array(ops), id)
	return id
}

func (g *generator) oneRun(n int) (patch string) {
	started := time.UnixMilli(g.clock).UTC()
	g.run, g.runStart = fmt.Sprintf("run_%d_%s", n, started.Format("20060102T150405Z")), ""
	task, patch, eval, decision := "task_"+g.run, "patch_"+g.run, "eval_"+g.run, "decision_"+g.run
	goal, actor, what := fmt.Sprint("goal_", g.random.IntN(hubGoals)), []byte(`{"id":"bench","kind":"agent"}`), g.text(4)
	result, verdict, relation, status := "Passed", "Approved", "approved_by", "Promoted"
	if g.random.IntN(10) == 0 {
		result, verdict, relation, status = "Failed", "Rejected", "rejected_by", "Rejected"
	}

	g.runStart = g.pair("run.started", rawjson.Object{}.Text("run_id", g.run).Text("task", what),
		createNode(g.run, "run", rawjson.Object{}.Text("status", "started").Text("task", what)))
	props := g.titled().Text("status", "Open")
	g.pair("task.created", rawjson.Object(withID(task, props)).Raw("created_by", actor).Text("goal", goal), createNode(task, "task", props), relate(task, "serves", goal))
	commit := g.hex(40)
	artifact := rawjson.Object{}.Text("hash", commit).Text("kind", "git-commit").Raw("metadata", []byte("{}")).Raw("summary", nil).Text("uri", "team/project@"+commit)
	props = g.titled().Text("status", "Proposed").Int("base_state_version", 0).Raw("expected_effects", []byte("[]")).Raw("preconditions", []byte("[]")).
		Raw("base_project_ref", rawjson.Object{}.Text("branch", "main").Text("commit", g.hex(40)).Text("repo", "team/project").Raw("worktree", nil))
	g.pair("patch.proposed", rawjson.Object(withID(patch, props)).Raw("artifacts", rawjson.Array([][]byte{artifact})).Raw("created_by", actor),
		createNode(patch, "patch", props), rawjson.Object{}.Raw("AttachArtifact", rawjson.Object{}.Raw("artifact", artifact).Text("id", patch)))
	g.event("state.ops_applied", rawjson.Array([][]byte{relate(patch, "advances", goal)}), g.runStart)
	props = rawjson.Object{}.Text("command", g.text(8)).Raw("metadata", []byte("{}")).Raw("score", []byte("1.0")).Text("status", result)
	g.pair("eval.finished", withID(eval, props), createNode(eval, "eval", props), relate(patch, "validated_by", eval))
	props = rawjson.Object{}.Raw("decided_by", actor).Raw("metadata", []byte("{}")).Text("reason", g.text(12)).Text("status", verdict)
	g.pair("decision.created", withID(decision, props), createNode(decision, "decision", props), relate(patch, relation, decision))
	g.pair("patch.status_changed", rawjson.Object{}.Text("patch_id", patch).Raw("reason", nil).Text("status", status),
		updateNode(patch, rawjson.Object{}.Text("status", status).Raw("status_reason", nil)))
	if failure := "failure_" + g.run; status == "Rejected" {
		props = rawjson.Object{}.Text("title", g.text(10)).Text("summary", g.text(70))
		g.pair("failure.observed", withID(failure, props), createNode(failure, "failure", props))
		g.event("state.ops_applied", rawjson.Array([][]byte{relate(failure, "produced_by", g.run)}), g.runStart)
	}
	g.pair("run.finished", rawjson.Object{}.Text("outcome", status).Text("run_id", g.run),
		updateNode(g.run, rawjson.Object{}.Text("outcome", status).Text("status", "finished")))
	fmt.Fprintf(&g.journal, "\n## %s: %s\n\n- Task: %s\n- Goal: none\n- Outcome: %s\n", started.Format("2006-01-02 15:04 UTC"), g.run, what, status)
	return patch
}
