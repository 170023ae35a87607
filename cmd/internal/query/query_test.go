package query_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/query"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent has five runs, of which the fourth is dated before the others. Each has a failure, a patch, an eval and a call.
func agent(t *testing.T) query.Source {
	ctx := t.Context()
	l := must(ledger.New(ctx, eventlog.NewMemory(), ledger.Options{UngatedPromotion: true}))
	m := memory.Open(l)
	t.Cleanup(func() { _, _ = m.Close(), l.Close() })
	must(l.RecordGoal(ctx, ledger.Goal{ID: "g", Title: "=SUM(A1)"}))
	for i, day := range []int{2, 3, 4, 1, 5} {
		id := func(prefix string) ledger.ID { return ledger.ID(fmt.Sprint(prefix, i)) }
		run := must(l.At(time.Date(2999, 1, day, 0, 0, 0, 0, time.UTC)).StartRun(ctx, ledger.RunSpec{ID: id("r"), Task: "work", Goal: "g"}))
		fact := must(m.In(run.Recorder).Remember(ctx, memory.Note{Text: strings.Repeat(fmt.Sprintf("%c", 'a'+i), 9)}))
		must(run.RecordFailure(ctx, ledger.Failure{ID: id("f"), Title: fmt.Sprintf("Export %d times out", i)}))
		must(run.ProposePatch(ctx, ledger.Patch{ID: id("p"), Title: "Fix", Addresses: []ledger.ID{id("f"), id("f")}}))
		must(run.RecordEval(ctx, ledger.Eval{Patch: id("p"), Command: "bench", Status: []ledger.Status{ledger.Passed, ledger.Failed}[i/4], Score: new(float64(day))}))
		must(run.Using(fact.ID).RecordDecision(ctx, ledger.Decision{ID: id("d"), Target: id("p"), Status: ledger.Approved, Reason: "fine"}))
		must(run.RecordModelCall(ctx, ledger.ModelCall{Model: "m", Usage: ledger.Usage{Cost: new(0.1)}}))
		require.NoError(t, run.SetStatus(ctx, id("p"), []ledger.Status{ledger.Promoted, ledger.Rejected, ledger.Promoted}[min(i, 2)], "too slow"))
		must(run.Finish(ctx, "done"))
	}
	must(l.Revert(ctx, "p0", ledger.Revert{Reason: "it leaks"}))
	return query.Source{
		Graph: agenttest.Graph(t, l), Log: l.Store(), Prices: func() lineage.Prices { return nil },
		Facts: func(ctx context.Context) ([]memory.Fact, error) { return m.List(ctx, memory.Filter{All: true}) },
	}
}

func run(t *testing.T, from query.Source, statement string) *query.Result {
	t.Helper()
	result, err := query.Run(t.Context(), from, statement, query.Limits{Time: time.Minute})
	require.NoError(t, err, statement)
	return result
}

func TestTheSchemasExamplesAnswerTheirQuestions(t *testing.T) {
	from := agent(t)
	wanted := []string{
		`^times,open,cause\n5,2,Export \d times out\n$`, `^patches,cause\n1,too slow\n$`, `^id,title\np4,Fix\n$`,
		`^run,command,score_before,score\nr3,bench,4,1\n$`, `^goal,cost,unpriced\ng,0.5,0\n$`, `(?m)^d2,fine,c{9},live$`,
		`^id,run,text\nfact_\w+,r0,a{9}\n$`, `(?m)^r4,0,work$`, `(?m)^2999-01-01,patch,1$`, `(?m)^f4,failure,`,
	}
	require.Len(t, query.Examples, len(wanted))
	for i, example := range query.Examples {
		assert.Regexp(t, wanted[i], run(t, from, example.SQL).CSV(), example.Question)
	}
}

// A plus before a column keeps SQLite from offering it to an index.
func TestAnIndexFindsWhatAScanDoes(t *testing.T) {
	from := agent(t)
	third := time.Date(2999, 1, 3, 0, 0, 0, 0, time.UTC).UnixMilli()
	for _, statement := range []string{
		`nodes WHERE ~id = 'p1' OR ~run = 'r1' OR ~kind = 'patch'`, `nodes WHERE ~id IN ('p1', 'g', 'none', NULL, 5)`,
		`nodes WHERE ~id = 'P1' COLLATE NOCASE`, `patches WHERE ~id = 'f1' OR ~run = 'r2'`,
		fmt.Sprint(`patches WHERE ~created_ms >= `, third), fmt.Sprint(`events WHERE ~ts_ms > `, third),
		`edges WHERE ~src = 'p1' OR ~dst = 'f1' OR ~dst = 'g'`, `events WHERE ~seq = 7 OR ~seq > 60.5 OR ~seq = -1`,
		`events a JOIN events b ON ~b.id = a.cause`, `runs WHERE ~id = 'r2' OR ~id = 'p2'`, `edges JOIN facts ON ~id = dst`,
	} {
		rows := func(mark string) [][]query.Cell {
			return run(t, from, "SELECT * FROM "+strings.ReplaceAll(statement, "~", mark)).Rows
		}
		assert.NotEmpty(t, rows("+"), statement)
		assert.ElementsMatch(t, rows("+"), rows(""), statement)
	}
	plan := run(t, from, `EXPLAIN QUERY PLAN SELECT * FROM patches p JOIN edges ON src = p.id JOIN nodes n ON n.id = dst WHERE p.id = 'p1'`).CSV()
	assert.NotContains(t, plan, "INDEX 0:")
	assert.Contains(t, plan, ":src")
}

func TestAQueryOnlyReads(t *testing.T) {
	from, dir := agent(t), t.TempDir()
	file := filepath.Join(dir, "out.db")
	for _, statement := range []string{
		`DELETE FROM nodes`, `DROP TABLE nodes`, `CREATE TEMP TABLE t(x)`, `ATTACH '` + file + `' AS other`, `VACUUM INTO '` + file + `'`,
		`PRAGMA query_only = false`, `SELECT 1; CREATE TABLE t(x)`, `SELECT load_extension('` + file + `')`, `SELECT readfile('` + file + `')`, `-- nothing`,
	} {
		_, err := query.Run(t.Context(), from, statement, query.Limits{Time: time.Minute})
		assert.Error(t, err, statement)
	}
	assert.NoFileExists(t, file)
	assert.Equal(t, "n\n2\n", run(t, from, `SELECT count(*) AS n FROM json_each('[1,2]')`).CSV())
}

func TestAMistakeIsNoEmptyAnswer(t *testing.T) {
	from := agent(t)
	for statement, cause := range map[string]string{
		`SELECT id FROM patches WHERE "statuss" = 'Promoted'`: "no such column",
		`SELECT 1; SELECT 2`: "several statements",
		`SELECT id FROM runs WHERE started_ms > '2026-08-01'`:                      "unixepoch",
		`SELECT id FROM nodes WHERE created_ms >= date('now', '-7 days')`:          "unixepoch",
		`SELECT id FROM patches WHERE id = 'p1' AND settled_ms < '2026-08-01'`:     "unixepoch",
		`SELECT id FROM events WHERE ts_ms BETWEEN 0 AND '2026-08-01' AND seq > 1`: "unixepoch",
	} {
		_, err := query.Run(t.Context(), from, statement, query.Limits{Time: time.Minute})
		assert.ErrorContains(t, err, cause, statement)
	}
	for statement, count := range map[string]string{
		`SELECT count(*) AS n FROM patches WHERE status IN ('promoted', 'REVERTED') AND title != ';x'; -- it's one; only`: "4",
		`SELECT count(*) AS n FROM patches WHERE run = 'r1' AND created_ms > '1' AND created_ms < 1e18`:                   "1",
		`SELECT count(*) AS n FROM runs a JOIN runs b ON a.started_ms < b.started_ms`:                                     "10",
	} {
		assert.Equal(t, "n\n"+count+"\n", run(t, from, statement).CSV(), statement)
	}
}

func TestLimitsSaySo(t *testing.T) {
	from := agent(t)
	const endless = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) `
	for _, statement := range []string{`SELECT count(*) FROM n`, `SELECT i FROM n WHERE i < 3`} {
		_, err := query.Run(t.Context(), from, endless+statement, query.Limits{Time: 100 * time.Millisecond})
		require.ErrorIs(t, err, query.ErrTimeLimit, statement)
	}
	for rows, cut := range map[int]bool{4: true, 5: false} {
		result := must(query.Run(t.Context(), from, `SELECT id FROM runs`, query.Limits{Rows: rows, Time: time.Minute}))
		assert.Len(t, result.Rows, rows)
		assert.Equal(t, cut, result.Cut)
	}
}

func TestValuesKeepTheirTypes(t *testing.T) {
	result := run(t, agent(t), `SELECT title AS "@a", -1 AS n, 0.5 AS n, NULL AS z, ' +1' AS s, '' AS e FROM nodes WHERE id = 'g'`)
	assert.Equal(t, "'@a,n,n_2,z,s,e\n'=SUM(A1),-1,0.5,,' +1,\n", result.CSV())
	assert.JSONEq(t, `[{"@a":"=SUM(A1)","n":-1,"n_2":0.5,"z":null,"s":" +1","e":""}]`, string(must(json.Marshal(result))))
}

// The tables are a promise: a column may be added, and none may go.
func TestPromisedColumns(t *testing.T) {
	var columns []string
	table := ""
	for line := range strings.Lines(query.Schema()) {
		words := strings.Fields(line)
		if strings.HasPrefix(line, "CREATE TABLE") {
			table = words[2]
		} else if strings.HasPrefix(line, ");") {
			table = ""
		} else if table != "" {
			columns = append(columns, table+"."+words[0]+" "+strings.TrimSuffix(words[1], ","))
		}
	}
	agenttest.Promised(t, "sql-tables.txt", columns)
}
