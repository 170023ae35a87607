package service

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/ledger"
)

type startRun struct {
	Task string    `key:"task,required" model:"" help:"what the run is to do"`
	Goal ledger.ID `key:"goal" model:"" help:"the <ID> of the goal that it serves"`
	created
}

func (startRun) about() About {
	return About{Usage: "run start", Help: "Start a run and print its id", Example: `--task "fix the time-out" --goal "$goal"`, Caller: Model, needs: needsLedger}
}

func (r startRun) do(ctx context.Context, c *call) (Reply, error) {
	run, err := c.recorder.StartRun(ctx, ledger.RunSpec{ID: r.ID, Task: r.Task, Goal: r.Goal, Metadata: r.Metadata})
	if errors.Is(err, ledger.ErrExists) && c.Caller == Stream && r.hasFinished(ctx, c) {
		return Reply{ID: r.ID}, partial(err) // so that a loop that starts over can tell that this is its own run
	}
	if err != nil {
		return Reply{}, err
	}
	c.noteStarted(run.ID())
	return Reply{ID: run.ID()}, nil
}

func (r startRun) hasFinished(ctx context.Context, c *call) bool {
	g, err := c.Graph(ctx)
	if err != nil {
		return false
	}
	run, _ := g.Run(r.ID)
	return run.Finished != nil && run.Task == r.Task && run.Goal == r.Goal
}
