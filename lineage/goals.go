package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/survey"
)

// Goals says what goal each piece of work is for. It remembers what it has
// looked up, and is not safe for concurrent use.
type Goals struct {
	g    *fold.Graph
	s    *scan // nil until the first question
	runs map[survey.Ref]runGoals
	path []survey.Ref // scratch
}

// runGoals is what a run counts for: its own goal first, if it names one, and then those of its work.
type runGoals struct {
	all   []fold.ID
	named bool
}

// only returns the one goal that the run is for, as a list that may be empty.
func (r runGoals) only() []fold.ID {
	if !r.named && len(r.all) != 1 {
		return nil
	}
	return r.all[:1:1]
}

// GoalsIn returns the goals of a graph's work.
func GoalsIn(g *fold.Graph) *Goals { return &Goals{g: g} }

// begin readies the goals for questions, and returns the scan by which they know nodes.
func (gs *Goals) begin() *scan {
	if gs.s == nil {
		gs.s, gs.runs = scanOf(gs.g), map[survey.Ref]runGoals{}
	}
	return gs.s
}

// Of returns the goal that a run or a node is for, or the empty id. A node is for
// the goal that it serves, advances or blocks, directly or through a task. An eval
// is for its patch's, and anything else for its run's. A run that names no goal
// is for that of its work, if that is all for one.
func (gs *Goals) Of(id fold.ID) fold.ID {
	ref := gs.begin().Find(string(id))
	goals := gs.all(ref)
	if run, isRun := gs.runs[ref]; isRun {
		goals = run.only()
	}
	if len(goals) == 0 {
		return ""
	}
	return goals[0]
}

// all returns every goal that something counts for.
func (gs *Goals) all(ref survey.Ref) []fold.ID {
	if run, isRun := gs.ofRun(ref); isRun {
		return run.all
	}
	ref = gs.patchOr(ref)
	if goals := gs.named(ref, nil); goals != nil {
		return goals
	}
	run, _ := gs.ofRun(gs.s.Origin(ref).Run)
	return run.only()
}

func (gs *Goals) ofRun(ref survey.Ref) (run runGoals, isRun bool) {
	s := gs.s
	run, isRun = gs.runs[ref]
	if isRun || s.Run(ref).Seq == 0 {
		return run, isRun
	}
	if goal := s.Goal(ref); goal != "" {
		run = runGoals{[]fold.ID{fold.ID(goal)}, true}
	}
	for _, made := range s.Made(ref) {
		kind := s.Node(made).Kind
		if kind == s.patch || kind == s.task || kind == s.eval {
			run.all = gs.named(gs.patchOr(made), run.all)
		}
	}
	gs.runs[ref] = run
	return run, true
}

// named adds to a list the nearest goals that a node's own relations lead to.
func (gs *Goals) named(ref survey.Ref, goals []fold.ID) []fold.ID {
	s := gs.s
	gs.path = append(gs.path[:0], ref)
	for i := 0; i < len(gs.path); i++ {
		for _, edge := range s.out(gs.path[i]) {
			switch {
			case edge.Rel != s.serves && edge.Rel != s.advances && edge.Rel != s.blocks:
			case s.Node(edge.Other).Kind == s.goal:
				goals = appendNew(goals, fold.ID(s.often(edge.Other)))
			default:
				gs.path = appendNew(gs.path, edge.Other)
			}
		}
	}
	return goals
}

// patchOr returns the patch that an eval tests, or else the node itself.
func (gs *Goals) patchOr(ref survey.Ref) survey.Ref {
	if gs.s.Node(ref).Kind != gs.s.eval {
		return ref
	}
	return cmp.Or(gs.s.testedBy(ref), ref)
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// workFor returns the runs and nodes that count for a goal, or for one that serves
// it. It follows relations back from the goal, so it does not pay for the work of others.
func (gs *Goals) workFor(goal fold.ID) ([]survey.Ref, error) {
	s := gs.s
	node, err := s.g.Require(goal)
	if err != nil {
		return nil, err
	}
	if node.Kind != fold.KindGoal {
		return nil, fmt.Errorf("%w goal %q: its kind is %s", eventlog.ErrInvalid, goal, node.Kind)
	}
	var near []survey.Ref
	seen, family := map[survey.Ref]bool{0: true}, map[fold.ID]bool{}
	add := func(ref survey.Ref) {
		if !seen[ref] {
			near, seen[ref] = append(near, ref), true
		}
	}
	add(s.Find(string(goal)))
	for i := 0; i < len(near); i++ {
		node := s.Node(near[i])
		if node.Kind == s.goal {
			id := s.id(node.Ref)
			family[id] = true
			for _, run := range s.g.UnlinkedRuns(id) {
				add(s.Find(string(run)))
			}
		}
		gs.leadingTo(node, add)
	}
	return slices.DeleteFunc(near, func(ref survey.Ref) bool {
		return !slices.ContainsFunc(gs.all(ref), func(goal fold.ID) bool { return family[goal] })
	}), nil
}

// leadingTo adds what may be for a goal because a node is.
func (gs *Goals) leadingTo(node survey.Node, add func(survey.Ref)) {
	s := gs.s
	if node.Kind == s.modelCall {
		return
	}
	for _, edge := range s.in(node.Ref) {
		if edge.Rel == s.serves || edge.Rel == s.advances {
			add(edge.Other)
		}
	}
	for _, edge := range s.out(node.Ref) {
		if edge.Rel == s.validatedBy {
			add(edge.Other)
		}
	}
	for _, made := range s.Made(node.Ref) {
		kind := s.Node(made).Kind
		if kind == s.patch || kind == s.eval || kind == s.modelCall {
			add(made)
		}
	}
	if node.Kind != s.goal {
		add(s.Origin(node.Ref).Run)
	}
}
