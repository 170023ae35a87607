package lineage

import (
	"slices"

	"github.com/foldlog/foldlog/fold"
)

// counter builds a track record from nodes that come newest first.
type counter struct {
	TrackRecord
	g       *fold.Graph
	prices  Prices
	settled []outcome
	scores  *scoreReader
}

// outcome is how a patch ended.
type outcome struct {
	patch    fold.ID
	promoted bool
}

func newCounter(g *fold.Graph, prices Prices) *counter {
	empty := TrackRecord{Patches: map[fold.Status]int{}, Evals: map[fold.Status]int{}, Trend: []Period{}, Scores: []ScoreTrend{}}
	return &counter{TrackRecord: empty, g: g, prices: prices, scores: newScoreReader(g)}
}

func (c *counter) addRun(run fold.Run) {
	c.Runs++
	if run.Finished == nil {
		c.OpenRuns++
	}
}

func (c *counter) add(node fold.Node) {
	switch node.Kind {
	case fold.KindPatch:
		c.addPatch(node)
	case fold.KindEval:
		c.Evals[node.Status()]++
		c.scores.add(node)
	case fold.KindModelCall:
		c.Usage.add(node, c.prices)
	}
}

func (c *counter) addPatch(patch fold.Node) {
	status := StatusOf(patch)
	c.Patches[status]++
	if status == Reverted {
		c.Reverted++
	}
	if Undoes(c.g, patch.ID) != "" {
		c.Undoing++
		return
	}
	if status == fold.Promoted || status == fold.Rejected || status == Reverted {
		c.settled = append(c.settled, outcome{patch.ID, status == fold.Promoted})
	}
}

func (c *counter) finish(span Span) TrackRecord {
	slices.Reverse(c.settled)
	promoted := 0
	for stretch := range evenly(c.settled, max(1, min(5, len(c.settled)/5))) {
		first, _ := c.g.Origin(stretch[0].patch)
		last, _ := c.g.Origin(stretch[len(stretch)-1].patch)
		p := Period{SinceMS: first.TimeMS, UntilMS: last.TimeMS, Patches: len(stretch)}
		for _, patch := range stretch {
			if patch.promoted {
				p.Promoted++
			}
		}
		promoted += p.Promoted
		c.Trend = append(c.Trend, p)
	}
	c.PromotionRate = rate(promoted, len(c.settled))
	c.EvalPassRate = rate(c.Evals[fold.Passed], c.Evals[fold.Passed]+c.Evals[fold.Failed]+c.Evals[fold.Errored])
	for _, series := range c.scores.finish(span) {
		c.Scores = append(c.Scores, series.trend())
	}
	return c.TrackRecord
}

func rate(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}
