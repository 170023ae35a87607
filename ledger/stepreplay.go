package ledger

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/step"
)

// wentLive is the prop in which a run says at which step a fork stopped replaying it.
const wentLive = "went_live"

// recording is the log that a fork was made from.
type recording struct {
	fork   string // the id of the event that made the fork
	graph  *fold.Graph
	bodies *step.Bodies
	until  int64 // the time of the fork: what the source did later is not its past
}

// past finds the recording of a fork, and keeps it.
type past struct {
	inMemory *recording
	mu       sync.Mutex
	branch   *recording
}

// recordingFor returns what a run's steps are replayed from, or nil if they are live.
func (l *Ledger) recordingFor(ctx context.Context, run ID) (*recording, error) {
	if l.Repo() == nil {
		return l.past.inMemory, nil
	}
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	fork, forked := g.Forked()
	if !forked || isLive(g, run, fork.EventID) {
		return nil, nil
	}
	l.past.mu.Lock()
	defer l.past.mu.Unlock()
	if l.past.branch == nil || l.past.branch.fork != fork.EventID {
		l.past.branch, err = l.readSource(ctx, fork)
	}
	return l.past.branch, err
}

func isLive(g *fold.Graph, run ID, fork string) bool {
	node, _ := g.Node(run)
	return node.Text(wentLive, "fork") == fork
}

// readSource folds the branch that a fork was made from. If that is gone, the recording has no graph.
func (l *Ledger) readSource(ctx context.Context, fork fold.Origin) (*recording, error) {
	source := &recording{fork: fork.EventID, until: fork.TimeMS}
	var branch string
	for e, err := range eventlog.Scan(ctx, l.store, fork.Segment) {
		if err != nil {
			return nil, err
		}
		if e.ID == fork.EventID && rawjson.IsObject(e.Payload) {
			branch, _ = rawjson.Text(e.Payload, "from_branch")
			break
		}
	}
	log, err := l.Repo().ReadBranch(branch)
	if errors.Is(err, ErrNotFound) {
		l.warn(fmt.Sprintf("this branch was forked from %q, which is not here, so no step is replayed", branch))
		return source, nil
	}
	if err != nil {
		return nil, err
	}
	// A body is checked against its hash, so its file need not be.
	source.bodies = &step.Bodies{Content: func(a Artifact) ([]byte, error) { return log.(eventlog.ContentReader).ReadFile(a.URI) }}
	source.graph, err = fold.Log(ctx, log)
	if err != nil {
		return nil, err
	}
	return source, nil
}

// replays reports whether the source had this run, and the fork has not left it yet.
func (s *starting) replays() bool {
	if s.source == nil || s.source.graph == nil || isLive(s.t.Graph, s.by.Run, s.source.fork) {
		return false
	}
	run, had := s.source.graph.Run(s.by.Run)
	return had && run.Started.TimeMS <= s.source.until
}

// recorded returns how this very step ended in a fork's source, or nil if it has to be run.
func (s *starting) recorded() (*ending, error) {
	if !s.replays() {
		return nil, nil
	}
	g := s.source.graph
	node, exists := lastAttempt(g, s.by.Run, s.spec.Key)
	origin, _ := g.Origin(node.ID)
	had, _ := StepOf(node.Node)
	if !exists || origin.TimeMS > s.source.until || had.Key != s.spec.Key || !had.replayable() {
		return nil, nil
	}
	had, err := readStep(s.source.bodies, g, node.Node)
	if err != nil || s.differenceFrom(g, had) != "" {
		return nil, err
	}
	end := &ending{replayed: true}
	switch node.Kind {
	case fold.KindModelCall:
		end.Usage.Cost = new(0.0)
	case fold.KindEval:
		eval, _ := fold.Get[fold.Eval](g, node.ID)
		end.Status, end.Score = node.Status(), eval.Score
	default:
		if node.Text("success") == "false" {
			end.Status = Failed
		}
	}
	end.output, err = step.Parse(step.Output, had.Output)
	return end, err
}

// goLive notes that a fork has left its source. The later steps of the run are
// then run even if their input is the same, as the world they meet may not be.
func (s *starting) goLive() error {
	_, hasNode := s.t.Graph.Kind(s.by.Run)
	if !s.replays() || !hasNode {
		return nil
	}
	note := rawjson.Object{}.Raw(wentLive, rawjson.Object{}.Text("fork", s.source.fork).Text("step", s.spec.Key))
	return s.t.Record(s.by, record.Pair{Ops: []envelope.Op{record.Update(s.by.Run, note)}, Bookkeeping: true})
}
