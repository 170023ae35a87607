package viewer

import (
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

// row is a node or a fact in a list, or a group of them.
type row struct {
	lineage.Brief
	verdict
	// Members names the list of a group's members. A group has no id.
	Members string `json:"members,omitempty"`
}

// verdict says why a patch or a request for approval has its status, and who decided so.
type verdict struct {
	Reason   string  `json:"reason,omitempty"`
	By       string  `json:"by,omitempty"` // such as "approved by user:ana"
	UndoneBy fold.ID `json:"undone_by,omitempty"`
}

func verdictOn(g *fold.Graph, node fold.Node, limit int) (found verdict) {
	if node.Kind != fold.KindPatch && node.Kind != fold.KindApproval {
		return found
	}
	found.Reason = plain.Clip(standing.Reason(g, node), limit)
	revert, reverted := standing.RevertOf(g, node)
	found.UndoneBy = revert.By
	decision, _ := standing.Decision(g, node)
	verb, who := decision.Status(), standing.Decider(decision)
	if reverted {
		verb = lineage.Reverted
	}
	if who != "" {
		found.By = strings.ToLower(string(verb)) + " by " + plain.Clip(who, titleLimit)
	}
	return found
}

func (v *view) rowOf(id fold.ID) row {
	node, _ := v.g.Node(id)
	return row{Brief: shorten(lineage.Describe(v.g, node)), verdict: verdictOn(v.g, node, titleLimit)}
}

// list is some rows, which are made only when they are asked for.
type list struct {
	total int
	at    func(place int) row
}

func listOf[T any](items []T, describe func(T) row) list {
	return list{len(items), func(place int) row { return describe(items[place]) }}
}

// listing is the first rows of a list, and how many it has.
type listing struct {
	Items []row `json:"items"`
	Total int   `json:"total"`
}

func (l list) first(limit int) listing {
	rows := make([]row, min(limit, l.total))
	for i := range rows {
		r := l.at(i) // a list shows one line of each text, so no more is sent
		r.Origin.EventID, r.Details, r.Reason = "", clipEach(r.Details[:min(1, len(r.Details))], lineLimit), plain.Clip(r.Reason, lineLimit)
		rows[i] = r
	}
	return listing{rows, l.total}
}
