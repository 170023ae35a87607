package ledger

import (
	"context"

	"github.com/foldlog/foldlog/fold"
)

// WithTrailers returns a graph of this ledger in which a run that serves no goal
// has the one that its commit's Goal trailer names. The commits are read only
// when such a run is. Over a store without git, the graph is as it was.
func (l *Ledger) WithTrailers(ctx context.Context, g *fold.Graph) *fold.Graph {
	if l.Repo() == nil {
		return g
	}
	return g.WithGoals(func() map[ID]ID {
		goals, err := l.trailerGoals(ctx)
		if err != nil && ctx.Err() == nil {
			l.warn("the goals that commits name are left out: " + err.Error())
		}
		return goals
	})
}

func (l *Ledger) trailerGoals(ctx context.Context) (map[ID]ID, error) {
	now, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	named, err := l.Repo().RunGoals(ctx, l.CacheDir(), func(id string) bool {
		run, _ := now.Run(ID(id))
		return run.Goal == ""
	})
	goals := make(map[ID]ID, len(named))
	for run, goal := range named {
		goals[ID(run)] = ID(goal)
	}
	return goals, err
}
