package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// noRun, as a run's id, means to record outside any run.
const noRun = "none"

// call is one request at work, with what its operation needs.
type call struct {
	*Service
	graph *fold.Graph
	// moment is the time that a read is as of, or zero for now. The memory is then that of the moment.
	moment time.Time
	memory *memory.Memory
	// recorder writes as the call's actor, and in its run if the operation needs one.
	recorder ledger.Recorder
	actor    ledger.Actor // zero unless the call names one
	learned  bool         // it may have written to the memory
	synced   bool         // it has done its own syncing
}

func (s *Service) begin(ctx context.Context, about About) (c *call, err error) {
	c = &call{Service: s}
	if about.redacts {
		s.Redact = true
	}
	fetchesFirst := about.Reads && about.git == needsRepo && s.Sync
	if about.needs == needsNothing && !fetchesFirst {
		return c, nil
	}
	if c.actor, err = optionalActor(s.scope.Actor); err != nil {
		return nil, err
	}
	l, err := s.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.checkBranch(ctx); err != nil {
		return nil, err
	}
	if err := c.refresh(ctx, about); err != nil {
		return nil, err
	}
	c.recorder = c.asActor(l.Recorder)
	c.memory = s.memory
	switch {
	case about.needs == needsGraph || s.scope.At != "":
		err = c.rewind(ctx)
	case about.needs == needsRun:
		err = c.joinRun(ctx)
	}
	return c, err
}

func optionalActor(text string) (ledger.Actor, error) {
	if text == "" {
		return ledger.Actor{}, nil
	}
	return eventlog.ParseActor(text)
}

func (c *call) asActor(r ledger.Recorder) ledger.Recorder {
	if c.actor == (ledger.Actor{}) {
		return r
	}
	return r.As(c.actor)
}

// joinRun reads the graph, and moves the recorder into the run to write in, if there is one.
func (c *call) joinRun(ctx context.Context) (err error) {
	if c.graph, err = c.ledger.Graph(ctx); err != nil {
		return err
	}
	b, batched := ctx.Value(batchKey{}).(*batch)
	if batched && b.runs[c.scope.Run] != nil {
		c.recorder = c.asActor(b.runs[c.scope.Run].Recorder)
		return nil
	}
	id, err := c.pickRun(c.graph, c.scope.Run)
	if err != nil || id == "" {
		return err
	}
	run, err := c.ledger.ResumeRun(ctx, id)
	if err != nil {
		return err
	}
	if batched {
		b.runs[c.scope.Run] = run
	}
	c.recorder = c.asActor(run.Recorder)
	return nil
}

// learner returns the memory, writing through the call's recorder.
func (c *call) learner() *memory.Memory {
	c.learned = true
	return c.memory.In(c.recorder)
}

// pickRun returns the run to write in, or the empty id for none. It is the one
// named; else the one open run that this service started; else the configured one; else the only open run.
func (s *session) pickRun(g *fold.Graph, named ledger.ID) (ledger.ID, error) {
	id := cmp.Or(named, s.ownRun(g), s.Run, ledger.ID(os.Getenv("FOLDLOG_RUN")))
	if id == "" {
		return onlyOpenRun(g)
	}
	if _, exists := g.Run(id); id == noRun && !exists {
		return "", nil
	}
	return id, nil
}

// ownRun returns the open run that this service started, if there is exactly one.
func (s *session) ownRun(g *fold.Graph) ledger.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = slices.DeleteFunc(s.started, func(id ledger.ID) bool {
		run, _ := g.Run(id)
		return run.Finished != nil
	})
	if len(s.started) != 1 {
		return ""
	}
	return s.started[0]
}

func (s *session) noteStarted(run ledger.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.started, run) {
		s.started = append(s.started, run)
	}
}

func onlyOpenRun(g *fold.Graph) (ledger.ID, error) {
	const listed = 20
	var open []fold.Run
	for run := range g.OpenRuns() {
		open = append(open, run)
		if len(open) > listed {
			break
		}
	}
	switch len(open) {
	case 0:
		return "", nil
	case 1:
		return open[0].ID, nil
	}
	var lines strings.Builder
	for _, run := range open[:min(listed, len(open))] {
		fmt.Fprintf(&lines, "\n  %s  %s", plain.Line(string(run.ID)), plain.Clip(plain.Line(run.Task), 70))
	}
	err := fmt.Errorf("%w: several runs are open:%s", ledger.ErrConflict, &lines)
	if len(open) > listed {
		err = remedy.Run(err, "list them all", "foldlog", "runs", "--open")
	}
	err = remedy.Repeat(err, "write in one of them", "run", "ID")
	return "", remedy.Repeat(err, "write outside them all", "run", noRun)
}

// runFilter returns the run that a read keeps to, or the empty id for all.
func (c *call) runFilter() (fold.ID, error) {
	if c.scope.Run == "" {
		return "", nil
	}
	_, err := c.graph.RequireRun(c.scope.Run)
	return c.scope.Run, err
}
