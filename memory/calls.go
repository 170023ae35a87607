package memory

import (
	"cmp"
	"slices"

	"github.com/foldlog/foldlog/fold"
)

// callWeight is the share of its score that a model call or a tool call keeps. Calls are many, and say what was done but not why.
const callWeight = 0.6

// rankWithCalls merges the hits that are calls with the others, so that a call stands below
// what it led to. An edit that matches brings in its patch, which holds no text of the code.
func rankWithCalls(g *fold.Graph, others, calls []NodeHit, q Query) []NodeHit {
	for i := range calls {
		call := &calls[i]
		node, _ := g.Node(call.ID)
		patch, _ := g.Node(fold.ID(node.Text("metadata", "patch")))
		if patch.ID != "" && (q.All || !patch.Tombstoned) && !slices.ContainsFunc(others, func(hit NodeHit) bool { return hit.ID == patch.ID }) {
			origin, _ := g.Origin(patch.ID)
			others = append(others, NodeHit{patch.ID, patch.Kind, patch.Status(), patch.Title(), call.Score * callWeight, call.Snippet, origin})
		}
		call.Score *= callWeight
		for _, hit := range others {
			if outcome, _ := g.Node(hit.ID); hit.ID == patch.ID || outcome.Text("metadata", "call") == string(call.ID) {
				call.Score = min(call.Score, hit.Score)
			}
		}
	}
	hits := append(others, calls...)
	slices.SortStableFunc(hits, func(a, b NodeHit) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:min(len(hits), q.Top)]
}
