package envelope

import (
	"errors"
	"fmt"

	"github.com/foldlog/foldlog/internal/rawjson"
)

// OpType is one of the seven graph ops.
type OpType uint8

// The seven graph ops.
const (
	CreateNode OpType = iota + 1
	UpdateNode
	TombstoneNode
	MarkStale
	AttachArtifact
	CreateRelation
	DeleteRelation
)

// opShapes gives each op's name and the keys of its ID, Label, To and Data.
var opShapes = [...]struct{ name, id, label, to, data string }{
	CreateNode:     {"CreateNode", "id", "kind", "", "props"},
	UpdateNode:     {"UpdateNode", "id", "", "", "props"},
	TombstoneNode:  {"TombstoneNode", "id", "", "", "reason"},
	MarkStale:      {"MarkStale", "id", "", "", "reason"},
	AttachArtifact: {"AttachArtifact", "id", "", "", "artifact"},
	CreateRelation: {"CreateRelation", "from", "rel", "to", "props"},
	DeleteRelation: {"DeleteRelation", "from", "rel", "to", ""},
}

func (t OpType) String() string { return opShapes[t].name }

// IsRelation reports whether the op creates or deletes a relation.
func (t OpType) IsRelation() bool { return t >= CreateRelation }

// Op is one graph op.
type Op struct {
	Type  OpType
	ID    []byte // the node, or a relation's from
	Label []byte // a node's kind, or a relation's rel
	To    []byte
	Data  []byte // raw JSON: props, reason or artifact
	// Status is the raw JSON of the key "status" in the Data of a parsed op, or nil.
	Status []byte
}

// JSON encodes the op.
func (op Op) JSON() rawjson.Object {
	shape := &opShapes[op.Type]
	fields := make(rawjson.Object, 0, len(op.ID)+len(op.Label)+len(op.To)+len(op.Data)+64).Text(shape.id, string(op.ID))
	if shape.label != "" {
		fields = fields.Text(shape.label, string(op.Label))
	}
	if shape.to != "" {
		fields = fields.Text(shape.to, string(op.To))
	}
	if shape.data != "" {
		fields = fields.Raw(shape.data, op.Data)
	}
	return rawjson.Object{}.Raw(shape.name, fields)
}

// ParseOps reads a valid JSON array of ops.
func ParseOps(payload []byte) ([]Op, error) {
	p := Parser{scanner: scanner{b: payload}}
	var e Event
	p.payloadOps(&e)
	return e.Ops, e.BadOps
}

// payloadOps reads the payload as ops, or else as any JSON with BadOps set.
func (p *Parser) payloadOps(e *Event) {
	if p.fault != nil {
		return
	}
	start, first := p.i, len(p.ops)
	if p.ops == nil {
		p.ops = []Op{}
	}
	for more := p.open('[', ']', "the payload of "+OpsApplied); more; more = p.next(']') {
		p.ops = append(p.ops, Op{})
		p.op(&p.ops[len(p.ops)-1])
	}
	if p.fault == nil {
		e.Payload, e.Ops = p.b[start:p.i], p.ops[first:]
		return
	}
	e.BadOps, p.fault, p.i, p.ops = p.fault, nil, start, p.ops[:first]
	e.Payload = p.raw(1)
}

var errOneKey = errors.New("an op must have exactly one key, its name")

func (p *Parser) op(op *Op) {
	if !p.open('{', '}', "an op") {
		p.fail(errOneKey)
		return
	}
	name := p.key()
	for op.Type = CreateNode; string(name) != op.Type.String(); op.Type++ {
		if op.Type == DeleteRelation {
			p.fail(fmt.Errorf("unknown op %.40q", name))
			return
		}
	}
	shape := &opShapes[op.Type]
	for more := p.open('{', '}', shape.name); more; more = p.next('}') {
		switch key := p.key(); {
		case len(key) == 0:
			p.raw(4)
		case string(key) == shape.id:
			op.ID = p.text(shape.id)
		case string(key) == shape.label:
			op.Label = p.text(shape.label)
		case string(key) == shape.to:
			op.To = p.text(shape.to)
		case string(key) == shape.data:
			p.data(op)
		default:
			p.raw(4)
		}
	}
	if p.fault != nil {
		return
	}
	if key := op.missing(); key != "" {
		p.fail(fmt.Errorf("%s needs a valid %q", shape.name, key))
	}
	if p.next('}') {
		p.fail(errOneKey)
	}
}

// data reads an op's props, reason or artifact.
func (p *Parser) data(op *Op) {
	op.Status = nil
	if !p.at('{') {
		op.Data = p.raw(4)
		return
	}
	start := p.i
	for more := p.open('{', '}', "props"); more; more = p.next('}') {
		key, value := p.key(), p.raw(5)
		if string(key) == "status" {
			op.Status = value
		}
	}
	op.Data = p.b[start:p.i]
}

// missing names a key that the op lacks or has with the wrong type.
func (op *Op) missing() string {
	shape := &opShapes[op.Type]
	switch {
	case op.ID == nil:
		return shape.id
	case op.Label == nil && shape.label != "":
		return shape.label
	case op.To == nil && shape.to != "":
		return shape.to
	case op.Data == nil,
		(op.Type == TombstoneNode || op.Type == MarkStale) && !rawjson.IsString(op.Data),
		op.Type == AttachArtifact && !isArtifact(op.Data):
		return shape.data
	}
	return ""
}

func isArtifact(data []byte) bool {
	var kind, uri bool
	for key, value := range rawjson.Members(data) {
		switch string(key) {
		case "kind":
			kind = rawjson.IsString(value)
		case "uri":
			uri = rawjson.IsString(value)
		case "hash", "summary":
			if !rawjson.IsString(value) && value[0] != 'n' {
				return false
			}
		}
	}
	return kind && uri
}
