package viewer

import (
	"context"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

// goals lists those that are still pursued before those that are settled, each by its latest work.
func (v *view) goals() list {
	var pursued, settled []fold.ID
	latest := map[fold.ID]int{}
	for goal := range v.g.Newest(fold.KindGoal) {
		work := goal.ID
		for r := range v.g.In(goal.ID) {
			work = r.From
		}
		origin, _ := v.g.Origin(work)
		latest[goal.ID] = origin.Seq
		if lineage.IsOpen(v.g, goal) {
			pursued = append(pursued, goal.ID)
		} else if !goal.Tombstoned {
			settled = append(settled, goal.ID)
		}
	}
	for _, goals := range [][]fold.ID{pursued, settled} {
		slices.SortStableFunc(goals, func(a, b fold.ID) int { return latest[b] - latest[a] })
	}
	return listOf(append(pursued, settled...), v.rowOf)
}

// track is a goal's track record, with its cost in words.
type track struct {
	lineage.TrackRecord
	Cost string `json:"cost"`
}

func (v *view) track(ctx context.Context, goal fold.ID) (track, error) {
	stats, err := service.Do(ctx, v.on(v.g), service.Stats{Goal: goal})
	stats.Scores = nil // they are not shown, and may be thousands
	return track{stats, stats.Usage.CostText()}, err
}

func (v *view) openFailures() list {
	var open []fold.ID
	for failure := range standing.Sketches(v.g, fold.KindFailure) {
		if lineage.IsOpen(v.g, failure) {
			open = append(open, failure.ID)
		}
	}
	return listOf(open, v.rowOf)
}

// statuses counts those that occur among the nodes of a kind, or among all.
func (v *view) statuses(kind string) map[fold.Status]int {
	counts := map[fold.Status]int{}
	for node := range standing.Sketches(v.g, kind) {
		if node.Kind == fold.KindRun {
			counts[lineage.Describe(v.g, node).Status]++
		} else {
			counts[lineage.StatusOf(node)]++
		}
	}
	delete(counts, "")
	return counts
}
