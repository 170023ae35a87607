package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/moment"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// ForkSpec describes a branch to make.
type ForkSpec struct {
	Name string
	At   string // an event, a run for its end, or a date or time such as 2026-08-20; empty is now
	Dir  string // a folder for its own worktree, so that it can be written to in parallel
}

// Fork makes a durable branch from now or from a past event, and stays on the current one.
func (l *Ledger) Fork(ctx context.Context, spec ForkSpec) (branch gitstore.Branch, err error) {
	err = l.write(ctx, write.AloneInGit, func(t *write.Tx) error {
		g, err := at(t.Graph, spec.At)
		if err != nil {
			return err
		}
		branch, err = gitops.Fork(t, l.by, g, storeapi.Fork{Name: spec.Name, Now: spec.At == "", Dir: spec.Dir})
		return err
	})
	return branch, err
}

// at returns the graph as of an event, a run or a time. A time before the first event names none.
func at(g *fold.Graph, name string) (*fold.Graph, error) {
	past, _, err := moment.Graph(g, name)
	if err == nil && name != "" && past.Events() == 0 {
		return nil, fmt.Errorf("an event as early as %s %w", name, ErrNotFound)
	}
	return past, err
}

// Switch checks out another branch. What is recorded and not yet committed is
// first committed to the branch that it was recorded on.
func (l *Ledger) Switch(ctx context.Context, branch string) error {
	return l.write(ctx, write.AloneInGit, func(t *write.Tx) error {
		if _, err := l.Repo().ReadBranch(branch); err != nil {
			return err
		}
		if _, err := gitops.Commit(t, l.by, "commit: records before a switch\n", nil); err != nil {
			return err
		}
		return t.Git.Switch(t.Ctx, branch)
	})
}

// GraphAt returns the graph just after an event, at the end of a run, on a branch, or else at a date or time.
func (l *Ledger) GraphAt(ctx context.Context, name string) (*fold.Graph, error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	past, unknown := g.At(name)
	if unknown == nil {
		return past, nil
	}
	if l.Repo() == nil {
		return at(g, name)
	}
	other, err := l.branchGraph(ctx, g, name)
	if !errors.Is(err, ErrNotFound) {
		return other, err
	}
	if _, isTime := moment.End(name); isTime {
		return at(g, name)
	}
	branches, err := l.Repo().Branches()
	if err != nil {
		return nil, errors.Join(unknown, err)
	}
	for _, b := range branches { // it may be an event or run that only another branch has
		if b.Current {
			continue
		}
		other, err := l.branchGraph(ctx, g, b.Name)
		if err != nil {
			continue
		}
		past, err := other.At(name)
		if err == nil {
			return past, nil
		}
	}
	return nil, fmt.Errorf("no branch has that name, and %w", unknown)
}

// branchGraph folds a branch from where it parted from ours.
func (l *Ledger) branchGraph(ctx context.Context, ours *fold.Graph, branch string) (*fold.Graph, error) {
	log, err := l.Repo().ReadBranch(branch)
	if err != nil {
		return nil, err
	}
	return ours.Branch(ctx, log, log.(storeapi.BranchLog).SharedSegments())
}

// ForkInMemory returns a copy of the agent, as of an event or run or else now,
// that obeys the same rules and writes nothing to disk. Try something, and close it.
func (l *Ledger) ForkInMemory(ctx context.Context, atID string) (*Ledger, error) {
	whole, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	g, err := at(whole, atID)
	if err != nil {
		return nil, err
	}
	var events, facts []byte
	count := 0
	for e, err := range eventlog.Scan(ctx, l.store, 0) {
		if err != nil {
			return nil, err
		}
		count++
		if count > g.Events() {
			break
		}
		events = e.AppendLine(events)
	}
	_, err = l.store.Read(ctx, eventlog.Facts, eventlog.Cursor{}, func(part eventlog.Part) (err error) {
		facts, err = io.ReadAll(part)
		return err
	})
	if err != nil {
		return nil, err
	}
	rules, err := l.log.Rules(ctx)
	if err != nil {
		return nil, err
	}
	store, err := gitops.InMemory(ctx, events, facts)
	if err != nil {
		return nil, err
	}
	fork, err := open(ctx, store, l.opts, rules)
	if err != nil {
		return nil, err
	}
	fork.source = l
	fork.past.inMemory = &recording{fork: eventlog.NewID("fork"), graph: whole, bodies: &l.bodies, until: math.MaxInt64}
	return fork, nil
}

// Prune lists the caches, superseded snapshots and idle worktrees that are
// older than age, and with remove removes them. It never touches the log, a
// quarantine file, or anything uncommitted or unpushed.
func (l *Ledger) Prune(ctx context.Context, age time.Duration, remove bool) (found []gitstore.Prunable, err error) {
	err = l.write(ctx, write.AloneInGit, func(t *write.Tx) (err error) {
		found, err = t.Git.Prune(t.Ctx, age, func(eventID string) int {
			origin, _ := t.Graph.Event(eventID)
			return origin.Seq
		}, remove)
		return err
	})
	return found, err
}
