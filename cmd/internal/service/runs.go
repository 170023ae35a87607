package service

import (
	"cmp"
	"context"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

type listRuns struct {
	Open  bool `key:"open" help:"only runs that have not finished"`
	Limit int  `key:"limit" min:"0" help:"at most <N> runs"`
}

// runRow is a run with its boundary commit.
type runRow struct {
	fold.Run
	Status string `json:"status"` // started or finished
	Commit string `json:"commit"` // empty if it has none on this branch
}

func (listRuns) about() About {
	return reading(Stream, "runs", "List runs with their outcomes and commits, the last recorded first", "--limit 10")
}

func (r listRuns) do(ctx context.Context, c *call) ([]runRow, error) {
	source := c.graph.Runs()
	if r.Open {
		open := slices.Collect(c.graph.OpenRuns())
		slices.Reverse(open)
		source = slices.Values(open)
	}
	rows := []runRow{}
	var finished []string
	for run := range source {
		row := runRow{Run: run, Status: "started"}
		if run.Finished != nil {
			row.Status = "finished"
			finished = append(finished, string(run.ID))
		}
		rows = append(rows, row)
		if len(rows) == r.Limit {
			break
		}
	}
	if c.ledger.Repo() == nil {
		return rows, nil
	}
	commits, err := c.ledger.Repo().RunCommits(ctx, finished...)
	for i := range rows {
		rows[i].Commit = commits[string(rows[i].ID)]
	}
	return rows, err
}

func (listRuns) print(out *screen.Screen, runs []runRow) {
	var rows [][]string
	for _, r := range runs {
		outcome := "(open)"
		if r.Finished != nil {
			outcome = plain.Clip(plain.Line(r.Outcome), 40)
		}
		rows = append(rows, []string{string(r.ID), screen.Time(r.Started.TimeMS), cmp.Or(screen.Commit(r.Commit), "-"), outcome, screen.Short(r.Task)})
	}
	out.Listing(rows, "no runs to list")
}
