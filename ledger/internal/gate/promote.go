package gate

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// ConflictError says why a patch no longer fits.
type ConflictError struct {
	Patch  fold.ID
	Reason string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%v: patch %q was not promoted, and is now Conflicted: %s", eventlog.ErrConflict, e.Patch, e.Reason)
}

func (e *ConflictError) Unwrap() error { return eventlog.ErrConflict }

// promote checks a patch that the trial has just made Promoted, and adds what follows from that.
func (t *Trial) promote(patch fold.Node) error {
	if patch.Tombstoned {
		return fmt.Errorf("%w: patch %q was withdrawn, and cannot be promoted; propose a new one", eventlog.ErrConflict, patch.ID)
	}
	if t.touchedEvidence && t.ratchet() != nil {
		return fmt.Errorf("%w: record the evals and decisions of patch %q first, and promote it in a call of its own", eventlog.ErrDenied, patch.ID)
	}
	if err := t.checkRatchet(patch.ID); err != nil {
		return err
	}
	failed, unchecked := t.checkPreconditions(patch)
	if failed != nil {
		return &ConflictError{patch.ID, strings.Join(failed, "; ")}
	}
	if unchecked != nil && !t.pair.Promotion.AcceptUnchecked {
		err := fmt.Errorf("%w: patch %q cannot be promoted: %s", eventlog.ErrDenied, patch.ID, strings.Join(unchecked, "; "))
		if t.pair.Promotion.Project == "" && patch.Text("base_project_ref", "worktree") == "" {
			err = remedy.Repeat(err, "name the project", "project", "DIR")
		}
		return remedy.Repeat(err, "go ahead without the check", "accept-unchecked", "")
	}
	if unchecked != nil {
		t.Ops = append(t.Ops, record.Update(patch.ID, rawjson.Object{}.Raw("unchecked_preconditions", record.StringsJSON(unchecked))))
	}
	t.promoted = append(t.promoted, patch.ID)
	if t.Gated() {
		t.Actions = append(t.Actions, t.promotionOf(patch)...)
	}
	carried, err := t.carried(patch)
	if err != nil {
		return err
	}
	for _, op := range carried {
		if record.InEffect(t.Graph, op) && !slices.ContainsFunc(t.Ops, func(earlier envelope.Op) bool { return undoes(earlier, op) }) {
			continue
		}
		if err := t.add(op); err != nil {
			return &ConflictError{patch.ID, "an op that it carries no longer applies: " + err.Error()}
		}
	}
	return nil
}

// undoes reports whether one op may take away what another gives.
func undoes(earlier, op envelope.Op) bool {
	if !bytes.Equal(earlier.ID, op.ID) {
		return false
	}
	if op.Type == envelope.CreateRelation {
		return earlier.Type == envelope.DeleteRelation && bytes.Equal(earlier.Label, op.Label) && bytes.Equal(earlier.To, op.To)
	}
	return op.Type != envelope.AttachArtifact && op.Type != envelope.CreateNode && !earlier.Type.IsRelation()
}

// carried returns the ops that a patch carries. The reference keeps them only in the patch's event.
func (t *Trial) carried(patch fold.Node) ([]envelope.Op, error) {
	ops := rawjson.Member(patch.Props, "ops")
	origin, exists := t.Graph.Origin(patch.ID)
	if ops == nil && exists && !envelope.IsOurs([]byte(origin.EventID)) {
		for e, err := range eventlog.Scan(t.ctx, t.log, origin.Segment) {
			if err != nil {
				return nil, err
			}
			if e.ID == origin.EventID {
				ops = rawjson.Member(e.Payload, "ops")
				break
			}
		}
	}
	if ops == nil {
		return nil, nil
	}
	ops, err := rawjson.Strict(ops, record.MaxDepth-1)
	var parsed []envelope.Op
	if err == nil {
		parsed, err = envelope.ParseOps(ops)
	}
	if err != nil {
		return nil, &ConflictError{patch.ID, "the ops that it carries cannot be read: " + err.Error()}
	}
	return parsed, nil
}
