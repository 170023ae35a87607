package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/cursor"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

type listEvents struct {
	Kind   string `key:"kind" help:"only this kind, or with a final . or * the kinds that start so"`
	After  string `key:"after" help:"only what follows this event (<ID>)"`
	Cursor string `key:"cursor,shell" help:"only what the reader whose place is kept in this <FILE> has not had, wherever a sync put it"`
	Follow bool   `key:"follow,shell" help:"go on printing events as they are recorded"`
}

// feed is events that are read as they are written out. It calls flush whenever all so far must have been delivered.
type feed func(visit func(eventlog.Event) error, flush func() error) error

// WriteJSON writes JSON Lines.
func (f feed) WriteJSON(w io.Writer) error {
	flush := func() error { return nil }
	if buffered, ok := w.(interface{ Flush() error }); ok {
		flush = buffered.Flush
	}
	var line []byte
	return f(func(e eventlog.Event) error {
		line = e.AppendLine(line[:0])
		_, err := w.Write(line)
		return err
	}, flush)
}

// MarshalJSON returns an array.
func (f feed) MarshalJSON() ([]byte, error) {
	var lines [][]byte
	err := f(func(e eventlog.Event) error {
		lines = append(lines, e.AppendLine(nil))
		return nil
	}, func() error { return nil })
	return rawjson.Array(lines), err
}

func (listEvents) about() About {
	return reading(Stream, "events", "Print events as JSON Lines", "--kind patch. --follow")
}

func (r listEvents) do(ctx context.Context, c *call) (feed, error) {
	if r.Follow && c.scope.At != "" {
		return nil, Usage("--follow cannot go with --at")
	}
	if r.Cursor != "" && r.After != "" {
		return nil, Usage("--cursor cannot go with --after")
	}
	t := &tail{listEvents: r, call: c}
	if err := t.start(); err != nil {
		return nil, err
	}
	return func(visit func(eventlog.Event) error, flush func() error) error { return t.run(ctx, visit, flush) }, nil
}

func (listEvents) print(out *screen.Screen, events feed) { out.JSON(events) }

// tail reads the events that a request asks for.
type tail struct {
	listEvents
	*call
	kept *cursor.Cursor // the reader's own, if it keeps one

	position eventlog.Cursor
	from     int         // the first segment that can hold a wanted event
	visited  *fold.Graph // after the log was replaced: what had been visited before
}

var errPastEnd = errors.New("past the last event asked for")

func (t *tail) start() error {
	runID, err := t.runFilter()
	if err != nil {
		return err
	}
	if run, ok := t.graph.Run(runID); ok {
		t.from = run.Started.Segment
	}
	if t.After != "" {
		origin, ok := t.graph.Event(t.After)
		if !ok {
			return remedy.Run(fmt.Errorf("event %q %w", t.After, ledger.ErrNotFound), "see the events with their ids", "foldlog", "events")
		}
		t.from = origin.Segment
	}
	if t.Cursor != "" {
		t.kept, err = cursor.Open(t.Cursor)
	}
	return err
}

func (t *tail) run(ctx context.Context, visit func(eventlog.Event) error, flush func() error) error {
	for {
		changed, poll := t.changes()
		err := t.read(ctx, func(e eventlog.Event) error {
			wanted, err := t.wants(ctx, e)
			if wanted {
				err = visit(e)
			}
			return cmp.Or(err, ctx.Err())
		})
		if errors.Is(err, errPastEnd) || t.Follow && ctx.Err() != nil {
			err = nil
		}
		if err := cmp.Or(err, flush()); err != nil {
			return err
		}
		if t.kept != nil {
			err = t.kept.Save()
		}
		if err != nil || !t.Follow {
			return err
		}
		select {
		case <-changed:
		case <-time.After(poll):
		case <-ctx.Done():
			return nil
		}
	}
}

// changes returns what tells of the next change, if the store can, and how soon to look anyway.
func (t *tail) changes() (<-chan struct{}, time.Duration) {
	if store := t.sharedStore(); store != nil && t.Follow {
		return store.Changed(), time.Second
	}
	return nil, 100 * time.Millisecond
}

// read visits what is new since the last read.
func (t *tail) read(ctx context.Context, visit func(eventlog.Event) error) error {
	if t.kept != nil {
		return t.kept.Read(ctx, t.ledger.Store(), visit)
	}
	end, err := t.ledger.Store().Read(ctx, eventlog.Events, t.position, func(part eventlog.Part) error {
		if part.Segment < t.from {
			return nil
		}
		return part.Events(visit)
	})
	if t.Follow && errors.Is(err, eventlog.ErrReplaced) { // a sync put other events before ours
		t.visited, t.position, t.from, t.After = t.graph, eventlog.Cursor{}, 0, ""
		return nil
	}
	t.position = end
	return err
}

func (t *tail) wants(ctx context.Context, e eventlog.Event) (wanted bool, err error) {
	origin, known := t.graph.Event(e.ID)
	if !known && !t.Follow {
		return false, errPastEnd
	}
	if !known {
		if t.graph, err = t.ledger.Graph(ctx); err != nil {
			return false, err
		}
		origin, _ = t.graph.Event(e.ID)
	}
	if t.After != "" {
		if e.ID == t.After {
			t.After = ""
		}
		return false, nil
	}
	if t.visited != nil {
		if _, seen := t.visited.Event(e.ID); seen {
			return false, nil
		}
	}
	return (t.scope.Run == "" || origin.RunID == t.scope.Run) && plain.MatchesKind(e.Kind, t.Kind), nil
}
