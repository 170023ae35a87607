package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/policy"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Promotion is what promoting a patch may need beyond its id.
type Promotion struct {
	Reason string
	// Project is the folder in which to check preconditions on commits and
	// files. The default is the worktree that the patch was made in.
	Project string
	// AcceptUnchecked goes ahead although a precondition cannot be checked, and records which.
	AcceptUnchecked bool
}

// Promote makes a patch Promoted, and applies the ops that it carries in the same write.
//
// The error is [ErrDenied] if the ratchet or a policy refuses, or a
// precondition cannot be checked. If a precondition fails, or the ops no longer
// apply, the patch becomes Conflicted and the error is [ErrConflict].
func (r Recorder) Promote(ctx context.Context, patch ID, how Promotion) error {
	return r.ledger.submit(ctx, func(t *tx) error {
		node, err := t.requirePatch(patch)
		if err != nil {
			return err
		}
		p := t.statusPair(node, Promoted, how.Reason)
		p.promotion = how
		return t.record(r, p)
	})
}

// conflictError says why a patch no longer fits.
type conflictError struct {
	patch  ID
	reason string
}

func (e *conflictError) Error() string {
	return fmt.Sprintf("%v: patch %q was not promoted, and is now Conflicted: %s", ErrConflict, e.patch, e.reason)
}

func (e *conflictError) Unwrap() error { return ErrConflict }

// noteConflict leaves a patch Conflicted, if that is what the error says.
func (t *tx) noteConflict(r Recorder, err error) error {
	conflict, ok := errors.AsType[*conflictError](err)
	if !ok {
		return err
	}
	patch, exists := t.graph.Node(conflict.patch)
	if !exists {
		return fmt.Errorf("%w: patch %q cannot be recorded as Promoted: %s", ErrConflict, conflict.patch, conflict.reason)
	}
	p := t.statusPair(patch, Conflicted, conflict.reason)
	p.own = true
	return errors.Join(err, t.record(r, p))
}

// promote checks a patch that the batch has just made Promoted, and adds what follows from that.
func (b *batch) promote(patch fold.Node) error {
	if patch.Tombstoned {
		return fmt.Errorf("%w: patch %q was withdrawn, and cannot be promoted; propose a new one", ErrConflict, patch.ID)
	} else if b.judged && b.ratchet() != nil {
		return fmt.Errorf("%w: record the evals and decisions of patch %q first, and promote it in a call of its own", ErrDenied, patch.ID)
	} else if err := b.checkRatchet(patch.ID); err != nil {
		return err
	}
	failed, unchecked := b.checkPreconditions(patch)
	if failed != nil {
		return &conflictError{patch.ID, strings.Join(failed, "; ")}
	} else if unchecked != nil && !b.promotion.AcceptUnchecked {
		err := fmt.Errorf("%w: patch %q cannot be promoted: %s", ErrDenied, patch.ID, strings.Join(unchecked, "; "))
		if b.promotion.Project == "" && patch.Text("base_project_ref", "worktree") == "" {
			err = remedy.Repeat(err, "name the project", "project", "DIR")
		}
		return remedy.Repeat(err, "go ahead without the check", "accept-unchecked", "")
	} else if unchecked != nil {
		b.ops = append(b.ops, UpdateNode(patch.ID, json.RawMessage(rawjson.Object{}.Raw("unchecked_preconditions", stringsJSON(unchecked)))).op)
	}
	b.promoted = append(b.promoted, patch.ID)
	b.act(Action{Name: policy.PromotePatch, Node: patch})
	if b.gated() {
		for _, path := range append(modified(b.graph, patch.ID), b.modifies[patch.ID]...) {
			b.act(b.changes(path, patch)...)
		}
	}
	carried, err := b.carried(patch)
	if err != nil {
		return err
	}
	for _, op := range carried {
		if b.holds(op) && !slices.ContainsFunc(b.ops, func(earlier envelope.Op) bool { return undoes(earlier, op) }) {
			continue
		} else if err := b.add(op); err != nil {
			return &conflictError{patch.ID, "an op that it carries no longer applies: " + err.Error()}
		}
	}
	return nil
}

// undoes reports whether one op may take away what another gives.
func undoes(earlier, op envelope.Op) bool {
	if !bytes.Equal(earlier.ID, op.ID) {
		return false
	} else if op.Type == envelope.CreateRelation {
		return earlier.Type == envelope.DeleteRelation && bytes.Equal(earlier.Label, op.Label) && bytes.Equal(earlier.To, op.To)
	}
	return op.Type != envelope.AttachArtifact && op.Type != envelope.CreateNode && !earlier.Type.IsRelation()
}

// carried returns the ops that a patch carries. The reference keeps them only in the patch's event.
func (t *tx) carried(patch fold.Node) ([]envelope.Op, error) {
	ops := rawjson.Member(patch.Props, "ops")
	if origin, ok := t.graph.Origin(patch.ID); ops == nil && ok && !envelope.IsOurs([]byte(origin.EventID)) {
		for e, err := range eventlog.Scan(t.ctx, t.writer, origin.Segment) {
			if err != nil {
				return nil, err
			} else if e.ID == origin.EventID {
				ops = rawjson.Member(e.Payload, "ops")
				break
			}
		}
	}
	if ops == nil {
		return nil, nil
	}
	ops, err := rawjson.Strict(ops, maxDepth-1)
	var parsed []envelope.Op
	if err == nil {
		parsed, err = envelope.ParseOps(ops)
	}
	if err != nil {
		return nil, &conflictError{patch.ID, "the ops that it carries cannot be read: " + err.Error()}
	}
	return parsed, nil
}
