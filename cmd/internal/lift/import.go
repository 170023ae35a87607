package lift

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// batchSteps share one fsync, and are few enough that a hook does not wait long for the lock.
	batchSteps = 256
	// liveWithin is how lately a conversation must have moved for its run to be left to the hooks.
	liveWithin = time.Hour
)

// Report says what the import of a file did.
type Report struct {
	File string `json:"file"`
	transcript.Tally
	Runs    []ImportedRun  `json:"runs"`
	Added   map[string]int `json:"added"`   // nodes, by kind
	Events  int            `json:"events"`  // added to the log
	Refused int            `json:"refused"` // steps that were not recorded in full
	// Refusal is why the first of them was not.
	Refusal error `json:"-"`
}

// ImportedRun is the run of a conversation.
type ImportedRun struct {
	ID      ledger.ID `json:"id"`
	Session string    `json:"session"`
	Open    bool      `json:"open"`   // the hooks are still recording it
	Commit  string    `json:"commit"` // empty unless this import closed it
}

// imported is a conversation that is followed from its start.
type imported struct {
	conversation
	said map[ledger.ID]int // how often each prompt has come
	last time.Time
}

type importer struct {
	ledger *ledger.Ledger
	agent  transcript.Agent
	report Report
	steps  []transcript.Step
	all    []*imported
}

// Import records what is new in a transcript, and closes its run. If it fails
// part way, what it recorded stays, and importing again goes on from there.
func Import(ctx context.Context, l *ledger.Ledger, agent transcript.Agent, path string) (Report, error) {
	im := &importer{ledger: l, agent: agent, report: Report{File: path, Runs: []ImportedRun{}, Added: map[string]int{}}}
	tally, err := transcript.ReadFile(agent, path, func(step transcript.Step) error {
		if im.steps = append(im.steps, step); len(im.steps) < batchSteps {
			return nil
		}
		return im.flush(ctx)
	})
	im.report.Tally, err = tally, cmp.Or(err, im.flush(ctx))
	for _, c := range im.all {
		if err == nil {
			err = im.close(ctx, c)
		}
	}
	return im.report, err
}

// batch counts what f adds. A shared store may drop that and call f again, so each call starts from the same state.
func (im *importer) batch(ctx context.Context, f func(ctx context.Context) error) error {
	var before, g *fold.Graph
	refused, saved := im.report.Refused, make([]imported, len(im.all))
	for i, c := range im.all {
		saved[i] = *c
	}
	err := batch(ctx, im.ledger, func(ctx context.Context) error {
		im.report.Refused, im.all = refused, im.all[:len(saved)]
		for i, c := range im.all {
			*c = saved[i]
			c.said = maps.Clone(c.said)
		}
		before, _ = im.ledger.Graph(ctx)
		err := f(ctx)
		g, _ = im.ledger.Graph(ctx)
		return err
	})
	if err != nil {
		return err
	}
	im.report.Events += g.Events() - before.Events()
	touched, _ := g.Touched(before.Events())
	for _, id := range touched {
		if _, old := before.Kind(id); !old {
			kind, _ := g.Kind(id)
			im.report.Added[kind]++
		}
	}
	return nil
}

func (im *importer) flush(ctx context.Context) error {
	steps := im.steps
	if im.steps = im.steps[:0]; len(steps) == 0 {
		return nil
	}
	return im.batch(ctx, func(ctx context.Context) error {
		for _, step := range steps {
			if err := im.tolerate(im.conversation(step.Session).apply(ctx, step)); err != nil {
				return err
			}
		}
		return nil
	})
}

// tolerate counts the refusal of one step, which must not cost the rest.
func (im *importer) tolerate(err error) error {
	if !slices.ContainsFunc([]error{ledger.ErrDenied, ledger.ErrInvalid, ledger.ErrSecret, ledger.ErrExists, ledger.ErrConflict}, func(kind error) bool { return errors.Is(err, kind) }) {
		return err
	}
	im.report.Refused, im.report.Refusal = im.report.Refused+1, cmp.Or(im.report.Refusal, err)
	return nil
}

func (im *importer) conversation(session string) *imported {
	for _, c := range slices.Backward(im.all) {
		if c.session == session {
			return c
		}
	}
	c := &imported{conversation: *newConversation(im.ledger, im.agent, session, viaImport), said: map[ledger.ID]int{}}
	im.all = append(im.all, c)
	return c
}

func (c *imported) apply(ctx context.Context, step transcript.Step) error {
	if c.begin(step); step.Time.After(c.last) {
		c.last = step.Time
	}
	switch step.Kind {
	case transcript.Prompt:
		c.said[c.taskID(1)]++
		return c.prompt(ctx, c.taskID(c.said[c.taskID(1)]), c.metadata())
	case transcript.TurnEnd:
		return c.endTurn(ctx, step.Outcome, step.Text)
	}
	return c.work(ctx)
}

func (im *importer) close(ctx context.Context, c *imported) (err error) {
	var run fold.Run
	live := false
	err = im.batch(ctx, func(ctx context.Context) error {
		_, run = c.run(c.graph(ctx))
		if live = run.Finished == nil && metadataOf(run, "via") == viaHook && time.Since(c.last) < liveWithin; live || run.Finished != nil {
			return nil
		}
		c.recall(c.graph(ctx)) // the hooks may have seen a later turn than the file holds
		c.step = transcript.Step{Time: c.last}
		return im.tolerate(c.endTurn(ctx, transcript.Unknown, ""))
	})
	if err != nil || run.ID == "" {
		return err
	}
	done := ImportedRun{ID: run.ID, Session: c.session, Open: live}
	if run.Finished == nil && !live {
		if c.last.Before(run.Started.Time()) {
			c.last = time.Time{}
		}
		if done.Commit, err = finish(ctx, im.ledger, run.ID, "imported: ", c.last); err == nil {
			im.report.Events += 2
		}
	}
	im.report.Runs = append(im.report.Runs, done)
	return err
}
