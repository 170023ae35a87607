package lineage

import (
	"cmp"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
)

// A group of more than crowded neighbours is counted, and only its newest few are told.
const (
	crowded   = 6
	newestFew = 3
)

// maxNesting is how deep steps nest before a chain goes on in a section of its
// own. A page has only so much margin, and JSON readers refuse deep documents.
const maxNesting = 12

// The sections of a story, in order.
const (
	sectionWhy      = "Why"
	sectionChanges  = "Changes"
	sectionEvidence = "Evidence"
	sectionDecision = "Decision"
	sectionWork     = "What followed"
	sectionMade     = "Recorded in this run"
	sectionTaught   = "Learned in this run"
	sectionSiblings = "Also in its run"
	sectionRest     = "Continued"
)

var sections = []string{sectionWhy, sectionChanges, sectionEvidence, sectionDecision, sectionWork, sectionMade, sectionTaught, sectionSiblings}

// link is a candidate step from one node to another. choose decides which links enter the story.
type link struct {
	to        fold.ID
	role, rel string
	incoming  bool
	section   string
	leaf      bool // name the node, but do not go on from it
	unlisted  int  // how many more links of a crowd it stands for
}

// passive gives the wording of a relation when it is followed backwards.
var passive = map[string]string{
	fold.Serves: "served by", fold.Blocks: "blocked by", fold.Advances: "advanced by", fold.Observes: "seen in",
	fold.Explains: "explained by", fold.Addresses: "addressed by", fold.Modifies: "modified by",
	fold.ValidatedBy: "tests", fold.ApprovedBy: "approves", fold.RejectedBy: "rejects", fold.ProducedBy: "produced",
	fold.DerivedFrom: "led to", fold.DependsOn: "needed by", fold.Supersedes: "superseded by",
	fold.ContainedInFrame: "contains", fold.ForkedFrom: "forked into", fold.References: "referenced by",
}

func role(rel string, incoming bool) string {
	switch {
	case incoming:
		return cmp.Or(passive[rel], "linked ("+words(rel)+") from")
	case rel == fold.ValidatedBy: // whatever the result was
		return "tested by"
	case rel == fold.ContainedInFrame:
		return "contained in"
	}
	return words(rel)
}

// roleOf is [role] for a relation at hand.
func roleOf(r fold.Relation, incoming bool) string {
	switch {
	case usesFact(r) && incoming:
		return "used by"
	case usesFact(r):
		return "used"
	}
	return role(r.Rel, incoming)
}

type walker struct {
	g     *fold.Graph
	opts  Options
	nodes map[fold.ID]fold.Node
	facts map[fold.ID]Fact
	told  map[fold.ID]bool
	rest  []Section // of chains that passed maxNesting

	doubts *standing.Doubts
}

func newWalker(g *fold.Graph, o Options, root fold.Node) *walker {
	w := &walker{
		g: g, opts: o, doubts: standing.DoubtsIn(g),
		nodes: map[fold.ID]fold.Node{root.ID: root}, facts: map[fold.ID]Fact{}, told: map[fold.ID]bool{root.ID: true},
	}
	for _, f := range o.Facts {
		w.facts[f.ID] = f
	}
	return w
}

func (w *walker) node(id fold.ID) fold.Node {
	node, ok := w.nodes[id]
	if !ok {
		node, ok = w.g.Node(id)
		f, isFact := w.facts[id]
		if isFact && !ok {
			node = f.node()
		}
		node.ID = id
		w.nodes[id] = node
	}
	return node
}

// sketch returns a node with only its kind and status, which is all that counting it needs.
func (w *walker) sketch(id fold.ID) fold.Node {
	glance, isNode := w.g.Glance(id)
	if !isNode {
		return w.node(id)
	}
	return standing.Sketch(w.g, glance)
}

func (w *walker) story(r *Report) []Section {
	links := w.rootLinks(r)
	if r.Run != nil {
		// The heading names the run, so its edges need no line of their own.
		links = slices.DeleteFunc(links, func(l link) bool {
			return l.to == r.Run.ID || r.isRun() && l.incoming && w.madeIn(l.to) == r.Run.ID
		})
	}
	if r.isRun() {
		links = append(links, w.made(r.Root.ID)...)
	}
	links = append(w.unlinked(r, links), links...)
	links = append(links, w.heldCreations(r.Root.ID)...)
	links = append(links, w.factLinks(r.Root.ID)...)
	bySection := map[string][]link{}
	for _, l := range links {
		bySection[l.section] = append(bySection[l.section], l)
	}
	story := make([]Section, len(sections))
	for i, title := range sections {
		story[i] = Section{Title: title, Subtree: w.choose(bySection[title])}
		if title == sectionMade {
			story[i].inLogOrder()
		}
	}
	for i := range story {
		w.follow(&story[i].Subtree, r.Root.ID, 1)
	}
	if r.Run != nil && r.Run.ID != r.Root.ID {
		last := &story[len(story)-1].Subtree
		*last = w.choose(slices.DeleteFunc(w.siblings(r.Root, r.Run), func(l link) bool { return w.told[l.to] }))
		w.follow(last, r.Root.ID, 1)
	}
	return slices.DeleteFunc(append(story, w.rest...), func(s Section) bool { return len(s.Steps) == 0 })
}

// unlinked lists the steps between a run and a goal that only the run's commit names.
func (w *walker) unlinked(r *Report, known []link) (links []link) {
	if r.Root.Kind == fold.KindGoal {
		for _, run := range w.g.UnlinkedRuns(r.Root.ID) {
			links = append(links, link{to: run, role: role(fold.Serves, true), incoming: true, section: sectionWork, leaf: true})
		}
	}
	if r.isRun() && r.Run.Goal != "" && !slices.ContainsFunc(known, func(l link) bool { return l.to == r.Run.Goal }) {
		links = append(links, link{to: r.Run.Goal, role: role(fold.Serves, false), section: sectionWhy})
	}
	return links
}

func (w *walker) madeIn(id fold.ID) fold.ID {
	origin, _ := w.g.Origin(id)
	return origin.RunID
}

// links lists the candidate steps from a node. Beyond the root it lists only causes:
// a patch's story names its goal, and not the goal's other patches.
func (w *walker) links(node fold.Node, incoming iter.Seq[fold.Relation], root bool) (links []link) {
	for r := range w.g.Out(node.ID) {
		l := link{to: r.To, role: roleOf(r, false), rel: r.Rel, section: sectionWhy}
		kind, _ := w.g.Kind(r.To)
		switch {
		case usesFact(r):
			w.lookUp(r.To)
			l.leaf = true
		case r.Rel == fold.Supersedes && standing.IsUndoneBy(w.g, r.To, node.ID):
			l.role = "undoes"
		case r.Rel == fold.RejectedBy && string(r.To) == node.Text("reverted", "decision"):
			l.role, l.section = "reverted by", sectionDecision
		case r.Rel == fold.ValidatedBy:
			l.section = sectionEvidence
		case r.Rel == fold.ApprovedBy || r.Rel == fold.RejectedBy || r.Rel == fold.References && kind == fold.KindDecision:
			l.section = sectionDecision
		case r.Rel == fold.Modifies:
			l.section, l.leaf = sectionChanges, true
		case kind == fold.KindRun && !root && r.To == w.madeIn(node.ID):
			continue
		}
		links = append(links, l)
	}
	if !root && !slices.Contains([]string{fold.KindFailure, fold.KindHypothesis, fold.KindObservation}, node.Kind) {
		return links
	}
	for r := range incoming {
		l := link{to: r.From, role: roleOf(r, true), rel: r.Rel, incoming: true, section: sectionWork, leaf: true}
		switch r.Rel {
		case fold.Explains, fold.Observes:
			l.section, l.leaf = sectionEvidence, false
		case fold.ValidatedBy, fold.ApprovedBy, fold.RejectedBy:
			l.section, l.leaf = sectionWhy, false
		case fold.References:
			kind, _ := w.g.Kind(r.From)
			if kind == fold.KindApproval {
				l.role, l.section, l.leaf = roleHeld, sectionDecision, false
			} else if node.Kind == fold.KindDecision {
				l.section, l.leaf = sectionWhy, false
			}
		case fold.Supersedes:
			if standing.IsUndoneBy(w.g, node.ID, r.From) {
				l.role = "undone by"
			}
		case fold.Addresses:
			l.leaf = !root
		}
		if root || !l.leaf || r.Rel == fold.Addresses {
			links = append(links, l)
		}
	}
	return links
}

// choose turns links into steps, summarising each crowd. It claims their nodes
// before any is followed, so a node is told at its nearest place.
func (w *walker) choose(links []link) (b Subtree) {
	type group struct{ role, kind string }
	members, seen := map[group][]link{}, make(map[link]bool, len(links))
	statuses, totals := map[group]map[fold.Status]int{}, map[group]int{}
	var order []group
	for _, l := range links {
		if seen[l] {
			continue
		}
		seen[l] = true
		node := w.sketch(l.to)
		key := group{l.role, node.Kind}
		if members[key] == nil {
			order, statuses[key] = append(order, key), map[fold.Status]int{}
		}
		if status := StatusOf(node); status != "" {
			statuses[key][status] += 1 + l.unlisted
		}
		totals[key] += 1 + l.unlisted
		members[key] = append(members[key], l)
	}
	b.Steps = []Step{}
	for _, key := range order {
		list := members[key]
		crowd := len(list) > crowded && !w.opts.All && key.role != roleHeld
		if crowd {
			c := Crowd{Role: key.role, Kind: key.kind, Total: totals[key], Statuses: statuses[key], Omitted: totals[key] - newestFew}
			b.Crowds, list = append(b.Crowds, c), list[len(list)-newestFew:]
		}
		for _, l := range list {
			step := Step{Role: l.role, Rel: l.rel, Incoming: l.incoming, Brief: w.describe(l.to), Repeated: w.told[l.to]}
			reason := w.node(l.to).Text("status_reason")
			if reason != "" && (step.Kind == fold.KindPatch || step.Kind == fold.KindTask) {
				step.Details = append(step.Details, string(step.Status)+": "+reason)
			}
			if crowd && step.Kind != fold.KindEval || step.Repeated || step.Kind == fold.KindGoal && !w.opts.All {
				step.Details = nil
			}
			if !l.leaf && !step.Repeated && (!crowd || !l.incoming) {
				step.Steps = []Step{} // marks it to be followed
			}
			w.told[l.to] = true
			b.Steps = append(b.Steps, step)
		}
	}
	return b
}

// follow goes on from each marked step of a branch.
func (w *walker) follow(b *Subtree, from fold.ID, depth int) {
	for i := range b.Steps {
		step := &b.Steps[i]
		if step.Steps == nil {
			step.Steps = []Step{}
			continue
		}
		links := slices.DeleteFunc(w.links(w.node(step.ID), w.g.In(step.ID), false), func(l link) bool {
			// A node that the story has elsewhere is repeated only if it is a cause here, as in a cycle.
			return w.told[l.to] && (l.incoming || l.section != sectionWhy || l.to == from && l.rel == step.Rel && step.Incoming || isBackground(w.node(l.to)))
		})
		switch {
		case len(links) == 0:
		case depth == w.opts.Depth:
			step.Cut = true
		case depth%maxNesting == 0:
			rest := Section{Title: sectionRest, From: step.ID, Subtree: w.choose(links)}
			step.Continued, w.rest = true, append(w.rest, rest)
			w.follow(&rest.Subtree, step.ID, depth+1)
		default:
			step.Subtree = w.choose(links)
			w.follow(&step.Subtree, step.ID, depth+1)
		}
	}
}

// isBackground reports whether a node is of a kind that much of a story points to, and so is not worth repeating.
func isBackground(node fold.Node) bool {
	return node.Kind == fold.KindGoal || node.Kind == fold.KindRun || node.Kind == fold.KindFailure
}
