// Package gate decides whether a write may happen. It holds a record to the
// vocabulary, the lifecycles and the ratchet, and puts what it would do to the
// committed policies and the caller's gates. It writes nothing.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger/internal/policy"
)

// Actor is the name under which the ledger exports it.
type Actor = eventlog.Actor

// Action is one thing that a write would do.
type Action struct {
	// Name is as in a policy: create_node, update_node, create_relation,
	// promote_patch, purge, change_memory, change_prompts or change_tools.
	Name  string
	Actor Actor
	// Node is the node as it would become, or the patch that changes a file.
	Node     fold.Node
	Relation fold.Relation // for create_relation
	Path     string        // for a change
}

// Gate is a rule that is written in Go.
type Gate func(g *fold.Graph, a Action) error

// ErrNeedsApproval marks a write that is held until someone approves it.
var ErrNeedsApproval = errors.New("needs approval")

// String says in words what the action would do.
func (a Action) String() string {
	titled := func(text string) string {
		if a.Node.Title() == "" {
			return text
		}
		return fmt.Sprintf("%s %q", text, plain.Clip(plain.Line(a.Node.Title()), 80))
	}
	switch a.Name {
	case policy.CreateNode:
		return titled("create the " + a.Node.Kind)
	case policy.UpdateNode:
		return "update the " + a.Node.Kind + " " + string(a.Node.ID)
	case policy.CreateRelation:
		return fmt.Sprintf("link %s %s %s", a.Relation.From, a.Relation.Rel, a.Relation.To)
	case policy.Purge:
		return "purge texts from the history"
	case policy.PromotePatch:
		return titled("promote " + string(a.Node.ID))
	}
	what := fmt.Sprintf("%s (%s)", strings.ReplaceAll(a.Name, "_", " "), plain.Line(a.Path))
	if a.Node.ID != "" {
		return titled(what + " by " + string(a.Node.ID))
	}
	return what
}

// Judge applies a set of rules to writes that would follow a graph.
type Judge struct {
	Graph *fold.Graph
	Rules *Rules
	Gates []Gate
	// UngatedPromotion turns the ratchet off, unless the policies set one.
	UngatedPromotion bool
}

// Gated reports whether there is any policy or gate to put an action to.
func (j Judge) Gated() bool { return len(j.Rules.policy.Rules) > 0 || len(j.Gates) > 0 }

// Changes returns the actions that changing a file amounts to. The patch is the zero Node if none makes the change.
func (j Judge) Changes(path string, patch fold.Node) (actions []Action) {
	for _, name := range policy.Changes {
		if j.Rules.policy.Concerns(name, path) {
			actions = append(actions, Action{Name: name, Node: patch, Path: path})
		}
	}
	return actions
}

// Decide puts an actor's actions to the policies and the gates. It fails if one
// is denied, and adds those that need approval to the hold.
func (j Judge) Decide(h *Hold, actor Actor, actions []Action) error {
	for _, a := range actions {
		a.Actor = actor
		rule := j.Rules.policy.Governing(a.Name, cmp.Or(a.Path, a.Relation.Rel, a.Node.Kind), actor)
		if rule != nil && rule.Effect == policy.Deny {
			return fmt.Errorf("%w: %s may not %s: %s", eventlog.ErrDenied, actor, a, rule)
		}
		if rule != nil && rule.Effect == policy.RequireApproval {
			h.add(a, rule.String(), rule.Approvers)
		}
		for _, gate := range j.Gates {
			err := gate(j.Graph, a)
			if errors.Is(err, ErrNeedsApproval) {
				h.add(a, err.Error(), nil)
			} else if err != nil {
				return fmt.Errorf("%w: %s may not %s: %w", eventlog.ErrDenied, actor, a, err)
			}
		}
	}
	return nil
}
