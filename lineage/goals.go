package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
)

// Goals says what goal each piece of work is for. It remembers what it has
// looked up, and is not safe for concurrent use.
type Goals struct {
	g    *fold.Graph
	runs map[fold.ID][]fold.ID
}

// GoalsIn returns the goals of a graph's work.
func GoalsIn(g *fold.Graph) *Goals { return &Goals{g, map[fold.ID][]fold.ID{}} }

// Of returns the goal that a run or a node is for, or the empty id. A node is for
// the goal that it serves, advances or blocks, directly or through a task. An eval
// is for its patch's, and anything else for its run's. A run that names no goal
// is for that of its work, if that is all for one.
func (s *Goals) Of(id fold.ID) fold.ID {
	goals := s.all(id)
	run, isRun := s.g.Run(id)
	if len(goals) == 0 || isRun && run.Goal == "" && len(goals) > 1 {
		return ""
	}
	return goals[0]
}

// all returns every goal that something counts for. A run counts for its own, and for those of its work.
func (s *Goals) all(id fold.ID) []fold.ID {
	goals, known := s.runs[id]
	if known {
		return goals
	}
	run, isRun := s.g.Run(id)
	if isRun {
		s.runs[id] = s.ofRun(run)
		return s.runs[id]
	}
	goals = s.named(id)
	if goals != nil {
		return goals
	}
	origin, _ := s.g.Origin(s.patchOr(id))
	_, inRun := s.g.Run(origin.RunID)
	if !inRun {
		return nil
	}
	goal := s.Of(origin.RunID)
	if goal == "" {
		return nil
	}
	return []fold.ID{goal}
}

func (s *Goals) ofRun(run fold.Run) (goals []fold.ID) {
	if run.Goal != "" {
		goals = append(goals, run.Goal)
	}
	for id := range s.g.Made(run.ID) {
		kind, _ := s.g.Kind(id)
		if kind == fold.KindPatch || kind == fold.KindTask || kind == fold.KindEval {
			goals = appendNew(goals, s.named(id)...)
		}
	}
	return goals
}

// named returns the nearest goals that a node's own relations lead to.
func (s *Goals) named(id fold.ID) (goals []fold.ID) {
	path := []fold.ID{s.patchOr(id)}
	for i := 0; i < len(path); i++ {
		for edge := range s.g.Out(path[i]) {
			if edge.Rel != fold.Serves && edge.Rel != fold.Advances && edge.Rel != fold.Blocks {
				continue
			}
			kind, _ := s.g.Kind(edge.To)
			if kind == fold.KindGoal {
				goals = appendNew(goals, edge.To)
			} else {
				path = appendNew(path, edge.To)
			}
		}
	}
	return goals
}

// patchOr returns the patch that an eval tests, or else the id itself.
func (s *Goals) patchOr(id fold.ID) fold.ID {
	kind, _ := s.g.Kind(id)
	if kind != fold.KindEval {
		return id
	}
	return cmp.Or(TestedBy(s.g, id), id)
}

// TestedBy returns the patch that an eval tests, or the empty id.
func TestedBy(g *fold.Graph, eval fold.ID) fold.ID {
	for edge := range g.In(eval) {
		if edge.Rel == fold.ValidatedBy {
			return edge.From
		}
	}
	return ""
}

func appendNew(list []fold.ID, ids ...fold.ID) []fold.ID {
	for _, id := range ids {
		if !slices.Contains(list, id) {
			list = append(list, id)
		}
	}
	return list
}

// workFor returns the runs and nodes that count for a goal, or for one that serves
// it. It follows relations back from the goal, so it does not pay for the work of others.
func (s *Goals) workFor(goal fold.ID) ([]fold.ID, error) {
	node, err := s.g.Require(goal)
	if err != nil {
		return nil, err
	}
	if node.Kind != fold.KindGoal {
		return nil, fmt.Errorf("%w goal %q: its kind is %s", eventlog.ErrInvalid, goal, node.Kind)
	}
	near, seen, family := []fold.ID{goal}, map[fold.ID]bool{goal: true, "": true}, map[fold.ID]bool{}
	add := func(ids ...fold.ID) {
		for _, id := range ids {
			if !seen[id] {
				near, seen[id] = append(near, id), true
			}
		}
	}
	for i := 0; i < len(near); i++ {
		kind, _ := s.g.Kind(near[i])
		if kind == fold.KindGoal {
			family[near[i]] = true
			add(s.g.UnlinkedRuns(near[i])...)
		}
		add(s.leadingTo(near[i], kind)...)
	}
	return slices.DeleteFunc(near, func(id fold.ID) bool {
		return !slices.ContainsFunc(s.all(id), func(goal fold.ID) bool { return family[goal] })
	}), nil
}

// leadingTo lists what may be for a goal because a node is.
func (s *Goals) leadingTo(id fold.ID, kind string) (ids []fold.ID) {
	if kind == fold.KindModelCall {
		return nil
	}
	for edge := range s.g.In(id) {
		if edge.Rel == fold.Serves || edge.Rel == fold.Advances {
			ids = append(ids, edge.From)
		}
	}
	for edge := range s.g.Out(id) {
		if edge.Rel == fold.ValidatedBy {
			ids = append(ids, edge.To)
		}
	}
	for made := range s.g.Made(id) {
		kind, _ := s.g.Kind(made)
		if kind == fold.KindPatch || kind == fold.KindEval || kind == fold.KindModelCall {
			ids = append(ids, made)
		}
	}
	if kind != fold.KindGoal {
		origin, _ := s.g.Origin(id)
		ids = append(ids, origin.RunID)
	}
	return ids
}
