package ledger

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/policy"
	"github.com/foldlog/foldlog/internal/rawjson"
)

const maxIDBytes = 512

func checkID(what, id string) error {
	if id == "" || len(id) > maxIDBytes || plain.HasControl(id) || strings.TrimSpace(id) != id {
		return fmt.Errorf("%w %s %q: it must be 1 to %d bytes of text, with no control characters and no space at its ends",
			ErrInvalid, what, plain.Clip(id, 60), maxIDBytes)
	}
	return nil
}

// batch is the graph as it will be partway through the ops of a pair.
type batch struct {
	*tx
	actor       Actor
	promotion   Promotion
	own, saving bool

	ops      []envelope.Op // those that passed, with those that they bring along
	changed  map[ID]fold.Node
	modifies map[ID][]string
	promoted []ID
	actions  []Action // for the gates, if there are any
	judged   bool     // an earlier op touched an eval or a decision, which the ratchet would not see
	// undeclared says that it makes a kind of foldlog's own before the pack is committed.
	undeclared bool
}

func (b *batch) act(actions ...Action) {
	if b.gated() {
		b.actions = append(b.actions, actions...)
	}
}

func (b *batch) node(id ID) (fold.Node, error) {
	if node, ok := b.changed[id]; ok {
		return node, nil
	}
	return b.graph.Require(id)
}

func (b *batch) kind(id ID) (string, error) {
	if kind, ok := b.graph.Kind(id); ok {
		return kind, nil
	}
	node, err := b.node(id)
	return node.Kind, err
}

// validate holds the rules, for helpers and raw ops alike.
func (t *tx) validate(actor Actor, p pair) (*batch, error) {
	b := &batch{tx: t, actor: actor, promotion: p.promotion, own: p.own, saving: p.saving, changed: map[ID]fold.Node{}, ops: make([]envelope.Op, 0, len(p.ops))}
	for _, op := range p.ops {
		if err := b.add(op); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *batch) add(op envelope.Op) (err error) {
	if err := b.checkUsersWord(b.actor, op); err != nil {
		return err
	}
	b.ops = append(b.ops, op)
	switch op.Type {
	case envelope.CreateNode:
		err = b.create(op)
	case envelope.UpdateNode:
		err = b.update(op)
	case envelope.CreateRelation:
		err = b.relate(op)
	case envelope.DeleteRelation:
		err = b.unrelate(op)
	default:
		err = b.mark(op)
	}
	for _, id := range [...][]byte{op.ID, op.To} {
		if len(id) > 0 && err == nil {
			kind, _ := b.kind(ID(id))
			b.judged = b.judged || kind == fold.KindEval || kind == fold.KindDecision
		}
	}
	return err
}

// mark checks an op that flags a node or attaches to it.
func (b *batch) mark(op envelope.Op) error {
	node, err := b.node(ID(op.ID))
	if err != nil {
		return err
	} else if op.Type == envelope.AttachArtifact {
		return checkArtifact(op.Data)
	}
	b.act(Action{Name: policy.UpdateNode, Node: node})
	if op.Type == envelope.TombstoneNode { // for the preconditions and promotions that follow
		node.Tombstoned = true
		b.changed[node.ID] = node
	}
	return b.checkOwner(node)
}

// checkOwner keeps raw ops off the nodes that foldlog keeps itself.
func (b *batch) checkOwner(node fold.Node) error {
	switch {
	case b.own || b.saving:
	case node.Kind == fold.KindApproval:
		return fmt.Errorf("%w: %q is an approval request, which only approving or rejecting it changes", ErrDenied, node.ID)
	case node.Kind == fold.KindState:
		return fmt.Errorf("%w: %q is a state document, which only saving it changes", ErrDenied, node.ID)
	}
	return nil
}

func checkProps(op envelope.Op) error {
	if !rawjson.IsObject(op.Data) {
		return fmt.Errorf("%w props of %q: they must be a JSON object", ErrInvalid, op.ID)
	}
	return nil
}

func (b *batch) create(op envelope.Op) error {
	node := fold.Node{ID: ID(op.ID), Kind: string(op.Label), Props: op.Data}
	if err := checkID("id", string(node.ID)); err != nil {
		return err
	}
	kind, taken := b.graph.Kind(node.ID)
	if made, ok := b.changed[node.ID]; ok {
		kind, taken = made.Kind, true
	}
	if taken && !b.saving {
		return fmt.Errorf("%s %q %w, with other content; choose another id", kind, node.ID, ErrExists)
	}
	if err := checkProps(op); err != nil {
		return err
	} else if err := cmp.Or(b.checkOwner(node), b.checkKind(node)); err != nil {
		return err
	}
	b.changed[node.ID] = node
	if taken {
		b.act(Action{Name: policy.UpdateNode, Node: node})
	} else {
		b.act(Action{Name: policy.CreateNode, Node: node})
	}
	return b.checkStatus(fold.Node{}, node)
}

func (b *batch) update(op envelope.Op) error {
	before, err := b.node(ID(op.ID))
	if err != nil {
		return err
	} else if err := checkProps(op); err != nil {
		return err
	}
	after := before
	after.Props = rawjson.Merge(before.Props, op.Data)
	if err := cmp.Or(b.checkOwner(before), checkFinal(before, after), b.rules.vocabulary.CheckKept(before, after)); err != nil {
		return err
	}
	b.changed[after.ID] = after
	b.act(Action{Name: policy.UpdateNode, Node: after})
	if rawjson.Member(op.Data, "status") == nil {
		return nil
	}
	return b.checkStatus(before, after)
}

// checkFinal refuses a change to what the ratchet and approvals have relied on.
func checkFinal(before, after fold.Node) error {
	var final []string
	if before.Kind == fold.KindPatch {
		final = []string{"ops", "preconditions", "expected_effects"}
	} else if before.Kind == fold.KindEval && before.Status() != Started {
		final = []string{"score"}
	}
	for _, key := range final {
		if !bytes.Equal(rawjson.Member(before.Props, key), rawjson.Member(after.Props, key)) {
			return fmt.Errorf("%w: the %s of %s %q cannot change; record a new %[3]s", ErrConflict, key, before.Kind, before.ID)
		}
	}
	return nil
}

// checkStatus judges a node's new status. Before is the zero Node for a new one.
func (b *batch) checkStatus(before, after fold.Node) error {
	allowed, from, to := fold.Statuses(after.Kind), before.Status(), after.Status()
	switch {
	case allowed == nil || to == from:
		return nil
	case !slices.Contains(allowed, to):
		return errStatus(after.Kind, to)
	case after.Kind == fold.KindPatch:
		if err := checkLifecycle(after.ID, from, to); err != nil || to != Promoted {
			return err
		}
		return b.promote(after)
	case from == "":
		return nil
	case after.Kind == fold.KindEval && from != Started:
		return fmt.Errorf("%w: eval %q is %s, and a result is final; record a new eval", ErrConflict, after.ID, from)
	case after.Kind == fold.KindDecision && from != Pending && to != Superseded:
		return fmt.Errorf("%w: decision %q is %s, and a verdict is final; record a new decision", ErrConflict, after.ID, from)
	}
	return nil
}

func errStatus(kind string, status Status) error {
	names := joined(fold.Statuses(kind))
	if names == "" {
		return fmt.Errorf("%w status %q: a node of the kind %s has no statuses to set", ErrInvalid, status, kind)
	}
	return fmt.Errorf("%w %s status %q: use one of %s", ErrInvalid, kind, plain.Clip(string(status), 40), names)
}

// canonical returns a status as the format spells it, or else as it was given.
func canonical(kind string, status Status) Status { return spelled(status, fold.Statuses(kind)) }

func (b *batch) relate(op envelope.Op) error {
	from, err := b.kind(ID(op.ID))
	if err != nil {
		return err
	}
	to, err := b.kind(ID(op.To))
	if err != nil {
		return err
	} else if err := checkProps(op); err != nil {
		return err
	}
	edge := fold.Relation{From: ID(op.ID), Rel: string(op.Label), To: ID(op.To), Props: op.Data}
	b.act(Action{Name: policy.CreateRelation, Relation: edge})
	if edge.Rel == fold.Modifies && b.gated() {
		b.modify(edge)
	}
	return b.checkRelation(from, edge.Rel, to)
}

// modify notes a file of a patch. Adding one after the promotion is the same change, made late.
func (b *batch) modify(edge fold.Relation) {
	path := pathOf(b.graph, edge.To)
	if made := b.changed[edge.To].Text("path"); path == string(edge.To) && made != "" {
		path = made
	}
	if b.modifies == nil {
		b.modifies = map[ID][]string{}
	}
	b.modifies[edge.From] = append(b.modifies[edge.From], path)
	if patch, _ := b.node(edge.From); patch.Status() == Promoted {
		b.act(b.changes(path, patch)...)
	}
}

// unrelate treats hiding a file of a patch from the gates as changing that file.
func (b *batch) unrelate(op envelope.Op) error {
	if !b.related(op) {
		return fmt.Errorf("relation %q %s %q %w", op.ID, op.Label, op.To, ErrNotFound)
	} else if string(op.Label) == fold.Modifies {
		patch, _ := b.node(ID(op.ID))
		b.act(b.changes(pathOf(b.graph, ID(op.To)), patch)...)
	}
	return nil
}

func checkArtifact(data []byte) error {
	kind, _ := rawjson.Text(data, "kind")
	if uri, _ := rawjson.Text(data, "uri"); kind == "" || uri == "" {
		return fmt.Errorf("%w artifact: it needs a kind and a uri", ErrInvalid)
	}
	return nil
}
