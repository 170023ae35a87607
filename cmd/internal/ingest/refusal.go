package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/ledger"
)

// refusal records that the user would not let a call run, with their words.
func (c *conversation) refusal(ctx context.Context, k call) error {
	id := c.id(fold.KindDecision)
	if _, known := c.graph(ctx).Kind(id); known || c.step.Outcome != steps.Refused {
		return nil
	}
	r, err := c.recorderFor(ctx, k)
	if err != nil {
		return err
	}
	_, err = r.RecordDecision(ctx, ledger.Decision{
		ID: id, Target: k.id, Status: ledger.Rejected, Reason: cmp.Or(excerpt(c.step.Text, promptRunes), standing.NoReason),
		DecidedBy: ledger.Actor{Kind: "user", ID: "user"}, Metadata: json.RawMessage(c.inferred()),
	})
	if err != nil || c.task() == "" {
		return err
	}
	return r.Link(ctx, id, fold.References, c.task())
}

// Refusal returns the user's words on refusing a call, which may be none, and whether they refused it.
func Refusal(g *fold.Graph, call ledger.ID) (words string, refused bool) {
	for edge := range g.Out(call) {
		if edge.Rel == fold.RejectedBy {
			decision, _ := g.Node(edge.To)
			return strings.TrimPrefix(decision.Text("reason"), standing.NoReason), true
		}
	}
	return "", false
}
