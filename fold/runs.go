package fold

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Run is a unit of work as its start and finish events tell it. Other runtimes
// may record those without changing the run's node.
type Run struct {
	ID       ID              `json:"id"`
	Task     string          `json:"task"`
	Goal     ID              `json:"goal"`    // empty if it serves none
	Outcome  string          `json:"outcome"` // empty while it is open
	Metadata json.RawMessage `json:"metadata"`
	Started  Origin          `json:"started"`
	Finished *Origin         `json:"finished"` // nil while it is open
}

// mark returns a run's newest start or finish within the graph's limit.
func (g *Graph) mark(run uint32) uint32 { return g.newestMark(run, index.Marks) }

// lastMark returns the newest start, or the newest finish, of any run.
func (g *Graph) lastMark(kind string) uint32 { return g.newestMark(g.find(ID(kind)), index.Events) }

func (g *Graph) newestMark(name uint32, list index.List) uint32 {
	i := g.t.Head(name, list)
	for g.t.Mark(i).Event > g.limit.Events {
		i = g.t.Previous(list, i)
	}
	return i
}

// Run returns a run, and whether the log starts or finishes one with that id.
func (g *Graph) Run(id ID) (Run, bool) {
	run := read(g, func() Run { return g.run(g.find(id)) })
	return g.withGoal(run), run.Started.Seq != 0
}

// RequireRun returns a run, or an [eventlog.ErrNotFound] that suggests similar ids.
func (g *Graph) RequireRun(id ID) (Run, error) {
	if run, ok := g.Run(id); ok {
		return run, nil
	}
	return Run{}, g.notFound("run", id)
}

func (g *Graph) run(name uint32) Run {
	run := Run{ID: ID(g.text(name)), Metadata: json.RawMessage("{}")}
	for i := g.mark(name); i != 0; i = g.t.Mark(i).PrevRun {
		payload := g.t.MarkPayload(i)
		metadata := rawjson.Member(payload, "metadata")
		if rawjson.IsObject(metadata) {
			run.Metadata = rawjson.Clean(rawjson.Merge(metadata, run.Metadata))
		}
		run.Started = g.origin(g.t.Mark(i).Event)
		if run.Started.Kind == envelope.RunStarted {
			run.Task, _ = rawjson.Text(payload, "task")
			break
		}
		if run.Finished == nil {
			run.Finished = new(run.Started)
			run.Outcome, _ = rawjson.Text(payload, "outcome")
		}
	}
	for _, i := range g.t.liveRelations(name, index.Out, g.limit.Ops) {
		op := g.t.Op(i)
		if run.Goal == "" && g.text(op.Label) == Serves {
			run.Goal = ID(g.text(op.To))
		}
	}
	return run
}

// Runs yields every run, the last started first.
func (g *Graph) Runs() iter.Seq[Run] {
	return g.marked(envelope.RunStarted, func(run Run) int { return run.Started.Seq })
}

// FinishedRuns yields the finished runs, the last finished first.
func (g *Graph) FinishedRuns() iter.Seq[Run] {
	return g.marked(envelope.RunFinished, func(run Run) int {
		if run.Finished == nil {
			return 0
		}
		return run.Finished.Seq
	})
}

// marked yields a run for each start, or each finish, that no later one of the same run has overridden.
func (g *Graph) marked(kind string, counts func(Run) int) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for next := read(g, func() uint32 { return g.lastMark(kind) }); next != 0; {
			var seq int
			run := read(g, func() Run {
				mark := g.t.Mark(next)
				seq, next = int(mark.Event), mark.PrevKind
				return g.run(g.t.Event(mark.Event).Run)
			})
			if counts(run) == seq && !yield(g.withGoal(run)) {
				return
			}
		}
	}
}

// OpenRuns yields the runs that have started and not finished, oldest first.
func (g *Graph) OpenRuns() iter.Seq[Run] {
	open := g.totals().Open
	return each(g, func() []uint32 { return open }, g.run)
}

// Made yields the ids of the nodes that a run created, in log order.
func (g *Graph) Made(run ID) iter.Seq[ID] {
	made := func() []uint32 { return madeIn[uint32](g.t.Index, g.find(run), g.limit.Ops) }
	return each(g, made, func(name uint32) ID { return ID(g.text(name)) })
}

// madeIn lists the names on a run's Made list up to the op numbered limit. Only a node's first creation is on one.
func madeIn[Name ~uint32](in records, run, limit uint32) (nodes []Name) {
	for i := in.Head(run, index.Made); i != 0; {
		op := in.Op(i)
		if i <= limit && op.Node != run {
			nodes = append(nodes, Name(op.Node))
		}
		i = op.PrevRun
	}
	slices.Reverse(nodes)
	return nodes
}
