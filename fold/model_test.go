package fold_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
)

// TestMain makes the properties quick and repeatable; flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.nofailfile": "true", "rapid.shrinktime": "3s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

type object = map[string]any

// model is the fold as the format words it, with nothing indexed or deferred.
type model struct {
	Nodes     map[string]object `json:"nodes"`
	Relations []object          `json:"relations"`
	Version   int               `json:"version"`

	history map[string][]string
	open    []string
	runs    map[string]string // the outcome of each
}

func merge(old, change any) any {
	base, ok := old.(object)
	patch, ok2 := change.(object)
	if !ok || !ok2 {
		return change
	}
	merged := maps.Clone(base)
	for key, value := range patch {
		merged[key] = merge(base[key], value)
	}
	return merged
}

func replay(t require.TestingT, events []eventlog.Event) *model {
	m := &model{Nodes: map[string]object{}, Relations: []object{}, history: map[string][]string{}, runs: map[string]string{}}
	for _, e := range events {
		switch e.Kind {
		case "state.ops_applied":
			var ops []map[string]object
			require.NoError(t, json.Unmarshal(e.Payload, &ops))
			for _, op := range ops {
				for name, fields := range op {
					m.apply(name, fields)
				}
			}
		case "run.started", "run.finished":
			var payload map[string]string
			require.NoError(t, json.Unmarshal(e.Payload, &payload))
			id := payload["run_id"]
			m.runs[id], m.open = payload["outcome"], slices.DeleteFunc(m.open, func(run string) bool { return run == id })
			if e.Kind == "run.started" {
				m.open = append(m.open, id)
			}
		}
	}
	return m
}

func (m *model) apply(name string, op object) {
	id, _ := op["id"].(string)
	node := m.Nodes[id]
	switch {
	case name == "CreateRelation":
		m.Relations = append(m.Relations, op)
	case name == "DeleteRelation":
		m.Relations = slices.DeleteFunc(m.Relations, func(r object) bool {
			return r["from"] == op["from"] && r["rel"] == op["rel"] && r["to"] == op["to"]
		})
	case name == "CreateNode":
		m.Nodes[id] = object{"id": id, "kind": op["kind"], "props": op["props"], "stale": false, "tombstoned": false, "artifacts": []any{}}
	case node == nil:
		return
	case name == "UpdateNode":
		node["props"] = merge(node["props"], op["props"])
	case name == "TombstoneNode":
		node["tombstoned"], node["props"] = true, merge(node["props"], object{"tombstone_reason": op["reason"]})
	case name == "MarkStale":
		node["stale"], node["props"] = true, merge(node["props"], object{"stale_reason": op["reason"]})
	case name == "AttachArtifact":
		node["artifacts"] = append(node["artifacts"].([]any), merge(object{"hash": nil, "summary": nil}, op["artifact"]))
	}
	m.Version++
	m.history[id] = append(m.history[id], name)
}

// Few names, so that ops meet on them. One is both a node and a kind, and one a run.
var (
	nodeIDs = []string{"a", "b", "é\n", "goal", "run_1"}
	runIDs  = []string{"run_1", "run_2", "run_3"}
	kinds   = []string{"goal", "patch"}
)

// choose picks a number below n.
type choose func(n int) int

func (c choose) of(list ...string) string { return list[c(len(list))] }

func (c choose) value(depth int) any {
	if n := c(12); n < 5 || depth == 0 {
		return []any{nil, 1.5, "text", []any{object{"x": 1}}, "Promoted"}[n%5]
	}
	value := object{}
	for range c(3) {
		value[c.of("x", "y", "", "stale_reason", "status")] = c.value(depth - 1)
	}
	return value
}

func (c choose) op() object {
	id, rel, to := c.of(nodeIDs...), c.of("serves", "blocks"), c.of(nodeIDs[:3]...)
	return []object{
		{"CreateNode": object{"id": id, "kind": c.of(kinds...), "props": c.value(2)}},
		{"UpdateNode": object{"id": id, "props": c.value(3)}},
		{"CreateRelation": object{"from": id, "rel": rel, "to": to, "props": c.value(1)}},
		{"DeleteRelation": object{"from": id, "rel": rel, "to": to}},
		{"TombstoneNode": object{"id": id, "reason": rel}},
		{"MarkStale": object{"id": id, "reason": rel}},
		{"AttachArtifact": object{"id": id, "artifact": object{"kind": "log", "uri": to, "metadata": object{}}}},
	}[c(7)]
}

// grow adds pairs, loose ops and the starts and finishes of runs to a log.
func (c choose) grow(events []eventlog.Event, steps int) []eventlog.Event {
	add := func(kind, cause string, payload any) string {
		raw, _ := json.Marshal(payload)
		events = append(events, eventlog.Event{
			ID: fmt.Sprint("e", len(events)), Actor: eventlog.Actor{Kind: "agent", ID: c.of("ann", "bob")},
			Kind: kind, Payload: raw, CausationID: cause, CorrelationID: c.of(append(runIDs, "", "")...),
		})
		return events[len(events)-1].ID
	}
	for range steps {
		var cause string
		switch c(6) {
		case 0:
			cause = add("run.started", "", object{"run_id": c.of(runIDs...)})
		case 1:
			cause = add("run.finished", "", object{"run_id": c.of(runIDs...), "outcome": c.of("good", "bad")})
		case 2, 3:
			cause = add("goal.created", "", object{})
		}
		ops := []object{}
		for range c(5) {
			ops = append(ops, c.op())
		}
		if c(30) == 29 { // more changes than the fold leaves unmerged
			for n := range 70 {
				ops = append(ops, object{"UpdateNode": object{"id": "a", "props": object{"x": object{fmt.Sprint(n % 67): n}}}})
			}
		}
		add("state.ops_applied", cause, ops)
	}
	return events
}

func linesOf(events []eventlog.Event) string {
	var lines []byte
	for _, e := range events {
		lines = e.AppendLine(lines)
	}
	return string(lines)
}

func encode(t require.TestingT, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func (m *model) check(t require.TestingT, g *fold.Graph) {
	require.JSONEq(t, encode(t, m), encode(t, g))

	nodes := map[string]int{}
	for _, node := range m.Nodes {
		nodes[node["kind"].(string)]++
	}
	gotNodes, gotRelations := g.Size()
	require.Equal(t, nodes, gotNodes)
	require.Equal(t, len(m.Relations), gotRelations)
	for _, kind := range kinds {
		require.Len(t, slices.Collect(g.Newest(kind)), nodes[kind])
	}
	newest := slices.Collect(g.Newest(""))
	var glances []fold.Glance
	for _, node := range newest {
		glance, _ := g.Glance(node.ID)
		require.Equal(t, fold.Glance{ID: node.ID, Kind: node.Kind, Status: node.Status(), Stale: node.Stale, Tombstoned: node.Tombstoned}, glance)
		glances = append(glances, glance)
	}
	require.Equal(t, glances, slices.Collect(g.Glances("")))
	slices.Reverse(newest)
	require.Equal(t, slices.Collect(g.Nodes()), newest)

	for _, id := range nodeIDs {
		for end, edges := range map[string][]fold.Relation{"from": slices.Collect(g.Out(fold.ID(id))), "to": slices.Collect(g.In(fold.ID(id)))} {
			want := slices.DeleteFunc(slices.Clone(m.Relations), func(r object) bool { return r[end] != id })
			require.JSONEq(t, encode(t, want), encode(t, append([]fold.Relation{}, edges...)))
		}
		var history []string
		for _, change := range g.History(fold.ID(id)) {
			history = append(history, change.Op)
		}
		require.Equal(t, m.history[id], history)
		_, exists := g.Origin(fold.ID(id))
		require.Equal(t, m.Nodes[id] != nil, exists)
	}

	var open []string
	runs := map[string]string{}
	for run := range g.OpenRuns() {
		open, runs[string(run.ID)] = append(open, string(run.ID)), run.Outcome
	}
	for run := range g.FinishedRuns() {
		runs[string(run.ID)] = run.Outcome
	}
	require.Equal(t, strings.Join(m.open, " "), strings.Join(open, " "))
	require.Equal(t, m.runs, runs)
}

func TestFoldEqualsModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := choose(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") })
		store := eventlog.NewMemory()
		folder := fold.NewFolder(store, fold.Options{})
		var events []eventlog.Event
		var graphs []*fold.Graph
		for range 3 {
			before := len(events)
			events = c.grow(events, 1+c(25))
			appendTo(t, store, linesOf(events[before:]))
			graphs = append(graphs, update(t, folder))
			require.Equal(t, len(events), graphs[len(graphs)-1].Events())
		}
		for _, g := range graphs { // the earlier ones must not have moved
			replay(t, events[:g.Events()]).check(t, g)
		}
		g := graphs[2]
		replay(t, nil).check(t, g.Through(0))
		for range 4 {
			last := c(len(events))
			past, err := g.At(events[last].ID)
			require.NoError(t, err)
			if events[last].Kind != "state.ops_applied" {
				last++
			}
			replay(t, events[:last+1]).check(t, past)
		}
	})
}
