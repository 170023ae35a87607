package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Op is one of the format's seven graph ops. Props are a JSON object; nil is the empty one.
type Op struct {
	op  envelope.Op
	err error
}

// CreateNode makes a node.
func CreateNode(id ID, kind string, props json.RawMessage) Op {
	return Op{op: record.Create(id, kind, props)}
}

// UpdateNode merges props into a node's, key by key. Null is stored, and removes nothing.
func UpdateNode(id ID, props json.RawMessage) Op {
	return Op{op: record.Update(id, props)}
}

// TombstoneNode withdraws a node.
func TombstoneNode(id ID, reason string) Op { return reasonOp(envelope.TombstoneNode, id, reason) }

// MarkStale flags a node as out of date.
func MarkStale(id ID, reason string) Op { return reasonOp(envelope.MarkStale, id, reason) }

// AttachArtifact adds an artifact to a node.
func AttachArtifact(id ID, a Artifact) Op {
	return Op{op: record.Attach(id, a), err: record.CheckJSON("metadata", a.Metadata)}
}

// CreateRelation adds a relation. A baseline one may be spelled in any letter case, with - or _.
func CreateRelation(from ID, rel string, to ID, props json.RawMessage) Op {
	op := record.Relate(from, rel, to)
	op.Data = rawjson.OrEmpty(props)
	return Op{op: op}
}

// DeleteRelation removes every such relation.
func DeleteRelation(from ID, rel string, to ID) Op {
	return Op{op: envelope.Op{Type: envelope.DeleteRelation, ID: []byte(from), Label: []byte(record.Spelled(rel, packs.Relations)), To: []byte(to)}}
}

// MarshalJSON encodes the op as the format does.
func (o Op) MarshalJSON() ([]byte, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	return o.op.JSON(), nil
}

// UnmarshalJSON reads an op in the format's form, such as {"MarkStale":{"id":"a","reason":"old"}}.
func (o *Op) UnmarshalJSON(data []byte) error {
	strict, err := rawjson.Strict(data, record.MaxDepth)
	var ops []envelope.Op
	if err == nil {
		ops, err = envelope.ParseOps(rawjson.Array([][]byte{strict}))
	}
	if err != nil {
		return fmt.Errorf("%w op: %w", ErrInvalid, err)
	}
	*o = Op{op: ops[0]}
	return nil
}

func (o Op) check() error {
	if o.op.Type == 0 {
		return fmt.Errorf("%w op: the zero Op is none of the seven", ErrInvalid)
	}
	return o.err
}

// Apply records raw ops as one event: all of them or none. They obey the same rules as the helpers.
func (r Recorder) Apply(ctx context.Context, ops ...Op) error {
	if len(ops) == 0 {
		return fmt.Errorf("%w: there are no ops to apply", ErrInvalid)
	}
	var p record.Pair
	for _, op := range ops {
		if err := op.check(); err != nil {
			return err
		}
		p.Ops = append(p.Ops, op.op)
	}
	return r.record(ctx, p)
}

// Event is an event of the caller's own kind. It is kept in the log and does not change the graph.
type Event struct {
	Kind    string          // dotted, such as deploy.finished
	Payload json.RawMessage // any JSON
	// About is the node that gives it a cause outside a run. Kinds that end in
	// .created or .started need none.
	About ID
}

// RecordEvent records a custom event and returns its id. The kinds that the helpers write are refused.
func (r Recorder) RecordEvent(ctx context.Context, e Event) (id string, err error) {
	if err := record.CheckID("event kind", e.Kind); err != nil {
		return "", err
	}
	if envelope.Paired(e.Kind) || e.Kind == envelope.OpsApplied {
		return "", fmt.Errorf("%w event kind %q: it has a helper of its own, which also writes its ops", ErrInvalid, e.Kind)
	}
	err = r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		err := t.Record(r.by, record.Pair{Kind: e.Kind, Payload: rawjson.OrEmpty(bytes.TrimSpace(e.Payload)), About: e.About})
		last, _ := t.Graph.EventAt(t.Graph.Events())
		id = last.EventID
		return err
	})
	if err != nil {
		return "", err
	}
	return id, nil
}
