package viewer

import (
	"context"
	"reflect"
	"slices"
	"sort"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

// past finds the stops at which stories changed, so that an export can hold
// each version once and need not tell every story at every stop.
type past struct {
	*view
	oldest int // the first stop that is looked at
	// changed has the stops at which a node, a relation from it, or what it
	// recorded as a run changed. linked has those for a relation to it.
	changed, linked map[fold.ID][]int
}

func newPast(v *view, oldest int) *past {
	p := &past{view: v, oldest: oldest, changed: map[fold.ID][]int{}, linked: map[fold.ID][]int{}}
	stops := v.stops
	for at := oldest + 1; at <= len(stops); at++ {
		nodes, relations := v.graphAt(at).Touched(v.graphAt(at - 1).Events())
		for _, id := range nodes {
			if origin, _ := v.g.Origin(id); origin.RunID != "" {
				nodes = append(nodes, origin.RunID)
			}
		}
		if at < len(stops) {
			nodes = append(nodes, stops[at].run)
		} else {
			for run := range v.g.OpenRuns() { // what it has taught counts from now
				nodes = append(nodes, run.ID)
			}
		}
		for _, r := range relations {
			nodes, p.linked[r.To] = append(nodes, r.From), append(p.linked[r.To], at)
		}
		for _, id := range nodes {
			p.changed[id] = append(p.changed[id], at)
		}
	}
	return p
}

// version is a story, and the first stop at which it stood so.
type version struct {
	From  int    `json:"from"`
	Story *story `json:"story"`
}

// versions returns how a story has stood, newest first. It halves each stretch
// of stops in which the story was touched, or whose ends differ, and goes no
// further back once it has read budget edges.
func (p *past) versions(ctx context.Context, present *story, budget int) (list []version, err error) {
	id, now := present.Node.ID, len(p.stops)
	list = []version{{now, present}}
	first := max(p.oldest, p.stopAfter(present.Node.Origin.Seq))
	if first == now {
		return list, nil
	}
	own := slices.Concat(p.changed[id], p.linked[id], p.neighbours(id))
	slices.Sort(own)
	own = slices.Compact(own)

	// visit tells the story at a stop. reach extends the list back to that stop, visiting stops in between until the change is found.
	var reach func(stop int, s *story)
	visit := func(stop int) {
		if budget < 0 {
			return
		}
		var s *story
		s, err = p.tell(ctx, p.graphAt(stop), id)
		if s == nil {
			budget = -1
			return
		}
		budget -= s.edges
		reach(stop, s)
	}
	reach = func(stop int, s *story) {
		newer := &list[len(list)-1]
		touched := p.touched(own, stop, newer.From, s, newer.Story)
		switch {
		case reflect.DeepEqual(s, newer.Story) && len(touched) < 2:
			newer.From = stop
			return
		case len(touched) == 1:
			newer.From = touched[0]
			fallthrough
		case stop+1 == newer.From:
			list = append(list, version{stop, s})
			return
		case len(touched) > 1:
			visit(touched[(len(touched)-1)/2])
		default:
			visit((stop + newer.From) / 2)
		}
		if budget >= 0 {
			reach(stop, s)
		}
	}
	visit(first)
	return list, err
}

// neighbours returns the stops at which a node's neighbours changed: a crowd counts the statuses of those that it does not list.
func (p *past) neighbours(id fold.ID) (stops []int) {
	for r := range p.g.In(id) {
		stops = append(stops, p.changed[r.From]...)
	}
	for r := range p.g.Out(id) {
		stops = append(stops, p.changed[r.To]...)
	}
	return stops
}

// touched returns the stops, after from and up to to, at which something in the stories was touched.
func (p *past) touched(own []int, from, to int, stories ...*story) (stops []int) {
	add := func(sorted []int) {
		stops = append(stops, sorted[sort.SearchInts(sorted, from+1):sort.SearchInts(sorted, to+1)]...)
	}
	add(own)
	for _, s := range stories {
		if s.Run != nil {
			add(p.changed[s.Run.ID])
		}
		s.eachStep(func(step *lineage.Step) {
			add(p.changed[step.ID])
			if step.Kind != fold.KindGoal { // what else serves a goal is no part of the story
				add(p.linked[step.ID])
			}
			if len(step.Crowds) > 0 {
				add(slices.Sorted(slices.Values(p.neighbours(step.ID))))
			}
		})
	}
	slices.Sort(stops)
	return slices.Compact(stops)
}
