package fold

import (
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold/internal/index"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/survey"
)

func init() {
	survey.Of = func(graph survey.Folded) survey.Graph {
		g := graph.(*Graph)
		return &surveyor{g: g, r: index.Reader{Index: g.t.Index}}
	}
}

// surveyor reads a graph's tables through a reader of its own. Each exported method takes the
// read lock, and none holds it while the caller's loop body runs.
type surveyor struct {
	g *Graph
	r index.Reader
}

func (s *surveyor) Find(text string) survey.Ref {
	return read(s.g, func() survey.Ref { return survey.Ref(s.g.find(ID(text))) })
}

func (s *surveyor) Text(ref survey.Ref) string {
	return read(s.g, func() string { return string(s.r.Name(uint32(ref))) })
}

func (s *surveyor) Node(ref survey.Ref) survey.Node {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	return s.node(uint32(ref))
}

func (s *surveyor) node(name uint32) survey.Node {
	for change := s.r.Head(name, index.Changes); change != 0; {
		op := s.r.Op(change)
		if change <= s.g.limit.Ops {
			return survey.Node{
				Ref: survey.Ref(name), Kind: survey.Ref(op.Label), Creation: op.To, Change: change,
				Status: string(statusOf(&s.r, change, op.Status)),
				Stale:  op.Flags&flagStale != 0, Tombstoned: op.Flags&flagTombstoned != 0,
			}
		}
		change = op.Prev
	}
	return survey.Node{Ref: survey.Ref(name), Kind: survey.Absent}
}

func (s *surveyor) Props(node survey.Node) []byte {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	return props(&s.r, node.Change)
}

func (s *surveyor) Recent(node survey.Node) iter.Seq[survey.Change] {
	return func(yield func(survey.Change) bool) {
		for i := node.Change; i != 0; {
			if !yield(read(s.g, func() survey.Change {
				op := s.r.Op(i)
				change := survey.Change{Op: i, Creates: op.To == i, Data: dataOf(&s.r, i)}
				i = op.Prev
				return change
			})) {
				return
			}
		}
	}
}

// Newest goes down the lists of all the kinds together, so that it passes over the tables once.
func (s *surveyor) Newest(kinds ...survey.Ref) iter.Seq[survey.Node] {
	return func(yield func(survey.Node) bool) {
		next := make([]uint32, len(kinds))
		for i, kind := range kinds {
			next[i] = read(s.g, func() uint32 { return s.r.Head(uint32(kind), index.OfKind) })
		}
		for {
			node := s.nextOfKinds(next)
			if node.Ref == 0 || !yield(node) {
				return
			}
		}
	}
}

// nextOfKinds takes the newest node off some OfKind lists, which are given by their next creations.
func (s *surveyor) nextOfKinds(next []uint32) survey.Node {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	for i := slices.Max(next); i != 0; i = slices.Max(next) {
		op := s.r.Op(i)
		next[slices.Index(next, i)] = op.PrevTo
		if i > s.g.limit.Ops {
			continue
		}
		if node := s.node(op.Node); node.Creation == i {
			return node
		}
	}
	return survey.Node{}
}

func (s *surveyor) Touched(after int) (nodes []survey.Ref) {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	seen := make([]bool, s.g.limit.Names+1)
	for i := s.g.firstOpAfter(after); i <= s.g.limit.Ops; i++ {
		op := s.r.Op(i)
		if !envelope.OpType(op.Type).IsRelation() && !seen[op.Node] {
			nodes, seen[op.Node] = append(nodes, survey.Ref(op.Node)), true
		}
	}
	return nodes
}

func (s *surveyor) Changed(after int) []bool {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	changed := make([]bool, s.g.limit.Names+1)
	for i := s.g.firstOpAfter(after); i <= s.g.limit.Ops; i++ {
		op := s.r.Op(i)
		changed[op.Node] = true
		if envelope.OpType(op.Type).IsRelation() {
			changed[op.To] = true
		}
	}
	return changed
}

func (s *surveyor) In(ref survey.Ref, list []survey.Edge) []survey.Edge {
	return s.edges(ref, index.In, list)
}

func (s *surveyor) Out(ref survey.Ref, list []survey.Edge) []survey.Edge {
	return s.edges(ref, index.Out, list)
}

func (s *surveyor) edges(ref survey.Ref, side index.List, list []survey.Edge) []survey.Edge {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	start, live := len(list), liveOn(&s.r, uint32(ref), side, s.g.limit.Ops)
	for live.next() {
		list = append(list, live.edge())
	}
	slices.Reverse(list[start:])
	return list
}

func (s *surveyor) Sources(ref survey.Ref) iter.Seq2[survey.Edge, survey.Node] {
	return func(yield func(survey.Edge, survey.Node) bool) {
		live := read(s.g, func() liveList { return liveOn(&s.r, uint32(ref), index.In, s.g.limit.Ops) })
		for read(s.g, live.next) {
			if !yield(live.edge(), s.Node(survey.Ref(live.op.Node))) {
				return
			}
		}
	}
}

func (l *liveList) edge() survey.Edge {
	other := l.op.To
	if l.list == index.In {
		other = l.op.Node
	}
	return survey.Edge{Rel: survey.Ref(l.op.Label), Other: survey.Ref(other), Op: l.number}
}

func (s *surveyor) EdgeProps(edge survey.Edge) []byte {
	return read(s.g, func() []byte { return s.r.OpData(edge.Op) })
}

func (s *surveyor) Origin(ref survey.Ref) survey.Event {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	first := s.r.Head(uint32(ref), index.First)
	if first == 0 || first > s.g.limit.Ops {
		return survey.Event{}
	}
	return s.event(s.g.eventBehind(&s.r, first))
}

func (s *surveyor) OriginOfOp(op uint32) survey.Event {
	return read(s.g, func() survey.Event { return s.event(s.g.eventBehind(&s.r, op)) })
}

func (s *surveyor) EventAt(seq int) survey.Event {
	return read(s.g, func() survey.Event { return s.event(uint32(seq)) })
}

func (s *surveyor) event(i uint32) survey.Event {
	e := s.r.Event(i)
	return survey.Event{Seq: int(i), TimeMS: e.Time, Run: survey.Ref(e.Run)}
}

// Runs reads the marks alone. Each tells the one before it on its run's list what has followed.
func (s *surveyor) Runs() iter.Seq[survey.Run] {
	return func(yield func(survey.Run) bool) {
		type followed struct{ byAny, byStart bool }
		later := make([]followed, s.g.limit.Marks+1)
		batch := make([]survey.Run, 0, 256) // for each taking of the lock
		for i := s.g.limit.Marks; i != 0; batch = batch[:0] {
			s.g.t.mu.RLock()
			for ; i != 0 && len(batch) < cap(batch); i-- {
				mark := s.r.Mark(i)
				if mark.Event > s.g.limit.Events {
					continue
				}
				later[mark.PrevRun] = followed{byAny: true, byStart: mark.Starts || later[i].byStart}
				if mark.Starts && !later[i].byStart {
					batch = append(batch, survey.Run{Seq: int(mark.Event), Open: !later[i].byAny})
				}
			}
			s.g.t.mu.RUnlock()
			for _, run := range batch {
				if !yield(run) {
					return
				}
			}
		}
	}
}

func (s *surveyor) Run(ref survey.Ref) (run survey.Run) {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	for i := s.r.Head(uint32(ref), index.Marks); i != 0; {
		mark := s.r.Mark(i)
		i = mark.PrevRun
		if mark.Event > s.g.limit.Events {
			continue
		}
		run = survey.Run{Seq: int(mark.Event), Open: mark.Starts && run.Seq == 0}
		if mark.Starts {
			break
		}
	}
	return run
}

func (s *surveyor) Goal(run survey.Ref) string {
	serves := s.Find(Serves)
	for _, edge := range s.Out(run, nil) {
		if edge.Rel == serves {
			return s.Text(edge.Other)
		}
	}
	if s.g.goals == nil || s.Run(run).Open || len(s.g.goals()) == 0 {
		return ""
	}
	return string(s.g.goals()[ID(s.Text(run))])
}

func (s *surveyor) Made(run survey.Ref) []survey.Ref {
	s.g.t.mu.RLock()
	defer s.g.t.mu.RUnlock()
	return madeIn[survey.Ref](&s.r, uint32(run), s.g.limit.Ops)
}

func (s *surveyor) Keep(version uint32, parts func() [][]byte) {
	g := s.g
	if g.t.Keeps(g.limit.Events) && g.Err() == nil {
		of := index.KeptOf{Version: version, Events: g.limit.Events, Checksum: g.Checksum()}
		_ = g.t.Keep(index.Kept{KeptOf: of, Parts: parts()}) // a reader that cannot write still works
	}
}

func (s *surveyor) Kept(version uint32) (parts [][]byte, events int) {
	kept, ok := s.g.t.Kept(func(of index.KeptOf) bool {
		return of.Version == version && of.Events <= s.g.limit.Events && s.g.Prefix(int(of.Events)).Checksum() == of.Checksum
	})
	if !ok {
		return nil, 0
	}
	return kept.Parts, int(kept.Events)
}
