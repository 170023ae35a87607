package lineage

import (
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/internal/survey"
)

// workload is the work that one track record counts.
type workload struct {
	summary
	runs, openRuns int
}

func (t *workload) addRun(run survey.Run) {
	t.runs++
	if run.Open {
		t.openRuns++
	}
}

// split deals the work out to groups. Each gets its own lexicon, since finding its series of scores takes time for every word.
func (t *workload) split(s *scan, work *Work, keysOf grouping) map[string]*workload {
	groups := map[string]*workload{}
	into := func(node survey.Node, add func(group *workload)) {
		for _, key := range keysOf(node) {
			if groups[key] == nil {
				groups[key] = &workload{summary: summary{words: new(lexicon)}}
			}
			add(groups[key])
		}
	}
	own := func(group *workload, w word) word { return group.words.add(t.words.get(w)) }
	for run := range work.runs(s) {
		into(survey.Node{Ref: s.EventAt(run.Seq).Run, Kind: survey.Absent}, func(group *workload) { group.addRun(run) })
	}
	for _, patch := range t.patches {
		into(s.Node(patch.ref), func(group *workload) {
			row := patch
			row.status = own(group, patch.status)
			group.patches = append(group.patches, row)
		})
	}
	for _, eval := range t.evals {
		into(s.Node(eval.ref), func(group *workload) {
			row := eval
			row.status, row.series = own(group, eval.status), own(group, eval.series)
			group.evals = append(group.evals, row)
		})
	}
	for _, call := range t.calls {
		into(s.Node(call.ref), func(group *workload) {
			row := call
			row.model = own(group, call.model)
			group.calls = append(group.calls, row)
		})
	}
	return groups
}

// outcome is how a patch ended.
type outcome struct {
	patch    survey.Ref
	promoted bool
}

func (t *workload) record(s *scan, prices Prices, span Span) TrackRecord {
	r := TrackRecord{
		Runs: t.runs, OpenRuns: t.openRuns, Usage: t.usage(prices), Trend: []Period{}, Scores: t.trends(s, span),
		Patches: countStatuses(t.words, t.patches, func(row *patchRow) word { return row.status }),
		Evals:   countStatuses(t.words, t.evals, func(row *evalRow) word { return row.status }),
	}
	r.Reverted = r.Patches[Reverted]
	r.EvalPassRate = rate(r.Evals[fold.Passed], r.Evals[fold.Passed]+r.Evals[fold.Failed]+r.Evals[fold.Errored])
	settled := make([]outcome, 0, len(t.patches))
	for _, patch := range t.patches {
		status := fold.Status(t.words.get(patch.status))
		switch {
		case patch.supersedes && standing.Undoes(s.g, s.id(patch.ref)) != "":
			r.Undoing++
		case patch.discarded:
			r.Discarded++
		case status == fold.Promoted || status == fold.Rejected || status == Reverted:
			settled = append(settled, outcome{patch.ref, status == fold.Promoted})
		}
	}
	promoted := 0
	for stretch := range evenly(settled, max(1, min(5, len(settled)/5))) {
		first, last := s.Origin(stretch[0].patch), s.Origin(stretch[len(stretch)-1].patch)
		p := Period{SinceMS: first.TimeMS, UntilMS: last.TimeMS, Patches: len(stretch)}
		for _, patch := range stretch {
			if patch.promoted {
				p.Promoted++
			}
		}
		promoted += p.Promoted
		r.Trend = append(r.Trend, p)
	}
	r.PromotionRate = rate(promoted, len(settled))
	return r
}

func countStatuses[Row any](w *lexicon, rows []Row, statusOf func(*Row) word) map[fold.Status]int {
	counts := map[fold.Status]int{}
	for start, end := 0, 0; start < len(rows); start = end { // in stretches, as most rows have the status of the one before
		status := statusOf(&rows[start])
		for end < len(rows) && statusOf(&rows[end]) == status {
			end++
		}
		counts[fold.Status(w.get(status))] += end - start
	}
	return counts
}

func rate(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	return new(float64(part) / float64(whole))
}
