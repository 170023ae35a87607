package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

// List asks for nodes, newest first.
type List struct {
	Kind   string `key:"kind,model-required" model:"goal, task, run, failure, patch, eval, decision or approval_request" help:"only nodes of this kind"`
	Status string `key:"status" model:"only this status, such as open, rejected or pending; a run is started or finished" help:"only nodes with this status"`
	Since  since  `key:"since" model:"" help:"only nodes made since <WHEN>: a date, a time, or an age such as 12h, 7d or 2w"`
	Limit  int    `key:"limit" min:"0" model:"how many to return, at most 100; 20 by default" help:"at most <N> nodes"`

	// Skip passes over so many of the newest that match.
	Skip int
	// Where, if it is set, must hold too.
	Where func(lineage.Brief) bool
}

// Listed is a node of a list. Its JSON is the node's.
type Listed struct {
	fold.Node
	Brief lineage.Brief `json:"-"`
}

func (List) about() About {
	return reading(Model, "list [KIND]", "List nodes, the last recorded first", "patch --status rejected --since 7d")
}

func (r List) do(ctx context.Context, c *call) ([]Listed, error) {
	kind, err := knownKind(c.graph, r.Kind)
	if err != nil {
		return nil, err
	}
	run, err := c.runFilter()
	if err != nil {
		return nil, err
	}
	nodes, matched := []Listed{}, 0
	for node := range c.graph.Newest(kind) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		brief, ok := r.match(c.graph, node, run)
		if !ok {
			continue
		}
		matched++
		if matched > r.Skip {
			nodes = append(nodes, Listed{node, brief})
		}
		if r.Limit > 0 && len(nodes) == r.Limit {
			break
		}
	}
	if matched == 0 {
		err = knownStatus(kind, r.Status)
	}
	return nodes, err
}

func (r List) match(g *fold.Graph, node fold.Node, run fold.ID) (lineage.Brief, bool) {
	// A reverted patch is listed as Stale too. Only a run needs its description to be passed over.
	fits := r.Status == "" || plain.SameWord(lineage.StatusOf(node), r.Status) || node.Kind == fold.KindPatch && plain.SameWord(node.Status(), r.Status)
	if !fits && node.Kind != fold.KindRun {
		return lineage.Brief{}, false
	}
	b := lineage.Describe(g, node)
	return b, (fits && node.Kind != fold.KindRun || r.Status == "" || plain.SameWord(b.Status, r.Status)) &&
		(run == "" || b.Origin.RunID == run) &&
		!b.Origin.Time().Before(time.Time(r.Since)) &&
		(r.Where == nil || r.Where(b))
}

func (List) print(out *screen.Screen, nodes []Listed) {
	var rows [][]string
	for _, n := range nodes {
		status := cmp.Or(string(n.Brief.Status), "-")
		if n.Tombstoned {
			status = string(n.Brief.Status) + " (withdrawn)"
		} else if n.Stale {
			status = string(n.Brief.Status) + " (stale)"
		}
		rows = append(rows, []string{string(n.ID), n.Kind, status, screen.Time(n.Brief.Origin.TimeMS), screen.Short(n.Title())})
	}
	out.Listing(rows, "no nodes to list")
}

// knownKind spells a kind as the graph does. It takes plurals too.
func knownKind(g *fold.Graph, typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	present, _ := g.Size()
	if present[typed] > 0 {
		return typed, nil
	}
	kinds := slices.AppendSeq(slices.Clone(packs.Kinds), maps.Keys(present))
	slices.Sort(kinds)
	kinds = slices.Compact(kinds)
	for _, spell := range [...]func(string) string{
		func(kind string) string { return kind },
		func(kind string) string { return kind + "s" },
		func(kind string) string { return strings.TrimSuffix(kind, "is") + "es" },
		func(kind string) string { return strings.TrimSuffix(kind, "y") + "ies" },
		func(kind string) string { return strings.TrimPrefix(kind, "project_") + "s" },
		func(kind string) string { return strings.TrimPrefix(kind, "project_") },
	} {
		for _, kind := range kinds {
			if plain.SameWord(spell(kind), typed) {
				return kind, nil
			}
		}
	}
	return "", fmt.Errorf("kind %q %w; there are: %s", typed, ledger.ErrNotFound, strings.Join(kinds, ", "))
}

// knownStatus refuses a status that the kind cannot have.
func knownStatus(kind, status string) error {
	allowed := fold.Statuses(kind)
	if kind == fold.KindPatch {
		allowed = append(allowed, lineage.Reverted)
	}
	if status == "" || allowed == nil || slices.ContainsFunc(allowed, func(s fold.Status) bool { return plain.SameWord(s, status) }) {
		return nil
	}
	return &StatusError{kind, status}
}

// StatusError says that a list asked for a status that its kind cannot have.
type StatusError struct{ Kind, Status string }

func (e *StatusError) Error() string {
	return fmt.Sprintf("%v %s status %q: use one of %s", ledger.ErrInvalid, e.Kind, e.Status, screen.Join(", ", fold.Statuses(e.Kind)...))
}

func (e *StatusError) Unwrap() error { return ledger.ErrInvalid }
