// Package standing says where a record stands, in the one way that all reads share: its status, since when, and why.
package standing

import (
	"cmp"
	"iter"
	"regexp"
	"strings"
	"sync"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/survey"
)

// StatusOf is lineage.StatusOf.
func StatusOf(node fold.Node) fold.Status {
	status := node.Status()
	switch {
	case status == fold.Stale && node.Kind == fold.KindPatch && node.Text("reverted", "decision") != "":
		return Reverted
	case node.Kind != fold.KindToolCall:
		return status
	case node.Text("success") == "true":
		return "Succeeded"
	case node.Text("success") == "false":
		return fold.Failed
	}
	return status
}

// Sketch returns a node with as much of its props as [StatusOf] needs.
func Sketch(g *fold.Graph, glance fold.Glance) fold.Node {
	if glance.Kind == fold.KindToolCall || glance.Status == fold.Stale {
		node, _ := g.Node(glance.ID)
		return node
	}
	props := make(rawjson.Object, 0, 32).Text("status", string(glance.Status))
	return fold.Node{ID: glance.ID, Kind: glance.Kind, Props: []byte(props), Stale: glance.Stale, Tombstoned: glance.Tombstoned}
}

// Sketches is [fold.Graph.Newest] for a caller that needs only ids, kinds, flags and [StatusOf].
// It is several times as fast, because most of its nodes have no other props.
func Sketches(g *fold.Graph, kind string) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		for glance := range g.Glances(kind) {
			if !yield(Sketch(g, glance)) {
				return
			}
		}
	}
}

// Settled returns the event that gave a node its present status.
func Settled(g *fold.Graph, node fold.Node) fold.Origin {
	s := survey.Of(g)
	origin, _ := g.EventAt(SettledIn(s, s.Node(s.Find(string(node.ID))), node.Status()).Seq)
	return origin
}

// SettledIn is [Settled] for a survey.
func SettledIn(s survey.Graph, node survey.Node, present fold.Status) survey.Event {
	var op uint32
	for change := range s.Recent(node) {
		if !rawjson.IsObject(change.Data) {
			continue
		}
		status, sets := rawjson.Text(change.Data, "status")
		if sets && fold.Status(status) != present {
			break
		}
		if sets || change.Creates {
			op = change.Op
		}
	}
	return s.OriginOfOp(op)
}

// agreeing gives the verdict that leads to each status of a patch, or of a request for approval.
var agreeing = map[fold.Status]fold.Status{
	fold.Promoted: fold.Approved, fold.Approved: fold.Approved, fold.Used: fold.Approved, fold.Rejected: fold.Rejected, Reverted: fold.Rejected,
}

// Decision returns the latest decision on a node, and whether there is one that agrees with the node's status.
func Decision(g *fold.Graph, node fold.Node) (fold.Node, bool) {
	decisions := conditions.Judges(g, node.ID, fold.KindDecision)
	if len(decisions) == 0 || decisions[0].Status() != agreeing[StatusOf(node)] {
		return fold.Node{}, false
	}
	return decisions[0], true
}

// Decider names who made a decision, as in user:ada.
func Decider(decision fold.Node) string {
	return strings.Trim(decision.Text("decided_by", "kind")+":"+decision.Text("decided_by", "id"), ":")
}

// Reason says why a patch has its present status: the reason that was given with it,
// or else that of its [Decision], or else the failed eval that preceded its rejection.
func Reason(g *fold.Graph, patch fold.Node) string {
	reason := patch.Text("status_reason")
	if reason != "" {
		return reason
	}
	decision, decided := Decision(g, patch)
	if decided || patch.Status() != fold.Rejected {
		return decision.Text("reason")
	}
	evals := conditions.Judges(g, patch.ID, fold.KindEval)
	if len(evals) > 0 && evals[0].Status() == fold.Failed {
		return cmp.Or(evals[0].Text("metadata", "reason"), "it failed "+evals[0].Title())
	}
	return ""
}

// IsDiscarded reports whether a patch is a coding agent's edit that was thrown away with no decision on it.
// The edits that were kept are never promoted, so counting these as rejections would say that all work failed.
func IsDiscarded(g *fold.Graph, patch fold.Node) bool {
	if patch.Status() != fold.Rejected || patch.Text("metadata", "inferred") != "true" {
		return false
	}
	for edge := range g.Out(patch.ID) {
		if edge.Rel == fold.RejectedBy {
			return false
		}
	}
	return true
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

// Cause returns what a failure says went wrong: its summary, or else its title. The summary of a
// failed command is its output, which often opens with a banner, so there it is the first line that says what is wrong.
func Cause(failure fold.Node) string {
	summary := failure.Summary()
	if failure.Text("metadata", "command") != "" {
		summary = complaint().FindString(summary)
	}
	return cmp.Or(strings.TrimSpace(summary), failure.Title())
}

var complaint = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)^.*(\b(fail|failed|error|panic|fatal|conflict)\b.{0,12}:|Error:|Exception\b|\w\.\w+:\d+:).*`)
})
