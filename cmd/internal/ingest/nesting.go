package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
)

// Two instrumentations may both wrap one model call, with spans of other kinds
// between them. Only the innermost counts. A tool or an agent between two model
// spans makes them two calls: some SDKs put tools under the model call that asked for them.

// maxEnclosing also ends a cycle of parents.
const maxEnclosing = 64

// modelSpan is a model call of a trace.
type modelSpan struct {
	id string // of its span
	// within lists the spans around it, innermost first, up to a tool, an agent or one that has not come.
	within  []string
	counted bool // it has usage
}

// loadCalls reads back the model calls that the run already has.
func (t *trace) loadCalls(g *fold.Graph) {
	t.calls, t.inside = map[string]*modelSpan{}, map[string][]*modelSpan{}
	_, run := t.run(g)
	for id := range g.Made(run.ID) {
		if kind, _ := g.Kind(id); kind != fold.KindModelCall {
			continue
		}
		node, _ := g.Node(id)
		call := &modelSpan{id: node.Text("metadata", "span"), counted: node.Tombstoned || node.Usage() != ledger.Usage{}}
		t.calls[call.id] = call
		for _, outer := range strings.Fields(node.Text("metadata", "within")) {
			t.enclose(call, outer)
		}
	}
}

func (t *trace) enclose(call *modelSpan, outer string) {
	call.within = append(call.within, outer)
	t.inside[outer] = append(t.inside[outer], call)
}

// noteCalls takes in new model calls, and follows every call outwards as far as the new spans lead.
func (t *trace) noteCalls(spans []steps.Span) {
	for _, s := range spans {
		if s.Kind == steps.Reply && t.calls[s.ID] == nil {
			call := &modelSpan{id: s.ID, counted: s.Usage != ledger.Usage{}}
			t.calls[s.ID] = call
			t.unsettled = append(t.unsettled, call)
			t.follow(call, s.Parent)
		}
	}
	for _, s := range spans {
		for _, call := range t.inside[s.ID] {
			if call.within[len(call.within)-1] == s.ID && !s.Aside && !isBoundary(s) && t.follow(call, s.Parent) {
				t.unsettled = append(t.unsettled, call)
			}
		}
	}
}

func isBoundary(s steps.Span) bool { return s.Agent || s.Kind == steps.Call }

// follow adds a span and those around it to what encloses a call, and reports whether it added any.
func (t *trace) follow(call *modelSpan, outer string) bool {
	before := len(call.within)
	for outer != "" && outer != call.id && len(call.within) < maxEnclosing {
		link := t.seen.link(t.session, outer)
		if link.boundary {
			break
		}
		t.enclose(call, outer)
		outer = link.parent
	}
	return len(call.within) > before
}

// wrapped returns a call inside a model span that makes the span itself redundant, or nil.
func (t *trace) wrapped(span string) *modelSpan {
	for _, inner := range t.inside[span] {
		if inner.counted || !t.calls[span].counted {
			return inner
		}
	}
	return nil
}

// settleNesting records what has been learned about the spans around calls, and withdraws a call that turns out to be a wrapper.
func (t *trace) settleNesting(ctx context.Context) error {
	var ops []ledger.Op
	g, withdrawn := t.graph(ctx), map[ledger.ID]bool{}
	for _, call := range t.unsettled {
		within := strings.Join(call.within, " ")
		if node, known := g.Node(t.modelID(call.id)); known && node.Text("metadata", "within") != within {
			ops = append(ops, ledger.UpdateNode(node.ID, json.RawMessage(rawjson.Object{}.Raw("metadata", rawjson.Object{}.Text("within", within)))))
		}
		for _, outer := range call.within {
			if t.calls[outer] == nil || t.wrapped(outer) == nil {
				continue
			}
			if node, known := g.Node(t.modelID(outer)); known && !node.Tombstoned && !withdrawn[node.ID] {
				withdrawn[node.ID] = true
				ops = append(ops, ledger.UpdateNode(node.ID, json.RawMessage(noUsage)), ledger.TombstoneNode(node.ID, "it only wraps the call of span "+call.id))
			}
		}
	}
	t.unsettled = nil
	if len(ops) == 0 {
		return nil
	}
	r, err := t.recorder(ctx)
	if err != nil {
		return err
	}
	return r.Apply(ctx, ops...)
}

const noUsage = `{"metadata":{"input_tokens":null,"output_tokens":null,"cache_read_tokens":null,"cache_write_tokens":null,"cost":null}}`

func (t *trace) modelID(span string) ledger.ID {
	return idOf("model", t.key, steps.Step{ID: span})
}

// recentSpans remembers how the latest spans hang together, also those that are not recorded.
type recentSpans struct{ newer, older map[spanKey]spanLink }

// spanKey with no span stands for the trace's root.
type spanKey struct{ trace, span string }

type spanLink struct {
	parent   string
	boundary bool
	ending   *ending
}

const spansRemembered = 100_000

func (r *recentSpans) add(s steps.Span) {
	if s.Aside {
		return
	}
	if r.newer == nil || len(r.newer) >= spansRemembered {
		r.newer, r.older = map[spanKey]spanLink{}, r.newer
	}
	r.newer[spanKey{s.Session, s.ID}] = spanLink{parent: s.Parent, boundary: isBoundary(s)}
	if s.Parent == "" {
		r.newer[spanKey{trace: s.Session}] = spanLink{ending: endingOf(s)}
	}
}

func (r *recentSpans) link(trace, span string) spanLink {
	return cmp.Or(r.newer[spanKey{trace, span}], r.older[spanKey{trace, span}])
}

func (r *recentSpans) ending(trace string) *ending { return r.link(trace, "").ending }
