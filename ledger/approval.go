package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Approval is a request to let one held write through.
type Approval struct {
	ID          ID     `json:"id"`
	Title       string `json:"title"`   // what would be done
	Summary     string `json:"summary"` // the rules that hold it
	Status      Status `json:"status"`  // Pending, Approved, Rejected or Used
	RequestedBy Actor  `json:"requested_by"`
	TimeMS      int64  `json:"ts_ms"`
	// Content is what was to be written. It is null if that is over 64 KiB.
	Content json.RawMessage `json:"content"`
}

// Approvals yields the approval requests of a graph, newest first.
func Approvals(g *fold.Graph) iter.Seq[Approval] {
	return func(yield func(Approval) bool) {
		for node := range g.Newest(fold.KindApproval) {
			origin, _ := g.Origin(node.ID)
			a := Approval{
				ID: node.ID, Title: node.Title(), Summary: node.Summary(), Status: node.Status(),
				RequestedBy: gate.Requester(node), TimeMS: origin.TimeMS, Content: rawjson.Member(node.Props, "content"),
			}
			if !yield(a) {
				return
			}
		}
	}
}

// Approve lets a held write through, once, when it is next attempted. Whoever
// asked for it cannot approve it. The reason may be empty.
func (r Recorder) Approve(ctx context.Context, request ID, reason string) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error { return r.answer(t, request, Approved, reason) })
}

// Reject refuses a held write, or takes back an approval that has not been used.
func (r Recorder) Reject(ctx context.Context, request ID, reason string) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error { return r.answer(t, request, Rejected, reason) })
}

func (r Recorder) answer(t *write.Tx, id ID, verdict Status, reason string) error {
	request, err := t.Graph.Require(id)
	switch {
	case err != nil:
		return err
	case request.Kind != fold.KindApproval:
		err = fmt.Errorf("%w: %q is a %s, not an approval request", ErrInvalid, id, request.Kind)
		err = remedy.Run(err, "list the requests", "foldlog", "approvals")
		return remedy.Run(err, "judge it", "foldlog", "record", "decision", "--target", string(id), "--status", string(verdict), "--reason", "REASON")
	case request.Status() == Used:
		return fmt.Errorf("%w: %s was approved and has been used", ErrConflict, id)
	}
	if verdict == Approved {
		if err := gate.MayApprove(r.by.Actor, request); err != nil {
			return err
		}
	}
	if request.Status() == verdict {
		t.RelyOnLog()
		return nil
	}
	if strings.TrimSpace(reason) == "" {
		reason = "no reason given"
	}
	d := Decision{Target: id, Status: verdict, Reason: reason}.draft(r.by.Actor)
	d.bookkeeping = true
	d.links = append(d.links, record.SetStatus(id, verdict, reason))
	return d.stage(t, r.by)
}
