package ledger

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plumbing"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/secrets"
)

// Limits on what is written. They keep a log within what every GASP runtime reads.
const (
	maxEventBytes = 1 << 20
	maxDepth      = 100
	opLevel       = 4 // how deep in its event the data of an op lies
)

// Recorder has the record helpers. A [Ledger] is one that records outside any
// run, and a [Run] one that records inside it.
type Recorder struct {
	ledger *Ledger
	run    ID
	actor  Actor
	// trigger is the event that a behavior responds to.
	trigger string
	at      time.Time
}

// As returns a recorder that writes as another actor.
func (r Recorder) As(actor Actor) Recorder {
	r.actor = actor
	return r
}

// Actor returns who the recorder writes as.
func (r Recorder) Actor() Actor { return r.actor }

// pair is a record before it is checked: a domain event, its ops, or both.
type pair struct {
	kind    string // empty for ops alone
	payload []byte
	ops     []envelope.Op
	// about is the node whose origin causes this record outside a run.
	about ID
	files []plumbing.File // content that the record points to
	// generated is the id that was made up for its node, if one was.
	generated ID
	promotion Promotion
	// vetted holds values that are known to be strict and free of secrets.
	vetted [2][]byte
	// own marks foldlog's bookkeeping, such as an approval request. No gate judges it.
	own bool
	// saving marks a revision of a state document, which has been scanned, and replaces its node.
	saving bool
}

// record writes one pair.
func (r Recorder) record(ctx context.Context, p pair) error {
	return r.ledger.submit(ctx, func(t *tx) error { return t.record(r, p) })
}

// record checks a pair and stages it. Every event that foldlog records passes here.
func (t *tx) record(r Recorder, p pair) error {
	if r.trigger != "" {
		t.reaction(&r, &p)
	}
	if err := r.actor.Validate(); err != nil {
		return err
	} else if err := t.rules.usable(); err != nil {
		return err
	} else if err := t.sanitise(r, &p); err != nil {
		return err
	}
	if t.repeats(p) {
		t.owed = true
		return t.store(p.files)
	}
	cause, err := t.cause(r, p)
	if err != nil {
		return err
	}
	b, err := t.validate(r.actor, p)
	if err != nil {
		return t.noteConflict(r, err)
	}
	if p.ops = b.ops; !p.own && p.kind != envelope.RunFinished {
		var h hold
		if err := t.judge(&h, r.actor, b.actions); err != nil {
			return err
		}
		used, err := t.release(r, h, func() []byte { return b.content(r, p) })
		if err != nil {
			return err
		}
		p.ops = append(p.ops, used...)
	}
	lines, err := encode(r, p, cause)
	if err == nil && b.undeclared {
		err = t.declareOwn()
	}
	if err != nil {
		return err
	}
	if err := t.store(p.files); err != nil {
		return err
	}
	return t.stage(lines)
}

func (t *tx) stage(lines []byte) error {
	graph, err := t.ledger.folder.Stage(lines)
	if err != nil {
		return err
	}
	if len(t.ledger.behaviors.current()) > 0 {
		t.live = append(t.live, lines...)
	}
	if t.graph = graph; t.staged == nil {
		t.staged = lines
	} else {
		t.staged = append(t.staged, lines...)
	}
	return nil
}

func (t *tx) guard() *secrets.Guard {
	return &secrets.Guard{Redact: t.ledger.opts.Redact, Allowed: t.allowedSecrets}
}

// sanitise makes the pair's JSON strict and free of secrets.
func (t *tx) sanitise(r Recorder, p *pair) (err error) {
	guard := t.guard()
	safe := func(value []byte, level int) ([]byte, error) {
		if len(value) > maxEventBytes {
			return nil, tooLarge(len(value))
		} else if len(value) > 0 && (bytes.Equal(value, p.vetted[0]) || bytes.Equal(value, p.vetted[1])) {
			return value, nil
		}
		value, err := rawjson.Strict(value, maxDepth-level)
		if err != nil {
			return nil, fmt.Errorf("%w record: %w (an event may nest %d levels, its own included)", ErrInvalid, err, maxDepth)
		} else if p.saving {
			return value, nil
		}
		return guard.JSON(value)
	}
	if err := guard.Name("the actor", r.actor.ID); err != nil {
		return err
	} else if err := guard.Name("the event's kind", p.kind); err != nil {
		return err
	}
	if p.kind != "" {
		if p.payload, err = safe(p.payload, 1); err != nil {
			return err
		}
	}
	for i := range p.ops {
		op := &p.ops[i]
		for _, name := range [...][]byte{op.ID, op.Label, op.To} {
			if err := guard.Name("an id", string(name)); err != nil {
				return err
			}
		}
		if op.Type != envelope.DeleteRelation {
			if op.Data, err = safe(op.Data, opLevel); err != nil {
				return err
			}
		}
	}
	return nil
}

func tooLarge(size int) error {
	err := fmt.Errorf("%w record: %d bytes is over the limit of 1 MiB for an event", ErrInvalid, size)
	return remedy.Run(err, "store the rest as an artifact once a summary is recorded", "foldlog", "attach", "ID", "--kind", "KIND", "--file", "FILE")
}

// cause returns the id of the event that causes a record: a behavior's trigger,
// its run's start, or outside a run, where the format wants one, the origin of what it is about.
func (t *tx) cause(r Recorder, p pair) (string, error) {
	if p.kind == envelope.RunStarted || r.trigger != "" {
		return r.trigger, nil
	}
	if r.run != "" {
		run, err := t.graph.RequireRun(r.run)
		if err == nil && run.Finished != nil {
			err = errFinished(run)
		}
		return run.Started.EventID, err
	}
	if p.kind == "" || envelope.MayBeRoot([]byte(p.kind)) {
		return "", nil
	} else if p.about == "" {
		err := fmt.Errorf("%w: %s needs a cause: a run, or a link to a node", ErrInvalid, p.kind)
		return "", remedy.Run(err, "start a run", "foldlog", "run", "start", "--task", "TASK")
	}
	origin, ok := t.graph.Origin(p.about)
	if !ok {
		_, err := t.graph.Require(p.about)
		return "", err
	}
	return origin.EventID, nil
}

func encode(r Recorder, p pair, cause string) (lines []byte, err error) {
	e := eventlog.Event{TimeMS: r.timeMS(), Actor: r.actor, CausationID: cause, CorrelationID: string(r.run)}
	add := func(kind string, payload []byte) {
		e.ID, e.Kind, e.Payload = eventlog.NewID("event"), kind, payload
		start := len(lines)
		if lines = e.AppendLine(lines); len(lines)-start > maxEventBytes {
			err = tooLarge(len(lines) - start)
		}
		e.CausationID = e.ID
	}
	lines = make([]byte, 0, 2*len(p.payload)+1024)
	if p.kind != "" {
		add(p.kind, p.payload)
	}
	if len(p.ops) > 0 {
		ops := make([]rawjson.Object, len(p.ops))
		for i, op := range p.ops {
			ops[i] = op.JSON()
		}
		add(envelope.OpsApplied, rawjson.Array(ops))
	}
	return lines, err
}
