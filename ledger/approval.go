package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/policy"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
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

const maxShownBytes = 64 << 10

// Approvals yields the approval requests of a graph, newest first.
func Approvals(g *fold.Graph) iter.Seq[Approval] {
	return func(yield func(Approval) bool) {
		for node := range g.Newest(fold.KindApproval) {
			origin, _ := g.Origin(node.ID)
			a := Approval{
				ID: node.ID, Title: node.Title(), Summary: node.Summary(), Status: node.Status(),
				RequestedBy: requester(node), TimeMS: origin.TimeMS, Content: rawjson.Member(node.Props, "content"),
			}
			if !yield(a) {
				return
			}
		}
	}
}

func requester(request fold.Node) Actor {
	return Actor{Kind: request.Text("requested_by", "kind"), ID: request.Text("requested_by", "id")}
}

// HeldError is the error of a write that waits for approval. Once the request
// is approved, the same call succeeds. It matches [ErrDenied] and [ErrNeedsApproval].
type HeldError struct {
	Request ID
	what    string
}

// Error says what is held. The command that approves it is among the error's [eventlog.Remedies].
func (e *HeldError) Error() string {
	return fmt.Sprintf("held for approval as %s: %s", e.Request, e.what)
}

// Unwrap returns [ErrDenied] and [ErrNeedsApproval].
func (e *HeldError) Unwrap() []error { return []error{ErrDenied, ErrNeedsApproval} }

// release lets a held write through if it has been approved, and otherwise asks
// for that. Content returns, as JSON, all that makes it this write and no
// other. The result is the op that uses the approval up.
func (t *tx) release(r Recorder, h hold, content func() []byte) ([]envelope.Op, error) {
	if h.actions == nil {
		return nil, nil
	}
	what := content()
	request, exists := t.requestFor(what, h)
	switch {
	case !exists:
		if err := t.request(r, request.ID, h, what); err != nil {
			return nil, err
		}
		request, _ = t.graph.Node(request.ID)
	case request.Status() == Approved:
		return []envelope.Op{statusOp(request.ID, Used, "")}, nil
	case request.Status() == Rejected:
		return nil, fmt.Errorf("%w: the request to %s (%s) was rejected: %s", ErrDenied, request.Title(), request.ID, request.Text("status_reason"))
	}
	t.owed = true
	held := &HeldError{Request: request.ID, what: request.Title() + ": " + request.Summary()}
	return nil, remedy.Run(held, "approve it as someone else, so that this call succeeds when repeated", "foldlog", "approve", string(request.ID), "--actor", "user:NAME")
}

// admit puts a write that is no pair to the gates.
func (t *tx) admit(r Recorder, actions []Action, content func() []byte) error {
	var h hold
	if err := t.judge(&h, r.actor, actions); err != nil {
		return err
	}
	return t.spend(r, h, content)
}

// spend uses an approval up ahead of its write, so a crash in between costs a second approval and never a second write.
func (t *tx) spend(r Recorder, h hold, content func() []byte) error {
	used, err := t.release(r, h, content)
	if err == nil && used != nil {
		if err = t.record(r, pair{ops: used, own: true}); err == nil {
			err = t.flush()
		}
	}
	return err
}

// requestFor returns the unused request for some content, or else only the id that it would have.
// One that was made under other rules, or on another branch, counts only if it asked for the approvers that are needed now.
func (t *tx) requestFor(content []byte, h hold) (fold.Node, bool) {
	sum := digest(content)
	first := "approval_" + sum[:12]
	for id, n := first, 2; ; id, n = first+"_"+strconv.Itoa(n), n+1 {
		node, exists := t.graph.Node(ID(id))
		if !exists || node.Kind == fold.KindApproval && node.Status() != Used && node.Text("sha256") == sum && h.askedBy(node) {
			node.ID = ID(id)
			return node, exists
		}
	}
}

func approversOf(request fold.Node) (lists [][]string) {
	_ = json.Unmarshal(rawjson.Member(request.Props, "approvers"), &lists)
	return lists
}

// askedBy reports whether a request names every list of approvers that the hold does.
func (h *hold) askedBy(request fold.Node) bool {
	asked := approversOf(request)
	for _, needed := range h.approvers {
		if !slices.ContainsFunc(asked, func(list []string) bool { return slices.Equal(list, needed) }) {
			return false
		}
	}
	return true
}

func (t *tx) request(r Recorder, id ID, h hold, content []byte) error {
	d := newDraft(nodeCreated, fold.KindApproval, id)
	d.own, d.payload = true, d.payload.Text("kind", d.kind)
	d.titled(plain.Clip(strings.Join(slices.Compact(h.actions), ", and "), 1000), strings.Join(h.reasons, "; "))
	d.status(Pending)
	d.raw("requested_by", actorJSON(r.actor))
	d.text("sha256", digest(content))
	approvers, _ := json.Marshal(h.approvers)
	if len(content) > maxShownBytes || rawjson.Validate(content, maxDepth-10) != nil {
		content = nil
	}
	d.props = d.props.Raw("approvers", approvers).Raw("content", content)
	if _, exists := t.graph.Kind(h.about); exists {
		d.to(fold.References, h.about)
	}
	if _, err := t.cause(r, pair{}); err != nil { // what is held is the start of its run
		r.run = ""
	}
	return t.create(r, d)
}

// Approve lets a held write through, once, when it is next attempted. Whoever
// asked for it cannot approve it. The reason may be empty.
func (r Recorder) Approve(ctx context.Context, request ID, reason string) error {
	return r.ledger.submit(ctx, func(t *tx) error { return t.answer(r, request, Approved, reason) })
}

// Reject refuses a held write, or takes back an approval that has not been used.
func (r Recorder) Reject(ctx context.Context, request ID, reason string) error {
	return r.ledger.submit(ctx, func(t *tx) error { return t.answer(r, request, Rejected, reason) })
}

func (t *tx) answer(r Recorder, id ID, verdict Status, reason string) error {
	request, err := t.graph.Require(id)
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
		if err := mayApprove(r.actor, request); err != nil {
			return err
		}
	}
	if request.Status() == verdict {
		t.owed = true
		return nil
	} else if strings.TrimSpace(reason) == "" {
		reason = "no reason given"
	}
	d := Decision{Target: id, Status: verdict, Reason: reason}.draft(r.actor)
	d.own, d.links = true, append(d.links, statusOp(id, verdict, reason))
	return t.create(r, d)
}

func mayApprove(actor Actor, request fold.Node) error {
	if actor == requester(request) {
		err := fmt.Errorf("%w: %s asked for %s, and so cannot approve it", ErrDenied, actor, request.ID)
		return remedy.Repeat(err, "say who approves", "actor", "user:NAME")
	}
	for _, list := range approversOf(request) {
		if !policy.Among(list, actor) {
			return fmt.Errorf("%w: %s must be approved by %s, and not by %s", ErrDenied, request.ID, strings.Join(list, " or "), actor)
		}
	}
	return nil
}
