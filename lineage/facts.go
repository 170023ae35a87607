package lineage

import (
	"cmp"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/standing"
)

// Fact is something that the agent learned. Facts are kept apart from the graph,
// so a story has only those that it is given in [Options].
type Fact struct {
	ID          fold.ID
	Title, Text string
	Status      fold.Status // such as live or superseded
	TimeMS      int64
	DerivedFrom []string // ids of runs or events
	Supersedes  fold.ID
}

const kindFact = "fact"

func (f Fact) node() fold.Node {
	props := rawjson.Object{}.Text("title", f.Title).Text("summary", f.Text).Text("status", string(f.Status))
	return fold.Node{ID: f.ID, Kind: kindFact, Props: []byte(props), Artifacts: []fold.Artifact{}}
}

// origin returns the fact's time, with the run of its first source that belongs to a run.
func (f Fact) origin(g *fold.Graph) fold.Origin {
	origin := fold.Origin{TimeMS: f.TimeMS}
	for _, source := range f.DerivedFrom {
		event, _ := g.Event(source)
		if run, ok := g.Run(cmp.Or(event.RunID, fold.ID(source))); ok {
			origin.RunID = run.ID
			break
		}
	}
	return origin
}

func (f Fact) isTaughtBy(g *fold.Graph, run fold.ID) bool {
	return f.origin(g).RunID == run || slices.Contains(f.DerivedFrom, string(run))
}

// usesFact reports whether a relation says that its node rests on a fact. Its other end is the fact's id, and no node.
func usesFact(r fold.Relation) bool {
	return r.Rel == fold.DependsOn && string(rawjson.Member(r.Props, "fact")) == "true"
}

// lookUp asks the options for a fact that a node used.
func (w *walker) lookUp(id fold.ID) {
	_, known := w.facts[id]
	if known || w.opts.Used == nil {
		return
	}
	f, found := w.opts.Used(id)
	if found {
		w.facts[id] = f
	}
}

// require returns the node with an id, or else the fact with that id in the form of a node.
func (o Options) require(g *fold.Graph, id fold.ID) (fold.Node, fold.Origin, error) {
	if _, isNode := g.Kind(id); !isNode {
		if i := slices.IndexFunc(o.Facts, func(f Fact) bool { return f.ID == id }); i >= 0 {
			return o.Facts[i].node(), o.Facts[i].origin(g), nil
		}
	}
	node, err := g.Require(id)
	origin, _ := g.Origin(id)
	return node, origin, err
}

// factLinks lists what a run taught, or where a fact came from and what became of it.
func (w *walker) factLinks(root fold.ID) (links []link) {
	for _, f := range w.opts.Facts {
		run := f.origin(w.g).RunID
		switch {
		case f.ID == root:
			for _, source := range f.DerivedFrom {
				if _, isEvent := w.g.Event(source); !isEvent {
					links = append(links, link{to: fold.ID(source), role: "learned in", section: sectionWhy})
				} else if run != "" {
					links = append(links, link{to: run, role: "learned in", section: sectionWhy})
				}
			}
			if f.Supersedes != "" {
				links = append(links, link{to: f.Supersedes, role: role(fold.Supersedes, false), rel: fold.Supersedes, section: sectionWhy, leaf: true})
			}
		case f.Supersedes == root:
			links = append(links, link{to: f.ID, role: role(fold.Supersedes, true), rel: fold.Supersedes, incoming: true, section: sectionWork, leaf: true})
		case f.isTaughtBy(w.g, root):
			links = append(links, link{to: f.ID, role: "taught", section: sectionTaught, leaf: true})
		}
	}
	return links
}

// describe is [Describe] for a node or a fact.
func (w *walker) describe(id fold.ID) Brief {
	b := Describe(w.g, w.node(id))
	f, isFact := w.facts[id]
	if !isFact || b.Kind != kindFact {
		return b
	}
	b.Origin = f.origin(w.g)
	reverted := w.doubts.About(f.DerivedFrom)
	if reverted != nil {
		b.Facts = append(b.Facts, standing.Doubt(reverted))
	}
	return b
}

// Run returns the run that taught the fact, or the empty id.
func (f Fact) Run(g *fold.Graph) fold.ID { return f.origin(g).RunID }
