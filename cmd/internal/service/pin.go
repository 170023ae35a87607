package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/ledger"
)

type pin struct {
	ID     ledger.ID `key:"id,required" model:"" help:"the patch"`
	Commit string    `key:"commit,required" model:"" help:"the commit's hash"`
	silent
}

func (pin) about() About {
	return recording(Model, "pin ID COMMIT", "Note a commit of the project that holds a patch", `"$patch" "$(git rev-parse HEAD)"`)
}

// permit refuses a commit that would make a precondition hold on the model's word alone.
func (r pin) permit(c *call) error {
	patch, _ := c.graph.Node(r.ID)
	assumesCommit := slices.ContainsFunc(conditions.Preconditions.Of(patch, "preconditions"),
		func(assumed conditions.Condition) bool { return assumed.Form == conditions.ProjectCommitIs })
	if assumesCommit && patch.Status() != fold.Promoted {
		return fmt.Errorf("%w: patch %q assumes a commit of the project, and pinning another would excuse it; promote the patch first", ledger.ErrDenied, r.ID)
	}
	return c.notApproval(r.ID)
}

func (r pin) do(ctx context.Context, c *call) (Reply, error) {
	return reply(r.ID, c.recorder.PinCommit(ctx, r.ID, r.Commit))
}
