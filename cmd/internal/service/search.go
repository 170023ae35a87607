package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
	"github.com/foldlog/foldlog/memory"
)

// Search asks for the nodes that best match some words.
type Search struct {
	Query string `key:"query,required" model:"" help:"words or a whole question"`
	Top   int    `key:"top" default:"5" min:"1" model:"how many to return, at most 25; 8 by default" help:"how many to show (<N>)"`
	Kind  string `key:"kind" model:"only this kind, such as patch, failure or decision" help:"only this kind of node"`
	All   bool   `key:"all" model:"withdrawn records too" help:"tombstoned nodes too"`
}

// Match is a node that answers a search.
type Match struct {
	memory.NodeHit
	Brief lineage.Brief `json:"-"`
}

func (Search) about() About {
	return reading(Model, "search QUERY...", "Search the graph: have I hit this before?", `"export times out" --kind failure`)
}

func (r Search) do(ctx context.Context, c *call) ([]Match, error) {
	kind, err := knownKind(c.graph, r.Kind)
	if err != nil {
		return nil, err
	}
	hits, err := c.session.memory.Search(ctx, c.graph, memory.Query{Text: r.Query, Top: r.Top, Kind: kind, All: r.All})
	if kind == "" || kind == fold.KindPatch {
		hits = withCommitsFirst(c.graph, r.Query, hits, r.Top)
	}
	matches := make([]Match, len(hits))
	for i, hit := range hits {
		node, _ := c.graph.Node(hit.ID)
		brief := lineage.Describe(c.graph, node)
		hit.Status = brief.Status
		matches[i] = Match{hit, brief}
	}
	return matches, err
}

// withCommitsFirst puts the patches of the commits that a query names ahead of the other hits.
func withCommitsFirst(g *fold.Graph, query string, hits []memory.NodeHit, top int) []memory.NodeHit {
	best := 1.0
	if len(hits) > 0 {
		best += hits[0].Score
	}
	var first []memory.NodeHit
	add := func(patches []fold.Node, snippet string) {
		for _, patch := range patches {
			origin, _ := g.Origin(patch.ID)
			same := func(hit memory.NodeHit) bool { return hit.ID == patch.ID }
			hit := memory.NodeHit{ID: patch.ID, Kind: patch.Kind, Title: patch.Title(), Score: best, Snippet: snippet, Origin: origin}
			first, hits = append(slices.DeleteFunc(first, same), hit), slices.DeleteFunc(hits, same)
		}
	}
	for word := range strings.FieldsSeq(query) {
		held, named := standing.ByCommit(g, word)
		add(held, "is held by the commit "+word)
		add(named, "names the commit "+word)
	}
	hits = append(first, hits...)
	return hits[:min(len(hits), top)]
}

func (r Search) print(out *screen.Screen, matches []Match) {
	for i, m := range matches {
		printHit(out, i, screen.Join("  ", string(m.ID), m.Kind, string(m.Status), screen.Time(m.Origin.TimeMS)), m.Title, m.Snippet)
	}
	if len(matches) == 0 {
		out.Note(fmt.Sprintf("no node matches %q", plain.Clip(r.Query, 200)))
	}
}

func printHit(out *screen.Screen, place int, heading, title, snippet string) {
	if place > 0 {
		out.Line("")
	}
	out.Line("%s", heading)
	title = plain.Line(title)
	if title != "" && title != snippet {
		out.Line("  %s", plain.Clip(title, 160))
	}
	if snippet != "" {
		out.Line("  %s", snippet)
	}
}
