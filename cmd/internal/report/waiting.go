package report

import (
	"iter"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// horizon is how many of the newest nodes of a kind may be waiting. It keeps a report's cost apart from the size of the log.
const horizon = 2000

// waits says which status of a kind needs a person, the most urgent first.
var waits = [...]struct {
	kind   string
	status fold.Status
	reason string
}{
	{fold.KindApproval, fold.Pending, "needs approval"},
	{fold.KindDecision, fold.Pending, "needs a verdict"},
	{fold.KindPatch, fold.Conflicted, "is conflicted"},
	{fold.KindGoal, fold.Blocked, "is blocked"},
	{fold.KindTask, fold.Blocked, "is blocked"},
}

func waiting(g *fold.Graph, now time.Time, factsOf func(run fold.ID) []memory.Fact) []Item {
	items := []Item{}
	for _, wait := range waits {
		for node := range newest(g, wait.kind) {
			if node.Status() == wait.status && !node.Stale {
				items = append(items, itemOf(g, node, wait.reason))
			}
		}
	}
	asked := map[fold.ID]bool{"": true}
	for patch := range newest(g, fold.KindPatch) {
		if lineage.StatusOf(patch) != lineage.Reverted {
			continue
		}
		origin, _ := g.Origin(patch.ID)
		if asked[origin.RunID] {
			continue
		}
		asked[origin.RunID] = true
		for _, f := range factsOf(origin.RunID) {
			items = append(items, Item{ID: fold.ID(f.ID), Kind: "fact", Title: f.Headline(), Reason: "needs review", Run: origin.RunID, TimeMS: f.TimeMS})
		}
	}
	for run := range g.OpenRuns() {
		if now.Sub(run.Started.Time()) > 24*time.Hour {
			items = append(items, Item{ID: run.ID, Kind: fold.KindRun, Title: run.Task, Reason: "has not finished", Run: run.ID, TimeMS: run.Started.TimeMS})
		}
	}
	return items
}

func newest(g *fold.Graph, kind string) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		seen := 0
		for node := range g.Newest(kind) {
			seen++
			if seen > horizon || !node.Tombstoned && !yield(node) {
				return
			}
		}
	}
}
