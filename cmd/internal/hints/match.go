package hints

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// What makes a match clear. docs/coding-agents.md says how well it does.
const (
	leastShared = 2
	// leastWeight is for the shared terms together. One that no other text has weighs 1.
	leastWeight = 0.9
	// sameness is the likeness above which two hints say one thing.
	sameness = 0.6
)

// bar is the likeness that is enough by itself, and a lower one that is enough with heavy terms.
// Likeness is the cosine of two sets of terms, weighted by rarity.
type bar struct{ sure, likely, heavy float64 }

// What somebody chose to record is more often of use than what was inferred from a conversation.
var stated, inferred = bar{0.47, 0.3, 1.9}, bar{0.6, 0.32, 2.4}

func (b bar) isMet(shared int, weight, likeness float64) bool {
	return shared >= leastShared && weight >= leastWeight && (likeness >= b.sure || likeness >= b.likely && weight >= b.heavy)
}

// plainWords say nothing of a subject in any project.
var plainWords = sync.OnceValue(func() terms {
	return stems(`a about above actually add after again all also an and another any anything are as at back be because been before being both but by
can could did do does doing done don down each else even ever every first for from get give go going good got had has have he help her here him his how i if in
instead into is isn it its just keep know last let like ll look make many may maybe me more most much must my need never new next no not now of off ok okay on once one only or other our out
over own please put re really right same say see seem shall she should since so some something still such sure take tell than thanks that the their them then there these they thing think this those
though through to too try two under until up us use used ve very want was way we well were what when where whether which while who why will with without work would yes yet you your
always change check code error exit fail failure file fix implement issue line problem remove run show update com github http https www`)
})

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
	set, plain := terms{}, plainWords()
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), endsWord) {
		if strings.ContainsFunc(word, isUnspaced) {
			letters := []rune(word)
			for i := 1; i < len(letters); i++ {
				set[string(letters[i-1:i+1])] = true
			}
			continue
		}
		term := stem(word)
		if utf8.RuneCountInString(word) > 1 && !plain[term] && strings.ContainsFunc(word, unicode.IsLetter) {
			set[term] = true
		}
	}
	return set
}

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && (r < utf8.RuneSelf || !unicode.IsMark(r))
}

func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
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
			shared, weight = shared+1, weight+r.of(term)*r.of(term)
		}
	}
	if shared == 0 {
		return 0, 0, 0
	}
	return shared, weight, weight / r.length(a) / r.length(b)
}

type match struct {
	Hint
	terms    terms
	likeness float64
}

// texts is the possible hints, and how rare their terms are.
type texts struct {
	rarity  rarity
	matches []match
}

// newTexts starts from the earlier prompts, which show what words are common in the project.
func newTexts(earlier []string) *texts {
	t := &texts{rarity: rarity{with: map[string]int{}}}
	for _, prompt := range earlier {
		t.rarity.add(termsOf(prompt))
	}
	return t
}

func (t *texts) add(hints ...Hint) {
	for _, hint := range hints {
		m := match{Hint: hint, terms: termsOf(hint.about)}
		t.rarity.add(m.terms)
		t.matches = append(t.matches, m)
	}
}

// choose returns the hints that clearly match what is asked.
func (t *texts) choose(asked terms, leftOut func(id string) bool) (chosen []Hint) {
	r := &t.rarity
	var found, told []match
	for _, m := range t.matches {
		shared, weight, likeness := r.compare(asked, m.terms)
		m.likeness = likeness
		switch {
		case !m.bar.isMet(shared, weight, likeness):
		case leftOut(m.ID):
			told = append(told, m)
		default:
			found = append(found, m)
		}
	}
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Compare(b.likeness, a.likeness) })
	for _, m := range found {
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
