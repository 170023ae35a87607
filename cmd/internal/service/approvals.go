package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// Approvals asks for the writes that wait for approval, newest first.
type Approvals struct {
	All bool `key:"all" help:"also those that are approved, rejected or used"`
}

func (Approvals) about() About {
	return reading(Stream, "approvals", "List the writes that wait for approval", "")
}

func (r Approvals) do(_ context.Context, c *call) ([]ledger.Approval, error) {
	requests := []ledger.Approval{}
	for request := range ledger.Approvals(c.graph) {
		if r.All || request.Status == ledger.Pending {
			requests = append(requests, request)
		}
	}
	return requests, nil
}

func (Approvals) print(out *screen.Screen, requests []ledger.Approval) {
	if len(requests) == 0 {
		out.Line("Nothing waits for approval.")
		return
	}
	for _, r := range requests {
		out.Line("%s  %s  asked by %s on %s", r.ID, r.Status, r.RequestedBy, screen.Time(r.TimeMS))
		out.Line("  to %s", plain.Line(r.Title))
		out.Line("  held by: %s", plain.Line(r.Summary))
	}
	out.Note("`foldlog show ID` has the exact content; answer with `foldlog approve ID` or `foldlog reject ID`, and --actor user:NAME")
}
