package viewer

import (
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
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
		switch latest[goal.ID] = origin.Seq; {
		case goal.Tombstoned:
		case goal.Stale || slices.Contains([]fold.Status{fold.Satisfied, fold.Abandoned, fold.Stale}, goal.Status()):
			settled = append(settled, goal)
		default:
			pursued = append(pursued, goal)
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

func (v *view) attention() attention {
	var runs, approvals, failures []fold.Node
	for run := range v.g.OpenRuns() {
		node, _ := v.g.Node(run.ID)
		node.ID, node.Kind = run.ID, fold.KindRun
		runs = append(runs, node)
	}
	slices.Reverse(runs)
	for request := range ledger.Approvals(v.g) {
		if node, _ := v.g.Node(request.ID); request.Status == fold.Pending {
			approvals = append(approvals, node)
		}
	}
	for failure := range v.g.Newest(fold.KindFailure) {
		if !failure.Stale && !failure.Tombstoned && !v.addressed(failure.ID) {
			failures = append(failures, failure)
		}
	}
	return attention{v.list(runs, attentionShown), v.list(approvals, attentionShown), v.list(failures, attentionShown)}
}

// addressed reports whether an attempt at a failure still stands.
func (v *view) addressed(failure fold.ID) bool {
	for r := range v.g.In(failure) {
		if r.Rel != fold.Addresses {
			continue
		}
		attempt, exists := v.g.Node(r.From)
		givenUp := slices.Contains([]fold.Status{fold.Rejected, fold.Abandoned, fold.Stale, fold.Conflicted}, attempt.Status())
		if exists && !givenUp && !attempt.Stale && !attempt.Tombstoned {
			return true
		}
	}
	return false
}
