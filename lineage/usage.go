package lineage

import (
	"fmt"
	"math"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

// Usage is the sum of some model calls. Withdrawn calls are no part of it.
type Usage struct {
	Calls int `json:"calls"`
	// Its Cost is nil unless there are calls, and the cost of every one is known.
	fold.Usage
	// KnownCost is that of all but the UnpricedCalls.
	KnownCost     float64 `json:"known_cost"`
	UnpricedCalls int     `json:"unpriced_calls"`
}

// usage sums the model calls.
func (d *summary) usage(prices Prices) (u Usage) {
	for i := range d.calls {
		call := &d.calls[i]
		u.InputTokens += call.input
		u.OutputTokens += call.output
		u.CacheReadTokens += call.cacheRead
		u.CacheWriteTokens += call.cacheWrite
		cost := &call.cost
		if call.cost < 0 {
			used := fold.Usage{InputTokens: call.input, OutputTokens: call.output, CacheReadTokens: call.cacheRead, CacheWriteTokens: call.cacheWrite}
			cost = prices.costOf(d.words.get(call.model), used)
		}
		if cost == nil {
			u.UnpricedCalls++
		} else {
			u.KnownCost += *cost
		}
	}
	u.Calls, u.KnownCost = len(d.calls), math.Round(u.KnownCost*1e9)/1e9 // so that 0.1 and 0.2 make 0.3
	if u.Calls > 0 && u.UnpricedCalls == 0 {
		u.Cost = new(u.KnownCost)
	}
	return u
}

// UsageOf sums the model calls of a run, or of the work for a goal.
func UsageOf(g *fold.Graph, id fold.ID, prices Prices) (u Usage) {
	if !hasAny(g, fold.KindModelCall) {
		return u
	}
	goals := GoalsIn(g)
	s := goals.begin()
	node := s.Node(s.Find(string(id)))
	work := s.Made(node.Ref)
	if node.Kind == s.goal {
		work, _ = goals.workFor(id)
	}
	d := &summary{words: new(lexicon)}
	for _, ref := range work {
		made := s.Node(ref)
		if made.Kind == s.modelCall && !made.Tombstoned {
			d.calls = append(d.calls, d.callRow(s, made))
		}
	}
	return d.usage(prices)
}

func hasAny(g *fold.Graph, kind string) bool {
	for range g.Glances(kind) {
		return true
	}
	return false
}

// CostText puts the cost into words. One that is not known is never a zero.
func (u Usage) CostText() string {
	switch {
	case u.Cost != nil:
		return dollars(*u.Cost)
	case u.KnownCost == 0:
		return "unknown"
	}
	return "at least " + dollars(u.KnownCost)
}

func dollars(amount float64) string {
	switch {
	case amount > 0 && amount < 0.0001:
		return "under $0.0001"
	case amount > 0 && amount < 0.1:
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// String puts the whole sum into one line.
func (u Usage) String() string {
	if u.Calls == 0 {
		return "no model calls are recorded, so the cost is unknown"
	}
	text := plain.Count(u.Calls, "model call")
	if u.InputTokens > 0 || u.OutputTokens > 0 {
		text += fmt.Sprintf(", %d tokens in and %d out", u.InputTokens, u.OutputTokens)
	}
	text += ", cost " + u.CostText()
	if u.UnpricedCalls > 0 {
		text += " (no cost or price for " + plain.Count(u.UnpricedCalls, "call") + ")"
	}
	return text
}
