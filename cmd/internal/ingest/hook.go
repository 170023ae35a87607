package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// abandonAfter is the silence after which a conversation that never ended is closed by the next to start.
	abandonAfter = 12 * time.Hour
	// hookDelay is how much later than its transcript a hook may date the same prompt.
	hookDelay = 2 * time.Second
)

// RunID returns the run that a session's next record will go to.
func RunID(g *fold.Graph, source Source, session string) ledger.ID {
	id, _ := newConversation(nil, source, session, viaHook).run(g)
	return id
}

// Hook records what one delivery tells, with one write. An error may leave the rest of it recorded.
// A delivery with a time is one that comes late, and may already have been recorded.
func Hook(ctx context.Context, l *ledger.Ledger, source Source, d steps.Delivery) error {
	c := newConversation(l, source, d.Session, viaHook)
	g, err := l.Graph(ctx)
	if err != nil {
		return err
	}
	if d.Kind == steps.SessionStart {
		return c.closeAbandoned(ctx, g)
	}
	var missed []steps.Step
	var offset int64
	var unread error
	if d.Kind != steps.Call {
		missed, offset, unread = c.readTurn(g, d)
	}
	var open ledger.ID
	err = batch(ctx, l, func(ctx context.Context) (err error) {
		c.recall(c.graph(ctx))
		for _, step := range missed {
			c.begin(step)
			if step.Steers {
				err = cmp.Or(err, c.prompted(ctx, offset))
			} else {
				err = cmp.Or(err, c.work(ctx))
			}
		}
		c.begin(d.Step)
		switch d.Kind {
		case steps.Prompt:
			return errors.Join(err, c.prompted(ctx, d.TranscriptSize))
		case steps.TurnEnd, steps.SessionEnd:
			if begunSince(c.graph(ctx), c.task(), d.Time) { // it ended an earlier turn
				return err
			}
			err = errors.Join(err, c.endTurn(ctx, d.Outcome, d.Text))
			if next, latest := c.run(c.graph(ctx)); next == latest.ID && d.Kind == steps.SessionEnd {
				open = next
			}
			return err
		}
		return c.work(ctx)
	})
	if open != "" {
		_, failure := finish(ctx, l, open, "", d.Time)
		err = errors.Join(err, failure)
	}
	return errors.Join(err, unread)
}

// work records a step of the model's own.
func (c *conversation) work(ctx context.Context) error {
	if c.step.Kind == steps.Reply {
		return c.reply(ctx)
	}
	if c.step.ResultOnly && !c.recallCall(c.graph(ctx)) {
		return nil
	}
	if c.step.Alike {
		c.number(c.graph(ctx))
	}
	return c.call(ctx)
}

// number tells a call from the earlier ones that asked the same. One of the same time is this one, delivered again.
func (c *conversation) number(g *fold.Graph) {
	first := c.step
	for n := 2; ; n++ {
		origin, taken := g.Origin(c.id("tool"))
		if !taken || origin.TimeMS == first.Time.UnixMilli() {
			return
		}
		c.step = first
		c.step.Repeat(n)
	}
}

// recallCall completes a step that has only a result from the record of its call, if there is one.
func (c *conversation) recallCall(g *fold.Graph) bool {
	call, known := g.Node(c.id("tool"))
	c.step.Tool, c.step.Input, c.step.Watched = call.Text("tool"), call.Text("input_summary"), true
	if !strings.Contains(c.step.Input, " … ") { // a part of a script cannot be judged
		c.step.Command = c.step.Input
	}
	return known
}

// begunSince reports whether a task began after the time of a late delivery.
func begunSince(g *fold.Graph, task ledger.ID, late time.Time) bool {
	origin, _ := g.Origin(task)
	return !late.IsZero() && origin.TimeMS > late.UnixMilli()
}

// prompted records a prompt, unless this delivery only repeats an earlier one. The user may say the same words twice.
func (c *conversation) prompted(ctx context.Context, transcriptSize int64) error {
	g := c.graph(ctx)
	for n := 1; ; n++ {
		task, exists := g.Node(c.taskID(n))
		if !exists {
			return c.prompt(ctx, c.taskID(n), c.metadata().Int("transcript_offset", transcriptSize))
		}
		turn := task.Text("metadata", "turn")
		sameTurn := turn == c.step.Turn
		if turn == "" || c.step.Turn == "" {
			sameTurn = slices.Contains(c.turn, task.ID) && task.Status() == ledger.InProgress
		}
		if c.step.Steers && c.step.Turn == "" { // it comes from the transcript, which is read more than once
			offset, _ := strconv.ParseInt(task.Text("metadata", "transcript_offset"), 10, 64)
			sameTurn = sameTurn || offset >= transcriptSize
		}
		if sameTurn || !c.step.Time.IsZero() && begunSince(g, task.ID, c.step.Time.Add(-hookDelay)) {
			return nil
		}
	}
}

func lastActive(g *fold.Graph, run fold.Run) time.Time {
	var last ledger.ID
	for last = range g.Made(run.ID) {
	}
	origin, _ := g.Origin(last)
	return time.UnixMilli(max(origin.TimeMS, run.Started.TimeMS))
}

// closeAbandoned closes the runs of other conversations whose agent was killed. One that does go on gets a new run.
func (c *conversation) closeAbandoned(ctx context.Context, g *fold.Graph) (err error) {
	for run := range g.OpenRuns() {
		other := newConversation(c.ledger, Source{ID: metadataOf(run, "source")}, metadataOf(run, "session"), viaHook)
		id, _ := other.run(g)
		if id != run.ID || other.key == c.key || metadataOf(run, "via") != viaHook || time.Since(lastActive(g, run)) < abandonAfter {
			continue
		}
		err = errors.Join(err, batch(ctx, c.ledger, func(ctx context.Context) error {
			other.recall(other.graph(ctx))
			return other.endTurn(ctx, steps.Unknown, "")
		}))
		_, failure := finish(ctx, c.ledger, run.ID, "abandoned: ", time.Time{})
		if !errors.Is(failure, ledger.ErrConflict) { // or it has just ended
			err = errors.Join(err, failure)
		}
	}
	return err
}
