package lineage

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/survey"
)

// TrackRecord says how an agent's work has gone.
type TrackRecord struct {
	Goal     fold.ID             `json:"goal"` // empty for the whole agent
	Runs     int                 `json:"runs"`
	OpenRuns int                 `json:"open_runs"`
	Patches  map[fold.Status]int `json:"patches"`
	Reverted int                 `json:"reverted"`
	// Undoing counts the patches that undo a reverted one. They are neither a success nor a failure.
	Undoing int `json:"undoing"`
	// Discarded counts the rejected patches that are a coding agent's edits, thrown away with no decision. They too count neither way.
	Discarded int                 `json:"discarded,omitzero"`
	Evals     map[fold.Status]int `json:"evals"`
	// PromotionRate is the share that stands promoted of the other patches that were promoted,
	// rejected or reverted. EvalPassRate is the share passed of the evals that passed,
	// failed or met an error. Each is nil if there are none.
	PromotionRate *float64 `json:"promotion_rate"`
	EvalPassRate  *float64 `json:"eval_pass_rate"`
	// Trend cuts those patches into up to five even periods, oldest first.
	Trend  []Period     `json:"trend"`
	Scores []ScoreTrend `json:"scores"`
	Usage  Usage        `json:"usage"`
	Groups []Group      `json:"groups,omitzero"`
}

// Group is the track record of one goal, model or day. The empty key stands for the work that has none.
type Group struct {
	Key string `json:"key"`
	TrackRecord
}

// Period is a stretch of patches in log order.
type Period struct {
	SinceMS  int64 `json:"since_ms"`
	UntilMS  int64 `json:"until_ms"`
	Patches  int   `json:"patches"`
	Promoted int   `json:"promoted"`
}

// StatsOptions chooses the work that a track record counts. The zero value is all of it.
type StatsOptions struct {
	Goal fold.ID
	Span
	// By asks for groups: "goal", "model" or "day". A run counts for each goal that
	// it worked for, and a run and its work for each model that it called. A call counts once.
	By     string
	Prices Prices
}

// Stats returns the track record of a goal, or with an empty id that of the whole agent.
func Stats(g *fold.Graph, goal fold.ID) (TrackRecord, error) {
	return StatsOptions{Goal: goal}.Stats(g)
}

// Stats returns the track record with these options.
func (o StatsOptions) Stats(g *fold.Graph) (TrackRecord, error) {
	goals := GoalsIn(g)
	s := goals.begin()
	if !slices.Contains([]string{"", "goal", "model", "day"}, o.By) {
		return TrackRecord{}, fmt.Errorf("%w grouping %.40q: use goal, model or day", eventlog.ErrInvalid, o.By)
	}
	work, err := o.work(goals)
	if err != nil {
		return TrackRecord{}, err
	}
	whole := &workload{summary: *work.summary(s)}
	for run := range work.runs(s) {
		whole.addRun(run)
	}
	t := whole.record(s, o.Prices, o.Span)
	t.Goal = o.Goal
	switch o.By {
	case "goal":
		t.Groups = o.groups(s, whole.split(s, work, byGoal(goals)))
	case "model":
		t.Groups = o.groups(s, whole.split(s, work, byModel(s, &whole.summary)))
	case "day":
		t.Groups = o.groups(s, whole.split(s, work, byDay(s)))
	}
	return t, g.Err()
}

func (o StatsOptions) work(goals *Goals) (*Work, error) {
	if !o.Until.IsZero() && o.Until.Before(o.Since) {
		return nil, fmt.Errorf("%w period: it ends before it starts", eventlog.ErrInvalid)
	}
	if o.Goal == "" {
		return WorkIn(goals.g, o.Span), nil
	}
	refs, err := goals.workFor(o.Goal)
	return &Work{g: goals.g, span: o.Span, among: append([]survey.Ref{}, refs...), forGoal: true}, err
}

func (o StatsOptions) groups(s *scan, workloads map[string]*workload) []Group {
	groups := []Group{}
	for _, key := range slices.Sorted(maps.Keys(workloads)) {
		group := Group{key, workloads[key].record(s, o.Prices, Span{})}
		group.Goal = o.Goal
		if o.By == "goal" {
			group.Goal = fold.ID(key)
		}
		groups = append(groups, group)
	}
	return groups
}

// grouping returns the keys of the groups that a node counts in. Of a run it is given only the Ref, and its Kind is Absent.
type grouping func(survey.Node) []string

func byGoal(goals *Goals) grouping {
	return func(node survey.Node) (keys []string) {
		for _, goal := range goals.all(node.Ref) {
			keys = append(keys, string(goal))
		}
		return orNone(keys)
	}
}

func byModel(s *scan, work *summary) grouping {
	counted := make(map[survey.Ref]word, len(work.calls))
	for _, call := range work.calls {
		counted[call.ref] = call.model
	}
	modelOf := func(call survey.Node) string {
		model, known := counted[call.Ref]
		if known {
			return work.words.get(model)
		}
		return s.with(call, "model").Text("model") // a call from outside the period
	}
	called := map[survey.Ref][]string{0: nil}
	return func(node survey.Node) []string {
		if node.Kind == s.modelCall {
			return []string{modelOf(node)}
		}
		run := node.Ref
		if node.Kind != survey.Absent {
			run = s.Origin(node.Ref).Run
		}
		models, known := called[run]
		if !known {
			for _, ref := range s.Made(run) {
				made := s.Node(ref)
				if made.Kind == s.modelCall && !made.Tombstoned {
					models = appendNew(models, modelOf(made))
				}
			}
			called[run] = models
		}
		return orNone(models)
	}
}

func byDay(s *scan) grouping {
	return func(node survey.Node) []string {
		ms := s.EventAt(s.Run(node.Ref).Seq).TimeMS
		if ms == 0 {
			ms = s.date(node)
		}
		return []string{time.UnixMilli(ms).UTC().Format(time.DateOnly)}
	}
}

func orNone(keys []string) []string {
	if len(keys) == 0 {
		return []string{""}
	}
	return keys
}
