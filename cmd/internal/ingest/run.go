package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// run returns the id of the run that takes new records, and the conversation's
// latest run. They differ once that has finished: a resumed conversation goes on in a new one.
func (c *conversation) run(g *fold.Graph) (next ledger.ID, latest fold.Run) {
	for n := 1; ; n++ {
		next = numbered(ledger.ID("run_"+c.key), n)
		run, exists := g.Run(next)
		if !exists {
			return next, latest
		}
		if run.Finished == nil || c.via == viaOTLP { // a span that comes late joins its trace's run
			return next, run
		}
		latest = run
	}
}

func metadataOf(run fold.Run, key string) string {
	text, _ := rawjson.Text(run.Metadata, key)
	return text
}

// recorder returns what records the present step. The run starts with the first
// thing to record, so an empty conversation or a repeated import leaves none.
func (c *conversation) recorder(ctx context.Context) (ledger.Recorder, error) {
	id, latest := c.run(c.graph(ctx))
	if id == latest.ID || c.happenedDuring(latest) {
		run, err := c.ledger.ResumeRun(ctx, latest.ID)
		if err != nil {
			return ledger.Recorder{}, err
		}
		return run.At(c.step.Time).Late(), nil
	}
	task := cmp.Or(latest.Task, "A conversation with "+c.source.Name)
	if c.step.Kind == steps.Prompt {
		task = title(c.step.Text)
	}
	run, err := c.ledger.At(c.step.Time).StartRun(ctx, ledger.RunSpec{ID: id, Task: task, Metadata: json.RawMessage(rawjson.Object{}.
		Text("source", c.source.ID).Text("session", c.session).Text("via", c.via).Nullable("project", c.root).Nullable("branch", c.step.Branch))})
	if err != nil {
		return ledger.Recorder{}, err
	}
	if latest.ID != "" {
		err = run.Link(ctx, id, fold.DerivedFrom, latest.ID)
	}
	return run.Recorder, err
}

// happenedDuring reports whether the present step, which a finished run lacks, is part of that run.
// What hooks missed of a turn is, whatever its time: only a prompt resumes a conversation.
func (c *conversation) happenedDuring(run fold.Run) bool {
	if run.Finished == nil {
		return false
	}
	missed := c.via == viaImport && c.step.Kind != steps.Prompt && metadataOf(run, "via") == viaHook
	return missed || !c.step.Time.IsZero() && c.step.Time.Before(run.Finished.Time())
}

// finish closes a run with its commit. Its outcome starts with prefix. It runs outside any batch.
func finish(ctx context.Context, l *ledger.Ledger, id ledger.ID, prefix string, when time.Time) (commit string, err error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return "", err
	}
	run, err := l.ResumeRun(ctx, id)
	if err != nil {
		return "", err
	}
	run.Recorder = run.At(when)
	return run.Finish(ctx, prefix+account(g, id))
}

// account says what a run recorded. It claims no success, which only a person can judge.
func account(g *fold.Graph, run ledger.ID) string {
	kinds, lastCheck := map[string]int{}, ""
	for id := range g.Made(run) {
		kind, _ := g.Kind(id)
		kinds[kind]++
		switch kind {
		case fold.KindPatch:
			lastCheck = "not checked"
		case fold.KindEval:
			eval, _ := g.Node(id)
			lastCheck = describeCheck(eval)
		}
	}
	parts := []string{plain.Count(kinds[fold.KindTask], "prompt"), plain.Count(kinds[fold.KindToolCall], "tool call")}
	for _, kind := range [...]string{fold.KindFailure, fold.KindPatch} {
		if kinds[kind] > 0 {
			parts = append(parts, plain.Count(kinds[kind], kind))
		}
	}
	return strings.TrimSuffix(strings.Join(parts, ", ")+"; "+lastCheck, "; ")
}

func describeCheck(eval fold.Node) string {
	switch {
	case eval.Stale:
		return "edited since the last check"
	case eval.Status() == ledger.Started:
		return "last check's result unknown"
	}
	return "last check " + strings.ToLower(string(eval.Status()))
}

// amender returns a recorder for changing existing nodes. It never starts a run.
func (c *conversation) amender(ctx context.Context) (ledger.Recorder, error) {
	if next, latest := c.run(c.graph(ctx)); next == latest.ID {
		return c.recorder(ctx)
	}
	return c.ledger.At(c.step.Time), nil
}
