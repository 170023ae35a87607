// Package report tells a person who has been away what the agent did meanwhile, on one screen.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/alike"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// Report is what happened in a period. Its lists are whole, and have the newest first.
type Report struct {
	SinceMS int64 `json:"since_ms"`
	UntilMS int64 `json:"until_ms"`
	// LastMS is the time of the log's latest event, which tells a quiet week from a dead agent.
	LastMS int64               `json:"last_event_ms"`
	Stats  lineage.TrackRecord `json:"stats"`

	Promoted []Item `json:"promoted"`
	Rejected []Item `json:"rejected"`
	Reverted []Item `json:"reverted"`
	// Undecided is the patches that are on their way, or that nobody judges, as with a coding agent.
	Undecided []Item `json:"undecided,omitempty"`
	// Rejections groups the rejected patches by their reasons.
	Rejections  []Cluster     `json:"rejections"`
	Failures    int           `json:"failures"`
	Recurring   []Cluster     `json:"recurring"`
	Regressions []Regression  `json:"regressions"`
	Learned     []memory.Fact `json:"learned"`
	// Waiting is what needs a person at the end of the log, whenever it began.
	Waiting []Item `json:"waiting"`
}

// Item is a record, with the reason that it is listed.
type Item struct {
	ID     fold.ID `json:"id"`
	Kind   string  `json:"kind"`
	Title  string  `json:"title"`
	Reason string  `json:"reason"`
	Run    fold.ID `json:"run"`
	TimeMS int64   `json:"ts_ms"`
	// Undoes is the reverted patch that a promoted one undoes.
	Undoes fold.ID `json:"undoes,omitempty"`
}

// Cluster is some records that say the same thing.
type Cluster struct {
	Label string `json:"label"`
	// By is the text that is alike: their "cause", or their "title".
	By    string    `json:"by"`
	Count int       `json:"count"`
	Open  int       `json:"open"` // of failures
	IDs   []fold.ID `json:"ids"`
}

// Regression is a score that is worse than the one before.
type Regression struct {
	Name string `json:"name"`
	lineage.Score
	// Latest is the period's last score of that name.
	Latest float64 `json:"latest"`
}

// Sources is what a report draws on beyond the graph.
type Sources struct {
	Prices lineage.Prices
	// Learned is the period's live facts, and FactsOf the live facts of a run.
	Learned []memory.Fact
	FactsOf func(run fold.ID) []memory.Fact
}

// Make returns the report of a span that has a start.
func Make(g *fold.Graph, span lineage.Span, now time.Time, from Sources) (*Report, error) {
	stats, err := lineage.StatsOptions{Span: span, Prices: from.Prices}.Stats(g)
	if err != nil {
		return nil, err
	}
	work := lineage.WorkIn(g, span)
	r := &Report{
		SinceMS: span.Since.UnixMilli(), UntilMS: cmp.Or(span.Until, now).UnixMilli(), LastMS: LatestMS(g), Stats: stats,
		Promoted: []Item{}, Rejected: []Item{}, Reverted: []Item{}, Regressions: []Regression{}, Learned: from.Learned,
	}
	if slices.ContainsFunc(stats.Scores, func(t lineage.ScoreTrend) bool { return t.Regressions > 0 }) {
		r.Regressions = regressions(work)
	}
	for patch := range work.Newest(fold.KindPatch) {
		r.addPatch(g, patch)
	}
	for _, list := range [...][]Item{r.Promoted, r.Rejected, r.Reverted, r.Undecided} {
		slices.SortStableFunc(list, func(a, b Item) int { return cmp.Compare(b.TimeMS, a.TimeMS) })
	}
	r.Rejections = rejections(r.Rejected)
	failures := slices.Collect(work.Newest(fold.KindFailure))
	r.Failures, r.Recurring = len(failures), recurring(g, failures)
	r.Waiting = waiting(g, now, from.FactsOf)
	return r, g.Err()
}

func (r *Report) addPatch(g *fold.Graph, patch fold.Node) {
	item := itemOf(g, patch, standing.Reason(g, patch))
	item.Undoes = standing.Undoes(g, patch.ID)
	switch lineage.StatusOf(patch) {
	case fold.Promoted:
		r.Promoted = append(r.Promoted, item)
	case fold.Rejected:
		r.Rejected = append(r.Rejected, item)
	case lineage.Reverted:
		r.Reverted = append(r.Reverted, item)
	case fold.Proposed, fold.AppliedInFork, fold.Evaluated, fold.Approved:
		commit := standing.LastCommit(patch)
		if commit != "" {
			item.Reason = cmp.Or(item.Reason, fmt.Sprintf("committed as %.10s", commit))
		}
		r.Undecided = append(r.Undecided, item)
	}
}

func itemOf(g *fold.Graph, node fold.Node, reason string) Item {
	origin, _ := g.Origin(node.ID)
	return Item{ID: node.ID, Kind: node.Kind, Title: node.Title(), Reason: reason, Run: origin.RunID, TimeMS: standing.Settled(g, node).TimeMS}
}

func rejections(rejected []Item) []Cluster {
	ids, reasons := make([]fold.ID, len(rejected)), make([]string, len(rejected))
	for i, item := range rejected {
		ids[i], reasons[i] = item.ID, item.Reason
	}
	return clusters("cause", ids, reasons)
}

func clusters(by string, ids []fold.ID, texts []string) []Cluster {
	list := []Cluster{}
	for _, group := range alike.Groups(texts) {
		c := Cluster{Label: group.Label, By: by, Count: len(group.Members)}
		for _, i := range group.Members {
			c.IDs = append(c.IDs, ids[i])
		}
		list = append(list, c)
	}
	return list
}

// recurring groups failures by what went wrong, and by their titles, which often name the work that keeps failing.
func recurring(g *fold.Graph, failures []fold.Node) []Cluster {
	var ids, explained []fold.ID
	var causes, titles []string
	open := map[fold.ID]bool{}
	for _, failure := range failures {
		ids, titles = append(ids, failure.ID), append(titles, failure.Title())
		if cause := standing.Cause(failure); cause != failure.Title() {
			explained, causes = append(explained, failure.ID), append(causes, cause)
		}
		open[failure.ID] = lineage.IsOpen(g, failure)
	}
	list := []Cluster{}
	for _, c := range slices.Concat(clusters("title", ids, titles), clusters("cause", explained, causes)) {
		if c.Count < 2 || slices.ContainsFunc(list, func(told Cluster) bool { return slices.Equal(told.IDs, c.IDs) }) {
			continue
		}
		for _, id := range c.IDs {
			if open[id] {
				c.Open++
			}
		}
		list = append(list, c)
	}
	slices.SortStableFunc(list, func(a, b Cluster) int { return b.Count - a.Count })
	return list
}

func regressions(work *lineage.Work) []Regression {
	list := []Regression{}
	for _, series := range work.Scores() {
		for _, score := range slices.Backward(series.Scores) {
			if score.Worse {
				list = append(list, Regression{series.Name, score, series.Scores[len(series.Scores)-1].Score})
			}
		}
	}
	slices.SortStableFunc(list, func(a, b Regression) int { return cmp.Compare(b.TimeMS, a.TimeMS) })
	return list
}

// LatestMS returns the latest time of any event. After an import of old work, that is not the last event's.
// The search needs no order of the events: the later a time, the longer the log's start that precedes it.
func LatestMS(g *fold.Graph) int64 {
	low, high := int64(0), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	for low < high {
		middle := (low + high) / 2
		if g.EventsBefore(time.UnixMilli(middle+1)) == g.Events() {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
