package words

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Differ reports whether two texts that share most of their words still say
// different things: by a number, a date, a name, a negation, an opposite or their order.
func (s *Splitter) Differ(a, b string) bool {
	x, y := s.claim(a), s.claim(b)
	return !slices.Equal(x.numbers, y.numbers) || !maps.Equal(x.telling, y.telling) ||
		x.namesAnother(y) || y.namesAnother(x) || x.opposes(y) || y.opposes(x) || isReversed(x.order, y.order)
}

// claim is what decides the meaning of a text, beyond its topic.
type claim struct {
	order   []string        // its terms
	has     map[string]bool // its terms, and its words in lower case
	numbers []string
	telling map[string]int // how often it has each telling word
	names   []string
	// openers start a sentence, so their capital does not tell whether they are names.
	openers []string
	// bare stand with no article where a name can: first, or after a word such as "with". Many tools are named in lower case.
	bare []string
}

func (s *Splitter) claim(text string) claim {
	c := claim{has: map[string]bool{}, telling: map[string]int{}}
	previous := ""
	for w := range s.Split(text) {
		spelling, before := text[w.Start:w.End], text[:w.Start]
		lower := strings.ReplaceAll(Fold(spelling), "’", "'")
		if w.Form {
			continue
		}
		if isNegation(lower) {
			c.telling["not"]++
			continue
		}
		if tellingWords()[w.Term] {
			c.telling[w.Term]++
		}
		if w.Part {
			continue
		}
		c.has[w.Term], c.has[lower] = true, true
		if !slices.Contains(orderless, lower) {
			c.order = append(c.order, w.Term)
		}
		capital := strings.ContainsFunc(spelling, unicode.IsUpper)
		switch {
		case strings.ContainsFunc(spelling, unicode.IsNumber):
			c.numbers = append(c.numbers, signOf(before)+w.Term)
		case capital && opensSentence(before) && !strings.ContainsFunc(spelling[1:], unicode.IsUpper):
			if !w.Stop {
				c.openers = append(c.openers, w.Term)
			}
		case capital && (!w.Stop || len(spelling) == 1) || isInIdentifier(before, text[w.End:]):
			c.names = append(c.names, w.Term)
		case !w.Stop && (opensSentence(before) || slices.Contains(beforeNames, previous)):
			c.bare = append(c.bare, w.Term)
		}
		previous = w.Term
	}
	return c
}

// signOf returns the minus, comparison or currency that stands before a number.
func signOf(before string) string {
	r, size := utf8.DecodeLastRuneInString(before)
	if r == '-' && (len(before) == size || before[len(before)-2] == ' ') || r == '−' {
		return "-"
	}
	r, _ = utf8.DecodeLastRuneInString(strings.TrimRight(before, " ="))
	if unicode.Is(unicode.Sc, r) || strings.ContainsRune("<>≤≥", r) {
		return string(r)
	}
	return ""
}

func opensSentence(before string) bool {
	before = strings.TrimRight(before, " \t\"'“(*-#")
	return before == "" || strings.ContainsAny(before[len(before)-1:], ".!?:\n")
}

// isInIdentifier reports a word that is part of a path, a flag or a name in code.
func isInIdentifier(before, after string) bool {
	if before != "" && strings.ContainsAny(before[len(before)-1:], "/_`@") || strings.HasSuffix(before, "--") {
		return true
	}
	return len(after) > 1 && strings.ContainsAny(after[:1], "/_.") && classOf(rune(after[1])) == letter
}

// beforeNames are the terms after which a word with no article is likely a name.
var beforeNames = strings.Fields("with to from on in at by for via of is use prefer ask")

// namesAnother reports whether c has a name that the other lacks, or each has what may be a name and the other lacks it.
func (c claim) namesAnother(other claim) bool {
	return other.lacksAny(c.names) ||
		other.lacksAny(c.openers) && c.lacksAny(other.order) ||
		other.lacksAny(c.bare) && c.lacksAny(other.bare)
}

func (c claim) lacksAny(terms []string) bool {
	return slices.ContainsFunc(terms, func(term string) bool { return !c.has[term] })
}

// opposes reports whether c has a word in the place of which the other has its opposite.
func (c claim) opposes(other claim) bool {
	for term := range c.has {
		if other.has[term] {
			continue
		}
		contraries := slices.Clone(opposites()[term])
		for _, prefix := range [...]string{"un", "in", "im", "dis", "de", "non", "a"} {
			contraries = append(contraries, prefix+term)
		}
		if slices.ContainsFunc(contraries, func(contrary string) bool { return other.has[contrary] && !c.has[contrary] }) {
			return true
		}
	}
	return false
}

// orderless are the words that say nothing about which way round their neighbours go.
var orderless = strings.Fields("a an the and or is are was were be")

// isReversed reports whether two words have changed places around a third, as in
// "A calls B" and "B calls A". Moving a phrase to the front or the end does not do that.
func isReversed(a, b []string) bool {
	places := map[string][]int{}
	for i, term := range b {
		places[term] = append(places[term], i)
	}
	counts := map[string]int{}
	for _, term := range a {
		counts[term]++
	}
	highest, highestOvertaken := -1, -1
	for _, term := range a {
		if len(places[term]) != counts[term] { // then it is not known which is which
			continue
		}
		place := places[term][0]
		places[term] = places[term][1:]
		counts[term]--
		switch {
		case place < highestOvertaken:
			return true
		case place < highest:
			highestOvertaken = place
		default:
			highest = place
		}
	}
	return false
}

var negations = strings.Fields(`not no never cannot none nor neither nothing nobody without dont cant wont rarely seldom hardly
	nicht kein keine keinen nie pas jamais non nunca não niet geen inte ikke не нет ни никогда нельзя لا ليس لم לא אין
	不 没 沒 无 無 未 别 非 勿 ない ませ 않 안 못 없`)

func isNegation(word string) bool {
	return strings.HasSuffix(word, "n't") || slices.Contains(negations, word)
}

// tellingWords are the terms of numbers, dates, units and conditions. Adding or changing one changes what a text says.
var tellingWords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		zero one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty sixty hundred thousand
		million billion half once twice first second third fourth fifth last next previous
		january february march april june july august september october november december
		monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday weekend weekday morning evening night noon midnight pm
		ms millisecond minute hour hourly day daily nightly week weekly month monthly year yearly kb mb gb tb
		before after until unless except only avoid
		一 二 两 三 四 五 六 七 八 九 十 百 千 万 前 后 後 전 후 перед после до vor nach avant après antes después`) {
		set[reduce(word, nil).term] = true
	}
	return set
})

var opposites = sync.OnceValue(func() map[string][]string {
	contraries := map[string][]string{}
	for group := range strings.SplitSeq(`
		on off, up down, over under, above below, in out, to from, more less fewer, most least, all some, always sometimes,
		min max, minimum maximum, high low, higher lower, fast slow, faster slower, early late, earlier later, old new, left right,
		true false, must may, enable disable, allow deny, allow forbid, allow block, accept reject, include exclude, increase decrease,
		add remove, start stop, open close, pass fail, succeed fail, read write, import export, input output, upload download,
		public private, internal external, required optional, love hate, like hate, primary replica secondary,
		production prod staging development dev test, north south east west`, ",") {
		var terms []string
		for word := range strings.FieldsSeq(group) {
			terms = append(terms, reduce(word, nil).term)
		}
		for _, term := range terms {
			contraries[term] = append(contraries[term], terms...)
		}
	}
	return contraries
})
