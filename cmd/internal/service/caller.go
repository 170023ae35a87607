package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

// Caller says how far a client is trusted. Each may do less than the one before.
type Caller int

const (
	// Shell is a person or a script at the command line.
	Shell Caller = iota
	// Stream is a trusted program on record --stdin. It starts no command, and makes no other repo.
	Stream
	// Model is a language model, which may have read anything. It writes only as an
	// agent, and reads no file of its own choosing. A key is closed to it unless its tag opens it.
	Model
)

// Open opens the ledger now, for a way in that should fail at its start and not at its first request.
func (s *Service) Open(ctx context.Context) (*ledger.Ledger, error) {
	if err := s.admitPlace(About{needs: needsLedger}); err != nil {
		return nil, err
	}
	l, err := s.Ledger(ctx)
	if err == nil && s.Caller == Model && l.Actor().Kind != "agent" {
		return nil, fmt.Errorf("%w: a model writes as an agent, and never as %s", ledger.ErrDenied, l.Actor())
	}
	return l, err
}

func (s *Service) admitCaller(about About) error {
	if s.Caller > about.Caller {
		return fmt.Errorf("%w: %s is not open to this caller", ledger.ErrDenied, about.Name())
	}
	if s.Caller == Model && s.scope.Actor != "" {
		return errClosedKey(scopeFields[form.Find(scopeFields, "actor")])
	}
	return nil
}

// mayGive reports whether the caller may give a key.
func (s *Service) mayGive(f form.Field) bool {
	switch s.Caller {
	case Shell:
		return true
	case Stream:
		return !f.Shell
	}
	return f.Model && (!f.Project || s.Project != "") && (!f.Git || s.ledger.Repo() != nil)
}

func errClosedKey(f form.Field) error {
	return fmt.Errorf("%w: leave out %q: %s", ledger.ErrDenied, f.Key, cmp.Or(f.Closed, "only a person at the command line can give it"))
}

// guarded is a request that a model may make only of some nodes.
type guarded interface {
	permit(*call) error
}

// permitted asks for leave and does the work under one hold of the lock, so that no other writer comes between.
func (c *call) permitted(ctx context.Context, request guarded, work func(context.Context) error) error {
	return c.ledger.Batch(ctx, func(ctx context.Context) (err error) {
		if c.graph, err = c.ledger.Graph(ctx); err != nil {
			return err
		}
		if err := request.permit(c); err != nil {
			return err
		}
		return work(ctx)
	})
}

func (c *call) notApproval(id ledger.ID) error {
	if kind, _ := c.graph.Kind(id); kind == fold.KindApproval {
		return fmt.Errorf("%w: %q is an approval request, which only a person answers; tell the user that it waits", ledger.ErrDenied, id)
	}
	return nil
}

// notVerdict refuses a relation that the ratchet reads. With it a model could
// lend one patch a person's approval of another, or take away a rejection.
func (c *call) notVerdict(rel string, to ledger.ID) error {
	is := func(verdict string) bool { return plain.SameWord(rel, verdict) }
	kind, _ := c.graph.Kind(to)
	if is(fold.ApprovedBy) || is(fold.RejectedBy) || is(fold.ValidatedBy) || kind == fold.KindDecision && is(fold.References) {
		return fmt.Errorf("%w: what %q judges is settled when it is recorded; record a new eval or decision, or cite this one with derived_from", ledger.ErrDenied, to)
	}
	return nil
}

// mayChange keeps a model off the evals and decisions of others.
func (c *call) mayChange(id ledger.ID) error {
	kind, _ := c.graph.Kind(id)
	if kind != fold.KindEval && kind != fold.KindDecision {
		return c.notApproval(id)
	}
	var owners []ledger.Actor
	for _, change := range c.graph.History(id) {
		owners = append(owners, change.Actor)
	}
	if decision, ok := fold.Get[fold.Decision](c.graph, id); ok && decision.DecidedBy != (ledger.Actor{}) {
		owners = append(owners, decision.DecidedBy)
	}
	other := slices.IndexFunc(owners, func(owner ledger.Actor) bool { return owner != c.ledger.Actor() })
	if other >= 0 {
		return fmt.Errorf("%w: the %s %q is the word of %s, and you cannot change it; record one of your own", ledger.ErrDenied, kind, id, owners[other])
	}
	return nil
}
