package secrets

import (
	_ "embed"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

//go:embed own.toml
var ownRules string

// rule is one pattern. Building them all takes longer than a whole command, so
// each is kept as text until one of its keywords is seen.
type rule struct {
	id string
	// assigned marks the rules for a name, an operator and a value.
	assigned bool
	compiled func() *pattern
}

type pattern struct {
	Regex, Path string
	Entropy     float64
	SecretGroup int
	Allowlists  []*allowlist

	regex *regexp.Regexp
}

// allowlist is a rule's list of exceptions. Those that look at the whole line are
// ignored, since what stands beside a key must not excuse it.
type allowlist struct {
	Condition, RegexTarget    string
	Regexes, Paths, Stopwords []string

	regexes func() []*regexp.Regexp
}

type keyword struct {
	text string
	rule *rule // nil for a part of a suspicious name
}

// ruleSet finds keywords by their first two letters.
type ruleSet struct {
	groups [128 * 128]struct{ start, end uint16 } // of the keywords that start alike
	// thirds has a bit for each third letter that follows two in some keyword.
	thirds   [128 * 128]uint32
	keywords []keyword
	global   func() *allowlist
}

// mayStart rules out nearly every place in a text with one look-up.
func (s *ruleSet) mayStart(a, b, c byte) bool { return s.thirds[bigram(a, b)]&(1<<(c&31)) != 0 }

func (s *ruleSet) startingWith(a, b byte) []keyword {
	group := s.groups[bigram(a, b)]
	return s.keywords[group.start:group.end]
}

const (
	ruleStart = "\n[[rules]]\n"
	// How gitleaks starts a rule for an assignment, and ends most rules.
	assignment = `[\w.-]{0,50}?`
	terminator = `(?:[\x60'"\s;]|\\[nr]|$)`
)

var rules = sync.OnceValue(func() *ruleSet {
	sources := append(strings.Split(gitleaks.DefaultConfig, ruleStart), strings.Split(ownRules, ruleStart)[1:]...)
	set := &ruleSet{global: sync.OnceValue(func() *allowlist {
		var head struct{ Allowlist allowlist }
		mustParse(sources[0], &head)
		head.Allowlist.Paths = nil
		// Unanchored, this one would excuse any key that holds the word "false".
		head.Allowlist.Regexes = slices.DeleteFunc(head.Allowlist.Regexes, func(s string) bool { return strings.Contains(s, "true|false") })
		return head.Allowlist.prepare()
	})}
	for _, word := range nameKeywords {
		set.keywords = append(set.keywords, keyword{text: word})
	}
	for _, source := range sources[1:] {
		r := &rule{
			id:       between(source, `id = "`, `"`),
			assigned: strings.Contains(between(source, "\nregex = ", "\n"), assignment),
			compiled: sync.OnceValue(func() *pattern { return compile(source) }),
		}
		if r.id == namedKind { // findNamed does its work
			continue
		}
		for i, text := range strings.Split(between(source, "\nkeywords = [", "]\n"), `"`) {
			if i%2 == 1 && len(text) >= 2 {
				set.keywords = append(set.keywords, keyword{text, r})
			}
		}
	}
	slices.SortStableFunc(set.keywords, func(a, b keyword) int { return bigram(a.text[0], a.text[1]) - bigram(b.text[0], b.text[1]) })
	for i, k := range set.keywords {
		group := &set.groups[bigram(k.text[0], k.text[1])]
		if group.end == 0 {
			group.start = uint16(i)
		}
		group.end = uint16(i + 1)
		third := ^uint32(0)
		if len(k.text) > 2 {
			third = 1 << (k.text[2] & 31)
		}
		set.thirds[bigram(k.text[0], k.text[1])] |= third
	}
	return set
})

// bigram numbers two bytes, whatever their letter case.
func bigram(a, b byte) int { return int(a&0x7f|0x20)<<7 | int(b&0x7f|0x20) }

func between(s, start, end string) string {
	_, s, _ = strings.Cut(s, start)
	s, _, found := strings.Cut(s, end)
	if !found { // a rule's last line has lost its newline
		return strings.TrimSuffix(s, strings.TrimSuffix(end, "\n"))
	}
	return s
}

// mustParse parses built-in rules. It cannot fail, since a test parses them all.
func mustParse[T any](source string, into *T) {
	if err := toml.Unmarshal([]byte(source), into); err != nil {
		panic(err)
	}
}

// compile returns nil for a rule that only applies to files of some name.
func compile(source string) *pattern {
	p := new(pattern)
	mustParse(strings.ReplaceAll(source, "[[rules.allowlists]]", "[[allowlists]]"), p)
	if p.Path != "" {
		return nil
	}
	// In prose a key is also followed by a comma, a bracket or a full stop.
	end := `(?:[^\w-]|$)`
	if strings.Contains(p.Regex, assignment) {
		end = `(?:[\x60'"\s;,&)\]}]|\.(?:\s|$)|\\[nr]|$)`
	}
	p.regex = regexp.MustCompile(strings.ReplaceAll(p.Regex, terminator, end))
	for _, list := range p.Allowlists {
		list.prepare()
	}
	return p
}

func (a *allowlist) prepare() *allowlist {
	a.regexes = sync.OnceValue(func() (compiled []*regexp.Regexp) {
		for _, source := range a.Regexes {
			compiled = append(compiled, regexp.MustCompile(source))
		}
		return compiled
	})
	return a
}

func (a *allowlist) excuses(secret, match string) bool {
	if a.RegexTarget == "line" || len(a.Paths) > 0 && strings.EqualFold(a.Condition, "and") {
		return false
	}
	target := secret
	if a.RegexTarget == "match" {
		target = match
	}
	lower := strings.ToLower(secret)
	return slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) }) ||
		slices.ContainsFunc(a.regexes(), func(r *regexp.Regexp) bool { return r.MatchString(target) })
}

// find returns the rule's secrets in a window of the text.
func (r *rule) find(text string, w window) (found []Finding) {
	p := r.compiled()
	if p == nil {
		return nil
	}
	for _, m := range p.regex.FindAllStringSubmatchIndex(text[w.start:w.end], -1) {
		group := p.secretGroup(m)
		if m[2*group] < 0 {
			continue
		}
		start, end := w.start+m[2*group], w.start+m[2*group+1]
		secret, match := text[start:end], text[w.start+m[0]:w.start+m[1]]
		if p.excuses(secret, match) || r.isHarmless(text[w.start+m[0]:start], secret, text[end:w.end]) {
			continue
		}
		if end == w.end { // the window cut the value short, and redaction must cover all of it
			end += span(text[end:], func(c byte) bool { return isAlphanumeric(c) || strings.IndexByte("+/=_-", c) >= 0 })
		}
		found = append(found, newFinding(r.id, text, start, end))
	}
	return found
}

// secretGroup returns the group of a match that holds the secret: the one that the rule names, or the first that is not empty.
func (p *pattern) secretGroup(m []int) int {
	if p.SecretGroup != 0 {
		return p.SecretGroup
	}
	for group := 1; 2*group < len(m); group++ {
		if m[2*group] < m[2*group+1] {
			return group
		}
	}
	return 0
}

func (p *pattern) excuses(secret, match string) bool {
	if p.Entropy > 0 && entropy(secret) <= p.Entropy {
		return true
	}
	excuses := func(a *allowlist) bool { return a.excuses(secret, match) }
	return slices.ContainsFunc(p.Allowlists, excuses) || excuses(rules().global())
}

// entropy is Shannon's, in bits a byte.
func entropy(s string) (bits float64) {
	var counts [256]int
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, count := range counts {
		if share := float64(count) / float64(len(s)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
