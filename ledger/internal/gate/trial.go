package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Trial applies the ops of one pair, in order, on top of the graph and apart
// from it. Helpers and raw ops pass the same checks here.
type Trial struct {
	Judge
	// Ops lists the pair's ops, and those that a promotion brings along.
	Ops []envelope.Op
	// Actions is what they would do. It is empty if there is no gate to ask.
	Actions []Action
	// NeedsOwnPack says that they make one of foldlog's own kinds before its pack is committed.
	NeedsOwnPack bool

	ctx      context.Context
	log      eventlog.Reader
	by       record.Author
	pair     record.Pair
	changed  map[fold.ID]fold.Node
	promoted []fold.ID
	// touchedEvidence says that an earlier op touched an eval or a decision, which the ratchet would not see.
	touchedEvidence bool
}

// Try checks each op of a pair. The log is read only to promote another runtime's patch.
func (j Judge) Try(ctx context.Context, log eventlog.Reader, by record.Author, p record.Pair) (*Trial, error) {
	t := &Trial{Judge: j, ctx: ctx, log: log, by: by, pair: p, changed: map[fold.ID]fold.Node{}, Ops: make([]envelope.Op, 0, len(p.Ops))}
	for _, op := range p.Ops {
		if err := t.add(op); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *Trial) node(id fold.ID) (fold.Node, error) {
	if node, ok := t.changed[id]; ok {
		return node, nil
	}
	return t.Graph.Require(id)
}

// kind returns the kind of a node, or the empty string if there is no such node.
func (t *Trial) kind(id []byte) string {
	if kind, ok := t.Graph.Kind(fold.ID(id)); ok {
		return kind
	}
	return t.changed[fold.ID(id)].Kind
}

func (t *Trial) add(op envelope.Op) error {
	if err := t.checkUserDecision(t.by.Actor, op); err != nil {
		return err
	}
	t.Ops = append(t.Ops, op)
	kindBefore := t.kind(op.ID)
	before, after, err := t.apply(op, kindBefore)
	if err != nil {
		return err
	}
	if t.Gated() {
		t.Actions = append(t.Actions, t.actionsOf(op, kindBefore != "")...)
	}
	if isEvidence(cmp.Or(kindBefore, after.Kind)) || len(op.To) > 0 && isEvidence(t.kind(op.To)) {
		t.touchedEvidence = true
	}
	if after.Kind == fold.KindPatch && after.Status() == fold.Promoted && before.Status() != fold.Promoted {
		return t.promote(after)
	}
	return nil
}

func isEvidence(kind string) bool { return kind == fold.KindEval || kind == fold.KindDecision }

// apply checks one op, whose node so far has the given kind. If the op changes
// that node, apply returns it as it was and as it has become.
func (t *Trial) apply(op envelope.Op, kind string) (before, after fold.Node, err error) {
	if op.Type.IsRelation() {
		return before, after, t.checkRelation(op, kind)
	}
	if op.Type != envelope.CreateNode {
		if before, err = t.node(fold.ID(op.ID)); err != nil {
			return before, after, err
		}
	}
	after = before
	switch op.Type {
	case envelope.CreateNode:
		after = fold.Node{ID: fold.ID(op.ID), Kind: string(op.Label), Props: op.Data}
		err = t.checkCreate(op, after, kind)
	case envelope.UpdateNode:
		if err := checkProps(op); err != nil {
			return before, after, err
		}
		after.Props = rawjson.Merge(before.Props, op.Data)
		err = cmp.Or(t.checkOwner(before), checkFinal(before, after), t.Rules.Vocabulary.CheckKept(before, after), checkStatus(before, after))
	case envelope.AttachArtifact:
		return before, after, checkArtifact(op.Data)
	default:
		after.Tombstoned = after.Tombstoned || op.Type == envelope.TombstoneNode
		err = t.checkOwner(before)
	}
	t.changed[after.ID] = after
	return before, after, err
}

func (t *Trial) checkCreate(op envelope.Op, node fold.Node, takenBy string) error {
	if err := record.CheckID("id", string(node.ID)); err != nil {
		return err
	}
	if takenBy != "" && !t.pair.Revision {
		return fmt.Errorf("%s %q %w, with other content; choose another id", takenBy, node.ID, eventlog.ErrExists)
	}
	if err := cmp.Or(checkProps(op), t.checkOwner(node)); err != nil {
		return err
	}
	words := t.Rules.Vocabulary
	if !words.HasKind(node.Kind) {
		if !slices.Contains(packs.OwnKinds, node.Kind) {
			return errUndeclared("kind", node.Kind, words.AllKinds())
		}
		t.NeedsOwnPack = true
	}
	return cmp.Or(words.CheckProps(node.ID, node.Kind, node.Props), checkStatus(fold.Node{}, node))
}

func (t *Trial) checkRelation(op envelope.Op, fromKind string) error {
	if op.Type == envelope.DeleteRelation {
		if !record.Related(t.Graph, op) {
			return fmt.Errorf("relation %q %s %q %w", op.ID, op.Label, op.To, eventlog.ErrNotFound)
		}
		return nil
	}
	words, rel, toKind := t.Rules.Vocabulary, string(op.Label), t.kind(op.To)
	if fromKind != "" && record.UsesFact(op) {
		return record.CheckID("fact", string(op.To))
	}
	if fromKind == "" || toKind == "" {
		_, fromErr := t.node(fold.ID(op.ID))
		_, toErr := t.node(fold.ID(op.To))
		if err := cmp.Or(fromErr, toErr); err != nil {
			return err
		}
	}
	if !words.HasRelation(rel) {
		return errUndeclared("relation", rel, words.AllRelations())
	}
	return cmp.Or(checkProps(op), words.CheckEnds(fromKind, rel, toKind))
}

func errUndeclared(what, word string, known []string) error {
	return fmt.Errorf("%w %s %.60q: use one of %s, or declare it in a committed pack under %s",
		eventlog.ErrInvalid, what, word, strings.Join(known, ", "), layout.Packs)
}

// checkOwner keeps raw ops off the nodes that foldlog keeps itself.
func (t *Trial) checkOwner(node fold.Node) error {
	switch {
	case t.pair.Bookkeeping || t.pair.Revision:
	case node.Kind == fold.KindApproval:
		return fmt.Errorf("%w: %q is an approval request, which only approving or rejecting it changes", eventlog.ErrDenied, node.ID)
	case node.Kind == fold.KindState:
		return fmt.Errorf("%w: %q is a state document, which only saving it changes", eventlog.ErrDenied, node.ID)
	}
	return nil
}

func checkProps(op envelope.Op) error {
	if !rawjson.IsObject(op.Data) {
		return fmt.Errorf("%w props of %q: they must be a JSON object", eventlog.ErrInvalid, op.ID)
	}
	return nil
}

func checkArtifact(data []byte) error {
	kind, _ := rawjson.Text(data, "kind")
	uri, _ := rawjson.Text(data, "uri")
	if kind == "" || uri == "" {
		return fmt.Errorf("%w artifact: it needs a kind and a uri", eventlog.ErrInvalid)
	}
	return nil
}
