package viewer

import (
	"context"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

const (
	goalsShown     = 12
	attentionShown = 50
)

// goals lists those that are still pursued before those that are settled, each by its latest work.
func (v *view) goals() listing {
	var pursued, settled []fold.Node
	latest := map[fold.ID]int{}
	for goal := range v.g.Newest(fold.KindGoal) {
		work := goal.ID
		for r := range v.g.In(goal.ID) {
			work = r.From
		}
		origin, _ := v.g.Origin(work)
		latest[goal.ID] = origin.Seq
		if lineage.IsOpen(v.g, goal) {
			pursued = append(pursued, goal)
		} else if !goal.Tombstoned {
			settled = append(settled, goal)
		}
	}
	for _, goals := range [][]fold.Node{pursued, settled} {
		slices.SortStableFunc(goals, func(a, b fold.Node) int { return latest[b.ID] - latest[a.ID] })
	}
	return v.list(append(pursued, settled...), goalsShown)
}

func (v *view) list(nodes []fold.Node, limit int) listing {
	l := listing{Items: []lineage.Brief{}, Total: len(nodes)}
	for _, node := range nodes[:min(limit, len(nodes))] {
		l.Items = append(l.Items, v.brief(node))
	}
	return l
}

// attention is what waits for someone, newest first.
type attention struct {
	OpenRuns  listing `json:"open_runs"`
	Approvals listing `json:"approvals"`
	Failures  listing `json:"failures"`
}

func (v *view) attention(ctx context.Context) (attention, error) {
	var runs, approvals, failures []fold.Node
	for run := range v.g.OpenRuns() {
		node, _ := v.g.Node(run.ID)
		node.ID, node.Kind = run.ID, fold.KindRun
		runs = append(runs, node)
	}
	slices.Reverse(runs)
	requests, err := service.Do(ctx, v.on(v.g), service.Approvals{})
	for _, request := range requests {
		node, _ := v.g.Node(request.ID)
		approvals = append(approvals, node)
	}
	for failure := range v.g.Newest(fold.KindFailure) {
		if lineage.IsOpen(v.g, failure) {
			failures = append(failures, failure)
		}
	}
	return attention{v.list(runs, attentionShown), v.list(approvals, attentionShown), v.list(failures, attentionShown)}, err
}
