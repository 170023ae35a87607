// Package runcommit gives finished runs their commits, alike whether they finished in a repo or in a shared store.
package runcommit

import (
	"context"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Close commits each run that has finished since the last commit. The run named
// last gets the files, and Close returns its commit; with no name, the last that it made.
func Close(ctx context.Context, w storeapi.Committer, g *fold.Graph, last fold.ID, files []storeapi.File) (string, error) {
	runs, err := w.UnclosedRuns()
	if err != nil {
		return "", err
	}
	for i, run := range runs {
		runs[i] = described(g, run)
	}
	return w.CloseRuns(ctx, runs, described(g, storeapi.Boundary{RunID: string(last)}), files)
}

func described(g *fold.Graph, b storeapi.Boundary) storeapi.Boundary {
	run, _ := g.Run(fold.ID(b.RunID))
	b.Goal, b.Task, b.Outcome = string(run.Goal), run.Task, run.Outcome
	if run.Finished != nil {
		b.Finished = run.Finished.Time()
	}
	return b
}
