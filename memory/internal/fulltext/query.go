package fulltext

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/foldlog/foldlog/internal/words"
)

const (
	// maxTerms bounds the work for a query that is a whole page. The query's rarest words are kept.
	maxTerms = 64
	// A term is kin to one that it starts with, such as config and configur, if the shorter has this many letters.
	minKinLetters = 4
	maxKin        = 8
)

// term is a word of a query, or kin to one.
type term struct {
	text   string
	docs   int
	start  int     // where that word is in the question
	word   int     // which word of the query it stands for
	weight float64 // how much finding it says
	// hint marks kin that only help to order the documents which match without them.
	// A word that no document has may be short for a longer one, which then matches in its place.
	hint bool
}

// Question is what to search for.
type Question struct {
	Text string
	// Now, unless it is zero, lets the times that the text names count. The scope's table must then have a column ts.
	Now time.Time
	// Subjects are the known things that the text names.
	Subjects []Subject
	// Related has the documents to return even if they share no word, each with its share of the best score.
	Related map[int64]float64
}

type query struct {
	terms []term
	place map[string]int // in terms
	words int
	// starts has where each word is in the question, in bytes.
	starts []int

	subjects []subject
	related  map[int64]float64
	timing
}

func rarestFirst(terms []term) []term {
	return slices.SortedFunc(slices.Values(terms), func(a, b term) int { return cmp.Or(a.docs-b.docs, strings.Compare(a.text, b.text), a.word-b.word) })
}

// parse reads any text as a query. Stop words count only if there is nothing else.
func (c *Corpus) parse(question Question) *query {
	q := &query{place: map[string]int{}, related: question.Related, timing: readTiming(question)}
	all := slices.Collect(c.Splitter.Split(question.Text))
	if slices.ContainsFunc(all, func(w words.Word) bool { return !w.Stop }) {
		all = slices.DeleteFunc(all, func(w words.Word) bool { return w.Stop })
	}
	all = q.withoutTime(all)
	var typed []term
	seen := map[string]bool{}
	forms := map[int][]string{} // of the word that starts at each byte
	exact := -1                 // where a name with digits ends, if some document has it whole
	for _, w := range all {
		if w.Form {
			forms[w.Start] = append(forms[w.Start], w.Term)
		}
		if seen[w.Term] || w.Form || w.Part && utf8.RuneCountInString(w.Term) == 1 {
			continue
		}
		t := term{text: w.Term, docs: c.docsWith(w.Term), word: len(typed), weight: 1, start: w.Start}
		if w.Part {
			t.weight, t.hint = partWeight, w.End <= exact
		} else if t.docs > 0 && strings.ContainsAny(w.Term, "0123456789") {
			exact = w.End
		}
		seen[w.Term], typed = true, append(typed, t)
	}
	if len(typed) > maxTerms {
		typed = rarestFirst(slices.DeleteFunc(typed, func(t term) bool { return t.docs == 0 }))
		typed = typed[:min(len(typed), maxTerms)]
		slices.SortFunc(typed, func(a, b term) int { return a.word - b.word })
	}
	for _, t := range typed {
		before := len(q.terms)
		if t.docs > 0 {
			q.add(t, t.weight*c.rarity(t.docs))
		}
		for _, form := range forms[t.start] {
			docs := c.docsWith(form)
			if docs > 0 && !seen[form] {
				seen[form] = true
				q.add(term{text: form, docs: docs}, formWeight*c.rarity(max(docs, t.docs)))
			}
		}
		delete(forms, t.start)
		for _, kin := range c.kin(t.text) {
			if !seen[kin.text] {
				seen[kin.text], kin.hint = true, t.hint || t.docs > 0 || len(kin.text) < len(t.text)
				q.add(kin, t.weight*kinWeight*c.rarity(t.docs+kin.docs))
			}
		}
		if len(q.terms) > before {
			q.words, q.starts = q.words+1, append(q.starts, t.start)
		}
	}
	for _, s := range question.Subjects {
		c.addSubject(q, s)
	}
	return q
}

// split returns the terms of the rarest words, whose matches can all be scored, and those of the rest.
func (q *query) split() (rare, common []string) {
	totals := make([]term, q.words)
	for _, t := range q.terms {
		totals[t.word].word = t.word
		if !t.hint {
			totals[t.word].docs += t.docs
		}
	}
	postings := 0
	for _, total := range rarestFirst(totals) {
		list := &rare
		postings += total.docs
		if postings > scanned {
			list = &common
		}
		for _, t := range q.terms {
			if t.word == total.word && !t.hint {
				*list = append(*list, t.text)
			}
		}
	}
	return rare, common
}

func (q *query) add(t term, weight float64) {
	t.word, t.weight = q.words, weight
	q.place[t.text], q.terms = len(q.terms), append(q.terms, t)
}

// rarity is BM25's inverse document frequency, in the form that stays above zero.
func (c *Corpus) rarity(docs int) float64 {
	return math.Log(1 + (float64(max(0, c.Size.Docs-docs))+0.5)/(float64(docs)+0.5))
}

// kin returns the terms that go on from a word, and the longest that it goes on from. Numbers and ids have none.
func (c *Corpus) kin(word string) (kin []term) {
	isName := func(text string) bool {
		return utf8.RuneCountInString(text) >= minKinLetters && !strings.ContainsAny(text, "0123456789")
	}
	if !isName(word) {
		return nil
	}
	for scan := range c.DB.Rows("SELECT term, docs FROM terms WHERE term > ? AND term < ? AND docs > 0 LIMIT ?", word+"a", word+"\U0010ffff", maxKin) {
		var t term
		scan(&t.text, &t.docs)
		if isName(t.text) {
			kin = append(kin, t)
		}
	}
	for end := len(word) - 1; end > len(word)/2 && isName(word[:end]); end-- {
		if docs := c.docsWith(word[:end]); docs > 0 {
			return append(kin, term{text: word[:end], docs: docs})
		}
	}
	return kin
}
