package lineage

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/standing"
)

// Effect is something that a patch was expected to bring about, beside what its evals showed.
type Effect struct {
	Expected string `json:"expected"`
	// Verdict is "met", "not met", or "not shown" if the evals do not settle it.
	Verdict string  `json:"verdict"`
	Shown   string  `json:"shown"`
	Eval    fold.ID `json:"eval"` // that showed it, if one did
}

// The verdicts on an [Effect].
const (
	Met      = "met"
	NotMet   = "not met"
	NotShown = "not shown"
)

func verdict(met bool) string {
	if met {
		return Met
	}
	return NotMet
}

// Effects judges each expected effect of a patch by its evals.
func Effects(g *fold.Graph, patch fold.Node) (list []Effect) {
	expected := conditions.Effects.Of(patch, "expected_effects")
	if patch.Kind != fold.KindPatch || len(expected) == 0 {
		return nil
	}
	evals := conditions.Judges(g, patch.ID, fold.KindEval)
	for _, c := range expected {
		e := Effect{Expected: c.String(), Verdict: NotShown, Shown: "the patch has no eval"}
		if len(evals) > 0 {
			e.Eval, e.Shown = evals[0].ID, "no eval speaks of it; the latest is "+string(evals[0].Status())
			if score := evals[0].Text("score"); score != "" {
				e.Shown += ", with the score " + score
			}
		}
		for _, eval := range evals {
			if verdict, shown := shows(g, c, eval, evals); shown != "" {
				e.Verdict, e.Shown, e.Eval = verdict, shown, eval.ID
				break
			}
		}
		list = append(list, e)
	}
	return list
}

// shows returns one eval's verdict on an expected effect, and the evidence in words. The evidence is empty if the eval has none.
func shows(g *fold.Graph, c conditions.Condition, eval fold.Node, own []fold.Node) (result, shown string) {
	if c.Form == conditions.TestPasses || c.Form == conditions.FailureResolved {
		if status, known := conditions.TestResult(eval, c.Name); known {
			return verdict(status == fold.Passed), string(status)
		}
		return "", ""
	}
	value, known := conditions.Metric(eval, c.Name)
	if !known || c.Form == "" {
		return "", ""
	}
	if c.Form == conditions.EvalScoreAtLeast {
		return verdict(value >= c.Number), fmt.Sprint(value)
	}
	before, known := earlierMetric(g, c.Name, eval, own)
	if !known {
		return NotShown, fmt.Sprintf("%v, with no earlier value to compare", value)
	}
	shown = fmt.Sprintf("%v, and %v before", value, before)
	better := eval.Text("metadata", "better", c.Name)
	if better == "" && c.Name == "score" {
		better = "higher"
	}
	switch {
	case value == before:
		return verdict(true), shown
	case better == "higher" || better == "lower":
		return verdict(value > before == (better == "higher")), shown
	}
	return NotShown, shown + "; the eval does not say which way is better"
}

// lookBack bounds the search for an earlier value, so that a story costs the same in any log.
const lookBack = 200

func earlierMetric(g *fold.Graph, metric string, eval fold.Node, own []fold.Node) (float64, bool) {
	origin, _ := g.Origin(eval.ID)
	seen := 0
	for other := range g.Through(origin.Seq).Newest(fold.KindEval) {
		seen++
		if seen > lookBack {
			break
		}
		value, known := conditions.Metric(other, metric)
		if !known || other.Status() != fold.Passed || !conditions.Counts(other) || slices.ContainsFunc(own, func(n fold.Node) bool { return n.ID == other.ID }) {
			continue
		}
		patch, _ := g.Node(standing.TestedBy(g, other.ID))
		undone := patch.Status() == fold.Rejected || StatusOf(patch) == Reverted
		if !undone && (metric != "score" || measurementIn(other.Props).series() == measurementIn(eval.Props).series()) {
			return value, true
		}
	}
	return 0, false
}

// expectations describes a patch's preconditions and expected effects.
func (o *outline) expectations(r *Report) {
	if len(r.Effects) > 0 {
		o.add(heading, 0, "Expected effects")
	}
	for _, e := range r.Effects {
		if e.Eval != "" {
			e.Shown += " (" + string(e.Eval) + ")"
		}
		o.add(item, 1, "%s [%s]: %s", o.clip(e.Expected, titleLimit), e.Verdict, o.clip(e.Shown, proseLimit))
	}
	assumed := conditions.Preconditions.Of(r.Root, "preconditions")
	if r.Root.Kind != fold.KindPatch || len(assumed) == 0 {
		return
	}
	o.add(heading, 0, "Preconditions")
	for _, c := range assumed {
		o.add(item, 1, "%s", o.clip(c.String(), titleLimit))
	}
	for _, note := range unchecked(r.Root) {
		o.add(item, 1, "promoted although %s", o.clip(note, proseLimit))
	}
}

func unchecked(patch fold.Node) (notes []string) {
	_ = json.Unmarshal(rawjson.Member(patch.Props, "unchecked_preconditions"), &notes)
	return notes
}
