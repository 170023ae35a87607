package lineage

import "github.com/foldlog/foldlog/fold"

// Dependent is a node or a fact that rests on another.
type Dependent struct {
	Brief
	On    fold.ID `json:"on"`   // the node that it rests on directly
	Role  string  `json:"role"` // how, in words, such as "addresses"
	Depth int     `json:"depth"`
}

// Impact returns all that rests on a node, nearest first: whatever points to
// it, a patch's evals and decisions, what a run recorded, and so on from those.
// A depth of 0 is no limit.
func Impact(g *fold.Graph, id fold.ID, depth int) ([]Dependent, error) {
	return Options{Depth: depth}.Impact(g, id)
}

// Impact is [Impact] with the options' Depth and Facts. What a run taught rests on
// it, and what used any version of a fact rests on that fact.
func (o Options) Impact(g *fold.Graph, id fold.ID) ([]Dependent, error) {
	root, _, err := o.require(g, id)
	if err != nil {
		return nil, err
	}
	w := newWalker(g, o, root)
	found, seen := []Dependent{{Brief: Brief{ID: id}}}, map[fold.ID]bool{id: true}
	if root.Kind == kindFact {
		for _, version := range o.Facts {
			if !seen[version.ID] {
				found, seen[version.ID] = append(found, Dependent{Brief: Brief{ID: version.ID}}), true
			}
		}
	}
	roots := len(found)
	for i := 0; i < len(found) && (o.Depth == 0 || found[i].Depth < o.Depth); i++ {
		base := found[i]
		for _, l := range w.restingOn(base, i == 0) {
			if !seen[l.to] && w.sketch(l.to).Kind != "" {
				seen[l.to] = true
				found = append(found, Dependent{Brief: w.describe(l.to), On: base.ID, Role: l.role, Depth: base.Depth + 1})
			}
		}
	}
	return found[roots:], g.Err()
}

// restingOn lists what rests directly on a node. A run that only serves the root does not pass that on to all it did.
func (w *walker) restingOn(base Dependent, root bool) (links []link) {
	for r := range w.g.In(base.ID) {
		links = append(links, link{to: r.From, role: roleOf(r, false)})
	}
	for r := range w.g.Out(base.ID) {
		if judges(r.Rel) {
			links = append(links, link{to: r.To, role: role(r.Rel, true)})
		}
	}
	kind, _ := w.g.Kind(base.ID)
	if kind == fold.KindGoal {
		for _, run := range w.g.UnlinkedRuns(base.ID) {
			links = append(links, link{to: run, role: role(fold.Serves, false)})
		}
	}
	if !root {
		return links
	}
	for made := range w.g.Made(base.ID) {
		links = append(links, link{to: made, role: "recorded in"})
	}
	for _, f := range w.opts.Facts {
		if f.isTaughtBy(w.g, base.ID) {
			links = append(links, link{to: f.ID, role: "learned in"})
		}
	}
	return links
}
