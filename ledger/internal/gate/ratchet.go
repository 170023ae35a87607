package gate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/policy"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/lineage"
)

// ratchet returns what a promotion needs, or nil for nothing. A committed one binds every caller.
func (j Judge) ratchet() *policy.Ratchet {
	if j.Rules.policy.Ratchet != nil || j.UngatedPromotion {
		return j.Rules.policy.Ratchet
	}
	return new(policy.Ratchet)
}

// checkRatchet wants a patch's latest evals to have passed, and its latest decision to approve it.
func (j Judge) checkRatchet(patch fold.ID) error {
	need := j.ratchet()
	if need == nil {
		return nil
	}
	missing := missingEvals(need, conditions.Judges(j.Graph, patch, fold.KindEval))
	missing = append(missing, j.missingEffects(need, patch)...)
	decisions := conditions.Judges(j.Graph, patch, fold.KindDecision)
	switch {
	case len(decisions) == 0:
		missing = append(missing, "it has no decision (record one that approves it)")
	case decisions[0].Status() != fold.Approved:
		missing = append(missing, fmt.Sprintf("its latest decision, %s, is %s and not Approved", decisions[0].ID, decisions[0].Status()))
	case need.UserDecides && j.decider(decisions[0].ID) != "user":
		missing = append(missing, fmt.Sprintf("its latest decision, %s, is not a user's", decisions[0].ID))
	}
	if missing == nil {
		return nil
	}
	err := fmt.Errorf("%w: patch %q cannot be promoted: %s", eventlog.ErrDenied, patch, strings.Join(missing, ", and "))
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
	for passed < len(evals) && evals[passed].Status() == fold.Passed {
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
		if err != nil {
			continue
		}
		if score >= *need.MinScore && eval.Status() == fold.Passed {
			return missing
		}
		return append(missing, fmt.Sprintf("its latest score, %v in the %s eval %s, is not a pass with at least %v", score, eval.Status(), eval.ID, *need.MinScore))
	}
	return append(missing, fmt.Sprintf("no eval gives it a score, and it needs %v", *need.MinScore))
}

func (j Judge) missingEffects(need *policy.Ratchet, id fold.ID) (missing []string) {
	if need.Effects == "" {
		return nil
	}
	patch, _ := j.Graph.Node(id)
	for _, e := range lineage.Effects(j.Graph, patch) {
		if e.Verdict == lineage.NotMet || e.Verdict != lineage.Met && need.Effects == policy.EffectsMet {
			missing = append(missing, fmt.Sprintf("its expected effect %q is %s (%s)", e.Expected, e.Verdict, e.Shown))
		}
	}
	return missing
}

// decider returns the kind of actor that a decision names, or that settled it if it was pending.
func (j Judge) decider(decision fold.ID) string {
	for i, change := range j.Graph.History(decision) {
		status := record.StatusIn(change.Data)
		if status != fold.Approved && status != fold.Rejected {
			continue
		}
		if i > 0 {
			return change.Actor.Kind
		}
		kind, _ := rawjson.Text(rawjson.Member(change.Data, "decided_by"), "kind")
		return kind
	}
	return ""
}

// checkUserDecision keeps others, where a user must decide, from taking a user's
// verdict away from a patch or lending it to another.
func (j Judge) checkUserDecision(actor Actor, op envelope.Op) error {
	need := j.Rules.policy.Ratchet
	if need == nil || !need.UserDecides || actor.Kind == "user" || op.Type == envelope.AttachArtifact {
		return nil
	}
	id := fold.ID(op.ID)
	if op.Type.IsRelation() {
		from, exists := j.Graph.Kind(id)
		if exists && from != fold.KindPatch || !conditions.IsVerdict(string(op.Label)) {
			return nil
		}
		id = fold.ID(op.To)
	}
	kind, _ := j.Graph.Kind(id)
	if kind != fold.KindDecision || j.decider(id) != "user" {
		return nil
	}
	return fmt.Errorf("%w: %s is a user's decision, and %s sets user_decides, so only a user may change or withdraw it, or what it is about",
		eventlog.ErrDenied, id, layout.Policies)
}
