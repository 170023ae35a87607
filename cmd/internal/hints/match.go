package hints

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// What makes a match clear. docs/coding-agents.md says how these were measured.
const (
	leastShared = 2
	// leastLikeness is the cosine of the two sets of terms, each weighted by its rarity.
	leastLikeness = 0.3
	// leastWeight is the sum of the shared terms' rarities, where one that no earlier prompt has counts 1.
	leastWeight = 1.5
	// sameness is the likeness above which two hints say one thing.
	sameness = 0.6
)

// plainWords say nothing of a subject in any project.
var plainWords = stems(`a about above actually add after again all also an and another any anything are as at back be because been before being both but by
can could did do does doing done don down each else even ever every first for from get give go going good got had has have he help her here him his how i if in
instead into is isn it its just keep know last let like ll look make many may maybe me more most much must my need never new next no not now of off ok okay on once one only or other our out
over own please put re really right same say see seem shall she should since so some something still such sure take tell than thanks that the their them then there these they thing think this those
though through to too try two under until up us use used ve very want was way we well were what when where whether which while who why will with without work would yes yet you your
always change check code error exit fail failure file fix implement issue line problem remove run show update`)

type terms map[string]bool

func stems(words string) terms {
	set := terms{}
	for word := range strings.FieldsSeq(words) {
		set[stem(word)] = true
	}
	return set
}

// stem drops the commonest endings of English words.
func stem(word string) string {
	for _, ending := range [...]string{"ing", "ed", "s"} {
		if rest, ends := strings.CutSuffix(word, ending); ends && len(rest) >= 3 && !strings.HasSuffix(word, "ss") {
			word = rest
			break
		}
	}
	if len(word) > 3 {
		return strings.TrimRight(word, "e")
	}
	return word
}

// termsOf returns the words of a text that may name its subject. Scripts that have no spaces give pairs of characters.
func termsOf(text string) terms {
	set := terms{}
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		letters := []rune(word)
		if slices.ContainsFunc(letters, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }) {
			for i := 1; i < len(letters); i++ {
				set[string(letters[i-1:i+1])] = true
			}
		} else if term := stem(word); len(letters) > 1 && !plainWords[term] && strings.ContainsFunc(word, unicode.IsLetter) {
			set[term] = true
		}
	}
	return set
}

// rarity weighs terms by how few texts have them.
type rarity struct {
	texts int
	with  map[string]int
}

func (r *rarity) add(text terms) {
	r.texts++
	for term := range text {
		r.with[term]++
	}
}

// of is 1 for a term that at most one text has, and falls towards 0. A small memory shows little of what is common, so it is padded.
func (r *rarity) of(term string) float64 {
	texts := float64(r.texts + 50)
	return math.Log(texts/float64(max(1, r.with[term]))) / math.Log(texts)
}

func (r *rarity) length(text terms) (sum float64) {
	for term := range text {
		sum += r.of(term) * r.of(term)
	}
	return math.Sqrt(sum)
}

func (r *rarity) compare(a, b terms) (shared int, weight, likeness float64) {
	for term := range a {
		if b[term] {
			shared, weight, likeness = shared+1, weight+r.of(term), likeness+r.of(term)*r.of(term)
		}
	}
	if shared == 0 {
		return 0, 0, 0
	}
	return shared, weight, likeness / r.length(a) / r.length(b)
}

type match struct {
	Hint
	terms    terms
	likeness float64
}

// choose returns the hints that clearly match what is asked. The earlier prompts show which words are common in the project.
func choose(asked terms, all []Hint, earlier []string, leftOut func(id string) bool) (chosen []Hint) {
	r := &rarity{with: map[string]int{}}
	for _, prompt := range earlier {
		r.add(termsOf(prompt))
	}
	matches := make([]match, len(all))
	for i, hint := range all {
		matches[i] = match{Hint: hint, terms: termsOf(hint.about)}
		r.add(matches[i].terms)
	}
	var clear, told []match
	for _, m := range matches {
		shared, weight, likeness := r.compare(asked, m.terms)
		m.likeness = likeness
		switch {
		case shared < leastShared || weight < leastWeight || likeness < leastLikeness:
		case leftOut(m.ID):
			told = append(told, m)
		default:
			clear = append(clear, m)
		}
	}
	slices.SortStableFunc(clear, func(a, b match) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, m := range clear {
		repeats := slices.ContainsFunc(told, func(other match) bool {
			_, _, likeness := r.compare(m.terms, other.terms)
			return likeness > sameness
		})
		if !repeats && len(chosen) < mostHints {
			told, chosen = append(told, m), append(chosen, m.Hint)
		}
	}
	return chosen
}
