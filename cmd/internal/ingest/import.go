package ingest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// batchSteps share one fsync, and are few enough that a hook does not wait long for the lock.
	batchSteps = 256
	// liveWithin is how lately a conversation must have moved for its run to be left to the hooks.
	liveWithin = time.Hour
)

// Report says what an import did.
type Report struct {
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
	// copies filters out the steps that were copied from another conversation.
	copies copies
}

type importer struct {
	ledger  *ledger.Ledger
	source  Source
	report  Report
	pending []steps.Step
	all     []*imported
}

// Import records what is new among the steps that read passes to visit, and closes their runs.
// If it fails part way, what it recorded stays, and importing again goes on from there.
func Import(ctx context.Context, l *ledger.Ledger, source Source, read func(visit func(steps.Step) error) error) (Report, error) {
	im := &importer{ledger: l, source: source, report: Report{Runs: []ImportedRun{}, Added: map[string]int{}}}
	err := read(func(step steps.Step) error {
		im.pending = append(im.pending, step)
		if len(im.pending) < batchSteps {
			return nil
		}
		return im.flush(ctx)
	})
	err = cmp.Or(err, im.flush(ctx))
	for _, c := range im.all {
		if err == nil {
			err = im.close(ctx, c)
		}
	}
	if err == nil && l.Repo() != nil && im.report.Events > 0 && !slices.ContainsFunc(im.report.Runs, func(run ImportedRun) bool { return run.Open || run.Commit != "" }) {
		_, err = l.Commit(ctx) // what was added to runs that had already finished
	}
	return im.report, err
}

// batch runs f in a batch, and counts what it adds.
func (im *importer) batch(ctx context.Context, f func(ctx context.Context) error) error {
	var before, g *fold.Graph
	err := batch(ctx, im.ledger, func(ctx context.Context) error {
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
	pending := im.pending
	im.pending = im.pending[:0]
	if len(pending) == 0 {
		return nil
	}
	return im.batch(ctx, func(ctx context.Context) error {
		for _, step := range pending {
			c := im.conversation(step.Session)
			if step.Subagent != "" && step.Subagent != step.Session && c.recordedApart(c.graph(ctx), step.Subagent) {
				continue
			}
			if err := im.apply(ctx, c, c.copies.sift(c.graph(ctx), step)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (im *importer) apply(ctx context.Context, c *imported, own []steps.Step) error {
	for _, step := range own {
		if err := im.tolerate(c.apply(ctx, step)); err != nil {
			return err
		}
	}
	return nil
}

// tolerate counts the refusal of one step, which must not cost the rest.
func (im *importer) tolerate(err error) error {
	refusals := []error{ledger.ErrDenied, ledger.ErrInvalid, ledger.ErrSecret, ledger.ErrExists, ledger.ErrConflict}
	if !slices.ContainsFunc(refusals, func(kind error) bool { return errors.Is(err, kind) }) {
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
	c := &imported{conversation: *newConversation(im.ledger, im.source, session, viaImport), said: map[ledger.ID]int{}}
	c.copies.own = c.key
	im.all = append(im.all, c)
	return c
}

// recordedApart reports a subagent that an older version took for a conversation of its own.
func (c *imported) recordedApart(g *fold.Graph, subagent string) bool {
	_, exists := g.Run(ledger.ID("run_" + keyOf(c.source, subagent)))
	return exists
}

func (c *imported) apply(ctx context.Context, step steps.Step) error {
	c.begin(step)
	if step.Time.After(c.last) {
		c.last = step.Time
	}
	switch step.Kind {
	case steps.Prompt:
		c.said[c.taskID(1)]++
		return c.prompt(ctx, c.taskID(c.said[c.taskID(1)]), c.metadata())
	case steps.TurnEnd:
		return c.endTurn(ctx, step.Outcome, step.Text)
	}
	return c.work(ctx)
}

func (im *importer) close(ctx context.Context, c *imported) (err error) {
	var run fold.Run
	live := false
	err = im.batch(ctx, func(ctx context.Context) error {
		if err := im.apply(ctx, c, c.copies.rest(c.graph(ctx))); err != nil {
			return err
		}
		_, run = c.run(c.graph(ctx))
		live = run.Finished == nil && metadataOf(run, "via") == viaHook && time.Since(c.last) < liveWithin
		if live || run.Finished != nil {
			return nil
		}
		c.recall(c.graph(ctx)) // the hooks may have seen a later turn than the file holds
		c.step = steps.Step{Time: c.last}
		return im.tolerate(c.endTurn(ctx, steps.Unknown, ""))
	})
	if err != nil || run.ID == "" {
		return err
	}
	done := ImportedRun{ID: run.ID, Session: c.session, Open: live}
	if run.Finished == nil && !live {
		if c.last.Before(run.Started.Time()) {
			c.last = time.Time{}
		}
		done.Commit, err = finish(ctx, im.ledger, run.ID, "imported: ", c.last)
		if err == nil {
			im.report.Events += 2 // the event and its ops
		}
	}
	im.report.Runs = append(im.report.Runs, done)
	return err
}
