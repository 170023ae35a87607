package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/policy"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// lifecycle gives the statuses that a patch may move to from each. Steps may be skipped, but not undone.
var lifecycle = map[Status][]Status{
	Proposed:      {AppliedInFork, Evaluated, Approved, Promoted, Rejected, Conflicted, Stale},
	AppliedInFork: {Evaluated, Approved, Promoted, Rejected, Conflicted, Stale},
	Evaluated:     {Approved, Promoted, Rejected, Conflicted, Stale},
	Approved:      {Promoted, Rejected, Conflicted, Stale},
	Conflicted:    {Proposed, Rejected, Stale},
	Promoted:      {Stale},
	Rejected:      {Stale},
	Stale:         {},
}

func checkLifecycle(patch ID, from, to Status) error {
	next, known := lifecycle[from]
	if !known || slices.Contains(next, to) {
		return nil
	}
	way := "propose a new patch that supersedes it"
	if len(next) > 1 {
		way = "it can become " + joined(next)
	}
	return fmt.Errorf("%w: patch %q is %s, and cannot become %s; %s", ErrConflict, patch, from, to, way)
}

func joined(statuses []Status) string {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = string(status)
	}
	return strings.Join(names, ", ")
}

// ratchet returns what a promotion needs, or nil for nothing. A committed one binds every caller.
func (t *tx) ratchet() *policy.Ratchet {
	if committed := t.rules.policy.Ratchet; committed != nil || t.ledger.opts.UngatedPromotion {
		return committed
	}
	return new(policy.Ratchet)
}

// checkRatchet wants a patch's latest evals to have passed, and its latest decision to approve it.
func (t *tx) checkRatchet(patch ID) error {
	need := t.ratchet()
	if need == nil {
		return nil
	}
	missing := missingEvals(need, conditions.Judges(t.graph, patch, fold.KindEval))
	switch decisions := conditions.Judges(t.graph, patch, fold.KindDecision); {
	case len(decisions) == 0:
		missing = append(missing, "it has no decision (record one that approves it)")
	case decisions[0].Status() != Approved:
		missing = append(missing, fmt.Sprintf("its latest decision, %s, is %s and not Approved", decisions[0].ID, decisions[0].Status()))
	case need.UserDecides && t.decider(decisions[0].ID) != "user":
		missing = append(missing, fmt.Sprintf("its latest decision, %s, is not a user's", decisions[0].ID))
	}
	if missing == nil {
		return nil
	}
	err := fmt.Errorf("%w: patch %q cannot be promoted: %s", ErrDenied, patch, strings.Join(missing, ", and "))
	if need.UserDecides {
		return remedy.Run(err, "approve it as a user", "foldlog", "record", "decision", "--target", string(patch), "--status", "approved", "--reason", "REASON", "--actor", "user:NAME")
	}
	return err
}

func missingEvals(need *policy.Ratchet, evals []fold.Node) (missing []string) {
	want, passed := 1, 0
	if need.PassedEvals != nil {
		want = *need.PassedEvals
	}
	for passed < len(evals) && evals[passed].Status() == Passed {
		passed++
	}
	switch {
	case passed >= want:
	case len(evals) == 0 && want == 1:
		missing = append(missing, "it has no eval (record one that passed)")
	case len(evals) > 0 && passed == 0:
		missing = append(missing, fmt.Sprintf("its latest eval, %s, is %s and not Passed", evals[0].ID, evals[0].Status()))
	default:
		missing = append(missing, fmt.Sprintf("it needs %s in a row, and has %d", plain.Count(want, "passed eval"), passed))
	}
	if need.MinScore == nil {
		return missing
	}
	for _, eval := range evals {
		// Only the score itself is final: the metadata can be edited.
		score, err := strconv.ParseFloat(string(rawjson.Member(eval.Props, "score")), 64)
		if scored := err == nil; scored && score >= *need.MinScore && eval.Status() == Passed {
			return missing
		} else if scored {
			return append(missing, fmt.Sprintf("its latest score, %v in the %s eval %s, is not a pass with at least %v", score, eval.Status(), eval.ID, *need.MinScore))
		}
	}
	return append(missing, fmt.Sprintf("no eval gives it a score, and it needs %v", *need.MinScore))
}

// decider returns the kind of actor that a decision names, or that settled it if it was pending.
func (t *tx) decider(decision ID) (kind string) {
	for i, change := range t.graph.History(decision) {
		if status := statusIn(change.Data); status == Approved || status == Rejected {
			if kind = change.Actor.Kind; i == 0 {
				kind, _ = rawjson.Text(rawjson.Member(change.Data, "decided_by"), "kind")
			}
			break
		}
	}
	return kind
}

// checkUsersWord keeps others, where a user must decide, from taking a user's
// verdict away from a patch or lending it to another.
func (t *tx) checkUsersWord(actor Actor, op envelope.Op) error {
	if need := t.rules.policy.Ratchet; need == nil || !need.UserDecides || actor.Kind == "user" {
		return nil
	}
	id := ID(op.ID)
	if op.Type.IsRelation() {
		from, exists := t.graph.Kind(id)
		if id = ID(op.To); exists && from != fold.KindPatch || !conditions.IsVerdict(string(op.Label)) {
			return nil
		}
	} else if op.Type == envelope.AttachArtifact {
		return nil
	}
	if kind, _ := t.graph.Kind(id); kind != fold.KindDecision || t.decider(id) != "user" {
		return nil
	}
	return fmt.Errorf("%w: %s is a user's decision, and %s sets user_decides, so only a user may change or withdraw it, or what it is about", ErrDenied, id, policy.Path)
}
