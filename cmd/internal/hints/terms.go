package hints

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// plainWords say nothing of a subject in any project.
const plainWords = `a about above actually add after again all also an and another any anything are as at back be because been before being both but by
can could did do does doing done don down each else even ever every first for from get give go going good got had has have he help her here him his how i if in
instead into is isn it its just keep know last let like ll look make many may maybe me more most much must my need never new next no not now of off ok okay on once one only or other our out
over own please put re really right same say see seem shall she should since so some something still such sure take tell than thanks that the their them then there these they thing think this those
though through to too try two under until up us use used ve very want was way we well were what when where whether which while who why will with without work would yes yet you your
always change check code error exit fail failure file fix implement issue line problem remove run show update`

// term is the number of a word's stem. All plain words have the number 0.
type term int

// vocabulary numbers the stems of some texts, and counts how many of the texts have each.
type vocabulary struct {
	terms map[string]term
	with  []int // by term
	texts int
}

func newVocabulary() *vocabulary {
	v := &vocabulary{terms: map[string]term{}, with: []int{0}}
	for word := range strings.FieldsSeq(plainWords) {
		v.terms[stem(word)] = 0
	}
	return v
}

// termsOf returns the terms of a text that may name its subject, in order. Scripts that have no spaces give pairs of characters.
func (v *vocabulary) termsOf(text string) (terms []term) {
	note := func(stem string) {
		number, known := v.terms[stem]
		if !known {
			number = term(len(v.with))
			v.terms[stem], v.with = number, append(v.with, 0)
		}
		if number != 0 {
			terms = append(terms, number)
		}
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(withoutLinks(text)), endsWord) {
		if strings.ContainsFunc(word, isUnspaced) {
			letters := []rune(word)
			for i := 1; i < len(letters); i++ {
				note(string(letters[i-1 : i+1]))
			}
		} else if utf8.RuneCountInString(word) > 1 && strings.ContainsFunc(word, unicode.IsLetter) {
			note(stem(word))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// withoutLinks leaves out web addresses, since two on one site share several rare words and no subject.
func withoutLinks(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(word string) bool { return strings.Contains(word, "://") }), " ")
}

// count is termsOf for a text that shows which words are common.
func (v *vocabulary) count(text string) []term {
	terms := v.termsOf(text)
	v.texts++
	for _, t := range terms {
		v.with[t]++
	}
	return terms
}

// weigh adds up the squares of the terms' rarities. A rarity is 1 for a term that at most one text has, and
// falls towards 0. A small memory shows little of what is common, so it is padded.
func (v *vocabulary) weigh(terms []term) (weight float64) {
	texts := float64(v.texts + 50)
	for _, t := range terms {
		rarity := math.Log(texts/float64(max(1, v.with[t]))) / math.Log(texts)
		weight += rarity * rarity
	}
	return weight
}

// compare returns the weight of the terms that two texts share, and the texts' likeness: the cosine of their weighted terms.
// One shared term counts for nothing.
func (v *vocabulary) compare(a, b []term) (weight, likeness float64) {
	var shared []term
	for _, t := range a {
		if _, both := slices.BinarySearch(b, t); both {
			shared = append(shared, t)
		}
	}
	if len(shared) < leastShared {
		return 0, 0
	}
	weight = v.weigh(shared)
	return weight, weight / math.Sqrt(v.weigh(a)*v.weigh(b))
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

func endsWord(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsNumber(r) && (r < utf8.RuneSelf || !unicode.IsMark(r))
}

func isUnspaced(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}
