package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plumbing"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// ForkSpec describes a branch to make.
type ForkSpec struct {
	Name string
	At   string // an event, or a run for its end; empty is now
	Dir  string // a folder for its own worktree, so that it can be written to in parallel
}

// forkCreated is the event that starts a branch. It has no ops, so a fork's graph is that of its source.
const forkCreated = "fork.created"

// Fork makes a durable branch from now or from a past event, and stays on the current one.
func (l *Ledger) Fork(ctx context.Context, spec ForkSpec) (branch gitstore.Branch, err error) {
	err = l.inRepo(ctx, func(t *tx, w repoWriter) error {
		g, err := at(t.graph, spec.At)
		if err = cmp.Or(err, t.guard().Name("the branch's name", spec.Name)); err != nil {
			return err
		}
		last, _ := g.EventAt(g.Events())
		note := func(from, commit string) []byte {
			payload := rawjson.Object{}.Text("name", spec.Name).Text("from_branch", from).Nullable("from_commit", commit).Nullable("at_event", last.EventID)
			lines, _ := encode(l.Recorder, pair{kind: forkCreated, payload: payload}, "")
			return lines
		}
		branch, err = w.Fork(t.ctx, plumbing.Fork{Name: spec.Name, Last: last.EventID, Now: spec.At == "", Note: note, Dir: spec.Dir})
		return err
	})
	return branch, err
}

func at(g *fold.Graph, id string) (*fold.Graph, error) {
	if id == "" {
		return g, nil
	}
	return g.At(id)
}

// Switch checks out another branch. What is recorded and not yet committed is
// first committed to the branch that it was recorded on.
func (l *Ledger) Switch(ctx context.Context, branch string) error {
	return l.inRepo(ctx, func(t *tx, w repoWriter) error {
		if _, err := l.repo.ReadBranch(branch); err != nil {
			return err
		} else if _, err := t.commit("commit: records before a switch\n", nil); err != nil {
			return err
		}
		return w.Switch(t.ctx, branch)
	})
}

// GraphAt returns the graph just after an event, at the end of a run, or on a branch.
func (l *Ledger) GraphAt(ctx context.Context, name string) (*fold.Graph, error) {
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, err
	}
	past, unknown := g.At(name)
	if unknown == nil || l.repo == nil {
		return past, unknown
	}
	branches, err := l.repo.Branches()
	if err != nil {
		return nil, errors.Join(unknown, err)
	}
	log, err := l.repo.ReadBranch(name)
	if !errors.Is(err, ErrNotFound) {
		if err != nil {
			return nil, err
		}
		return fold.Log(ctx, log)
	}
	for _, b := range branches { // an event or run that only another branch has
		if log, err := l.repo.ReadBranch(b.Name); err == nil && !b.Current {
			if g, err := fold.Log(ctx, log); err == nil {
				if past, err := g.At(name); err == nil {
					return past, nil
				}
			}
		}
	}
	return nil, fmt.Errorf("no branch has that name, and %w", unknown)
}

// ForkInMemory returns a copy of the agent, as of an event or run or else now,
// that obeys the same rules and writes nothing to disk. Try something, and close it.
func (l *Ledger) ForkInMemory(ctx context.Context, atID string) (*Ledger, error) {
	g, err := l.Graph(ctx)
	if err == nil {
		g, err = at(g, atID)
	}
	if err != nil {
		return nil, err
	}
	var events, facts []byte
	count := 0
	for e, err := range eventlog.Scan(ctx, l.store, 0) {
		if err != nil {
			return nil, err
		} else if count++; count > g.Events() {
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
	store := eventlog.NewMemory()
	if err := errors.Join(appendTo(ctx, store, eventlog.Events, events), appendTo(ctx, store, eventlog.Facts, facts)); err != nil {
		return nil, err
	}
	fork, err := New(ctx, store, l.opts)
	if err == nil {
		fork.source = l
	}
	return fork, err
}

func appendTo(ctx context.Context, store eventlog.Store, stream eventlog.Stream, lines []byte) error {
	w, err := store.Lock(ctx)
	if err != nil {
		return err
	}
	end, err := w.Read(ctx, stream, eventlog.Cursor{}, func(eventlog.Part) error { return nil })
	if err == nil {
		_, err = w.Append(ctx, stream, end, lines)
	}
	return errors.Join(err, w.Unlock())
}

// Prune lists the caches, superseded snapshots and idle worktrees that are
// older than age, and with remove removes them. It never touches the log, a
// quarantine file, or anything uncommitted or unpushed.
func (l *Ledger) Prune(ctx context.Context, age time.Duration, remove bool) (found []gitstore.Prunable, err error) {
	err = l.inRepo(ctx, func(t *tx, w repoWriter) (err error) {
		found, err = w.Prune(t.ctx, age, func(eventID string) int {
			origin, _ := t.graph.Event(eventID)
			return origin.Seq
		}, remove)
		return err
	})
	return found, err
}

// origin returns the ledger at the start of a chain of in-memory forks.
func (l *Ledger) origin() *Ledger {
	for l.source != nil {
		l = l.source
	}
	return l
}
