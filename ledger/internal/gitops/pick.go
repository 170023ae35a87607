package gitops

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/state"
	"github.com/foldlog/foldlog/ledger/internal/step"
)

// picker chooses the incoming lines that a merge takes.
type picker struct {
	ours, theirs *fold.Graph
	lines        []*incomingLine
	byID         map[string][]*incomingLine // by event, fact or run id; a pair is under both its ids
	queue        []*incomingLine
	sharedFacts  []string
}

type incomingLine struct {
	text        []byte
	fact, taken bool
	needs       []string // ids of events, runs, nodes or facts
}

func newPicker(ours, theirs *fold.Graph, in *storeapi.Incoming) *picker {
	p := &picker{ours: ours, theirs: theirs, byID: map[string][]*incomingLine{}, sharedFacts: in.SharedFacts}
	var parser envelope.Parser
	var e envelope.Event
	for text := range bytes.Lines(in.Events) {
		parser.Reset()
		if parser.Parse(text, &e) == nil && string(e.Kind) != forkCreated {
			p.addEvent(text, &e)
		}
	}
	for text := range bytes.Lines(in.Facts) {
		if rawjson.Validate(bytes.TrimSpace(text), envelope.MaxDepth) == nil {
			p.addFact(text)
		}
	}
	delete(p.byID, "")
	return p
}

func (p *picker) add(line *incomingLine, ids []string) {
	p.lines = append(p.lines, line)
	for _, id := range ids {
		p.byID[id] = append(p.byID[id], line)
	}
}

func (p *picker) addEvent(text []byte, e *envelope.Event) {
	origin, _ := p.theirs.Event(string(e.ID))
	// A run comes whole, so that no run is left open here that has finished there.
	ids := []string{string(e.ID), string(origin.RunID)}
	needs := []string{string(e.Cause), string(origin.RunID)}
	for _, op := range e.Ops {
		revision, parent := state.Names(op)
		ids = append(ids, revision)
		needs = append(needs, string(op.ID), string(op.To), parent)
		bodies, bases := step.Names(op.Data)
		ids, needs = append(ids, bodies...), append(needs, bases...)
	}
	if e.IsOps() {
		ids = append(ids, string(e.Cause))
	}
	p.add(&incomingLine{text: text, needs: needs}, ids)
}

func (p *picker) addFact(text []byte) {
	fact := bytes.TrimSpace(text)
	id, _ := rawjson.Text(fact, "id")
	superseded, _ := rawjson.Text(fact, "supersedes")
	ids, needs := []string{id}, []string{superseded}
	for _, source := range rawjson.Members(rawjson.Member(fact, "derived_from")) {
		if rawjson.IsString(source) {
			name, _ := rawjson.Unquote(source)
			needs = append(needs, string(name))
		}
	}
	// A relation needs its ends: facts by their ids, or entities by their keys.
	for _, key := range [...]string{"from", "to"} {
		if end, ok := rawjson.Text(rawjson.Member(fact, "relation"), key); ok {
			needs = append(needs, end, "entity "+end)
		}
	}
	if key, ok := rawjson.Text(rawjson.Member(fact, "entity"), "id"); ok {
		ids = append(ids, "entity "+key)
	}
	p.add(&incomingLine{text: text, fact: true, needs: needs}, ids)
}

// choose takes the given ids and all that they need, or with none everything.
func (p *picker) choose(only []string) error {
	for _, line := range p.lines {
		line.taken = len(only) == 0
	}
	for _, id := range only {
		_, isNode := p.theirs.Kind(fold.ID(id))
		_, isEvent := p.theirs.Event(id)
		if !isNode && !isEvent && p.byID[id] == nil && !slices.Contains(p.sharedFacts, id) {
			return fmt.Errorf("run, node or fact %q %w on that branch", id, eventlog.ErrNotFound)
		}
		p.take(id)
	}
	for ; len(p.queue) > 0; p.queue = p.queue[1:] {
		for _, id := range p.queue[0].needs {
			if _, have := p.ours.Kind(fold.ID(id)); !have {
				p.take(id)
			}
		}
	}
	return nil
}

// take takes the lines under an id, and if it is a node's, the event that made it.
func (p *picker) take(id string) {
	origin, _ := p.theirs.Origin(fold.ID(id))
	for _, lines := range [...][]*incomingLine{p.byID[id], p.byID[origin.EventID]} {
		for _, line := range lines {
			if !line.taken {
				line.taken = true
				p.queue = append(p.queue, line)
			}
		}
	}
}

// taken returns the chosen lines, in their order.
func (p *picker) taken() (events, facts []byte) {
	for _, line := range p.lines {
		if line.taken && line.fact {
			facts = append(facts, line.text...)
		} else if line.taken {
			events = append(events, line.text...)
		}
	}
	return events, facts
}
