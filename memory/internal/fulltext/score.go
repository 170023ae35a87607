package fulltext

import "slices"

// The weights of the score. They are round, and serve short turns of talk, long
// lessons and abstracts alike; `go run ./cmd/internal/bench -only ranking` measures a change.
const (
	saturation  = 1.2 // BM25's k1
	lengthBias  = 0.5 // BM25's b
	titleWeight = 2.0 // also of labels, and of the opening words of a long text that has no title
	partWeight  = 0.3 // of a piece of a word in the query
	kinWeight   = 0.6
	formWeight  = 0.9 // of a word without its article or particle, or stemmed in another language
	nearWeight  = 0.3 // of two neighbours in the query that are near in the document

	// These multiply the score.
	subjectGain = 0.75 // of a document about the question's subject; half of it for a later name in the question
	timeGain    = 2.0  // of one from the question's time
	whenGain    = 0.3  // of one that tells a time, if the question asks for one
	askingLoss  = 0.3  // of one that only asks

	answerWeight = 0.25 // more of the words of the document before, if that one asks something
	echoWeight   = 0.25 // of a word that both a document and its context have
	// sittingMS is how far apart two documents may be written for one to be context to the other.
	sittingMS = 60 * 60 * 1000

	nearWords, leadWords, shortWords = 8, 16, 40
	longBytes                        = 300
)

// context is the weight of a word that a short document lacks, and one written just before or after it has.
var context = [...]struct {
	offset int64
	weight float64
}{{-2, 0.35}, {-1, 0.55}, {1, 0.4}, {2, 0.25}}

// order scores the readings that match, best first.
func (q *query) order(readings map[int64]*reading) (matches []Match) {
	names, best := q.names(readings), 0.0
	for row, r := range readings {
		if !r.matches {
			continue
		}
		score := r.together + wordsInContext(row, readings) + r.timing.fit
		score *= (1 + subjectGain*r.aboutness(names)) * (1 + timeGain*r.timing.fit) * (1 - askingLoss*r.asks)
		if q.asksWhen && r.timing.tells {
			score *= 1 + whenGain
		}
		best = max(best, score)
		matches = append(matches, Match{Row: row, Score: score})
	}
	for i, m := range matches { // no neighbour overtakes the best
		matches[i].Score = max(m.Score, min(m.Score+q.related[m.Row]*best, 0.99*best))
	}
	slices.SortFunc(matches, bestFirst)
	return matches
}

// wordsInContext adds up the words of a reading. A short note often leans on those around it,
// as an answer does on its question, so it gets some credit for the words that they have.
func wordsInContext(row int64, readings map[int64]*reading) (sum float64) {
	r := readings[row]
	lean := min(1, shortWords/float64(max(1, r.length)))
	borrowed := make([]float64, len(r.words))
	for _, c := range context {
		other := readings[row+c.offset]
		if other == nil || max(other.timeMS-r.timeMS, r.timeMS-other.timeMS) > sittingMS {
			continue
		}
		weight := c.weight
		if c.offset == -1 && other.asks > 0 {
			weight += answerWeight
		}
		for i, score := range other.words {
			borrowed[i] = max(borrowed[i], lean*weight*score)
		}
	}
	for i, own := range r.words {
		sum += max(own, borrowed[i]) + echoWeight*min(own, borrowed[i])
	}
	return sum
}
