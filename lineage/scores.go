package lineage

import (
	"cmp"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
)

// Series is the scores of one measurement, oldest first. Evals measure the same
// thing if they have one command and one metadata.metric. Work that was rejected is
// left out, and of one patch's evals only the last counts.
type Series struct {
	Name          string
	LowerIsBetter bool
	Scores        []Score
}

// Score is one point of a [Series].
type Score struct {
	Eval  fold.ID `json:"eval"`
	Patch fold.ID `json:"patch"`
	Run   fold.ID `json:"run"`
	// Before is the score that it follows, in the span or not. It is nil for the very first.
	Before *float64 `json:"before"`
	Score  float64  `json:"score"`
	Worse  bool     `json:"worse"` // than Before
	TimeMS int64    `json:"ts_ms"`
}

// Scores returns the series of the work, the last measured first.
func (w *Work) Scores() []Series {
	r := newScoreReader(w.g)
	for eval := range w.Newest(fold.KindEval) {
		r.add(eval)
	}
	return r.finish(w.span)
}

// scoreReader makes series from evals that come newest first.
type scoreReader struct {
	g      *fold.Graph
	series []Series
	place  map[string]int
	seen   map[tested]bool
	oldest map[string]int // where in the log each series starts
}

// tested is a patch in a series.
type tested struct {
	series string
	patch  fold.ID
}

func newScoreReader(g *fold.Graph) *scoreReader {
	return &scoreReader{g: g, place: map[string]int{}, seen: map[tested]bool{}, oldest: map[string]int{}}
}

func seriesName(eval fold.Node) string {
	metric := eval.Text("metadata", "metric")
	if metric == "" {
		return eval.Text("command")
	}
	return metric + " (" + eval.Text("command") + ")"
}

// read returns an eval's score, if it counts in its series.
func (r *scoreReader) read(eval fold.Node, series string) (Score, bool) {
	value, scored := conditions.Score(eval)
	if !scored || !conditions.Counts(eval) {
		return Score{}, false
	}
	id := TestedBy(r.g, eval.ID)
	patch, _ := r.g.Glance(id)
	if id != "" && (r.seen[tested{series, id}] || patch.Tombstoned || patch.Status == fold.Rejected) {
		return Score{}, false
	}
	r.seen[tested{series, id}] = true
	origin, _ := r.g.Origin(eval.ID)
	r.oldest[series] = origin.Seq
	return Score{Eval: eval.ID, Patch: id, Run: origin.RunID, Score: value, TimeMS: origin.TimeMS}, true
}

func (r *scoreReader) add(eval fold.Node) {
	name := seriesName(eval)
	score, counts := r.read(eval, name)
	if !counts {
		return
	}
	i, known := r.place[name]
	if !known {
		i, r.place[name] = len(r.series), len(r.series)
		better := eval.Text("metadata", "better", cmp.Or(eval.Text("metadata", "metric"), "score"))
		r.series = append(r.series, Series{Name: name, LowerIsBetter: better == "lower"})
	}
	r.series[i].Scores = append(r.series[i].Scores, score)
}

// finish puts the series in order, and compares each score with the one before.
func (r *scoreReader) finish(span Span) []Series {
	var earlier map[string]*float64
	if !span.Since.IsZero() {
		earlier = r.baselines()
	}
	for _, s := range r.series {
		slices.Reverse(s.Scores)
		before := earlier[s.Name]
		for i := range s.Scores {
			score := &s.Scores[i]
			score.Before = before
			score.Worse = before != nil && score.Score != *before && score.Score > *before == s.LowerIsBetter
			before = new(score.Score)
		}
	}
	return r.series
}

// baselines reads back until each series has the score that preceded it.
func (r *scoreReader) baselines() map[string]*float64 {
	found := map[string]*float64{}
	for eval := range r.g.Newest(fold.KindEval) {
		if len(found) == len(r.series) {
			break
		}
		name := seriesName(eval)
		if found[name] != nil || r.oldest[name] == 0 {
			continue
		}
		if origin, _ := r.g.Origin(eval.ID); origin.Seq >= r.oldest[name] {
			continue
		}
		score, counts := r.read(eval, name)
		if counts {
			found[name] = new(score.Score)
		}
	}
	return found
}

// ScoreTrend is a [Series] in a few numbers.
type ScoreTrend struct {
	Name          string  `json:"name"`
	LowerIsBetter bool    `json:"lower_is_better"`
	Evals         int     `json:"evals"`
	First         float64 `json:"first"`
	Last          float64 `json:"last"`
	Regressions   int     `json:"regressions"`
	// Means has the mean of each of up to five even stretches, oldest first.
	Means []float64 `json:"means"`
}

func (s Series) trend() ScoreTrend {
	t := ScoreTrend{Name: s.Name, LowerIsBetter: s.LowerIsBetter, Evals: len(s.Scores), First: s.Scores[0].Score, Last: s.Scores[len(s.Scores)-1].Score}
	for stretch := range evenly(s.Scores, 5) {
		sum := 0.0
		for _, score := range stretch {
			sum += score.Score
			if score.Worse {
				t.Regressions++
			}
		}
		t.Means = append(t.Means, sum/float64(len(stretch)))
	}
	return t
}

// evenly cuts a list into at most so many parts of about one size.
func evenly[T any](list []T, parts int) iter.Seq[[]T] {
	parts = min(parts, len(list))
	start := func(part int) int { return (part*len(list) + parts - 1) / parts }
	return func(yield func([]T) bool) {
		for part := range parts {
			if !yield(list[start(part):start(part+1)]) {
				return
			}
		}
	}
}
