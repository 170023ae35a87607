package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// taskID names the nth time that the user said this.
func (c *conversation) taskID(n int) ledger.ID { return numbered(c.id(fold.KindTask), n) }

// prompt starts a turn, or joins the present one.
func (c *conversation) prompt(ctx context.Context, id ledger.ID, metadata rawjson.Object) (ended error) {
	if c.step.Steers && c.step.Turn == "" {
		task, _ := c.graph(ctx).Node(c.task())
		c.step.Turn = task.Text("metadata", "turn")
	}
	if !c.step.Steers && !c.inTurn(c.graph(ctx)) {
		ended = c.endTurn(ctx, steps.Unknown, "")
		c.turn = nil
	}
	if _, known := c.graph(ctx).Kind(id); !known {
		r, err := c.recorder(ctx)
		if err != nil {
			return err
		}
		task := ledger.Task{ID: id, Title: title(c.step.Text), Status: ledger.InProgress, Metadata: json.RawMessage(metadata.Nullable("turn", c.step.Turn))}
		if summary := excerpt(c.step.Text, promptRunes); summary != task.Title {
			task.Summary = summary
		}
		if _, err = r.RecordTask(ctx, task); err != nil {
			return err
		}
	}
	c.turn = append(c.turn, id)
	return ended
}

// inTurn reports whether the agent says that the present step belongs to the present turn.
func (c *conversation) inTurn(g *fold.Graph) bool {
	task, _ := g.Node(c.task())
	return c.step.Turn != "" && task.Text("metadata", "turn") == c.step.Turn
}

// task returns what the user last asked for, or the empty id.
func (c *conversation) task() ledger.ID {
	if len(c.turn) == 0 {
		return ""
	}
	return c.turn[len(c.turn)-1]
}

const unseenEnd = "its turn was not seen to end"

// endTurn settles the turn's tasks. Done means that the agent answered, and the reason is its answer.
func (c *conversation) endTurn(ctx context.Context, outcome steps.Outcome, words string) (err error) {
	status, reason := ledger.Abandoned, unseenEnd
	answer := ""
	switch outcome {
	case steps.Succeeded:
		status, reason, answer = ledger.Done, c.local(words, outputRunes), words
	case steps.Failed:
		reason = "the model gave no answer: " + excerpt(words, outputRunes)
	case steps.Interrupted:
		reason = "the user interrupted it"
	}
	err = c.settlePatches(ctx, answer)
	for _, id := range c.turn {
		task, _ := c.graph(ctx).Node(id)
		learned := task.Text("status_reason") == unseenEnd && outcome != steps.Unknown && c.worthCorrecting(ctx, status)
		if task.Status() != ledger.InProgress && !learned {
			continue
		}
		r, failure := c.recorder(ctx)
		if failure == nil {
			failure = r.SetStatus(ctx, id, status, reason)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// worthCorrecting reports whether to record the late news of how a turn ended.
// Once the run has finished, only the news that the task was done is worth a new run.
func (c *conversation) worthCorrecting(ctx context.Context, status ledger.Status) bool {
	next, latest := c.run(c.graph(ctx))
	return status == ledger.Done || next == latest.ID
}

// newest yields the conversation's nodes of a kind, newest first, without looking further back than its start.
func (c *conversation) newest(g *fold.Graph, kind string) iter.Seq[fold.Node] {
	return func(yield func(fold.Node) bool) {
		for id := range c.newestIDs(g, kind) {
			node, _ := g.Node(id)
			if !yield(node) {
				return
			}
		}
	}
}

// newestIDs is newest without reading any props.
func (c *conversation) newestIDs(g *fold.Graph, kind string) iter.Seq[ledger.ID] {
	return func(yield func(ledger.ID) bool) {
		first, exists := g.Run(ledger.ID("run_" + c.key))
		if !exists {
			return
		}
		for node := range g.Glances(kind) {
			origin, _ := g.Origin(node.ID)
			if origin.Seq < first.Started.Seq {
				return
			}
			if c.owns(strings.TrimSuffix(kind, "_call"), node.ID) && !yield(node.ID) {
				return
			}
		}
	}
}

// recall finds where the conversation has got to, for a process that has not followed it.
func (c *conversation) recall(g *fold.Graph) {
	_, latest := c.run(g)
	c.root, c.turn, c.patches, c.evals = metadataOf(latest, "project"), nil, nil, nil
	var last fold.Origin
	open := false
	for task := range c.newest(g, fold.KindTask) {
		origin, _ := g.Origin(task.ID)
		switch {
		case task.Status() == ledger.InProgress && open:
			c.turn = slices.Insert(c.turn, 0, task.ID)
		case open:
			return
		case task.Status() == ledger.InProgress, origin.TimeMS > last.TimeMS: // an import may have added older ones since
			c.turn, last, open = []ledger.ID{task.ID}, origin, task.Status() == ledger.InProgress
		}
	}
}
