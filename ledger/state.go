package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/state"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

type (
	// Revision is a state document at one time: its Key, Revision, SchemaVersion,
	// Ephemeral paths, Value as JSON, and Origin. [Document] is the typed form.
	Revision = state.Revision
	// StateChange is a new Value for the state document with a Key. IfRevision
	// makes it conditional; SchemaVersion and Ephemeral keep the document's unless set.
	StateChange = state.StateChange
)

// State returns a state document as a graph of this ledger has it, now or in the past.
func (l *Ledger) State(g *fold.Graph, key string) (Revision, error) {
	h, err := l.documents.Head(g, key)
	if err != nil {
		return Revision{}, err
	}
	if h.Value == nil {
		return Revision{}, state.NotFound(key)
	}
	l.warnOfRivals(h)
	own := h.Revision
	own.Value, own.Ephemeral = bytes.Clone(own.Value), slices.Clone(own.Ephemeral)
	return own, nil
}

func (l *Ledger) warnOfRivals(h *state.Head) {
	if h.HasRivals() {
		err := fmt.Errorf("the state document %q was changed on two machines at once, and the later change stands", h.Key)
		l.warn(remedy.Line(remedy.Run(err, "see both", "foldlog", "state", "history", h.Key)))
	}
}

// StateHistory yields the revisions of a state document, newest first. An error is the last thing that it yields.
func (l *Ledger) StateHistory(g *fold.Graph, key string) iter.Seq2[Revision, error] {
	return l.documents.History(g, key)
}

// SetState saves a state document, and returns its revision. An unchanged value writes nothing.
func (r Recorder) SetState(ctx context.Context, change StateChange) (revision int, err error) {
	documents := &r.ledger.documents
	err = r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		h, err := documents.Head(t.Graph, change.Key)
		replacesDamage := errors.Is(err, ErrDamaged) && h != nil && change.IfRevision == nil
		if err != nil && !replacesDamage {
			return err
		}
		if change.IfRevision != nil && *change.IfRevision != h.Revision.Revision {
			return errMoved(change.Key, h.Revision.Revision, *change.IfRevision)
		}
		if h, err = documents.Save(t, r.by, h, change); err != nil {
			return err
		}
		revision = h.Revision.Revision
		return nil
	})
	return revision, err
}

func errMoved(key string, is, expected int) error {
	return fmt.Errorf("%w: the state document %q is at revision %d, not %d; read it again, and redo the change", ErrConflict, key, is, expected)
}
