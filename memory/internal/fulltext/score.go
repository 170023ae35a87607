package fulltext

// The weights of the score. They are round, and serve short turns of talk, long
// lessons and abstracts alike; `go run ./cmd/internal/bench -only ranking` measures a change.
const (
	saturation  = 1.2 // BM25's k1
	lengthBias  = 0.5 // BM25's b
	titleWeight = 2.0 // also of labels, and of the opening words of a long text that has no title
	partWeight  = 0.3 // of a piece of a word in the query
	kinWeight   = 0.6
	nearWeight  = 0.3 // of two neighbours in the query that are near in the document

	nearWords, leadWords, shortWords = 8, 16, 40
	longBytes                        = 300
)

// context is the weight of a word that a short document lacks, and one written just before or after it has.
var context = [...]struct {
	offset int64
	weight float64
}{{-2, 0.35}, {-1, 0.55}, {1, 0.4}, {2, 0.25}}

// reading is how a document bears on a query.
type reading struct {
	words    []float64 // the BM25 score for each word of the query
	together float64
	length   int
	matches  bool
}

// read scores a document by BM25 over its weighted fields, and for words that stand together as in the query.
func (c *Corpus) read(q *query, d Doc) reading {
	r := reading{words: make([]float64, q.words)}
	found, together := make([]float64, len(q.terms)), make([]float64, q.words)
	for field, text := range [...]string{d.Title, d.Labels, d.Text} {
		last := make([]int, q.words) // where each word was last seen
		start := r.length
		for w := range c.splitter.Split(text) {
			if !w.Part {
				r.length++
			}
			place, ok := q.place[w.Term]
			if !ok {
				continue
			}
			weight, i := titleWeight, q.terms[place].word
			isText := field == 2
			if isText && (d.Title != "" || len(text) < longBytes || r.length-start > leadWords) {
				weight = 1
			}
			found[place] += weight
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
	for i := 1; i < q.words; i++ {
		r.together += nearWeight * min(weights[i], weights[i-1]) * saturated(together[i])
	}
	return r
}

// score adds up a reading. A short note often leans on those around it, as an
// answer does on its question, so it gets some credit for the words that they have.
func score(row int64, readings map[int64]reading) float64 {
	r := readings[row]
	sum, lean := r.together, min(1, shortWords/float64(max(1, r.length)))
	for i, own := range r.words {
		best := own
		for _, c := range context {
			if other, ok := readings[row+c.offset]; ok {
				best = max(best, lean*c.weight*other.words[i])
			}
		}
		sum += best
	}
	return sum
}
