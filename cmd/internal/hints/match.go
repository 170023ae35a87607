package hints

import (
	"cmp"
	"slices"
)

// What makes a match clear. docs/coding-agents.md says how well it does.
const (
	leastShared = 2
	// leastLikeness keeps a long text from matching by the mere number of its words.
	leastLikeness = 0.32
	// sameness is the likeness above which two hints say one thing.
	sameness = 0.6
)

// The bars for the likeness times the weight of the shared terms. What somebody chose
// to record is more often of use than what was inferred from a conversation.
const stated, inferred = 0.85, 1.15

// choose returns the hints that clearly match what is asked, best first. The vocabulary has counted them all.
func choose(v *vocabulary, asked []term, all []Hint, leftOut func(id string) bool) (chosen []Hint) {
	var found, told []Hint
	for _, hint := range all {
		weight, likeness := v.compare(asked, hint.terms)
		hint.likeness = likeness
		switch {
		case likeness < leastLikeness || likeness*weight < hint.bar:
		case leftOut(hint.ID):
			told = append(told, hint)
		default:
			found = append(found, hint)
		}
	}
	slices.SortStableFunc(found, func(a, b Hint) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, hint := range found {
		repeats := slices.ContainsFunc(told, func(other Hint) bool {
			_, likeness := v.compare(hint.terms, other.terms)
			return likeness > sameness
		})
		if !repeats && len(chosen) < mostHints {
			told, chosen = append(told, hint), append(chosen, hint)
		}
	}
	return chosen
}
