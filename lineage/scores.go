package lineage

import (
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/survey"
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
	var list []Series
	s := scanOf(w.g)
	for found := range chainsOf(w.summary(s)).series(s, w.span) {
		series := Series{Name: found.name, LowerIsBetter: found.lowerIsBetter}
		before := found.before
		for _, eval := range found.evals {
			origin := s.Origin(eval.ref)
			series.Scores = append(series.Scores, Score{
				Eval: s.id(eval.ref), Patch: s.id(eval.patch), Run: s.id(origin.Run), TimeMS: origin.TimeMS,
				Before: before, Score: eval.score, Worse: found.worse(before, eval.score),
			})
			before = new(eval.score)
		}
		list = append(list, series)
	}
	return list
}

// series is a [Series] in the rows of a summary.
type series struct {
	name          string
	lowerIsBetter bool
	before        *float64 // the last score before the span
	evals         []evalRow
}

func (s series) worse(before *float64, score float64) bool {
	return before != nil && score != *before && score > *before == s.lowerIsBetter
}

// chains links each eval of a summary that counts to the one before it in its series. Evals are numbered from 1.
type chains struct {
	*summary
	last     []uint32 // by series
	previous []uint32 // by eval
	count    int      // of the series
}

func chainsOf(d *summary) *chains {
	c := &chains{summary: d, last: make([]uint32, len(d.words.ends)+1), previous: make([]uint32, len(d.evals)+1)}
	for i, eval := range d.evals {
		if !eval.counts {
			continue
		}
		if c.last[eval.series] == 0 {
			c.count++
		}
		c.previous[i+1], c.last[eval.series] = c.last[eval.series], uint32(i+1)
	}
	return c
}

// series yields each series, the last measured first. The list of its evals is reused for the next.
func (c *chains) series(s *scan, span Span) iter.Seq[series] {
	return func(yield func(series) bool) {
		var whole *chains
		if !span.Since.IsZero() && c.count > 0 {
			whole = chainsOf(wholeSummary(s))
		}
		var evals []evalRow
		for i, newest := range slices.Backward(c.evals) {
			if c.last[newest.series] != uint32(i+1) {
				continue
			}
			evals = evals[:0]
			for n := uint32(i + 1); n != 0; n = c.previous[n] {
				evals = append(evals, c.evals[n-1])
			}
			found := series{name: c.words.get(newest.series), lowerIsBetter: newest.lowerIsBetter, evals: firstOfEachPatch(evals)}
			slices.Reverse(found.evals)
			if whole != nil {
				found.before = whole.scoreBefore(s, found)
			}
			if !yield(found) {
				return
			}
		}
	}
}

func firstOfEachPatch(evals []evalRow) []evalRow {
	if len(evals) == 1 {
		return evals
	}
	seen := make(map[survey.Ref]bool, len(evals))
	return slices.DeleteFunc(evals, func(eval evalRow) bool {
		again := seen[eval.patch]
		seen[eval.patch] = eval.patch != 0
		return again
	})
}

// scoreBefore returns the score that a stretch of one of the series follows, or nil.
func (c *chains) scoreBefore(s *scan, stretch series) *float64 {
	told := map[survey.Ref]bool{}
	for _, eval := range stretch.evals {
		told[eval.patch] = eval.patch != 0
	}
	start := s.Origin(stretch.evals[0].ref).Seq
	for n := c.last[c.words.find(stretch.name)]; n != 0; n = c.previous[n] {
		if eval := c.evals[n-1]; !told[eval.patch] && s.Origin(eval.ref).Seq < start {
			return new(eval.score)
		}
	}
	return nil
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

func (d *summary) trends(s *scan, span Span) []ScoreTrend {
	const stretches = 5
	c := chainsOf(d)
	trends, means := make([]ScoreTrend, 0, c.count), make([]float64, 0, min(len(d.evals), stretches*c.count))
	for found := range c.series(s, span) {
		evals, before, firstMean := found.evals, found.before, len(means)
		t := ScoreTrend{Name: found.name, LowerIsBetter: found.lowerIsBetter, Evals: len(evals), First: evals[0].score, Last: evals[len(evals)-1].score}
		for stretch := range evenly(evals, stretches) {
			sum := 0.0
			for i := range stretch {
				score := &stretch[i].score
				sum += *score
				if found.worse(before, *score) {
					t.Regressions++
				}
				before = score
			}
			means = append(means, sum/float64(len(stretch)))
		}
		t.Means = slices.Clip(means[firstMean:])
		trends = append(trends, t)
	}
	return trends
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
