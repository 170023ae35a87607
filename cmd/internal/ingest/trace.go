package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// trace records the spans of one trace.
type trace struct {
	conversation
	seen  *recentSpans
	calls map[string]*modelSpan // by span id; nil until they are read from the graph
	// inside gives the model calls that a span encloses, and unsettled those of which that has changed.
	inside    map[string][]*modelSpan
	unsettled []*modelSpan

	logged    map[string]exchange // by span id, the texts that log records gave
	answer    steps.Step          // the model's latest words
	lastAgent *steps.Span         // the agent span that ended last, which is the outermost once all have come

	heard  time.Time // when a span last came
	last   time.Time // the latest end of a span
	ending *ending   // nil until the root has come
	late   bool      // its run had finished when the last spans came
}

// ending is how a trace's root ended.
type ending struct {
	outcome steps.Outcome
	words   string
	// foreign says that the root is no agent and no call, but a span such as that of an HTTP request.
	foreign bool
}

func (t *trace) taskID() ledger.ID { return ledger.ID(fold.KindTask + "_" + t.key + "_request") }

func (t *trace) record(ctx context.Context, im *importer, spans []steps.Span) error {
	t.heard = time.Now()
	_, run := t.run(t.graph(ctx))
	t.late = run.Finished != nil
	if t.calls == nil {
		t.loadCalls(t.graph(ctx))
	}
	t.source.Name = plain.Clip(cmp.Or(spans[0].Name, "an agent"), titleRunes)
	if err := im.tolerate(t.request(ctx, spans)); err != nil {
		return err
	}
	t.noteCalls(spans)
	t.hear(spans)
	for _, s := range spans {
		t.step = s.Step
		if err := im.tolerate(errors.Join(t.work(ctx, s), t.scores(ctx, s))); err != nil {
			return err
		}
	}
	if err := im.tolerate(t.settleNesting(ctx)); err != nil {
		return err
	}
	return im.tolerate(t.end(ctx))
}

// end settles the task once the root has come. Under a foreign root the agent's own span says how it went,
// since a server may well answer a request whose agent failed.
func (t *trace) end(ctx context.Context) (err error) {
	t.ending = t.seen.ending(t.session)
	if t.ending == nil {
		return nil
	}
	agent := t.lastAgent
	if t.ending.foreign && agent != nil && (t.ending.outcome != steps.Failed || agent.Outcome == steps.Failed) {
		t.ending, t.step = endingOf(*agent), agent.Step
		err = t.agent(ctx, *agent)
	}
	t.step = steps.Step{Time: t.last}
	return errors.Join(err, t.endTurn(ctx, t.ending.outcome, cmp.Or(t.ending.words, t.answer.Text)))
}

func endingOf(s steps.Span) *ending {
	return &ending{s.Outcome, excerpt(s.Text, outputRunes), !s.Agent && s.Kind == 0}
}

// request records the first thing that the user is seen to ask, as the trace's one task.
func (t *trace) request(ctx context.Context, spans []steps.Span) error {
	if _, known := t.graph(ctx).Kind(t.taskID()); known {
		t.turn = []ledger.ID{t.taskID()}
		return nil
	}
	first := slices.IndexFunc(spans, func(s steps.Span) bool { return s.Request != "" })
	if first < 0 {
		return nil
	}
	s := spans[first]
	t.step, t.turn = steps.Step{Kind: steps.Prompt, Time: s.Time, Text: s.Request}, nil
	return t.prompt(ctx, t.taskID(), t.metadata().Nullable("conversation", s.Conversation))
}

func (t *trace) work(ctx context.Context, s steps.Span) error {
	switch {
	case s.Kind == steps.Reply:
		return t.modelCall(ctx, s)
	case s.Kind == steps.Call:
		return t.call(ctx)
	case s.Aside:
		return t.fillIn(ctx, s)
	case s.Agent && s.Parent == "":
		return t.agent(ctx, s)
	}
	return nil
}

func (t *trace) modelCall(ctx context.Context, s steps.Span) error {
	id, call := t.id("model"), t.calls[s.ID]
	if _, known := t.graph(ctx).Kind(id); known || t.wrapped(s.ID) != nil {
		return nil
	}
	r, err := t.recorder(ctx)
	if err != nil {
		return err
	}
	metadata := t.metadata().Text("span", s.ID).Nullable("within", strings.Join(call.within, " ")).Nullable("response", s.Response).Nullable("conversation", s.Conversation)
	if !s.Time.IsZero() && !s.End.Before(s.Time) {
		metadata = metadata.Int("duration_ms", s.End.Sub(s.Time).Milliseconds())
	}
	texts := t.exchangeOf(s)
	if s.Outcome == steps.Failed { // a failure only if the agent gives up, which its root says
		texts.output = "(failed) " + texts.output
	}
	_, err = r.RecordModelCall(ctx, ledger.ModelCall{
		ID: id, Model: plain.Clip(cmp.Or(s.Model, "unknown"), titleRunes), Prompt: texts.input, Output: texts.output, Usage: s.Usage, Metadata: json.RawMessage(metadata),
	})
	return err
}

// agent makes sure that the outermost agent has its run, and records that it failed, if it did.
func (t *trace) agent(ctx context.Context, s steps.Span) error {
	id := t.id(fold.KindFailure)
	r, err := t.recorder(ctx)
	if _, known := t.graph(ctx).Kind(id); err != nil || known || s.Outcome != steps.Failed {
		return err
	}
	_, err = r.RecordFailure(ctx, ledger.Failure{
		ID: id, Title: title(s.Name + " failed: " + s.Text), Summary: excerpt(s.Text, outputRunes), Blocks: t.task(), Metadata: json.RawMessage(t.metadata()),
	})
	return err
}

// scores records evaluations, each linked to the call that it judges if that is recorded.
func (t *trace) scores(ctx context.Context, s steps.Span) error {
	for _, score := range s.Scores {
		value, _ := json.Marshal(score.Value)
		id := t.id(fold.KindEval) + ledger.ID("_"+digest(score.Name+"\x00"+score.Label+"\x00"+string(value), 6))
		if _, known := t.graph(ctx).Kind(id); known {
			continue
		}
		r, err := t.recorder(ctx)
		if err != nil {
			return err
		}
		metadata := t.metadata().Nullable("span", s.ID).Nullable("label", plain.Clip(score.Label, titleRunes)).Nullable("reason", excerpt(cmp.Or(score.Explanation, score.Error), outputRunes))
		_, err = r.RecordEval(ctx, ledger.Eval{ID: id, Command: title(cmp.Or(score.Name, "evaluation")), Status: statusOf(score), Score: score.Value, Metadata: json.RawMessage(metadata)})
		for _, judged := range [...]ledger.ID{t.id("model"), t.id("tool")} {
			if _, known := t.graph(ctx).Kind(judged); known && err == nil {
				err = r.Link(ctx, id, fold.References, judged)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// statusOf goes by the label alone. No pass mark is defined, so a number is no verdict.
func statusOf(score steps.Score) ledger.Status {
	switch label := strings.ToLower(score.Label); {
	case score.Error != "":
		return ledger.Errored
	case label == "pass", label == "passed", label == "correct":
		return ledger.Passed
	case label == "fail", label == "failed", label == "incorrect":
		return ledger.Failed
	}
	return ledger.Started
}

// finish closes the run with its commit. The outcome counts nothing, since more spans may come.
func (t *trace) finish(ctx context.Context) (ImportedRun, error) {
	g, err := t.ledger.Graph(ctx)
	if err != nil {
		return ImportedRun{}, err
	}
	_, latest := t.run(g)
	if latest.ID == "" || latest.Finished != nil {
		return ImportedRun{}, nil
	}
	task, _ := g.Node(t.taskID())
	outcome := "ended without its root span"
	switch {
	case t.ending != nil && t.ending.outcome == steps.Failed:
		outcome = title("failed: " + t.ending.words)
	case t.ending != nil, task.Status() == ledger.Done:
		outcome = "completed"
	case task.Status() == ledger.Abandoned:
		outcome = "failed"
	case task.ID != "":
		t.turn, t.step = []ledger.ID{task.ID}, steps.Step{Time: t.last}
		err = batch(ctx, t.ledger, func(ctx context.Context) error { return t.endTurn(ctx, steps.Unknown, "") })
	}
	run, failure := t.ledger.ResumeRun(ctx, latest.ID)
	if err := cmp.Or(failure, new(importer).tolerate(err)); err != nil {
		return ImportedRun{}, err
	}
	run.Recorder = run.At(t.last)
	commit, err := run.Finish(ctx, outcome)
	return ImportedRun{ID: latest.ID, Session: t.session, Commit: commit}, err
}
