package fold

import (
	"slices"
	"sync"
)

// WithGoals returns the same graph, with goals for the finished runs that serve
// none. Some runtimes name a run's goal only in its commit. The nodes and
// relations stay as they are. Load gives each goal by its run, and is called at
// most once, when a goal is first missing.
func (g *Graph) WithGoals(load func() map[ID]ID) *Graph {
	with := *g
	with.goals = sync.OnceValue(load)
	return &with
}

// withGoal fills in a run's goal. No lock may be held, since loading reads the graph.
func (g *Graph) withGoal(run Run) Run {
	if g.goals != nil && run.Goal == "" && run.Finished != nil {
		run.Goal = g.goals()[run.ID]
	}
	return run
}

// UnlinkedRuns lists the runs that serve a goal only by way of [Graph.WithGoals], oldest first.
func (g *Graph) UnlinkedRuns(goal ID) (runs []ID) {
	if g.goals == nil {
		return nil
	}
	started := map[ID]int{}
	for id, named := range g.goals() {
		if named != goal {
			continue
		}
		run := read(g, func() Run { return g.run(g.find(id)) })
		if run.Goal == "" && run.Finished != nil {
			runs, started[id] = append(runs, id), run.Started.Seq
		}
	}
	slices.SortFunc(runs, func(a, b ID) int { return started[a] - started[b] })
	return runs
}
