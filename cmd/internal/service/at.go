package service

import (
	"context"
	"time"

	"github.com/foldlog/foldlog/fold"
)

// hidesEarlierRuns reports whether one of the newest runs began before a moment, and is not in the graph of that moment.
func hidesEarlierRuns(g, past *fold.Graph, moment time.Time) bool {
	const mostRuns = 500
	seen := 0
	for run := range g.FinishedRuns() {
		seen++
		if seen > mostRuns || run.Finished.Seq <= past.Events() {
			return false
		}
		if run.Started.Seq > past.Events() && run.Started.Time().Before(moment) {
			return true
		}
	}
	return false
}

// rewind gives a read the graph and the memory of its scope.
func (c *call) rewind(ctx context.Context) (err error) {
	c.graph, c.moment, err = c.view(ctx)
	if err == nil && !c.moment.IsZero() {
		c.memory = c.session.memory.AsOf(c.graph, c.moment)
	}
	return err
}

// end releases what the call opened for itself.
func (c *call) end() {
	if !c.moment.IsZero() {
		_ = c.memory.Close() // only a cache
	}
}
