package lineage

import (
	"slices"

	"github.com/foldlog/foldlog/fold"
)

const roleHeld = "held by"

// heldCreations lists the approvals that let a node, or one of its evals or
// decisions, be recorded at all. Such a request is older than what it is about, so
// no relation joins them; but it was used up in the very write that made the node.
func (w *walker) heldCreations(id fold.ID) (links []link) {
	if !hasAny(w.g, fold.KindApproval) {
		return nil
	}
	made := []fold.ID{id}
	for r := range w.g.Out(id) {
		if judges(r.Rel) {
			made = append(made, r.To)
		}
	}
	for _, id := range made {
		origin, exists := w.g.Origin(id)
		if !exists {
			continue
		}
		touched, _ := w.g.Through(origin.Seq).Touched(origin.Seq - 1)
		for _, other := range touched {
			kind, _ := w.g.Kind(other)
			if kind == fold.KindApproval && !slices.Contains(made, other) {
				links = append(links, link{to: other, role: roleHeld, section: sectionDecision})
			}
		}
	}
	return links
}
