package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordDecision struct {
	Status    ledger.Status `key:"status,required" model:"" help:"approved, rejected, pending or superseded"`
	Reason    string        `key:"reason,required" model:"" help:"why"`
	Target    ledger.ID     `key:"target" model:"" help:"the <ID> of what it is about"`
	DecidedBy string        `key:"decided-by" closed:"you write only as yourself; a person records their own decisions" help:"who decided, as <KIND:ID>; the actor by default"`
	created
}

func (recordDecision) about() About {
	return recording(Model, "record decision", "Record a verdict with its reason", `--target "$patch" --status approved --reason "tests pass"`)
}

func (r recordDecision) permit(c *call) error { return c.notApproval(r.Target) }

func (r recordDecision) do(ctx context.Context, c *call) (Reply, error) {
	by, err := optionalActor(r.DecidedBy)
	if err != nil {
		return Reply{}, err
	}
	return reply(c.recorder.RecordDecision(ctx, ledger.Decision{ID: r.ID, Target: r.Target, Status: r.Status, Reason: r.Reason, DecidedBy: by, Metadata: r.Metadata}))
}
