package gate

import (
	"cmp"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/ledger/internal/policy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// actionsOf returns what an op amounts to, once the trial has applied it. A
// record and a merge both ask here, so that no rule binds only one of them.
// Existed says that the op's node was there before it.
func (t *Trial) actionsOf(op envelope.Op, existed bool) []Action {
	node, _ := t.node(fold.ID(op.ID))
	switch {
	case op.Type == envelope.AttachArtifact:
		return nil
	case op.Type == envelope.CreateNode && !existed:
		return []Action{{Name: policy.CreateNode, Node: node}}
	case !op.Type.IsRelation():
		return []Action{{Name: policy.UpdateNode, Node: node}}
	}
	edge := fold.Relation{From: fold.ID(op.ID), Rel: string(op.Label), To: fold.ID(op.To), Props: op.Data}
	actions := []Action{{Name: policy.CreateRelation, Relation: edge}}
	if op.Type == envelope.DeleteRelation {
		// An eval that is unlinked stops counting, just as one that is withdrawn.
		other, _ := t.node(edge.To)
		actions = []Action{{Name: policy.UpdateNode, Node: node}, {Name: policy.UpdateNode, Node: other}}
	}
	// Taking a file off a patch hides it from the gates. Adding one after the promotion is the same change, made late.
	if edge.Rel == fold.Modifies && (op.Type == envelope.DeleteRelation || node.Status() == fold.Promoted) {
		actions = append(actions, t.Changes(t.pathOf(edge.To), node)...)
	}
	return actions
}

// promotionOf returns what promoting a patch amounts to.
func (t *Trial) promotionOf(patch fold.Node) []Action {
	paths := record.Modified(t.Graph, patch.ID)
	for _, op := range t.Ops {
		if op.Type == envelope.CreateRelation && string(op.Label) == fold.Modifies && fold.ID(op.ID) == patch.ID {
			paths = append(paths, t.pathOf(fold.ID(op.To)))
		}
	}
	actions := []Action{{Name: policy.PromotePatch, Node: patch}}
	for _, path := range paths {
		actions = append(actions, t.Changes(path, patch)...)
	}
	return actions
}

// pathOf is [record.PathOf], and also knows the files that the trial has made.
func (t *Trial) pathOf(file fold.ID) string {
	path := record.PathOf(t.Graph, file)
	if path == string(file) {
		return cmp.Or(t.changed[file].Text("path"), path)
	}
	return path
}
