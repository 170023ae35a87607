package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
)

// eventPrinter prints the events of a log that pass its filters.
type eventPrinter struct {
	*app
	kind, after string
	follow      bool

	graph   *fold.Graph
	from    int         // the first segment that can hold a wanted event
	printed *fold.Graph // after the log was replaced: what had been seen
	cursor  eventlog.Cursor
	line    []byte
}

const followEvery = 100 * time.Millisecond

func (a *app) eventsCommand() *cobra.Command {
	p := &eventPrinter{app: a}
	cmd := a.reading(spec{use: "events", short: "Print events as JSON Lines", example: "events --kind patch. --follow"}, p.print)
	cmd.Flags().StringVar(&p.kind, "kind", "", "only this kind, or with a final . or * the kinds that start so")
	cmd.Flags().StringVar(&p.after, "after", "", "only what follows this event (`ID`)")
	cmd.Flags().BoolVar(&p.follow, "follow", false, "go on printing events as they are recorded")
	return cmd
}

var errPastEnd = errors.New("past the last event asked for")

func (p *eventPrinter) print(ctx context.Context, g *fold.Graph, _ []string) error {
	if p.graph = g; p.follow && p.at != "" {
		return usage("--follow cannot go with --at")
	} else if err := p.checkRunFilter(g); err != nil {
		return err
	}
	if p.after != "" {
		origin, ok := g.Event(p.after)
		if !ok {
			return fmt.Errorf("event %q %w; --after takes the id of a line that `foldlog events` prints", p.after, eventlog.ErrNotFound)
		}
		p.from = origin.Segment
	} else if run, ok := g.Run(fold.ID(p.run)); ok {
		p.from = run.Started.Segment
	}
	for {
		changed, poll := p.changes()
		end, err := p.ledger.Store().Read(ctx, eventlog.Events, p.cursor, func(part eventlog.Part) error {
			if part.Segment < p.from {
				return nil
			}
			return part.Events(func(e eventlog.Event) error { return p.event(ctx, e) })
		})
		switch {
		case p.follow && ctx.Err() != nil, errors.Is(err, errPastEnd):
			return nil
		case p.follow && errors.Is(err, eventlog.ErrReplaced): // a sync put other events before ours
			p.printed, p.from, p.after, end = p.graph, 0, "", eventlog.Cursor{}
		case err != nil || !p.follow:
			return err
		}
		if p.cursor = end; p.out.Flush() != nil {
			return nil // Main reports it
		}
		select {
		case <-changed:
		case <-time.After(poll):
		case <-ctx.Done():
		}
	}
}

// changes returns what tells of the next change, if the store can, and how soon to look anyway.
func (p *eventPrinter) changes() (<-chan struct{}, time.Duration) {
	if store, ok := p.sharedStore(); ok && p.follow {
		return store.Changed(), time.Second
	}
	return nil, followEvery
}

func (p *eventPrinter) event(ctx context.Context, e eventlog.Event) (err error) {
	origin, known := p.graph.Event(e.ID)
	if !known && !p.follow {
		return errPastEnd
	} else if !known {
		if p.graph, err = p.ledger.Graph(ctx); err != nil {
			return err
		}
		origin, _ = p.graph.Event(e.ID)
	}
	if p.after != "" {
		if e.ID == p.after {
			p.after = ""
		}
		return nil
	} else if p.printed != nil {
		if _, seen := p.printed.Event(e.ID); seen {
			return nil
		}
	}
	if (p.run == "" || origin.RunID == fold.ID(p.run)) && plain.MatchesKind(e.Kind, p.kind) {
		p.line = e.AppendLine(p.line[:0])
		_, err = p.jsonOut().Write(p.line)
	}
	return errors.Join(err, ctx.Err())
}
