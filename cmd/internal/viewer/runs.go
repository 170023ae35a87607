package viewer

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

// stop is a place of the slider: the end of a run. Stops are numbered from 0
// in log order, and the number after the last stands for the present.
type stop struct {
	run fold.ID
	seq int
}

// stopsOf reads back only as far as the last view, if the log has merely grown since.
func stopsOf(g *fold.Graph, last *view) (stops []stop) {
	known := 0
	if last != nil && logVersion(g.Prefix(last.g.Events())) == logVersion(last.g) {
		known, stops = last.g.Events(), slices.Clone(last.stops)
	}
	var added []stop
	moved := map[fold.ID]bool{} // another runtime may start or finish a run twice
	for run := range g.FinishedRuns() {
		if run.Finished.Seq <= known {
			break
		}
		added, moved[run.ID] = append(added, stop{run.ID, run.Finished.Seq}), true
	}
	for run := range g.OpenRuns() {
		moved[run.ID] = true
	}
	slices.Reverse(added)
	return append(slices.DeleteFunc(stops, func(s stop) bool { return moved[s.run] }), added...)
}

// stopAfter returns the first stop that includes an event.
func (v *view) stopAfter(seq int) int {
	return sort.Search(len(v.stops), func(i int) bool { return v.stops[i].seq >= seq })
}

// stopOf returns the stop of a run. An open run, or none, gives the present.
func (v *view) stopOf(id fold.ID) (int, error) {
	if id == "" {
		return len(v.stops), nil
	}
	run, err := v.g.RequireRun(id)
	if err != nil || run.Finished == nil {
		return len(v.stops), err
	}
	return v.stopAfter(run.Finished.Seq), nil
}

func (v *view) graphAt(stop int) *fold.Graph {
	if stop < len(v.stops) {
		return v.g.Through(v.stops[stop].seq)
	}
	return v.g
}

const runsPerPage = 1000

// runRow is a run on the timeline.
type runRow struct {
	ID      fold.ID `json:"id"`
	Stop    int     `json:"stop"`
	Task    string  `json:"task"`
	Outcome string  `json:"outcome"`
	Result  string  `json:"result"` // promoted, mixed, failed, other or open
	StartMS int64   `json:"start_ms"`
	EndMS   int64   `json:"end_ms"`
}

// runs returns a page of runs, oldest first. Page 0 has the newest, and after them the open ones.
func (v *view) runs(page int) ([]runRow, error) {
	stops := v.stops
	if page > max(0, len(stops)-1)/runsPerPage {
		return nil, fmt.Errorf("page %d of the runs %w", page, eventlog.ErrNotFound)
	}
	rows, end := []runRow{}, len(stops)-page*runsPerPage
	for i := max(0, end-runsPerPage); i < end; i++ {
		run, _ := v.g.Run(stops[i].run)
		rows = append(rows, v.runRow(run, i))
	}
	if page == 0 {
		open := slices.Collect(v.g.OpenRuns())
		for _, run := range open[max(0, len(open)-runsPerPage):] {
			rows = append(rows, v.runRow(run, len(stops)))
		}
	}
	return rows, nil
}

func (v *view) runRow(run fold.Run, stop int) runRow {
	row := runRow{
		ID: run.ID, Stop: stop, Task: plain.Clip(run.Task, titleLimit), Outcome: plain.Clip(run.Outcome, titleLimit),
		Result: "open", StartMS: run.Started.TimeMS,
	}
	if run.Finished != nil {
		row.Result, row.EndMS = v.result(run), run.Finished.TimeMS
	}
	return row
}

// result sorts a finished run by what became of its patches. An outcome is
// free text, so it counts only if no patch is settled, and only its first word.
func (v *view) result(run fold.Run) string {
	var promoted, rejected bool
	for patch := range standing.PatchesOf(v.g, run.ID) {
		status := lineage.StatusOf(patch)
		promoted = promoted || status == fold.Promoted
		rejected = rejected || status == lineage.Reverted || status == fold.Rejected && !standing.IsDiscarded(v.g, patch)
	}
	word := strings.ToLower(strings.TrimSpace(run.Outcome))
	word = strings.TrimSuffix(word, strings.TrimLeftFunc(word, unicode.IsLetter))
	switch {
	case promoted && rejected:
		return "mixed"
	case promoted:
		return "promoted"
	case rejected, slices.Contains([]string{"rejected", "reverted", "failed", "failure", "error", "crashed", "aborted", "interrupted"}, word):
		return "failed"
	}
	return "other"
}
