package query

import (
	"cmp"
	"iter"
	"sync"

	"github.com/foldlog/foldlog/cmd/internal/alike"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

func (s *session) runs() anyTable {
	var last fold.ID
	var used lineage.Usage
	usage := func(run fold.Run) lineage.Usage {
		if run.ID != last {
			last, used = run.ID, lineage.UsageOf(s.g, run.ID, s.Prices())
		}
		return used
	}
	sinceStart := func(run fold.Run, start int64) (int64, bool) {
		if run.Finished == nil {
			return 0, false
		}
		return run.Finished.TimeMS - start, true
	}
	return &table[fold.Run]{
		s: s, name: "runs", doc: "every run", key: func(r fold.Run) int64 { return int64(r.Started.Seq) }, scan: func(yield func(fold.Run) bool) { s.g.Runs()(yield) },
		columns: []column[fold.Run]{
			text("id", "", func(r fold.Run) fold.ID { return r.ID }),
			text("task", "", func(r fold.Run) string { return r.Task }),
			text("goal", "its own, its commit's, or the only one of its work", func(r fold.Run) fold.ID { return s.goals.Of(r.ID) }),
			text("status", "started or finished", runStatus),
			text("outcome", "", func(r fold.Run) string { return r.Outcome }),
			integer("started_ms", "", func(r fold.Run) int64 { return r.Started.TimeMS }),
			optional("finished_ms", "", func(r fold.Run) (int64, bool) { return sinceStart(r, 0) }),
			optional("duration_ms", "", func(r fold.Run) (int64, bool) { return sinceStart(r, r.Started.TimeMS) }),
			tokens("input_tokens", func(r fold.Run) int64 { return usage(r).InputTokens }),
			tokens("output_tokens", func(r fold.Run) int64 { return usage(r).OutputTokens }),
			number("cost", "in USD; NULL unless that of all its model calls is known", func(r fold.Run) *float64 { return usage(r).Cost }),
			text("metadata", "JSON", func(r fold.Run) string { return string(r.Metadata) }),
		},
		indexes: []index[fold.Run]{byID("id", 1, func(id fold.ID) iter.Seq[fold.Run] { return one(s.g.Run(id)) })},
	}
}

func runStatus(r fold.Run) string {
	if r.Finished == nil {
		return "started"
	}
	return "finished"
}

// tokens is a column of token counts. Zero means that none were recorded, and is NULL.
func tokens[R any](name string, get func(R) int64) column[R] {
	return optional(name, "", func(row R) (int64, bool) {
		n := get(row)
		return n, n > 0
	})
}

func (s *session) patches() anyTable {
	reason := func(n fold.Node) string { return standing.Reason(s.g, n) }
	rejectedFor := func(n fold.Node) string {
		if n.Status() != fold.Rejected {
			return ""
		}
		return reason(n)
	}
	return s.nodeTable("patches", "patches", []string{fold.KindPatch}, []column[fold.Node]{
		text("status", "Proposed, Promoted, Rejected, Reverted and so on", lineage.StatusOf), titleColumn(), s.goal(),
		text("reason", "why it has its status", reason),
		s.alike("cause", "for a rejected one, the same text for all whose reasons are alike", fold.KindPatch, rejectedFor),
		integer("settled_ms", "when it got its status", func(n fold.Node) int64 { return standing.Settled(s.g, n).TimeMS }),
		integer("passed_evals", "how many of its evals passed, and are not stale", s.passedEvals),
		text("undoes", "the reverted patch that it undoes", func(n fold.Node) fold.ID { return standing.Undoes(s.g, n.ID) }),
		text("commit_hash", "the last commit that holds it", standing.LastCommit),
	})
}

func (s *session) passedEvals(patch fold.Node) (passed int64) {
	for _, eval := range conditions.Judges(s.g, patch.ID, fold.KindEval) {
		if eval.Status() == fold.Passed {
			passed++
		}
	}
	return passed
}

// alike is a column that labels nodes by the group of their text. Its first use groups the whole kind.
func (s *session) alike(name, doc, kind string, textOf func(fold.Node) string) column[fold.Node] {
	labels := sync.OnceValue(func() map[fold.ID]string {
		var ids []fold.ID
		var texts []string
		for node := range lineage.WorkIn(s.g, lineage.Span{}).Newest(kind) {
			text := textOf(node)
			if text != "" {
				ids, texts = append(ids, node.ID), append(texts, text)
			}
		}
		labels := map[fold.ID]string{}
		for _, group := range alike.Groups(texts) {
			for _, i := range group.Members {
				labels[ids[i]] = group.Label
			}
		}
		return labels
	})
	return text(name, doc, func(n fold.Node) string { return labels()[n.ID] })
}

func (s *session) evals() anyTable {
	scores := sync.OnceValue(func() map[fold.ID]lineage.Score {
		scores := map[fold.ID]lineage.Score{}
		for _, series := range lineage.WorkIn(s.g, lineage.Span{}).Scores() {
			for _, score := range series.Scores {
				scores[score.Eval] = score
			}
		}
		return scores
	})
	return s.nodeTable("evals", "evals", []string{fold.KindEval}, []column[fold.Node]{
		text("patch", "", func(n fold.Node) fold.ID { return standing.TestedBy(s.g, n.ID) }),
		prop("command", "", "command"), prop("status", "Passed, Failed, Error, Skipped or Started", "status"),
		number("score", "", func(n fold.Node) *float64 {
			score, known := conditions.Score(n)
			if !known {
				return nil
			}
			return &score
		}),
		number("score_before", "the score that it follows, rejected work aside", func(n fold.Node) *float64 { return scores()[n.ID].Before }),
		flag("regressed", "1 if its score is worse than that", func(n fold.Node) bool { return scores()[n.ID].Worse }),
		s.goal(),
	})
}

func (s *session) decisions() anyTable {
	return s.nodeTable("decisions", "decisions", []string{fold.KindDecision}, []column[fold.Node]{
		text("target", "what it is about", s.target),
		prop("status", "Approved, Rejected, Pending or Superseded", "status"), prop("reason", "", "reason"),
		text("decided_by", "such as user:ada", standing.Decider),
	})
}

func (s *session) target(decision fold.Node) fold.ID {
	for r := range s.g.In(decision.ID) {
		if conditions.IsVerdict(r.Rel) {
			return r.From
		}
	}
	return ""
}

func (s *session) failures() anyTable {
	return s.nodeTable("failures", "failures", []string{fold.KindFailure}, []column[fold.Node]{
		titleColumn(), prop("summary", "", "summary"),
		flag("open", "1 while it calls for work", func(n fold.Node) bool { return lineage.IsOpen(s.g, n) }),
		s.alike("cause", "the same text for all whose summaries are alike; one with none goes by its title", fold.KindFailure, standing.Cause),
		s.alike("topic", "the same text for all whose titles are alike", fold.KindFailure, fold.Node.Title),
		s.goal(),
	})
}

func (s *session) calls() anyTable {
	used := func(name, doc string, get func(fold.Usage) int64) column[fold.Node] {
		return optional(name, doc, func(n fold.Node) (int64, bool) {
			u := n.Usage()
			return get(u), n.Kind == fold.KindModelCall && (u.InputTokens > 0 || u.OutputTokens > 0)
		})
	}
	return s.nodeTable("calls", "model calls and tool calls", []string{fold.KindModelCall, fold.KindToolCall}, []column[fold.Node]{
		kindColumn("model_call or tool_call"), prop("model", "", "model"), prop("tool", "", "tool"),
		text("status", "Succeeded or Failed, for a tool call with a result", lineage.StatusOf),
		text("input", "", func(n fold.Node) string { return cmp.Or(n.Text("prompt_summary"), n.Text("input_summary")) }),
		prop("output", "", "output_summary"),
		used("input_tokens", "with those of the cache", func(u fold.Usage) int64 { return u.InputTokens }),
		used("output_tokens", "", func(u fold.Usage) int64 { return u.OutputTokens }),
		used("cache_read_tokens", "", func(u fold.Usage) int64 { return u.CacheReadTokens }),
		used("cache_write_tokens", "", func(u fold.Usage) int64 { return u.CacheWriteTokens }),
		number("cost", "in USD; NULL if it is not known, which sum() passes over", func(n fold.Node) *float64 {
			if n.Kind != fold.KindModelCall {
				return nil
			}
			return s.Prices().Cost(n)
		}),
		s.goal(),
	})
}
