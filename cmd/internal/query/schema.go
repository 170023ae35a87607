package query

import (
	"context"
	"fmt"
	"strings"
)

// Example is a question, and the query that answers it.
type Example struct{ Question, SQL string }

// Examples are those that the schema shows.
var Examples = []Example{
	{"Which failures recur?", `SELECT count(*) AS times, sum(open) AS open, cause FROM failures GROUP BY cause HAVING times > 1 ORDER BY times DESC`},
	{"Why are patches rejected?", `SELECT count(*) AS patches, cause FROM patches WHERE status = 'Rejected' GROUP BY cause ORDER BY 1 DESC`},
	{"What was promoted with no passing eval?", `SELECT id, title FROM patches WHERE status = 'Promoted' AND passed_evals = 0`},
	{"Where did a score regress?", `SELECT run, command, score_before, score FROM evals WHERE regressed`},
	{"What has each goal cost?", `SELECT goal, sum(cost) AS cost, sum(cost IS NULL) AS unpriced FROM calls WHERE kind = 'model_call' GROUP BY goal`},
	{"Which facts did decisions use?", `SELECT d.id, d.reason, f.text, f.status FROM decisions d JOIN edges e ON e.src = d.id JOIN facts f ON f.id = e.dst`},
	{"Which facts come from reverted work?", `SELECT id, run, text FROM facts WHERE review AND status = 'live'`},
	{"Which runs were slowest?", `SELECT id, duration_ms / 1000 AS seconds, task FROM runs ORDER BY duration_ms DESC LIMIT 10`},
	{"What was recorded on each of the last 7 days?", `SELECT date(created_ms / 1000, 'unixepoch') AS day, kind, count(*) AS nodes FROM nodes
WHERE created_ms >= unixepoch('now', '-7 days') * 1000 GROUP BY day, kind`},
	{"What does the newest patch lead to, at any remove?", `WITH RECURSIVE reach(id) AS (
  SELECT * FROM (SELECT id FROM patches ORDER BY created_ms DESC LIMIT 1)
  UNION SELECT dst FROM reach JOIN edges ON src = reach.id)
SELECT id, kind, status, title FROM reach JOIN nodes USING (id)`},
}

// Schema describes the tables in SQL, with examples.
func Schema() string {
	var b strings.Builder
	b.WriteString("-- SQLite. Times are Unix milliseconds, and an empty text is NULL. Read JSON as in props ->> '$.metadata.turn'.\n")
	b.WriteString("-- Only nodes and edges have what is withdrawn. A status matches in any letter case.\n")
	for _, t := range newSession(context.Background(), Source{}, true).tables {
		d := t.describe()
		fmt.Fprintf(&b, "\nCREATE TABLE %s ( -- %s\n", d.name, d.doc)
		for i, c := range d.columns {
			line := "  " + c.name + " " + c.kind
			if i < len(d.columns)-1 {
				line += ","
			}
			if c.doc != "" {
				line = fmt.Sprintf("%-29s -- %s", line, c.doc)
			}
			b.WriteString(line + "\n")
		}
		b.WriteString(");\n")
	}
	for _, e := range Examples {
		fmt.Fprintf(&b, "\n-- %s\n%s;\n", e.Question, e.SQL)
	}
	return b.String()
}
