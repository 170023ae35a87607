package lift

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// abandonAfter is the silence after which a conversation that never ended is closed by the next to start.
	abandonAfter = 12 * time.Hour
	// maxCatchUpBytes bounds what a hook reads of a transcript, from its end.
	maxCatchUpBytes = 32 << 20
)

// RunID returns the run that a session's next record will go to.
func RunID(g *fold.Graph, agent transcript.Agent, session string) ledger.ID {
	id, _ := newConversation(nil, agent, session, viaHook).run(g)
	return id
}

// Hook records what one delivery tells, with one write. An error may leave the rest of it recorded.
func Hook(ctx context.Context, l *ledger.Ledger, agent transcript.Agent, d transcript.Delivery) error {
	c := newConversation(l, agent, d.Session, viaHook)
	g, err := l.Graph(ctx)
	if err != nil {
		return err
	} else if d.Kind == transcript.SessionStart {
		return c.closeAbandoned(ctx, g)
	}
	var missed []transcript.Step
	var unread error
	if d.Kind != transcript.Call {
		missed, unread = c.readTurn(g, d)
	}
	var open ledger.ID
	err = batch(ctx, l, func(ctx context.Context) (err error) {
		c.recall(c.graph(ctx))
		for _, step := range missed {
			c.begin(step)
			err = cmp.Or(err, c.work(ctx))
		}
		c.begin(d.Step)
		switch d.Kind {
		case transcript.Prompt:
			return errors.Join(err, c.prompted(ctx, d.Transcript))
		case transcript.TurnEnd, transcript.SessionEnd:
			err = errors.Join(err, c.endTurn(ctx, d.Outcome, d.Text))
			if next, latest := c.run(c.graph(ctx)); next == latest.ID && d.Kind == transcript.SessionEnd {
				open = next
			}
			return err
		}
		return c.work(ctx)
	})
	if open != "" {
		_, failure := finish(ctx, l, open, "", time.Time{})
		err = errors.Join(err, failure)
	}
	return errors.Join(err, unread)
}

// work records a step of the model's own.
func (c *conversation) work(ctx context.Context) error {
	if c.step.Kind == transcript.Reply {
		return c.reply(ctx)
	}
	return c.call(ctx)
}

// prompted tells a prompt that is said again from one that is delivered again.
func (c *conversation) prompted(ctx context.Context, path string) error {
	g, n := c.graph(ctx), 1
	for ; ; n++ {
		task, exists := g.Node(c.taskID(n))
		if !exists {
			break
		} else if turn := task.Text("metadata", "turn"); turn != "" && turn == c.step.Turn {
			return nil
		} else if (turn == "" || c.step.Turn == "") && task.ID == c.task() && task.Status() == ledger.InProgress {
			return nil
		}
	}
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	return c.prompt(ctx, c.taskID(n), c.metadata().Int("transcript_offset", size))
}

// readTurn returns the calls and replies that the transcript has gained since
// the last prompt. No hook reports a reply, a refused call, or in Codex an exit code.
func (c *conversation) readTurn(g *fold.Graph, d transcript.Delivery) (steps []transcript.Step, err error) {
	c.recall(g)
	task, _ := g.Node(c.task())
	offset, err := strconv.ParseInt(task.Text("metadata", "transcript_offset"), 10, 64)
	if err != nil { // no hook saw the turn begin
		return nil, nil
	}
	info, err := os.Stat(d.Transcript)
	if err != nil || !info.Mode().IsRegular() || info.Size() <= offset { // an agent may be told to keep none
		return nil, nil
	}
	file, err := os.Open(d.Transcript)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	offset = max(offset, info.Size()-maxCatchUpBytes)
	_, err = transcript.Read(c.agent, io.NewSectionReader(file, offset, info.Size()-offset), d.Setting, func(step transcript.Step) error {
		if (step.Kind == transcript.Call || step.Kind == transcript.Reply) && step.Session == c.session {
			steps = append(steps, step)
		}
		return nil
	})
	return steps, err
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
		other := newConversation(c.ledger, transcript.Agent(metadataOf(run, "source")), metadataOf(run, "session"), viaHook)
		if id, _ := other.run(g); id != run.ID || other.key == c.key || metadataOf(run, "via") != viaHook || time.Since(lastActive(g, run)) < abandonAfter {
			continue
		}
		err = errors.Join(err, batch(ctx, c.ledger, func(ctx context.Context) error {
			other.recall(other.graph(ctx))
			return other.endTurn(ctx, transcript.Unknown, "")
		}))
		if _, failure := finish(ctx, c.ledger, run.ID, "abandoned: ", time.Time{}); !errors.Is(failure, ledger.ErrConflict) { // or it has just ended
			err = errors.Join(err, failure)
		}
	}
	return err
}
