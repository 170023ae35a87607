package lineage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/lineage"
)

func stats(t *testing.T, g *fold.Graph, goal fold.ID) lineage.TrackRecord {
	record, err := lineage.Stats(g, goal)
	require.NoError(t, err)
	return record
}

func TestStatsOfNothing(t *testing.T) {
	record := stats(t, (&rawLog{}).graph(t), "")
	assert.Nil(t, record.PromotionRate)
	assert.Nil(t, record.EvalPassRate)
	assert.Empty(t, record.Trend)
}

func TestStatsCountWhatIsSettled(t *testing.T) {
	l := &rawLog{}
	for i, status := range []string{"Rejected", "Rejected", "Rejected", "Rejected", "Promoted", "Proposed", "Promoted", "Promoted", "Promoted", "Promoted", "Promoted", "Rejected"} {
		l.node(fmt.Sprint("p", i), "patch", props{"status": status})
	}
	l.op("TombstoneNode", props{"id": "p11", "reason": "a mistake"})
	for _, status := range []string{"Passed", "Failed", "Error", "Skipped", "Started"} {
		l.node(status, "eval", props{"status": status})
	}
	record := stats(t, l.graph(t), "")
	assert.Equal(t, map[fold.Status]int{fold.Promoted: 6, fold.Rejected: 4, fold.Proposed: 1}, record.Patches)
	assert.InDelta(t, 0.6, *record.PromotionRate, 1e-9)
	assert.InDelta(t, 1.0/3, *record.EvalPassRate, 1e-9)
	assert.Equal(t, []lineage.Period{{SinceMS: 1, UntilMS: 5, Patches: 5, Promoted: 1}, {SinceMS: 7, UntilMS: 11, Patches: 5, Promoted: 5}}, record.Trend)
}

func TestStatsOfAGoal(t *testing.T) {
	l := &rawLog{}
	l.node("g", "goal", nil)
	l.node("other", "goal", nil)
	l.node("t", "task", nil)
	l.link("t", "serves", "g")
	l.start("r1")
	l.link("r1", "serves", "g")
	l.node("through its run", "patch", props{"status": "Promoted"})
	l.node("for another goal", "patch", props{"status": "Rejected"})
	l.link("for another goal", "advances", "other")
	l.node("e", "eval", props{"status": "Failed"})
	l.link("for another goal", "validated_by", "e")
	l.start("r2")
	l.node("through a task", "patch", props{"status": "Promoted"})
	l.link("through a task", "advances", "t")
	l.start("r3")
	g := l.graph(t)

	record := stats(t, g, "g")
	assert.Equal(t, map[fold.Status]int{fold.Promoted: 2}, record.Patches)
	assert.Empty(t, record.Evals)
	assert.Equal(t, 2, record.Runs)
	assert.Equal(t, map[fold.Status]int{fold.Failed: 1}, stats(t, g, "other").Evals)
	assert.Equal(t, 3, stats(t, g, "").OpenRuns)

	_, err := lineage.Stats(g, "t")
	assert.ErrorIs(t, err, eventlog.ErrInvalid)
	_, err = lineage.Stats(g, "nothing")
	assert.ErrorIs(t, err, eventlog.ErrNotFound)
}

// The log's events are dated 1 ms, 2 ms and so on.
func TestAPeriodHasWhatWasSettledInIt(t *testing.T) {
	l := &rawLog{}
	eval := func(id, patch string, score float64) {
		l.node(id, "eval", props{"status": "Passed", "command": "bench", "score": score})
		l.link(patch, "validated_by", id)
	}
	l.node("old", "patch", props{"status": "Promoted"})
	eval("baseline", "old", 0.9)
	l.node("slow to settle", "patch", props{"status": "Proposed"})
	since := time.UnixMilli(int64(l.events + 1))
	l.op("UpdateNode", props{"id": "old", "props": props{"note": "touched, and no more"}})
	l.node("bad", "patch", props{"status": "Rejected"})
	eval("of rejected work", "bad", 0.1)
	eval("first try", "slow to settle", 0.2)
	eval("last try", "slow to settle", 0.8)
	l.op("UpdateNode", props{"id": "slow to settle", "props": props{"status": "Promoted"}})
	g, span := l.graph(t), lineage.Span{Since: since}

	record, err := lineage.StatsOptions{Span: span}.Stats(g)
	require.NoError(t, err)
	assert.Equal(t, map[fold.Status]int{fold.Promoted: 1, fold.Rejected: 1}, record.Patches)
	assert.Equal(t, []lineage.Series{{Name: "bench", Scores: []lineage.Score{
		{Eval: "last try", Patch: "slow to settle", Before: new(0.9), Score: 0.8, Worse: true, TimeMS: 11},
	}}}, lineage.WorkIn(g, span).Scores())
}
