package fulltext

import "strings"

// The fields of a document, after its title.
const labelsField, textField = 1, 2

// reading is how a document bears on a query.
type reading struct {
	words    []float64 // the BM25 score for each word of the query
	together float64
	length   int
	matches  bool

	opener int     // the word of the query that it starts with, or -1
	common []bool  // for each word of the query, whether the document has it in lower case, as no name is
	about  bool    // one of the question's known subjects
	asks   float64 // how much of it is questions
	timeMS int64
	timing timeliness
}

// read scores a document by BM25 over its weighted fields, and for words that stand together as in the query.
func (c *Corpus) read(q *query, row int64, d Doc) *reading {
	r := &reading{words: make([]float64, q.words), common: make([]bool, q.words), opener: -1, timeMS: d.TimeMS, timing: q.timeliness(d), asks: shareOfQuestions(d.Text)}
	_, r.matches = q.related[row]
	r.matches = r.matches || q.onlyTime && r.timing.within
	mentions := q.newMentions()
	found, together := make([]float64, len(q.terms)), make([]float64, q.words)
	for field, text := range [...]string{d.Title, d.Labels, d.Text} {
		last := make([]int, q.words) // where each word was last seen
		start := r.length
		for w := range c.Splitter.Split(text) {
			if !w.Part {
				r.length++
				mentions.see(w, field, r.length-start)
			}
			place, ok := q.place[w.Term]
			if !ok {
				continue
			}
			weight, i := titleWeight, q.terms[place].word
			isText := field == textField
			if isText && (d.Title != "" || len(text) < longBytes || r.length-start > leadWords) {
				weight = 1
			}
			found[place] += weight
			if !w.Part && field != labelsField {
				r.noteSpelling(i, text[w.Start:w.End], r.length-start == 1)
			}
			if i > 0 && last[i-1] > 0 && r.length-last[i-1] <= nearWords {
				together[i] += weight / float64(max(1, r.length-last[i-1]))
			}
			if i+1 < q.words && last[i+1] > 0 && r.length-last[i+1] <= nearWords {
				together[i+1] += weight / float64(1+r.length-last[i+1])
			}
			last[i] = r.length
		}
	}
	k := saturation * (1 - lengthBias + lengthBias*float64(r.length)*float64(c.Size.Docs)/float64(max(1, c.Size.Words)))
	saturated := func(count float64) float64 { return count * (saturation + 1) / (count + k) }
	weights := make([]float64, q.words)
	for place, t := range q.terms {
		if found[place] > 0 {
			r.matches = r.matches || !t.hint
			r.words[t.word], weights[t.word] = max(r.words[t.word], t.weight*saturated(found[place])), max(weights[t.word], t.weight)
		}
	}
	for i, s := range q.subjects {
		r.about = r.about || s.Rows[row] || mentions[i].leads
		if mentions[i].count == 0 {
			continue
		}
		r.matches = true
		if s.words == q.words {
			r.words[s.word] = max(r.words[s.word], s.weight*saturated(mentions[i].count))
			continue
		}
		// The question asks something about the subject, so naming it often, or in its very words, is no better an answer.
		clear(r.words[s.word : s.word+s.words])
		clear(together[s.word+1 : s.word+s.words])
		r.words[s.word] = s.weight * saturated(1)
	}
	for i := 1; i < q.words; i++ {
		r.together += nearWeight * min(weights[i], weights[i-1]) * saturated(together[i])
	}
	return r
}

// shareOfQuestions returns how much of a text, from 0 to 1, is sentences that ask.
func shareOfQuestions(text string) float64 {
	asking := 0
	for rest := text; ; {
		end := strings.IndexByte(rest, '?')
		if end < 0 {
			return float64(asking) / float64(max(1, len(text)))
		}
		asking += end - strings.LastIndexAny(rest[:end], ".!\n")
		rest = rest[end+1:]
	}
}
