package briefing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

// patchesOf returns the patches that a run made and that still stand, in order.
func (r reader) patchesOf(run fold.ID) (patches []fold.Node) {
	for id := range r.g.Made(run) {
		if kind, _ := r.g.Kind(id); kind == fold.KindPatch {
			if patch, _ := r.g.Node(id); stands(patch) {
				patches = append(patches, patch)
			}
		}
	}
	return patches
}

// lastFinished lists the runs at the end of the log, the latest first. An import puts old ones there too.
func (r reader) lastFinished() (runs []fold.Run) {
	for run := range r.g.FinishedRuns() {
		runs = append(runs, run)
		if len(runs) > max(recent, r.most) {
			break
		}
	}
	slices.SortStableFunc(runs, func(a, b fold.Run) int { return cmp.Compare(b.Finished.TimeMS, a.Finished.TimeMS) })
	return runs
}

// outcomes tells a routine once: a run that changed nothing, with the task and outcome of a later one, is passed over.
func (r reader) outcomes() *section {
	s, told := &section{title: "Recent runs", weight: 4}, map[[2]string]bool{}
	runs := r.lastFinished()
	s.partial = len(runs) > r.most
	for _, run := range runs[:min(len(runs), r.most)] {
		changes := slices.DeleteFunc(r.patchesOf(run.ID), isRejected) // those have a section of their own
		routine := [2]string{run.Task, run.Outcome}
		if len(changes) == 0 && told[routine] {
			s.partial = true
			continue
		}
		told[routine] = true
		line := fmt.Sprintf("- %s %s %s ended %s", day(run.Finished.TimeMS), name(run.ID), quote(run.Task, r.width), quote(run.Outcome, r.width))
		const listed = 3
		for _, patch := range changes[max(0, len(changes)-listed):] {
			line += "\n  " + strings.ToLower(quoteName(string(lineage.StatusOf(patch)), 20)) + " " + quote(patch.Title(), r.width*2/3)
		}
		if len(changes) > listed {
			line += ", after " + plain.Count(len(changes)-listed, "other patch")
		}
		s.add("%s", line)
	}
	return s
}

func isRejected(n fold.Node) bool {
	return n.Status() == fold.Rejected || lineage.StatusOf(n) == lineage.Reverted
}

// rejections has the rejected patches, and whatever else a decision rejected.
func (r reader) rejections() *section {
	type rejection struct {
		node   fold.Node
		reason string
		origin fold.Origin
	}
	s, seen := &section{title: "Rejected, and why", weight: 4}, map[fold.ID]bool{}
	var all []rejection
	for decision := range r.newest(fold.KindDecision, recent, s) {
		if decision.Status() != fold.Rejected {
			continue
		}
		target, ok := r.from(decision.ID, fold.RejectedBy, stands)
		unexplained := target.Kind == fold.KindToolCall && decision.Text("reason") == standing.NoReason // it teaches nothing
		if ok && !unexplained && !seen[target.ID] && !r.overruled(target, decision) {
			origin, _ := r.g.Origin(decision.ID)
			seen[target.ID], all = true, append(all, rejection{target, decision.Text("reason"), origin})
		}
	}
	for patch := range r.newest(fold.KindPatch, recent, s) {
		if isRejected(patch) && !seen[patch.ID] {
			origin, _ := r.g.Origin(patch.ID)
			all = append(all, rejection{patch, "", origin})
		}
	}
	slices.SortFunc(all, func(a, b rejection) int {
		return cmp.Or(cmp.Compare(b.origin.TimeMS, a.origin.TimeMS), b.origin.Seq-a.origin.Seq)
	})
	s.total = len(all)
	for _, x := range all[:min(len(all), r.most)] {
		if isRejected(x.node) {
			x.reason = cmp.Or(x.node.Text("status_reason"), x.reason)
		}
		why := "no reason was recorded"
		if x.reason != "" {
			why = "because " + quote(x.reason, r.width*5/4)
		} else if eval, ok := r.to(x.node.ID, fold.ValidatedBy, func(n fold.Node) bool { return n.Status() == fold.Failed }); ok {
			why = "it failed " + quote(eval.Title(), r.width)
		}
		if lineage.StatusOf(x.node) == lineage.Reverted {
			why = "promoted, and then reverted " + why
		}
		s.add("- %s %s %s\n  %s", day(x.origin.TimeMS), name(x.node.ID), quote(rejected(x.node), r.width*2/3), why)
	}
	return s
}

// rejected names what was rejected. A tool's name alone would not say.
func rejected(n fold.Node) string {
	return strings.TrimSpace(n.Title() + " " + n.Text("input_summary"))
}

// overruled reports that what a decision rejected has been approved or promoted since.
func (r reader) overruled(target, decision fold.Node) bool {
	if isRejected(target) {
		return false
	}
	decided, _ := r.g.Origin(decision.ID)
	_, approved := r.to(target.ID, fold.ApprovedBy, func(n fold.Node) bool {
		origin, _ := r.g.Origin(n.ID)
		return stands(n) && n.Status() == fold.Approved && origin.Seq > decided.Seq
	})
	return approved || isPromoted(target)
}
