package fulltext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/foldlog/foldlog/internal/words"
)

// Subject is a known thing that a question names.
type Subject struct {
	Start, End int            // bytes of the question
	Names      []string       // all that it is called
	Rows       map[int64]bool // the documents that are known to be about it
}

// Phrase is a few words of a text, which may be a name.
type Phrase struct {
	Spelling   string
	Start, End int
}

// Spelling returns what two names share if they have the same words, whatever stands between them.
func (c *Corpus) Spelling(name string) string { return strings.Join(c.wholeTerms(name), " ") }

func (c *Corpus) wholeTerms(text string) (terms []string) {
	for w := range c.Splitter.Split(text) {
		if !w.Part {
			terms = append(terms, w.Term)
		}
	}
	return terms
}

// Phrases returns the runs of words near the start of a text, in order, and the longest first.
func (c *Corpus) Phrases(text string) (phrases []Phrase) {
	const longest = 5
	var all []words.Word
	for w := range c.Splitter.Split(text) {
		if !w.Part {
			all = append(all, w)
		}
		if len(all) == maxTerms {
			break
		}
	}
	for i := range all {
		for end := min(len(all), i+longest); end > i; end-- {
			var terms []string
			for _, w := range all[i:end] {
				terms = append(terms, w.Term)
			}
			if slices.ContainsFunc(all[i:end], func(w words.Word) bool { return !w.Stop }) {
				phrases = append(phrases, Phrase{strings.Join(terms, " "), all[i].Start, all[end-1].End})
			}
		}
	}
	return phrases
}

// subject is a [Subject] within a query. Any of its names stands for the words that name it there.
type subject struct {
	Subject
	names  [][]string // as terms
	word   int        // the first of the query's words that name it
	words  int        // and how many they are
	weight float64
}

func (c *Corpus) addSubject(q *query, known Subject) {
	const mostNames = 16
	s := subject{Subject: known}
	for word, start := range slices.Backward(q.starts) {
		if known.Start <= start && start < known.End {
			s.word, s.words = word, s.words+1
		}
	}
	if s.words == 0 {
		return
	}
	docs := 0
	for _, name := range known.Names[:min(len(known.Names), mostNames)] {
		terms := c.wholeTerms(name)
		if c.isAllStop(name) || slices.ContainsFunc(s.names, func(other []string) bool { return slices.Equal(other, terms) }) {
			continue
		}
		rarest := c.Size.Docs
		for _, term := range terms {
			rarest = min(rarest, c.docsWith(term))
		}
		s.names, docs = append(s.names, terms), docs+rarest
	}
	s.weight = c.rarity(docs)
	q.subjects = append(q.subjects, s)
}

func (c *Corpus) isAllStop(name string) bool {
	for w := range c.Splitter.Split(name) {
		if !w.Stop {
			return false
		}
	}
	return true
}

// ofSubjects lists the documents that are known to be about a subject, or that may call it by another name.
func (c *Corpus) ofSubjects(q *query, limit int, in Scope) (rows []int64) {
	var known []int64
	var names []string
	for _, s := range q.subjects {
		for row := range s.Rows {
			known = append(known, row)
		}
		for _, terms := range s.names {
			if slices.ContainsFunc(terms, q.lacks) {
				names = append(names, "("+join(terms, "AND")+")")
			}
		}
	}
	rows = c.inScope(known, in)
	if len(names) == 0 {
		return rows
	}
	named := strings.Join(names, " OR ")
	found := c.best(named, limit, scanned, in)
	rare, common := q.split()
	if len(found) == limit {
		found = append(found, c.best("("+named+") AND ("+join(append(rare, common...), "OR")+")", limit, scanned, in)...)
	}
	return append(rows, found...)
}

func (q *query) lacks(term string) bool {
	_, has := q.place[term]
	return !has
}

// mention is how one document names one subject.
type mention struct {
	names   [][]string
	matched []int // how many terms of each name the last words were
	count   float64
	leads   bool // a name is at its start, or in its title or labels
}

type mentions []mention

func (q *query) newMentions() mentions {
	all := make(mentions, len(q.subjects))
	for i, s := range q.subjects {
		all[i] = mention{names: s.names, matched: make([]int, len(s.names))}
	}
	return all
}

// see takes the nth word of a field.
func (all mentions) see(w words.Word, field, nth int) {
	const opening = 2 // words, so that an article may come first
	for i := range all {
		m := &all[i]
		for j, name := range m.names {
			if nth == 1 || name[m.matched[j]] != w.Term {
				m.matched[j] = 0
			}
			if name[m.matched[j]] == w.Term {
				m.matched[j]++
			}
			if m.matched[j] == len(name) {
				m.matched[j] = 0
				m.count++
				m.leads = m.leads || field != textField || nth-len(name) < opening
			}
		}
	}
}

// noteSpelling notes how a document writes a word of the query.
func (r *reading) noteSpelling(word int, spelling string, isFirst bool) {
	initial, _ := utf8.DecodeRuneInString(spelling)
	if unicode.IsLower(initial) {
		r.common[word] = true
	} else if isFirst && r.opener < 0 && unicode.IsUpper(initial) {
		r.opener = word
	}
}

// names reports which words of the query are names: documents start with them, and seldom have them in lower case.
func (q *query) names(readings map[int64]*reading) []bool {
	const seldom = 10
	balance := make([]int, q.words)
	for _, r := range readings {
		if r.opener >= 0 {
			balance[r.opener]++
		}
		for word, common := range r.common {
			if common {
				balance[word] -= seldom
			}
		}
	}
	names := make([]bool, q.words)
	for word := range names {
		names[word] = balance[word] > 0
	}
	return names
}

// aboutness says how surely a document is about the question's subject, from 0 to 1.
func (r *reading) aboutness(names []bool) float64 {
	switch {
	case r.about, r.opener >= 0 && r.opener == slices.Index(names, true):
		return 1
	case r.opener >= 0 && names[r.opener]:
		return 0.5
	}
	return 0
}
