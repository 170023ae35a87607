package fulltext

import (
	"strings"
	"unicode/utf8"

	"github.com/foldlog/foldlog/internal/words"
)

// snippet returns the stretch of a text that has the most of a query, on one line.
func (c *Corpus) snippet(q *query, text string) string {
	const width, lead = 200, 40 // bytes
	var hits []words.Word
	for w := range c.Splitter.Split(text) {
		if _, ok := q.place[w.Term]; ok {
			hits = append(hits, w)
		}
	}
	start, most := 0, 0.0
	for i, first := range hits {
		var seen uint64
		weight := 0.0
		for _, w := range hits[i:] {
			if w.End-first.Start > width-lead {
				break
			}
			t := q.terms[q.place[w.Term]]
			if seen&(1<<t.word) == 0 {
				seen, weight = seen|1<<t.word, weight+t.weight
			}
		}
		if weight > most+1e-9 {
			start, most = first.Start-lead, weight
		}
	}
	start = max(0, min(start, len(text)-width))
	end := min(len(text), start+width)
	before, after := "", ""
	if start > 0 {
		before, start = "…", wordStart(text, start)
	}
	if end < len(text) {
		after, end = "…", wordStart(text, end)
	}
	return before + strings.Join(strings.Fields(text[start:end]), " ") + after
}

// wordStart moves back to the start of a word if one is near, and otherwise to that of a character.
func wordStart(text string, i int) int {
	from := max(0, i-20)
	if space := strings.LastIndexAny(text[from:i], " \n\t"); space >= 0 {
		return from + space + 1
	}
	for i > 0 && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}
