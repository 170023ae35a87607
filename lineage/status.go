package lineage

import (
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
)

// Reverted is the status that every read gives a reverted patch. The format has no such status, so its node says Stale.
const Reverted = standing.Reverted

// StatusOf returns a node's status as reads give it. A tool call has none, so its
// success or failure stands in, and a patch that was taken back is [Reverted].
func StatusOf(node fold.Node) fold.Status { return standing.StatusOf(node) }

// IsOpen reports whether a node still calls for work. A goal or a task does while
// it is open, in progress or blocked. A failure does until a promoted patch or a
// finished task addresses it, or until all the work that it blocks is closed.
// Reverting its fix opens it again, whatever was closed before that.
// Nothing that is stale or withdrawn is open.
func IsOpen(g *fold.Graph, node fold.Node) bool {
	if node.Stale || node.Tombstoned {
		return false
	}
	if node.Kind == fold.KindFailure {
		return isUnfixed(g, node.ID)
	}
	return isPursued(node)
}

func isPursued(work fold.Node) bool {
	status := work.Status()
	return !work.Stale && !work.Tombstoned && (status == fold.Open || status == fold.InProgress || status == fold.Blocked)
}

func isUnfixed(g *fold.Graph, failure fold.ID) bool {
	var fixes []fold.Node
	var undoing []fold.ID
	reopened := 0 // the place in the log of the last revert
	for edge := range g.In(failure) {
		if edge.Rel != fold.Addresses {
			continue
		}
		fix, _ := g.Node(edge.From)
		revert, reverted := standing.RevertOf(g, fix)
		switch {
		case reverted && standing.Undoes(g, fix.ID) != "": // it was no fix, and what undoes it brings the fix back
		case reverted:
			reopened, undoing = max(reopened, revert.Origin.Seq), append(undoing, revert.By)
		case !fix.Tombstoned:
			fixes = append(fixes, fix)
		}
	}
	fixed := slices.ContainsFunc(fixes, func(fix fold.Node) bool {
		if fix.Status() == fold.Done {
			return changedAfter(g, fix, reopened)
		}
		return fix.Status() == fold.Promoted && !slices.Contains(undoing, fix.ID)
	})
	return !fixed && !blocksOnlyClosedWork(g, failure, reopened)
}

// blocksOnlyClosedWork reports whether all the work that a failure blocks is closed, and some of it was closed after a place in the log.
func blocksOnlyClosedWork(g *fold.Graph, failure fold.ID, after int) bool {
	closed := false
	for edge := range g.Out(failure) {
		if edge.Rel != fold.Blocks {
			continue
		}
		work, _ := g.Node(edge.To)
		if isPursued(work) {
			return false
		}
		closed = closed || work.Stale || work.Tombstoned || changedAfter(g, work, after)
	}
	return closed
}

func changedAfter(g *fold.Graph, node fold.Node, seq int) bool {
	return seq == 0 || standing.Settled(g, node).Seq > seq
}
