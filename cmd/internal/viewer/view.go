// Package viewer shows an agent's history in a browser.
//
// The page asks small questions, such as for one node's story. [Serve] answers
// them as they come, and [Export] writes the page with a bounded set of answers
// inside it. Every story is package lineage's; the page only draws it.
package viewer

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/cmd/internal/report"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

// Options says what to show.
type Options struct {
	// Start is the node that the page opens on. Empty is the overview.
	Start fold.ID
	// Memo is the fact, or the key of the entity, that the page opens on instead.
	Memo string
	// At is the event, run or time at which the history stops. Empty is the present.
	At string
}

// view answers questions about one frozen graph, and about the memory. It is safe for concurrent use.
type view struct {
	service      *service.Service
	ledger       *ledger.Ledger
	opts         Options
	g            *fold.Graph
	stops        []stop
	recollection *recollection
	overview     overview
	// cards is those of the recollection, each with the doubts that the graph casts on it.
	cards func() ([]card, error)
}

// newView catches up with a ledger. It keeps what the last view, if any, has worked out and is still true.
func newView(ctx context.Context, s *service.Service, opts Options, last *view) (*view, error) {
	l, err := s.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	g, err := s.In(service.Scope{At: opts.At}).Graph(ctx)
	if err != nil {
		return nil, err
	}
	var v view
	if last != nil {
		v = *last
	}
	if last == nil || logVersion(last.g) != logVersion(g) {
		v = view{service: s, ledger: l, opts: opts, g: g, stops: stopsOf(g, last), recollection: v.recollection}
	}
	if opts.At == "" && s.Log == "" {
		v.recollection = recollect(ctx, l.Store(), s, v.recollection)
	} else { // a bare log has no facts, and those of the past would be indexed anew for every question
		v.recollection = &recollection{cards: func() ([]card, error) { return nil, nil }}
	}
	if last != nil && last.version() == v.version() {
		return last, nil
	}
	v.overview, v.cards = v.newOverview(ctx), keepSuccess(v.doubtedCards)
	return &v, nil
}

// on returns the service, answering from a graph. The page draws stories, and needs nothing that only their JSON holds.
func (v *view) on(g *fold.Graph) *service.Service {
	return v.service.In(service.Scope{Graph: g, Printed: true})
}

// logVersion changes whenever the log does, also when it is replaced by one as long.
func logVersion(g *fold.Graph) string {
	last, _ := g.EventAt(g.Events())
	return fmt.Sprint(g.Events(), " ", last.EventID)
}

// version changes whenever the log or the memory does.
func (v *view) version() string {
	return fmt.Sprint(logVersion(v.g), v.recollection.end, v.recollection.unread)
}

// summary is what every part of the page needs, and what a live page polls.
type summary struct {
	Version  string         `json:"version"`
	Agent    string         `json:"agent"`
	Start    fold.ID        `json:"start"`
	Memo     string         `json:"memo"`
	At       string         `json:"at"`
	Events   int            `json:"events"`
	LastMS   int64          `json:"last_ms"`
	Kinds    map[string]int `json:"kinds"`
	Stops    int            `json:"stops"`
	Periods  []period       `json:"periods"`
	Project  string         `json:"project"` // the name of its folder, if its files are served
	Warnings []string       `json:"warnings"`
	LeftOut  []string       `json:"left_out"` // by an export, in words
}

func (v *view) summary() summary {
	first, _ := v.g.EventAt(1)
	s := summary{
		Version: v.version(), Agent: cmp.Or(first.Actor.ID, "agent"), Start: v.opts.Start, Memo: v.opts.Memo, At: v.opts.At, Events: v.g.Events(),
		LastMS: report.LatestMS(v.g), Stops: len(v.stops), Periods: periodsOf(v.g), Warnings: []string{}, LeftOut: []string{},
	}
	if named, ok := v.ledger.Store().(interface{ AgentID() string }); ok {
		s.Agent = named.AgentID()
	}
	for _, warning := range v.g.Warnings() {
		s.Warnings = append(s.Warnings, v.portable(warning))
	}
	if v.service.Project != "" {
		s.Project = filepath.Base(v.service.Project)
	}
	s.Kinds, _ = v.g.Size()
	return s
}

// Limits on recorded text, in characters.
const (
	lineLimit  = 200
	titleLimit = 400
	proseLimit = 2000
	valueLimit = 20_000
)

func shorten(b lineage.Brief) lineage.Brief {
	b.Title = plain.Clip(b.Title, titleLimit)
	b.Facts, b.Details = clipEach(b.Facts, titleLimit), clipEach(b.Details, proseLimit)
	return b
}

func clipEach(texts []string, limit int) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = plain.Clip(text, limit)
	}
	return texts
}

// keepSuccess is [sync.OnceValues], but tries again after an error, such as that of a store that was away.
func keepSuccess[T any](work func() (T, error)) func() (T, error) {
	var mu sync.Mutex
	var kept T
	var done bool
	return func() (_ T, err error) {
		mu.Lock()
		defer mu.Unlock()
		if !done {
			kept, err = work()
			done = err == nil
		}
		return kept, err
	}
}
