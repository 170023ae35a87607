package gitops

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// forkCreated is the event that starts a branch. It has no ops, so a fork's graph is that of its source.
const forkCreated = "fork.created"

// Fork makes a branch whose log ends where that of a graph does.
func Fork(t *write.Tx, by record.Author, at *fold.Graph, f storeapi.Fork) (gitstore.Branch, error) {
	if err := t.Guard().Name("the branch's name", f.Name); err != nil {
		return gitstore.Branch{}, err
	}
	if f.Now { // the branch's first commit takes all that is uncommitted
		if err := admitForeign(t, by); err != nil {
			return gitstore.Branch{}, err
		}
	}
	last, _ := at.EventAt(at.Events())
	f.Last, f.Segment = last.EventID, last.Segment
	f.Note = func(from, commit string) []byte {
		payload := rawjson.Object{}.Text("name", f.Name).Text("from_branch", from).Nullable("from_commit", commit).Nullable("at_event", last.EventID)
		note := record.Pair{Kind: forkCreated, Payload: payload}
		lines, _ := note.Encode(by, "")
		return lines
	}
	return t.Git.Fork(t.Ctx, f)
}

// InMemory returns a store in memory that starts with the given events and facts.
func InMemory(ctx context.Context, events, facts []byte) (eventlog.Store, error) {
	store := eventlog.NewMemory()
	w, err := store.Lock(ctx)
	if err != nil {
		return nil, err
	}
	_, eventsErr := w.Append(ctx, eventlog.Events, eventlog.Cursor{}, events)
	_, factsErr := w.Append(ctx, eventlog.Facts, eventlog.Cursor{}, facts)
	return store, errors.Join(eventsErr, factsErr, w.Unlock())
}
