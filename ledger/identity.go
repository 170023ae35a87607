package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// UpdateIdentity approves what has been edited under identity/. It makes one
// commit that holds the edit, the new hash in the manifest, and a decision
// that says who approved it and why.
func (r Recorder) UpdateIdentity(ctx context.Context, approvedBy, reason string) (commit string, err error) {
	kind, _, hasKind := strings.Cut(approvedBy, ":")
	if hasKind && kind != "user" && (Actor{Kind: kind, ID: "any"}).Validate() == nil {
		return "", fmt.Errorf("%w: only a person can approve an identity change, and %q is not a user", ErrDenied, approvedBy)
	}
	approver := Actor{Kind: "user", ID: strings.TrimPrefix(approvedBy, "user:")}
	err = r.ledger.write(ctx, write.AloneInGit, func(t *write.Tx) error {
		edit, err := t.Git.IdentityEdit()
		if err != nil {
			return err
		}
		if edit.From == edit.To {
			return fmt.Errorf("%w: nothing under identity/ has changed; edit it first", ErrInvalid)
		}
		if err := gitops.Admit(t, r.by, edit.Files); err != nil {
			return err
		}
		d := identityDecision(t.Graph, edit, approver, reason).draft(r.by.Actor)
		if err := d.stage(t, r.by); err != nil {
			return err
		}
		if _, err := gitops.CloseRuns(t, r.by, "", nil); err != nil {
			return err
		}
		stored, _ := t.Graph.Node(d.id) // with any secret redacted
		message := fmt.Sprintf("identity: %s\n\nApproved-By: %s\nDecision: %s\nIdentity-Hash: %s\n",
			plain.Clip(plain.Line(stored.Text("reason")), 200), plain.Line(stored.Text("decided_by", "id")), d.id, edit.To)
		commit, err = t.Git.CommitIdentity(t.Ctx, edit, message)
		return err
	})
	return commit, err
}

// identityDecision returns the decision that approves an edit. If the same call
// recorded it before and then failed to commit, it has the same id.
func identityDecision(g *fold.Graph, edit storeapi.IdentityEdit, approver Actor, reason string) Decision {
	change := rawjson.Object{}.Text("previous_identity_hash", edit.From).Text("identity_hash", edit.To)
	decision := Decision{Status: Approved, Reason: reason, DecidedBy: approver, Metadata: json.RawMessage(change)}
	for last := range g.Newest(fold.KindDecision) {
		if rawjson.Equal(last.Metadata(), change) && last.Text("reason") == reason && last.Text("decided_by", "id") == approver.ID {
			decision.ID = last.ID
		}
		break
	}
	return decision
}

// rebind binds the executor to a model, if the secret scan and the gates allow that.
func (l *Ledger) rebind(ctx context.Context, model string) error {
	err := l.write(ctx, write.AloneInGit, func(t *write.Tx) error { return gitops.AdmitModel(t, l.by.Actor, model) })
	if err != nil {
		return err
	}
	return l.Repo().Rebind(ctx, model)
}
