package ledger

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Revert says why a promoted patch was taken back.
type Revert struct {
	Reason string
	By     ID // the patch that undoes it, if that is recorded
}

// Revert records that a promoted patch was taken back: a decision rejects it, and
// it becomes Stale. It changes no file, and undoes none of the ops that the patch
// carried. It returns the decision. A repeat may add the undoing patch.
func (r Recorder) Revert(ctx context.Context, id ID, revert Revert) (ID, error) {
	d := Decision{Target: id, Status: Rejected, Reason: revert.Reason}.draft(r.by.Actor)
	return r.createWith(ctx, d, func(t *write.Tx) error {
		patch, err := requirePatch(t.Graph, id)
		if err != nil {
			return err
		}
		undoing, err := undoingOps(t.Graph, id, revert.By)
		if err != nil {
			return err
		}
		earlier, reverted := standing.RevertOf(t.Graph, patch)
		if reverted {
			d.id = earlier.Decision
			return r.revertAgain(t, id, earlier, revert, undoing)
		}
		if patch.Status() != Promoted {
			err := fmt.Errorf("%w: patch %q is %s, and only a promoted patch can be reverted", ErrConflict, id, patch.Status())
			if patch.Status() == Rejected || patch.Status() == Stale {
				return err
			}
			return remedy.Run(err, "reject it", "foldlog", "set-status", string(id), "rejected", "--reason", "REASON")
		}
		props := rawjson.Object{}.Text("status", string(Stale)).Text("status_reason", revert.Reason).
			Raw("reverted", rawjson.Object{}.Text("decision", string(d.id)))
		d.links = append(append(d.links, record.Update(id, props)), undoing...)
		return d.stage(t, r.by)
	})
}

// undoingOps returns the ops that name the patch that undoes another.
func undoingOps(g *fold.Graph, patch, by ID) ([]envelope.Op, error) {
	if by == "" {
		return nil, nil
	}
	if by == patch {
		return nil, fmt.Errorf("%w: patch %q cannot undo itself", ErrInvalid, patch)
	}
	undoing, err := requirePatch(g, by)
	if err != nil {
		return nil, err
	}
	// A patch that undoes another leaves the promotion rate, which one that has failed must not.
	failed := undoing.Status() == Rejected || undoing.Status() == Stale
	if failed && !standing.IsUndoneBy(g, patch, by) {
		return nil, fmt.Errorf("%w: patch %q is %s, so it undoes nothing", ErrConflict, by, standing.StatusOf(undoing))
	}
	props := rawjson.Object{}.Raw("reverted", rawjson.Object{}.Text("by", string(by)))
	return []envelope.Op{record.Update(patch, props), record.Relate(by, fold.Supersedes, patch)}, nil
}

func (r Recorder) revertAgain(t *write.Tx, patch ID, earlier standing.Revert, again Revert, undoing []envelope.Op) error {
	if earlier.By == "" && again.By != "" {
		return t.Record(r.by, record.Pair{Ops: undoing})
	}
	stored, err := t.Guard().JSON(rawjson.Object{}.Text("reason", again.Reason))
	reason, _ := rawjson.Text(stored, "reason")
	if err != nil || reason != earlier.Reason || again.By != "" && again.By != earlier.By {
		return fmt.Errorf("%w: patch %q has already been reverted, in %s: %.200q", ErrConflict, patch, earlier.Decision, earlier.Reason)
	}
	t.RelyOnLog()
	return nil
}
