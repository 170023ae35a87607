package ledger

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger/internal/record"
)

// Decision is a verdict with its reason.
type Decision struct {
	ID        ID
	Target    ID     // what it is about, usually a patch
	Status    Status // Pending, Approved, Rejected or Superseded
	Reason    string
	DecidedBy Actor // the recorder's actor by default
	Metadata  json.RawMessage
}

// RecordDecision records a decision. It does not change its target's status.
func (r Recorder) RecordDecision(ctx context.Context, decision Decision) (ID, error) {
	return r.create(ctx, decision.draft(r.by.Actor))
}

func (decision Decision) draft(actor Actor) *draft {
	d := newDraft("decision.created", fold.KindDecision, decision.ID)
	status := d.status(decision.Status)
	d.required("reason", decision.Reason)
	by := cmp.Or(decision.DecidedBy, actor)
	d.err = cmp.Or(d.err, by.Validate())
	d.raw("decided_by", record.ActorJSON(by))
	d.metadata(decision.Metadata)
	d.from(decision.Target, record.VerdictRelation(status))
	return d
}
