package lineage

import (
	"slices"

	"github.com/foldlog/foldlog/fold"
)

const roleMade = "recorded"

// made lists what a run recorded. A patch brings its own evals and decisions.
func (w *walker) made(run fold.ID) (links []link) {
	judged := map[fold.ID]bool{}
	for id := range w.g.Made(run) {
		l := link{to: id, role: roleMade, section: sectionMade, leaf: true}
		kind, _ := w.g.Kind(id)
		if kind == fold.KindPatch {
			l.leaf = false
			for r := range w.g.Out(id) {
				judged[r.To] = judged[r.To] || judges(r.Rel)
			}
		}
		if !judged[id] && kind != fold.KindFile { // a file is told with its patch
			links = append(links, l)
		}
	}
	return links
}

// judges reports whether a relation leads from a patch to an eval of it or a decision on it.
func judges(rel string) bool {
	return rel == fold.ValidatedBy || rel == fold.ApprovedBy || rel == fold.RejectedBy
}

// inLogOrder sorts the steps as they happened, keeping each crowd together.
func (b Subtree) inLogOrder() {
	place := map[fold.ID]int{}
	for i, step := range b.Steps {
		place[step.ID] = step.Origin.Seq
		if i > 0 && b.crowdOf(step) >= 0 && b.crowdOf(step) == b.crowdOf(b.Steps[i-1]) {
			place[step.ID] = place[b.Steps[i-1].ID]
		}
	}
	slices.SortStableFunc(b.Steps, func(x, y Step) int { return place[x.ID] - place[y.ID] })
}

// siblings lists what else a run recorded that bears on a node. A run may make
// many patches, so each owns the stretch of the log between its neighbours.
func (w *walker) siblings(node fold.Node, run *fold.Run) (links []link) {
	if run.Goal != "" {
		links = append(links, link{to: run.Goal, role: "the run serves", leaf: true})
	}
	if !slices.Contains([]string{fold.KindPatch, fold.KindFailure, fold.KindObservation, fold.KindTask}, node.Kind) {
		return links // so that one call among many does not pay for the others
	}
	made := slices.Collect(w.g.Made(run.ID))
	at := slices.Index(made, node.ID)
	if at < 0 {
		return nil
	}
	kind := func(i int) string {
		kind, _ := w.g.Kind(made[i])
		return kind
	}
	previous, next := at-1, at+1
	for previous >= 0 && kind(previous) != fold.KindPatch {
		previous--
	}
	for next < len(made) && kind(next) != fold.KindPatch {
		next++
	}
	add := func(i int, role string) { links = append(links, link{to: made[i], role: role}) }
	switch node.Kind {
	case fold.KindFailure, fold.KindObservation:
		if previous >= 0 && (node.Kind == fold.KindObservation || w.node(made[previous]).Status() != fold.Promoted) {
			add(previous, "recorded after")
		}
		return links
	case fold.KindTask:
		if i := w.namesake(made, node, fold.KindPatch, at+1, len(made)); i >= 0 {
			add(i, "followed by")
		} else if next < len(made) {
			add(next, "followed by")
		}
		return links
	}

	task := w.namesake(made, node, fold.KindTask, at-1, -1)
	if task >= 0 {
		add(task, "planned as")
	}
	for i := previous + 1; i < next; i++ {
		k := kind(i)
		switch {
		case k == fold.KindTask && i < at && node.Text("metadata", "inferred") == "true": // an earlier prompt, and no plan
			add(i, "preceded by")
		case k == fold.KindTask && task < 0 && i < at:
			add(i, "planned as")
		case k == fold.KindToolCall && StatusOf(w.node(made[i])) != fold.Failed:
		case k == fold.KindToolCall && i < at:
			add(i, "preceded by")
		case k == fold.KindToolCall:
			add(i, "followed by")
		case k != fold.KindFailure && k != fold.KindObservation && k != fold.KindHypothesis:
		case i < at && (previous < 0 || k != fold.KindFailure):
			add(i, "preceded by")
		case i > at && (next == len(made) || k == fold.KindFailure && node.Status() != fold.Promoted):
			add(i, "followed by")
		}
	}
	return links
}

// namesake returns the place of the nearest node of a kind with the same title, searching from one place towards another.
func (w *walker) namesake(made []fold.ID, node fold.Node, kind string, from, to int) int {
	step := 1
	if to < from {
		step = -1
	}
	for i := from; i != to; i += step {
		k, _ := w.g.Kind(made[i])
		if k == kind && w.node(made[i]).Title() == node.Title() {
			return i
		}
	}
	return -1
}
