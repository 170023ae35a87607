package service

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

type finishRun struct {
	// A model must name its run: left out, that means the only open one, which may be anyone's.
	ID       ledger.ID       `key:"id,model-required" model:"the run, as start_run returned it" help:"the run"`
	Outcome  string          `key:"outcome,required" model:"how it ended, in one line that a later conversation can use" help:"how it ended"`
	Metadata json.RawMessage `key:"metadata" model:"more to keep with it, as an object" help:"more to keep with it, as <JSON>"`
	Include  []string        `key:"include,git" model:"skills to commit with it, such as skills/export, from the agent repo's top" closed:"only a run's commit in an agent's git repo takes files" help:"a file or folder to commit with it (<PATH>)"`
	Sync     bool            `key:"sync,git" help:"then sync with the remote; the commit may be replayed under another name"`
}

func (finishRun) about() About {
	return About{Usage: "run finish [ID]", Help: "Finish a run and print its commit", Example: "--outcome promoted --include skills/export", Caller: Model, needs: needsLedger}
}

func (r finishRun) do(ctx context.Context, c *call) (Reply, error) {
	include, err := c.includable(r.Include)
	if err != nil {
		return Reply{}, err
	}
	run, err := r.resume(ctx, c)
	if err != nil {
		return Reply{}, err
	}
	run.Recorder = c.asActor(run.Recorder)
	commit, err := run.FinishWith(ctx, ledger.Ending{Outcome: r.Outcome, Include: include, Metadata: r.Metadata})
	if err != nil || !r.Sync || commit == "" {
		return Reply{ID: run.ID(), Commit: commit}, err
	}
	_, unsynced := syncRepo{}.do(ctx, c)
	replayed, err := c.ledger.Repo().RunCommits(ctx, string(run.ID()))
	if unsynced != nil {
		err = fmt.Errorf("the run is finished and committed, but not synced: %w", unsynced)
	}
	return Reply{ID: run.ID(), Commit: cmp.Or(replayed[string(run.ID())], commit)}, partial(err)
}

// resume finds the run. With none open, the same outcome means the last run again, as after its commit failed.
func (r finishRun) resume(ctx context.Context, c *call) (*ledger.Run, error) {
	g, err := c.Graph(ctx)
	if err != nil {
		return nil, err
	}
	id, err := c.pickRun(g, cmp.Or(r.ID, c.scope.Run))
	if err != nil {
		return nil, err
	}
	if last := lastFinished(g); id == "" && last != nil && last.Outcome == r.Outcome {
		id = last.ID
	}
	if id == "" {
		return nil, remedy.Run(fmt.Errorf("open run %w", ledger.ErrNotFound), "start one", "foldlog", "run", "start")
	}
	return c.ledger.ResumeRun(ctx, id)
}

func lastFinished(g *fold.Graph) *fold.Run {
	for run := range g.FinishedRuns() {
		return &run
	}
	return nil
}

func (finishRun) print(out *screen.Screen, r Reply) {
	if r.Commit != "" {
		out.Line("%s", r.Commit)
	}
}
