package service

import (
	"context"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

type setStatus struct {
	ID              ledger.ID     `key:"id,required" model:"" help:"the node"`
	Status          ledger.Status `key:"status,required" model:"" help:"its new status"`
	Reason          string        `key:"reason" model:"" help:"why"`
	Project         string        `key:"project" closed:"you cannot name a file or a folder for foldlog to read" help:"promoting: the folder in which to check preconditions (<DIR>); the patch's worktree by default"`
	AcceptUnchecked bool          `key:"accept-unchecked" closed:"only a person can waive a precondition" help:"promoting: go ahead although a precondition cannot be checked"`
	silent
}

func (setStatus) about() About {
	return recording(Model, "set-status ID STATUS", "Change the status of a goal, task or patch", `"$patch" promoted`)
}

func (r setStatus) permit(c *call) error { return c.mayChange(r.ID) }

func (r setStatus) do(ctx context.Context, c *call) (Reply, error) {
	if kind, _ := c.graph.Kind(r.ID); kind == fold.KindPatch && plain.SameWord(r.Status, ledger.Promoted) {
		return reply(r.ID, c.recorder.Promote(ctx, r.ID, ledger.Promotion{Reason: r.Reason, Project: r.Project, AcceptUnchecked: r.AcceptUnchecked}))
	}
	return reply(r.ID, c.recorder.SetStatus(ctx, r.ID, r.Status, r.Reason))
}
