package lineage

import "github.com/foldlog/foldlog/fold"

// IsOpen reports whether a node still calls for work. A goal or a task does while
// it is open, in progress or blocked. A failure does until a promoted patch or a
// finished task addresses it, or until all the work that it blocks is closed.
// Nothing that is stale or withdrawn is open.
func IsOpen(g *fold.Graph, node fold.Node) bool {
	if node.Stale || node.Tombstoned {
		return false
	}
	if node.Kind == fold.KindFailure {
		return !isFixed(g, node.ID) && !blocksOnlyClosedWork(g, node.ID)
	}
	return isPursued(node)
}

func isPursued(work fold.Node) bool {
	status := work.Status()
	return !work.Stale && !work.Tombstoned && (status == fold.Open || status == fold.InProgress || status == fold.Blocked)
}

func isFixed(g *fold.Graph, failure fold.ID) bool {
	for edge := range g.In(failure) {
		if edge.Rel != fold.Addresses {
			continue
		}
		fix, _ := g.Node(edge.From)
		if !fix.Tombstoned && (fix.Status() == fold.Promoted || fix.Status() == fold.Done) {
			return true
		}
	}
	return false
}

func blocksOnlyClosedWork(g *fold.Graph, failure fold.ID) bool {
	blocks := false
	for edge := range g.Out(failure) {
		if edge.Rel != fold.Blocks {
			continue
		}
		work, _ := g.Node(edge.To)
		if isPursued(work) {
			return false
		}
		blocks = true
	}
	return blocks
}
