package ledger

import (
	"context"

	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

type (
	// Action is one thing that a write would do: its Name as in a policy, its
	// Actor, and the Node, Relation or Path that it concerns.
	Action = gate.Action
	// Gate judges each action of a write against the graph before it. It returns
	// nil to allow it, an error that wraps [ErrNeedsApproval] to hold it, and any
	// other to deny it. It runs with the write lock, and must not call the ledger.
	Gate = gate.Gate
	// HeldError is the error of a write that waits for approval. Once its Request
	// is approved, the same call succeeds. It matches [ErrDenied] and [ErrNeedsApproval].
	HeldError = write.HeldError
	// Promotion is what promoting a patch may need beyond its id: a Reason, the
	// Project folder in which to check preconditions, and whether to AcceptUnchecked ones.
	Promotion = record.Promotion
)

// ErrNeedsApproval marks a write that is held until someone approves it.
var ErrNeedsApproval = gate.ErrNeedsApproval

// CheckRules says what, if anything, is wrong with the policies, packs and
// allow-list among files, which are keyed by their paths in an agent repo.
func CheckRules(files map[string][]byte) error { return gate.ParseRules(files).Malformed }

// Promote makes a patch Promoted, and applies the ops that it carries in the same write.
//
// The error is [ErrDenied] if the ratchet or a policy refuses, or a
// precondition cannot be checked. If a precondition fails, or the ops no longer
// apply, the patch becomes Conflicted and the error is [ErrConflict].
func (r Recorder) Promote(ctx context.Context, patch ID, how Promotion) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		node, err := requirePatch(t.Graph, patch)
		if err != nil {
			return err
		}
		p := record.StatusChange(t.Graph, node, Promoted, how.Reason)
		p.Promotion = how
		return t.Record(r.by, p)
	})
}
