package ledger

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// SetStatus changes the status of a goal, task or patch, or of a node of the
// caller's own kind, or settles a started eval or a pending decision. The
// reason may be empty. Making a patch Promoted is as [Recorder.Promote] says.
func (r Recorder) SetStatus(ctx context.Context, id ID, status Status, reason string) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		node, err := t.Graph.Require(id)
		if err != nil {
			return err
		}
		status = canonical(node.Kind, status)
		freeText := status != "" && !slices.Contains(packs.Kinds, node.Kind)
		if !freeText && !slices.Contains(fold.Statuses(node.Kind), status) {
			return gate.StatusError(node.Kind, status)
		}
		return t.Record(r.by, record.StatusChange(t.Graph, node, status, reason))
	})
}

// canonical returns a status as the format spells it, or else as it was given.
func canonical(kind string, status Status) Status { return record.Spelled(status, fold.Statuses(kind)) }

// Link adds a relation between two nodes, unless it is there.
func (r Recorder) Link(ctx context.Context, from ID, rel string, to ID) error {
	return r.Apply(ctx, CreateRelation(from, rel, to, nil))
}

// Unlink removes a relation.
func (r Recorder) Unlink(ctx context.Context, from ID, rel string, to ID) error {
	return r.Apply(ctx, DeleteRelation(from, rel, to))
}

// MarkStale notes that a node no longer reflects the world.
func (r Recorder) MarkStale(ctx context.Context, id ID, reason string) error {
	return r.Apply(ctx, MarkStale(id, reason))
}

// Tombstone withdraws a node. It stays in the graph and in history, flagged.
func (r Recorder) Tombstone(ctx context.Context, id ID, reason string) error {
	return r.Apply(ctx, TombstoneNode(id, reason))
}

func reasonOp(t envelope.OpType, id ID, reason string) Op {
	op := Op{op: record.Flag(t, id, reason)}
	if strings.TrimSpace(reason) == "" {
		op.err = fmt.Errorf("%w %s: it needs a reason", ErrInvalid, t)
	}
	return op
}
