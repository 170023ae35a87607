package write

import (
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// ID is the name under which the ledger exports it.
type ID = fold.ID

// HeldError is the error of a write that waits for approval.
type HeldError struct {
	Request ID
	what    string
}

// Error says what is held. The command that approves it is among the error's [eventlog.Remedies].
func (e *HeldError) Error() string {
	return fmt.Sprintf("held for approval as %s: %s", e.Request, e.what)
}

// Unwrap returns ErrDenied and ErrNeedsApproval.
func (e *HeldError) Unwrap() []error { return []error{eventlog.ErrDenied, gate.ErrNeedsApproval} }

// approval returns the op that uses up the approval of a held write, or nothing
// if the write is not held. Without an approval it asks for one, and fails.
// Content returns, as JSON, all that makes it this write and no other.
func (t *Tx) approval(by record.Author, h gate.Hold, content func() []byte) ([]envelope.Op, error) {
	if h.Empty() {
		return nil, nil
	}
	what := content()
	request, exists := h.Find(t.Graph, what)
	switch {
	case !exists:
		if _, err := record.RunStart(t.Graph, by.Run); err != nil { // the held write may be the start of its run
			by.Run = ""
		}
		if err := t.Record(by, h.Request(t.Graph, request.ID, by.Actor, what)); err != nil {
			return nil, err
		}
		request, _ = t.Graph.Node(request.ID)
	case request.Status() == fold.Approved:
		return []envelope.Op{record.SetStatus(request.ID, fold.Used, "")}, nil
	case request.Status() == fold.Rejected:
		return nil, fmt.Errorf("%w: the request to %s (%s) was rejected: %s", eventlog.ErrDenied, request.Title(), request.ID, request.Text("status_reason"))
	}
	t.RelyOnLog()
	held := &HeldError{Request: request.ID, what: request.Title() + ": " + request.Summary()}
	return nil, remedy.Run(held, "approve it as someone else, so that this call succeeds when repeated", "foldlog", "approve", string(request.ID), "--actor", "user:NAME")
}

// Admit puts a write that is no pair, such as a fact or a commit, to the gates.
// The hold has what is already known to need approval. An approval is used up
// ahead of the write, so a crash in between costs a second approval and never a second write.
func (t *Tx) Admit(by record.Author, h gate.Hold, actions []gate.Action, content func() []byte) error {
	if err := t.Judge().Decide(&h, by.Actor, actions); err != nil {
		return err
	}
	useApproval, err := t.approval(by, h, content)
	if err != nil || useApproval == nil {
		return err
	}
	if err := t.Record(by, record.Pair{Ops: useApproval, Bookkeeping: true}); err != nil {
		return err
	}
	return t.Flush()
}
