package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

func (a *app) showCommand() *cobra.Command {
	return a.reading(spec{use: "show ID", short: "Print a node or a fact as JSON", example: `show "$patch"`, args: cobra.ExactArgs(1)},
		func(ctx context.Context, g *fold.Graph, args []string) error {
			node, absent := g.Require(fold.ID(args[0]))
			if absent == nil {
				return printJSON(a, node)
			}
			fact, err := a.factInstead(ctx, args[0], absent)
			if err != nil {
				return err
			}
			return printJSON(a, fact)
		})
}

// factInstead looks in the memory for a name that the graph lacks. Absent is the graph's error.
func (a *app) factInstead(ctx context.Context, name string, absent error) (memory.Detail, error) {
	if a.at != "" { // facts have no place in the order of events
		return memory.Detail{}, absent
	}
	found, err := a.memory.Show(ctx, name)
	if err != nil && !strings.HasPrefix(name, "fact_") {
		err = absent
	}
	return found, err
}

func (a *app) graphCommand() *cobra.Command {
	return a.reading(spec{use: "graph", short: "Print the whole graph as JSON", example: "graph --log events.jsonl"},
		func(_ context.Context, g *fold.Graph, _ []string) error { return g.WriteJSON(a.jsonOut()) })
}

func (a *app) listCommand() *cobra.Command {
	var status, since string
	var limit int
	cmd := a.reading(spec{use: "list [KIND]", short: "List nodes, newest first", example: "list patch --status rejected --since 7d", args: cobra.MaximumNArgs(1)},
		func(_ context.Context, g *fold.Graph, args []string) error {
			kind, err := request.KnownKind(g, strings.Join(args, ""))
			if err != nil {
				return err
			}
			from, err := parseSince(since)
			if err := cmp.Or(err, notNegative("limit", limit), a.checkRunFilter(g)); err != nil {
				return err
			}
			nodes, rows := []fold.Node{}, [][]string(nil)
			for node := range g.Newest(kind) {
				b := lineage.Describe(g, node)
				if status != "" && !plain.SameWord(b.Status, status) || a.run != "" && b.Origin.RunID != fold.ID(a.run) || b.Origin.Time().Before(from) {
					continue
				}
				if nodes = append(nodes, node); !a.json {
					rows = append(rows, []string{string(b.ID), b.Kind, flagged(b.Status, node), when(b.Origin.TimeMS), short(node.Title())})
				}
				if len(nodes) == limit {
					break
				}
			}
			if allowed := fold.Statuses(kind); len(nodes) == 0 && status != "" && allowed != nil &&
				!slices.ContainsFunc(allowed, func(s fold.Status) bool { return plain.SameWord(s, status) }) {
				return fmt.Errorf("%w %s status %q: use one of %s", ledger.ErrInvalid, kind, status, statusNames(allowed))
			}
			return result(a, nodes, func() { a.listing(rows, "no nodes to list") })
		})
	cmd.Flags().StringVar(&status, "status", "", "only nodes with this status")
	cmd.Flags().StringVar(&since, "since", "", "only nodes made since `WHEN`: a date, a time, or an age such as 12h, 7d or 2w")
	cmd.Flags().IntVar(&limit, "limit", 0, "at most `N` nodes")
	return cmd
}

// listing prints a table, or says on stderr that it is empty.
func (a *app) listing(rows [][]string, otherwise string) {
	if len(rows) == 0 {
		a.note(otherwise)
	}
	a.table("", rows)
}

func statusNames(statuses []fold.Status) string {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = string(status)
	}
	return strings.Join(names, ", ")
}

func flagged(status fold.Status, node fold.Node) string {
	switch {
	case node.Tombstoned:
		return string(status) + " (withdrawn)"
	case node.Stale:
		return string(status) + " (stale)"
	}
	return cmp.Or(string(status), "-")
}

func (a *app) checkRunFilter(g *fold.Graph) (err error) {
	if a.run != "" {
		_, err = g.RequireRun(fold.ID(a.run))
	}
	return err
}

// parseAge reads a duration, also in days or weeks.
func parseAge(text string) (time.Duration, bool) {
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		if digits, ok := strings.CutSuffix(text, suffix); ok {
			n, err := strconv.ParseUint(digits, 10, 13)
			return time.Duration(n) * unit, err == nil
		}
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}

// parseSince reads a date or a time, in UTC unless it says otherwise, or an age.
func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	} else if age, ok := parseAge(text); ok {
		return time.Now().Add(-age), nil
	}
	for _, layout := range [...]string{time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usage("%q is neither a date such as 2026-08-20, nor a time such as 2026-08-20T22:00:00Z, nor an age such as 7d", text)
}

// runRow is a run with its boundary commit.
type runRow struct {
	fold.Run
	Status string `json:"status"` // started or finished
	Commit string `json:"commit"` // empty if it has none on this branch
}

func (a *app) runsCommand() *cobra.Command {
	var open bool
	var limit int
	cmd := a.reading(spec{use: "runs", short: "List runs with their outcomes and commits, newest first", example: "runs --limit 10"},
		func(ctx context.Context, g *fold.Graph, _ []string) error {
			if err := notNegative("limit", limit); err != nil {
				return err
			}
			source := g.Runs()
			if open {
				newestFirst := slices.Collect(g.OpenRuns())
				slices.Reverse(newestFirst)
				source = slices.Values(newestFirst)
			}
			var runs []fold.Run
			for run := range source {
				if runs = append(runs, run); len(runs) == limit {
					break
				}
			}
			rows, err := a.withCommits(ctx, runs)
			if err != nil {
				return err
			}
			return result(a, rows, func() {
				var table [][]string
				for _, r := range rows {
					table = append(table, []string{string(r.ID), when(r.Started.TimeMS), cmp.Or(abbreviate(r.Commit), "-"), outcomeOf(r.Run), short(r.Task)})
				}
				a.listing(table, "no runs to list")
			})
		})
	cmd.Flags().BoolVar(&open, "open", false, "only runs that have not finished")
	cmd.Flags().IntVar(&limit, "limit", 0, "at most `N` runs")
	return cmd
}

func outcomeOf(run fold.Run) string {
	if run.Finished == nil {
		return "(open)"
	}
	return plain.Clip(plain.Line(run.Outcome), 40)
}

func (a *app) withCommits(ctx context.Context, runs []fold.Run) ([]runRow, error) {
	rows := make([]runRow, len(runs))
	var finished []string
	for i, run := range runs {
		if rows[i] = (runRow{Run: run, Status: "started"}); run.Finished != nil {
			rows[i].Status, finished = "finished", append(finished, string(run.ID))
		}
	}
	repo := a.ledger.Repo()
	if repo == nil {
		return rows, nil
	}
	commits, err := repo.RunCommits(ctx, finished...)
	for i := range rows {
		rows[i].Commit = commits[string(rows[i].ID)]
	}
	return rows, err
}
