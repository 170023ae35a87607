package gate

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Merge puts what another branch did to this branch's rules. Otherwise a fork
// from before the rules would be a way around them. Theirs is the fold of the
// shared events and then the incoming ones, and files maps the paths that the
// merge changes to their hashes.
func (j Judge) Merge(h *Hold, actor Actor, in *storeapi.Incoming, theirs *fold.Graph, files map[string]string) error {
	if err := cmp.Or(j.Rules.Usable(), j.Rules.CheckWith(in.Rules)); err != nil {
		return err
	}
	if !j.Gated() && j.Rules.policy.Ratchet == nil {
		return nil
	}
	var parser envelope.Parser
	var e envelope.Event
	for line := range bytes.Lines(in.Events) {
		parser.Reset()
		if parser.Parse(line, &e) != nil {
			continue
		}
		if err := j.incoming(h, theirs, &e); err != nil {
			return err
		}
	}
	var actions []Action
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if path != packs.OwnPath || !j.addsOwnPack(in.Rules) {
			actions = append(actions, j.Changes(path, fold.Node{})...)
		}
	}
	return j.Decide(h, actor, actions)
}

// addsOwnPack reports whether the files hold just what foldlog would commit here unasked: its pack, unedited, where there is none.
func (j Judge) addsOwnPack(files []storeapi.File) bool {
	_, committed := j.Rules.files[packs.OwnPath]
	return !committed && slices.ContainsFunc(files, func(f storeapi.File) bool { return f.Path == packs.OwnPath && string(f.Data) == packs.Own })
}

// incoming judges one event of another branch, as of when it was written there.
func (j Judge) incoming(h *Hold, theirs *fold.Graph, e *envelope.Event) error {
	origin, _ := theirs.Event(string(e.ID))
	before, after := j, Trial{Judge: j}
	before.Graph, after.Graph = theirs.Prefix(origin.Seq-1), theirs.Prefix(origin.Seq)
	actor := origin.Actor
	cause, caused := theirs.Event(string(e.Cause))
	if caused && cause.Seq == origin.Seq-1 {
		actor = cause.Actor // the reference writes ops as the system
	}
	var approval fold.Node
	var actions []Action
	for _, op := range e.Ops {
		node, _ := after.Graph.Node(fold.ID(op.ID))
		if node.Kind == fold.KindApproval && (op.Type == envelope.CreateNode || op.Type == envelope.UpdateNode) {
			if node.Status() != fold.Used {
				return nil // the event is a request, or the answer to one
			}
			approval = node
			continue
		}
		if err := before.checkUserDecision(actor, op); err != nil {
			return err
		}
		_, existed := before.Graph.Kind(node.ID)
		actions = append(actions, after.actionsOf(op, existed)...)
		if node.Kind != fold.KindPatch || op.Type.IsRelation() || record.StatusIn(op.Data) != fold.Promoted {
			continue
		}
		promotion := after.promotionOf(node)
		actions = append(actions, promotion...)
		if j.Rules.policy.Ratchet != nil {
			if err := after.checkRatchet(node.ID); err != nil {
				h.add(promotion[0], err.Error(), nil)
			}
		}
	}
	// An approval given there counts here if the right people gave it, and it has not been used here as well.
	here, _ := j.Graph.Node(approval.ID)
	if theirs == j.Graph { // the event is this branch's own, so only an earlier use counts
		here, _ = before.Graph.Node(approval.ID)
	}
	if approval.ID != "" && here.Status() != fold.Used && here.Status() != fold.Rejected {
		var needed Hold
		if err := j.Decide(&needed, actor, actions); err != nil || needed.askedBy(approval) {
			return err
		}
	}
	return j.Decide(h, actor, actions)
}
