package briefing

import (
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

// Only so many of the newest nodes of a kind are looked at, which keeps the
// cost of a briefing apart from the size of the log.
const (
	lasting = 2000 // of what may stay open for long
	recent  = 500  // of what is told only while it is news
)

// newest yields the nodes of a kind that still stand, and tells the section if it did not reach the oldest.
func (r reader) newest(kind string, horizon int, s *section) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		seen := 0
		for node := range r.g.Newest(kind) {
			seen++
			if seen > horizon {
				s.partial = true
				return
			}
			if stands(node) && !yield(node) {
				return
			}
		}
	}
}

func stands(n fold.Node) bool { return !n.Tombstoned && !n.Stale }

func (r reader) isOpen(n fold.Node) bool { return lineage.IsOpen(r.g, n) }

// work describes an open goal or task.
func (r reader) work(n fold.Node) string {
	line := "- " + name(n.ID)
	if n.Status() != fold.Open {
		line += " [" + string(n.Status()) + "]"
	}
	line += " " + quote(n.Title(), r.width)
	if reason := n.Text("status_reason"); n.Status() == fold.Blocked && reason != "" {
		line += " because " + quote(reason, r.width)
	}
	return line
}

// goals starts with those that the latest runs served, however old they are.
func (r reader) goals() *section {
	s, seen := &section{title: "Open goals", weight: 4}, map[fold.ID]bool{}
	add := func(goal fold.Node) {
		if !seen[goal.ID] && goal.Kind == fold.KindGoal && r.isOpen(goal) {
			seen[goal.ID] = true
			s.total++
			if s.total <= r.most {
				s.add("%s", r.work(goal))
			}
		}
	}
	runs := 0
	for run := range r.g.Runs() {
		if goal, ok := r.g.Node(run.Goal); ok {
			add(goal)
		}
		runs++
		if runs == 100 {
			break
		}
	}
	for goal := range r.newest(fold.KindGoal, lasting, s) {
		add(goal)
	}
	return s
}

func (r reader) openRuns() *section {
	s := &section{title: "Open runs", weight: 2}
	var runs []fold.Run
	if r.until.IsZero() {
		runs = slices.Collect(r.g.OpenRuns())
		slices.Reverse(runs)
	} else { // a past graph would have to count all that it holds
		for run := range r.g.Runs() {
			if len(runs) == recent {
				s.partial = true
				break
			}
			runs = append(runs, run)
		}
		runs = slices.DeleteFunc(runs, func(run fold.Run) bool { return run.Finished != nil })
	}
	s.total = len(runs)
	for _, run := range runs[:min(len(runs), r.most)] {
		s.add("- %s, started %s: %s", name(run.ID), run.Started.Time().Format("2006-01-02 15:04 UTC"), quote(run.Task, r.width))
	}
	return s
}

func (r reader) approvals() *section {
	s := &section{title: "Held writes", weight: 1}
	for request := range r.newest(fold.KindApproval, recent, s) {
		if status := request.Status(); status == fold.Pending {
			s.add("- %s waits for a person: %s", name(request.ID), quote(request.Title(), r.width))
		} else if status == fold.Approved {
			s.add("- %s is approved, and the call can be repeated: %s", name(request.ID), quote(request.Title(), r.width))
		}
	}
	return s
}

// failures lists the open failures, those that block some work first.
func (r reader) failures() *section {
	s := &section{title: "Unfixed failures", weight: 2}
	var blocking, others []string
	for failure := range r.newest(fold.KindFailure, recent, s) {
		if !r.isOpen(failure) {
			continue
		}
		text := ": " + quote(failure.Title(), r.width)
		if cause, ok := r.from(failure.ID, fold.Explains, stands); ok {
			text += ", perhaps because " + quote(cause.Title(), r.width)
		}
		if blocked, ok := r.to(failure.ID, fold.Blocks, r.isOpen); ok {
			blocking = append(blocking, "- "+name(failure.ID)+" blocks "+name(blocked.ID)+text)
		} else {
			others = append(others, "- "+name(failure.ID)+text)
		}
	}
	lines := append(blocking, others...)
	s.total = len(lines)
	for _, line := range lines[:min(len(lines), r.most)] {
		s.add("%s", line)
	}
	return s
}

func isPromoted(n fold.Node) bool { return !n.Tombstoned && n.Status() == fold.Promoted }

// to returns the last node that passes a test, of those that a node has a relation to.
func (r reader) to(id fold.ID, rel string, passes func(fold.Node) bool) (found fold.Node, ok bool) {
	for edge := range r.g.Out(id) {
		if edge.Rel == rel {
			if node, exists := r.g.Node(edge.To); exists && passes(node) {
				found, ok = node, true
			}
		}
	}
	return found, ok
}

// from is to, against the direction of the relation.
func (r reader) from(id fold.ID, rel string, passes func(fold.Node) bool) (found fold.Node, ok bool) {
	for edge := range r.g.In(id) {
		if edge.Rel == rel {
			if node, exists := r.g.Node(edge.From); exists && passes(node) {
				found, ok = node, true
			}
		}
	}
	return found, ok
}

// tasks leaves out a task that its run made a patch of and judged: some runtimes never close one.
func (r reader) tasks() *section {
	s, judged := &section{title: "Open tasks", weight: 2}, map[fold.ID][]string{}
	for task := range r.newest(fold.KindTask, lasting, s) {
		if !r.isOpen(task) {
			continue
		}
		origin, _ := r.g.Origin(task.ID)
		if _, known := judged[origin.RunID]; !known && origin.RunID != "" {
			judged[origin.RunID] = nil
			for _, patch := range r.patchesOf(origin.RunID) {
				if patch.Status() == fold.Promoted || patch.Status() == fold.Rejected {
					judged[origin.RunID] = append(judged[origin.RunID], patch.Title())
				}
			}
		}
		if task.Status() == fold.Open && slices.Contains(judged[origin.RunID], task.Title()) {
			continue
		}
		if len(s.lines) == r.most {
			s.partial = true
			break
		}
		s.add("%s", r.work(task))
	}
	return s
}
