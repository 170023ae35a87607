package request

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

// NoRun, as a run's id, means to record outside any run.
const NoRun = "none"

// Session carries out requests for one client. It is safe for concurrent use.
type Session struct {
	Ledger *ledger.Ledger
	Memory *memory.Memory // the ledger's; only remember needs it
	// Run is the run for requests that name none. Without it they go to the one
	// open run that this session started, or else to the only open run.
	Run ledger.ID

	mu      sync.Mutex
	started []ledger.ID
}

// call is a request on its way to the ledger.
type call struct {
	*Request
	ledger.Recorder
	session *Session
	graph   *fold.Graph
	actor   ledger.Actor
	reply   Reply
}

// Do carries out a request. When it returns nil, the record is durable.
func (s *Session) Do(ctx context.Context, r *Request) (Reply, error) {
	c := &call{Request: r, Recorder: s.Ledger.Recorder, session: s}
	var err error
	if c.actor, err = optionalActor(r.Actor); err != nil {
		return Reply{}, err
	} else if c.graph, err = s.Ledger.Graph(ctx); err != nil {
		return Reply{}, err
	}
	if r.Type.Name != RunStart && r.Type.Name != RunFinish {
		if c.Recorder, err = s.recorder(ctx, c.graph, r.Run); err != nil {
			return Reply{}, err
		}
	}
	if c.actor != (ledger.Actor{}) {
		c.Recorder = c.As(c.actor)
	}
	c.reply.ID, err = r.Type.do(ctx, c)
	return c.reply, err
}

// Recorder returns what records in the session's run.
func (s *Session) Recorder(ctx context.Context) (ledger.Recorder, error) {
	g, err := s.Ledger.Graph(ctx)
	if err != nil {
		return ledger.Recorder{}, err
	}
	return s.recorder(ctx, g, "")
}

func (s *Session) recorder(ctx context.Context, g *fold.Graph, named ledger.ID) (ledger.Recorder, error) {
	id, err := s.pick(g, named)
	if err != nil || id == "" {
		return s.Ledger.Recorder, err
	}
	run, err := s.Ledger.ResumeRun(ctx, id)
	if err != nil {
		return ledger.Recorder{}, err
	}
	return run.Recorder, nil
}

// pick returns the run to write in, or the empty id for none.
func (s *Session) pick(g *fold.Graph, named ledger.ID) (ledger.ID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = slices.DeleteFunc(s.started, func(id ledger.ID) bool {
		run, _ := g.Run(id)
		return run.Finished != nil
	})
	if named == "" && len(s.started) == 1 {
		return s.started[0], nil
	}
	if id := cmp.Or(named, s.Run); id != "" {
		if _, exists := g.Run(id); id == NoRun && !exists {
			return "", nil
		}
		return id, nil
	}
	var open []string
	var last ledger.ID
	for run := range g.OpenRuns() {
		if last = run.ID; len(open) == 20 {
			open = append(open, "  and more: see `foldlog runs --open`")
			break
		}
		open = append(open, fmt.Sprintf("  %s  %s", plain.Line(string(run.ID)), plain.Clip(plain.Line(run.Task), 70)))
	}
	if len(open) > 1 {
		return "", fmt.Errorf("%w: several runs are open; name one with --run, $FOLDLOG_RUN or the key run (%q is outside them all):\n%s",
			ledger.ErrConflict, NoRun, strings.Join(open, "\n"))
	}
	return last, nil
}

func optionalActor(text string) (ledger.Actor, error) {
	if text == "" {
		return ledger.Actor{}, nil
	}
	return eventlog.ParseActor(text)
}

func startRun(ctx context.Context, c *call) (ledger.ID, error) {
	run, err := c.StartRun(ctx, ledger.RunSpec{ID: c.ID, Task: c.Task, Goal: c.Goal, Metadata: c.Metadata})
	if err != nil {
		return "", err
	}
	s := c.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.started, run.ID()) {
		s.started = append(s.started, run.ID())
	}
	return run.ID(), nil
}

func finishRun(ctx context.Context, c *call) (ledger.ID, error) {
	id, err := c.session.pick(c.graph, cmp.Or(c.ID, c.Run))
	if err != nil {
		return "", err
	}
	for last := range c.graph.FinishedRuns() { // the same command again, after its commit failed
		if id == "" && last.Outcome == c.Outcome {
			id = last.ID
		}
		break
	}
	if id == "" {
		return "", fmt.Errorf("open run %w; start one with `foldlog run start`", ledger.ErrNotFound)
	}
	run, err := c.session.Ledger.ResumeRun(ctx, id)
	if err != nil {
		return "", err
	}
	if c.actor != (ledger.Actor{}) {
		run.Recorder = run.As(c.actor)
	}
	c.reply.Commit, err = run.FinishWith(ctx, ledger.Ending{Outcome: c.Outcome, Include: c.session.Paths(c.Include), Metadata: c.Metadata})
	return id, err
}

// Paths reads paths as git does: from the working folder if that is inside the
// repo, and otherwise from the repo's top, or failing that from where we are.
func (s *Session) Paths(paths []string) []string {
	repo, resolved := s.Ledger.Repo(), slices.Clone(paths)
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil && repo != nil {
			if inside, err := filepath.Rel(repo.Dir(), absolute); err == nil && filepath.IsLocal(inside) && (exists(absolute) || !exists(filepath.Join(repo.Dir(), path))) {
				resolved[i] = absolute
			}
		}
	}
	return resolved
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
