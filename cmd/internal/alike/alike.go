// Package alike groups texts that say the same thing in different words, such as
// the reports of one failure. It compares the stems of each text's first sentence,
// without numbers and ids, and knows no synonyms.
package alike

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/foldlog/foldlog/internal/plain"
)

// Group is some texts that are alike.
type Group struct {
	Label   string // the first sentence of the plainest one
	Members []int  // their places in the list, in order
	stems   []string
}

const (
	mostStems = 12 // a longer sentence is known by its start
	// rivals is how many of the groups that share a stem with a text it is compared with, the newest first.
	rivals = 64
)

// Groups puts each text in one group, and returns those with the most members first.
func Groups(texts []string) []Group {
	leads, stems, order := make([]string, len(texts)), make([][]string, len(texts)), make([]int, len(texts))
	for i, text := range texts {
		leads[i], stems[i] = lead(text)
		order[i] = i
	}
	// The shortest found the groups, so that the result does not depend on which came first.
	slices.SortStableFunc(order, func(a, b int) int { return len(stems[a]) - len(stems[b]) })
	var groups []Group
	exact, sharing := map[string]int{}, map[string][]int{}
	for _, i := range order {
		key := cmp.Or(strings.Join(stems[i], " "), leads[i])
		at, found := exact[key]
		if !found {
			at, found = nearest(groups, sharing, stems[i])
		}
		if !found {
			at, groups = len(groups), append(groups, Group{Label: leads[i], stems: stems[i]})
			for _, stem := range stems[i] {
				sharing[stem] = append(sharing[stem], at)
			}
		}
		exact[key], groups[at].Members = at, append(groups[at].Members, i)
	}
	for _, group := range groups {
		slices.Sort(group.Members)
	}
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(len(b.Members)-len(a.Members), a.Members[0]-b.Members[0]) })
	return groups
}

// nearest finds the group that a text has most of. It needs two stems of it, and three in four.
func nearest(groups []Group, sharing map[string][]int, stems []string) (best int, found bool) {
	most := 1
	for _, stem := range stems {
		candidates := sharing[stem]
		for _, at := range candidates[max(0, len(candidates)-rivals):] {
			shared := 0
			for _, other := range groups[at].stems {
				if slices.Contains(stems, other) {
					shared++
				}
			}
			if shared > most && 4*shared >= 3*len(groups[at].stems) {
				best, most, found = at, shared, true
			}
		}
	}
	return best, found
}

var (
	clauseEnd = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[.:;!?]\s|\n| — `)
	})
	timeout = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\btim(e|es|ed|ing)[ -]?outs?\b`)
	})
)

// lead returns a text up to the first stop that comes after three telling words, and their sorted stems.
func lead(text string) (string, []string) {
	text = plain.Clip(strings.TrimSpace(text), 1000)
	for _, stop := range clauseEnd().FindAllStringIndex(text, -1) {
		isEllipsis := strings.HasSuffix(text[:stop[0]], ".")
		if !isEllipsis && len(stemsOf(text[:stop[0]])) >= 3 {
			text = text[:stop[0]]
			break
		}
	}
	return plain.Clip(strings.Join(strings.Fields(text), " "), 160), stemsOf(text)
}

// filler is the words that any report of a failure may have.
var filler = strings.Fields(`a an the and or but of on in at to for from with by as into after before while when during again
	is are was were be been it its this that has have had did does do too very still
	fail fails failed failing failure error errors exit code status ms s sec seconds minutes`)

// words takes a path for one word, since the paths of a project have most of their parts in common.
func words(text string) (all []string) {
	for field := range strings.FieldsSeq(text) {
		if strings.Contains(field, "/") {
			field = strings.Map(func(r rune) rune {
				if unicode.IsLetter(r) {
					return r
				}
				return -1
			}, field)
		}
		all = append(all, strings.FieldsFunc(field, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) })...)
	}
	return all
}

func stemsOf(text string) (stems []string) {
	text = timeout().ReplaceAllString(strings.ToLower(text), "timeout")
	for _, word := range words(text) {
		if strings.ContainsFunc(word, unicode.IsDigit) || slices.Contains(filler, word) {
			continue
		}
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		if len(stems) < mostStems && !slices.Contains(stems, env.Current()) {
			stems = append(stems, env.Current())
		}
	}
	slices.Sort(stems)
	return stems
}
