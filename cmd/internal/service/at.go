package service

import (
	"context"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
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

// prices returns the committed prices. If they cannot be read, costs are unknown, and the rest of an answer still stands.
func (c *call) prices() lineage.Prices {
	prices, err := c.ledger.Prices()
	if err != nil {
		c.warn("no prices are used: " + remedy.Explain(err))
	}
	return prices
}

// period is the stretch of time that a read keeps to.
type period struct {
	Since since `key:"since" help:"only work since <WHEN>: a date, a time, or an age such as 12h, 7d or 2w"`
	Until until `key:"until" help:"only work up to <WHEN>; a date includes that day"`
}

func (p period) span() lineage.Span {
	return lineage.Span{Since: time.Time(p.Since), Until: time.Time(p.Until)}
}

func storyFact(f memory.Fact) lineage.Fact {
	return lineage.Fact{
		ID: fold.ID(f.ID), Title: f.Title, Text: f.Text, Status: fold.Status(f.Status),
		TimeMS: f.TimeMS, DerivedFrom: f.DerivedFrom, Supersedes: fold.ID(f.Supersedes),
	}
}
