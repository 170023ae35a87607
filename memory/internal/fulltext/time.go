package fulltext

import (
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/memory/internal/when"
)

// timing is what a question says about time.
type timing struct {
	named    []when.Period
	periods  []when.Period // those, with one for each year where a period has none
	asksWhen bool
	onlyTime bool // it has no topic, as in "what happened yesterday?"
}

func readTiming(question Question) (t timing) {
	const mostPeriods, yearsBack = 4, 20
	if question.Now.IsZero() {
		return t
	}
	t.named = when.Find(question.Text, question.Now)
	t.named = t.named[:min(len(t.named), mostPeriods)]
	for _, p := range t.named {
		t.periods = append(t.periods, p)
		for years := 1; p.Yearless && years <= yearsBack; years++ {
			t.periods = append(t.periods, p.Shifted(-years))
		}
	}
	lower := strings.ToLower(strings.TrimSpace(question.Text))
	t.asksWhen = slices.ContainsFunc(whenOpenings, func(opening string) bool { return strings.HasPrefix(lower, opening) })
	return t
}

var whenOpenings = []string{"when ", "since when ", "how long ago ", "what year ", "which year ", "what month ", "which month ", "in which month ", "what day ", "what date "}

// topicless has the terms of the words that ask what is known, and say nothing of what about.
var topicless = strings.Fields("happen learn rememb note say tell write record know new go anyth everyth thing fact")

// withoutTime drops the words of a relative time, since "last week" in a document is another week.
// It drops all of the words if the time is all that the question is about.
func (t *timing) withoutTime(all []words.Word) []words.Word {
	inPeriod := func(w words.Word, onlyRelative bool) bool {
		return slices.ContainsFunc(t.named, func(p when.Period) bool {
			return p.Start <= w.Start && w.Start < p.End && (p.Relative || !onlyRelative)
		})
	}
	hasTopic := slices.ContainsFunc(all, func(w words.Word) bool {
		return !w.Stop && !w.Part && !inPeriod(w, false) && !slices.Contains(topicless, w.Term)
	})
	t.onlyTime = len(t.named) > 0 && !hasTopic
	if t.onlyTime { // a document may still have the very words
		return slices.DeleteFunc(all, func(w words.Word) bool { return !inPeriod(w, false) })
	}
	return slices.DeleteFunc(all, func(w words.Word) bool { return inPeriod(w, true) })
}

// inPeriods lists the best matches among the documents that were written in the question's periods, or soon after.
func (c *Corpus) inPeriods(q *query, limit int, in Scope) []int64 {
	if len(q.periods) == 0 {
		return nil
	}
	var after time.Duration
	if !q.onlyTime {
		after = aftermath
	}
	in.Args = slices.Clone(in.Args)
	for _, p := range q.periods {
		in.Args = append(in.Args, p.From.UnixMilli(), p.To.Add(after).UnixMilli()-1)
	}
	in.Where += " AND (" + strings.Repeat("ts BETWEEN ? AND ? OR ", len(q.periods)) + "false)"
	if q.onlyTime {
		return c.numbers("SELECT it.rowid FROM "+in.Table+" AS it WHERE "+in.Where+" AND it.rowid IN (SELECT id FROM docs_docsize) ORDER BY it.rowid DESC LIMIT ?", append(in.Args, limit))
	}
	return c.candidates(q, limit, in)
}

// aftermath is how long after a period a document may still be a report of it.
const aftermath = 7 * 24 * time.Hour

// timeliness is how a document bears on a question's time.
type timeliness struct {
	// fit is 1 if it was written in one of the periods or speaks of one, and up to a half if it was written soon after.
	fit    float64
	within bool // it was written in one
	tells  bool // it speaks of some time
}

func (t timing) timeliness(d Doc) (m timeliness) {
	const month = 31 * 24 * time.Hour
	if len(t.periods) == 0 && !t.asksWhen {
		return m
	}
	written := time.UnixMilli(d.TimeMS)
	told := when.Find(d.Title+"\n"+d.Text, written)
	m.tells = len(told) > 0
	for _, p := range t.periods {
		if d.TimeMS != 0 && !written.Before(p.From) {
			m.within = m.within || written.Before(p.To)
			m.fit = max(m.fit, min(1, 1-float64(written.Sub(p.To))/float64(aftermath))/2)
		}
		// "In 2024" says little of one day in it.
		speaksOf := func(own when.Period) bool {
			return own.Overlaps(p) && own.To.Sub(own.From) <= max(p.To.Sub(p.From), month)
		}
		if m.within || slices.ContainsFunc(told, speaksOf) {
			m.fit = 1
		}
	}
	return m
}
