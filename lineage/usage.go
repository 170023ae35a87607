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

func (u *Usage) add(call fold.Node, prices Prices) {
	if call.Tombstoned {
		return
	}
	used, cost := call.Usage(), prices.Cost(call)
	u.Calls++
	u.InputTokens += used.InputTokens
	u.OutputTokens += used.OutputTokens
	u.CacheReadTokens += used.CacheReadTokens
	u.CacheWriteTokens += used.CacheWriteTokens
	if cost == nil {
		u.UnpricedCalls++
	} else {
		u.KnownCost = math.Round((u.KnownCost+*cost)*1e12) / 1e12 // so that 0.1 and 0.2 make 0.3
	}
	u.Cost = nil
	if u.UnpricedCalls == 0 {
		u.Cost = new(u.KnownCost)
	}
}

// UsageOf sums the model calls of a run, or of the work for a goal.
func UsageOf(g *fold.Graph, id fold.ID, prices Prices) (u Usage) {
	kind, _ := g.Kind(id)
	if kind != fold.KindGoal {
		for call := range madeOfKind(g, id, fold.KindModelCall) {
			u.add(call, prices)
		}
		return u
	}
	if !hasAny(g, fold.KindModelCall) {
		return u
	}
	work, _ := GoalsIn(g).workFor(id)
	for _, id := range work {
		kind, _ := g.Kind(id)
		if kind == fold.KindModelCall {
			call, _ := g.Node(id)
			u.add(call, prices)
		}
	}
	return u
}

func hasAny(g *fold.Graph, kind string) bool {
	for range g.Newest(kind) {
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
