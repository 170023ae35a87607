package fulltext

import (
	"cmp"
	"slices"
)

// alike is the share of two texts' words that both must have for one to be a near duplicate.
const alike = 0.8

// Similar returns the documents that share most words with a text, the most alike first. The score is that share.
func (c *Corpus) Similar(text string, in Scope) (matches []Match) {
	ours := c.vocabulary(text)
	for _, row := range c.lookalikes(ours, in) {
		theirs, shared := c.vocabulary(in.Load(row).Text), 0
		for word := range theirs {
			if ours[word] {
				shared++
			}
		}
		dice := 2 * float64(shared) / float64(len(ours)+len(theirs))
		if dice >= alike {
			matches = append(matches, Match{Row: row, Score: dice})
		}
	}
	slices.SortFunc(matches, bestFirst)
	return matches
}

func bestFirst(a, b Match) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(b.Row, a.Row))
}

// lookalikes lists the documents that could be near duplicates. One lacks at most
// a third of the words, so of one pair more than that, it has some pair whole.
func (c *Corpus) lookalikes(vocabulary map[string]bool, in Scope) (rows []int64) {
	const maxPairs, perPair = 16, 20
	var terms []term
	spare := len(vocabulary) / 3
	for word := range vocabulary {
		if docs := c.docsWith(word); docs > 0 {
			terms = append(terms, term{text: word, docs: docs})
		} else if spare--; spare < 0 {
			return nil
		}
	}
	terms = rarestFirst(terms)
	for pair := range slices.Chunk(terms[:min(len(terms), 2*(spare+1), 2*maxPairs)], 2) {
		match := join([]string{pair[0].text, pair[len(pair)-1].text}, "AND")
		rows = append(rows, c.rows("SELECT found.rowid %s ORDER BY found.rowid DESC LIMIT ?", "comparable", match, in, perPair)...)
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

func (c *Corpus) vocabulary(text string) map[string]bool {
	set := map[string]bool{}
	for w := range c.Splitter.Split(text) {
		if !w.Stop && !w.Part {
			set[w.Term] = true
		}
	}
	return set
}
