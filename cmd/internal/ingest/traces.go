package ingest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/ledger"
)

const viaOTLP = "otlp"

// Traces records OpenTelemetry spans. Each trace is a conversation of one turn,
// whose spans may come in any order and any number of times. The zero value is
// ready, and is safe for concurrent use.
type Traces struct {
	mu      sync.Mutex
	open    map[string]*trace // by trace id, until its run is closed
	seen    recentSpans
	adopted bool // the runs that an earlier process left open are among the open
}

// Record records what is new among some spans, with one fsync. A span that a gate refuses is counted, and is no error.
func (ts *Traces) Record(ctx context.Context, l *ledger.Ledger, spans []steps.Span) (Report, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	im := &importer{ledger: l, report: Report{Runs: []ImportedRun{}, Added: map[string]int{}}}
	err := im.batch(ctx, func(ctx context.Context) error {
		g, _ := l.Graph(ctx)
		for _, group := range ts.byTrace(g, im, spans) {
			id := group[0].Session
			if !slices.ContainsFunc(group, matters) && !hasRun(g, l, id) {
				continue
			}
			if err := ts.begin(l, id).record(ctx, im, group); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil { // what is known of them may rest on records that were not written
		for _, s := range spans {
			if t := ts.open[s.Session]; t != nil {
				t.calls = nil
			}
		}
	}
	return im.report, err
}

// matters reports whether a span is worth a run. Most are of HTTP clients and frameworks, and only join others up.
func matters(s steps.Span) bool {
	return s.Kind != 0 || s.Request != "" || s.Aside || len(s.Scores) > 0 || s.Agent && s.Parent == ""
}

// byTrace groups spans, each group in the order in which they started.
func (ts *Traces) byTrace(g *fold.Graph, im *importer, spans []steps.Span) (groups [][]steps.Span) {
	places := map[string]int{}
	for _, s := range spans {
		if s.Aside && s.Session == "" {
			s.Session, s.ID = spanOfResponse(g, s.Response)
		}
		if s.Session == "" {
			_ = im.tolerate(fmt.Errorf("%w evaluation: it names no trace, and no response that was lately recorded", ledger.ErrInvalid))
			continue
		}
		ts.seen.add(s)
		if _, known := places[s.Session]; !known {
			places[s.Session] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[s.Session]] = append(groups[places[s.Session]], s)
	}
	for _, group := range groups {
		slices.SortStableFunc(group, func(a, b steps.Span) int { return a.Time.Compare(b.Time) })
	}
	return groups
}

// spanOfResponse looks among the newest model calls.
func spanOfResponse(g *fold.Graph, response string) (trace, span string) {
	left := 1000
	for call := range g.Newest(fold.KindModelCall) {
		if response == "" || left == 0 {
			break
		}
		if call.Text("metadata", "response") == response {
			run, _ := g.Run(fold.ID(call.Text("run_id")))
			return metadataOf(run, "session"), call.Text("metadata", "span")
		}
		left--
	}
	return "", ""
}

func hasRun(g *fold.Graph, l *ledger.Ledger, trace string) bool {
	_, run := newConversation(l, Source{ID: viaOTLP}, trace, viaOTLP).run(g)
	return run.ID != ""
}

// begin follows a trace, unless it is already followed.
func (ts *Traces) begin(l *ledger.Ledger, id string) *trace {
	if ts.open == nil {
		ts.open = map[string]*trace{}
	}
	if ts.open[id] == nil {
		ts.open[id] = &trace{conversation: *newConversation(l, Source{ID: viaOTLP}, id, viaOTLP), seen: &ts.seen, logged: map[string]exchange{}, heard: time.Now()}
	}
	return ts.open[id]
}

// Close finishes and commits the runs of the traces whose root has come, or that have been silent for so long.
// Once it has taken as long as patience, it leaves the rest for the next call. Zero is no limit.
func (ts *Traces) Close(ctx context.Context, l *ledger.Ledger, silence, patience time.Duration) (closed []ImportedRun, err error) {
	start := time.Now()
	ended, late, err := ts.takeStock(ctx, l, silence)
	for _, t := range ended {
		if err != nil || patience > 0 && time.Since(start) > patience {
			break
		}
		var run ImportedRun
		if run, err = ts.close(ctx, t); run.ID != "" {
			closed = append(closed, run)
		}
	}
	if err == nil && late && len(closed) == 0 && l.Repo() != nil {
		_, err = l.Commit(ctx)
	}
	return closed, err
}

// takeStock returns the traces that are over, oldest first. It forgets those with no
// open run, and reports whether any of them has had records since its run's commit.
func (ts *Traces) takeStock(ctx context.Context, l *ledger.Ledger, silence time.Duration) (ended []*trace, late bool, err error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, false, err
	}
	if !ts.adopted && silence > 0 {
		for run := range g.OpenRuns() {
			if metadataOf(run, "via") == viaOTLP {
				ts.begin(l, metadataOf(run, "session"))
			}
		}
		ts.adopted = true
	}
	for id, t := range ts.open {
		if t.late {
			late = true
			delete(ts.open, id)
		} else if t.ending != nil || time.Since(t.heard) >= silence {
			ended = append(ended, t)
		}
	}
	slices.SortFunc(ended, func(a, b *trace) int { return a.heard.Compare(b.heard) })
	return ended, late, nil
}

func (ts *Traces) close(ctx context.Context, t *trace) (ImportedRun, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.open[t.session] != t { // another call has closed it
		return ImportedRun{}, nil
	}
	run, err := t.finish(ctx)
	if err == nil {
		delete(ts.open, t.session)
	}
	return run, err
}
