package standing

import (
	"fmt"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
)

// Reverted is lineage.Reverted.
const Reverted fold.Status = "Reverted"

// Revert is the taking back of a promoted patch.
type Revert struct {
	Decision fold.ID
	Reason   string
	By       fold.ID // the patch that undoes it, if one is recorded
	Origin   fold.Origin
}

// RevertOf returns the revert of a patch, and whether it has been reverted.
func RevertOf(g *fold.Graph, patch fold.Node) (Revert, bool) {
	if StatusOf(patch) != Reverted {
		return Revert{}, false
	}
	r := Revert{Decision: fold.ID(patch.Text("reverted", "decision")), By: fold.ID(patch.Text("reverted", "by"))}
	decision, _ := g.Node(r.Decision)
	r.Reason = decision.Text("reason")
	r.Origin, _ = g.Origin(r.Decision)
	return r, true
}

// Undoes returns the reverted patch that a patch undoes, or the empty id.
func Undoes(g *fold.Graph, patch fold.ID) fold.ID {
	for edge := range g.Out(patch) {
		if edge.Rel == fold.Supersedes && IsUndoneBy(g, edge.To, patch) {
			return edge.To
		}
	}
	return ""
}

// IsUndoneBy reports whether a patch was reverted by another.
func IsUndoneBy(g *fold.Graph, id, by fold.ID) bool {
	patch, _ := g.Node(id)
	return fold.ID(patch.Text("reverted", "by")) == by
}

// Doubts says which facts call for review: those taught by a run with a patch that
// was reverted since. It remembers what it has looked up, and is not safe for concurrent use.
type Doubts struct {
	g     *fold.Graph
	byRun map[fold.ID][]fold.ID
}

// DoubtsIn returns the doubts of a graph.
func DoubtsIn(g *fold.Graph) *Doubts { return &Doubts{g, map[fold.ID][]fold.ID{}} }

// About lists the reverted patches of the runs that a fact is derived from. A source is the id of a run or an event.
func (d *Doubts) About(sources []string) (patches []fold.ID) {
	for _, source := range sources {
		run := fold.ID(source)
		event, isEvent := d.g.Event(source)
		if isEvent {
			run = event.RunID
		}
		for _, patch := range d.revertedIn(run) {
			if !slices.Contains(patches, patch) {
				patches = append(patches, patch)
			}
		}
	}
	return patches
}

// Doubt puts into words why a fact calls for review. It is empty for no reverted patches.
func Doubt(reverted []fold.ID) string {
	if len(reverted) == 0 {
		return ""
	}
	text := "review: its run's patch " + string(reverted[0]) + " was reverted"
	if len(reverted) > 1 {
		text += fmt.Sprintf(", and %d more", len(reverted)-1)
	}
	return text
}

func (d *Doubts) revertedIn(run fold.ID) []fold.ID {
	reverted, known := d.byRun[run]
	if known || run == "" {
		return reverted
	}
	for patch := range PatchesOf(d.g, run) {
		if StatusOf(patch) == Reverted {
			reverted = append(reverted, patch.ID)
		}
	}
	d.byRun[run] = reverted
	return reverted
}

// PatchesOf yields the patches that a run proposed.
func PatchesOf(g *fold.Graph, run fold.ID) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		for id := range g.Made(run) {
			kind, _ := g.Kind(id)
			if kind != fold.KindPatch {
				continue
			}
			node, _ := g.Node(id)
			if !yield(node) {
				return
			}
		}
	}
}
