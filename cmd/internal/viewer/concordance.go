package viewer

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/foldlog/foldlog/internal/words"
)

// concordance lets an exported page find what the search index would. It has the
// index's own terms for every word in the file, so that the page needs no stemmer.
type concordance struct {
	// Docs lists the documents that have each term, as the gaps between their numbers.
	Docs map[string][]int `json:"docs"`
	// Terms has the terms of each spelling in lower case, unless it is its own only term.
	Terms map[string][]string `json:"terms"`
	// Endings has what became of each ending that was seen, for a word that the file lacks.
	Endings map[string][]string `json:"endings"`
	Stop    []string            `json:"stop"`

	splitter words.Splitter
	last     map[string]int // the last document with each term
	seen     map[string]bool
}

// inflected shows the common endings of English to a file that has too few words of its own.
const inflected = `tests tested testing renderer boxes cache cached caching copy copies copied quickly stopped stopping running logged logging
	committed committing configure configured configuration deployment reference dependent dependency performance assistant readable readability
	reversible activity effective effectively validator validate validated validating normalize normalized normalizing normalization optional
	optionally additional connection historical atomic dangerous useful usefulness correctness repeatedly mechanism`

func newConcordance(languages []string) *concordance {
	c := &concordance{
		Docs: map[string][]int{}, Terms: map[string][]string{}, Endings: map[string][]string{},
		splitter: words.Splitter{Languages: languages}, last: map[string]int{}, seen: map[string]bool{},
	}
	known := strings.Join(words.Exceptions(), " ") + " " + inflected
	for w := range c.splitter.Split(known) {
		c.learn(known[w.Start:w.End])
		if w.Stop && !w.Part {
			c.Stop = append(c.Stop, known[w.Start:w.End])
		}
	}
	return c
}

// add indexes the texts of a document. Documents must come in order.
func (c *concordance) add(doc int, texts ...string) {
	text := strings.Join(texts, "\n")
	for w := range c.splitter.Split(text) {
		c.learn(text[w.Start:w.End])
		last, found := c.last[w.Term]
		if !found || last != doc {
			c.Docs[w.Term], c.last[w.Term] = append(c.Docs[w.Term], doc-last), doc
		}
	}
}

// learn notes the terms that a spelling has as a query.
func (c *concordance) learn(spelling string) {
	if c.seen[spelling] {
		return
	}
	c.seen[strings.Clone(spelling)] = true
	var terms []string
	for w := range c.splitter.Split(spelling) {
		if w.End-w.Start == len(spelling) {
			terms = append(terms, w.Term)
		}
	}
	key := strings.Clone(strings.ToLower(norm.NFKC.String(spelling)))
	if len(terms) == 0 || len(terms) == 1 && terms[0] == key {
		return
	}
	c.Terms[key] = terms
	for _, term := range terms {
		c.learnEnding([]rune(key), []rune(term))
	}
}

func (c *concordance) learnEnding(spelling, term []rune) {
	const leastStem, longestEnding = 3, 8
	shared := 0
	for shared < min(len(spelling), len(term)) && spelling[shared] == term[shared] {
		shared++
	}
	from, to := string(spelling[shared:]), string(term[shared:])
	if shared >= leastStem && from != "" && len(spelling)-shared <= longestEnding && !slices.Contains(c.Endings[from], to) {
		c.Endings[from] = append(c.Endings[from], to)
	}
}
