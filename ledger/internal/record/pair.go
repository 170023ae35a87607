// Package record has the parts of a record: its ops, its limits, and the lines
// that it becomes. It takes no lock and writes nothing.
package record

import (
	"bytes"
	"fmt"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/secrets"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Author says who makes a record, and where.
type Author struct {
	Actor   eventlog.Actor
	Run     fold.ID   // empty outside any run
	Trigger string    // the event that a behavior responds to
	At      time.Time // the zero time means now
	Uses    *[]string // the facts that new nodes rest on; a pointer, so that authors compare
	Late    bool      // the run may have finished
}

// Pair is a record before it is checked: a domain event, its ops, or both.
type Pair struct {
	Kind    string // empty for ops alone
	Payload []byte
	Ops     []envelope.Op
	// About is the node whose origin causes this record outside a run.
	About fold.ID
	// Files is the attached content that the record points to.
	Files []storeapi.File
	// Generated is the id of the new node, if the caller did not choose it.
	Generated fold.ID
	Promotion Promotion
	// Vetted holds values that are already known to be strict JSON and free of secrets.
	Vetted [2][]byte
	// Bookkeeping marks what foldlog records for itself, such as an approval request. No gate judges it.
	Bookkeeping bool
	// Revision marks a revision of a state document, which has been scanned, and replaces its node.
	Revision bool
}

// Promotion is what promoting a patch may need beyond its id.
type Promotion struct {
	Reason string
	// Project is the folder in which to check preconditions on commits and
	// files. The default is the worktree that the patch was made in.
	Project string
	// AcceptUnchecked goes ahead although a precondition cannot be checked, and records which.
	AcceptUnchecked bool
}

// NodeCreated is the event of a node whose kind has no event of its own.
const NodeCreated = "node.created"

// Sanitise makes the pair's JSON strict and free of secrets.
func (p *Pair) Sanitise(guard *secrets.Guard) (err error) {
	if err := guard.Name("the event's kind", p.Kind); err != nil {
		return err
	}
	if p.Kind != "" {
		if p.Payload, err = p.sanitised(guard, p.Payload, 1); err != nil {
			return err
		}
	}
	for i := range p.Ops {
		op := &p.Ops[i]
		for _, name := range [...][]byte{op.ID, op.Label, op.To} {
			if err := guard.Name("an id", string(name)); err != nil {
				return err
			}
		}
		if op.Type != envelope.DeleteRelation {
			if op.Data, err = p.sanitised(guard, op.Data, OpLevel); err != nil {
				return err
			}
		}
	}
	return nil
}

// sanitised cleans one value, which lies at the given level of its event.
func (p *Pair) sanitised(guard *secrets.Guard, value []byte, level int) ([]byte, error) {
	if len(value) > MaxEventBytes {
		return nil, TooLarge(len(value))
	}
	if len(value) > 0 && (bytes.Equal(value, p.Vetted[0]) || bytes.Equal(value, p.Vetted[1])) {
		return value, nil
	}
	value, err := rawjson.Strict(value, MaxDepth-level)
	if err != nil {
		return nil, fmt.Errorf("%w record: %w (an event may nest %d levels, its own included)", eventlog.ErrInvalid, err, MaxDepth)
	}
	if p.Revision {
		return value, nil
	}
	return guard.JSON(value)
}

// Cause returns the id of the event that causes the pair: a behavior's trigger,
// or its run's start. Outside a run, where the format wants a cause, it is the
// origin of the node that the pair is about.
func (p *Pair) Cause(g *fold.Graph, by Author) (string, error) {
	switch {
	case p.Kind == envelope.RunStarted || by.Trigger != "":
		return by.Trigger, nil
	case by.Late && Finished(g, by.Run):
		run, _ := g.Run(by.Run)
		return run.Started.EventID, nil
	case by.Run != "":
		return RunStart(g, by.Run)
	case p.Kind == "" || envelope.MayBeRoot([]byte(p.Kind)):
		return "", nil
	case p.About == "":
		err := fmt.Errorf("%w: %s needs a cause: a run, or a link to a node", eventlog.ErrInvalid, p.Kind)
		return "", remedy.Run(err, "start a run", "foldlog", "run", "start", "--task", "TASK")
	}
	origin, ok := g.Origin(p.About)
	if !ok {
		_, err := g.Require(p.About)
		return "", err
	}
	return origin.EventID, nil
}

// Encode returns the pair's lines: its event, and then its ops, caused by that event.
func (p *Pair) Encode(by Author, cause string) (lines []byte, err error) {
	if by.At.UnixMilli() <= 0 { // the format's times are unsigned
		by.At = time.Now()
	}
	e := eventlog.Event{TimeMS: by.At.UnixMilli(), Actor: by.Actor, CausationID: cause, CorrelationID: string(by.Run)}
	add := func(kind string, payload []byte) {
		e.ID, e.Kind, e.Payload = eventlog.NewID("event"), kind, payload
		start := len(lines)
		lines = e.AppendLine(lines)
		if len(lines)-start > MaxEventBytes {
			err = TooLarge(len(lines) - start)
		}
		e.CausationID = e.ID
	}
	lines = make([]byte, 0, 2*len(p.Payload)+1024)
	if p.Kind != "" {
		add(p.Kind, p.Payload)
	}
	if len(p.Ops) > 0 {
		ops := make([]rawjson.Object, len(p.Ops))
		for i, op := range p.Ops {
			ops[i] = op.JSON()
		}
		add(envelope.OpsApplied, rawjson.Array(ops))
	}
	return lines, err
}
