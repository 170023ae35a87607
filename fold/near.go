package fold

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold/internal/index"
)

// Require returns a node, or an [eventlog.ErrNotFound] that suggests similar ids.
func (g *Graph) Require(id ID) (Node, error) {
	if node, ok := g.Node(id); ok {
		return node, nil
	}
	return Node{}, g.notFound("node", id)
}

func (g *Graph) notFound(what string, id ID) error {
	if kind, exists := g.Kind(id); exists {
		return fmt.Errorf("%s %q %w; that is a node of the kind %s", what, id, eventlog.ErrNotFound, kind)
	}
	if near := g.near(id); len(near) > 0 {
		return fmt.Errorf("%s %q %w; did you mean %s?", what, id, eventlog.ErrNotFound, strings.Join(near, " or "))
	}
	return fmt.Errorf("%s %q %w", what, id, eventlog.ErrNotFound)
}

// near returns up to three ids that someone who typed id may have meant.
func (g *Graph) near(id ID) []string {
	const searched = 20_000 // a refusal must not cost more as history grows
	type match struct {
		id       string
		distance int
	}
	var matches []match
	typed := bytes.ToLower([]byte(id))
	g.t.mu.RLock()
	defer g.t.mu.RUnlock()
	for i := g.limit.Names; i > 0 && g.limit.Names-i < searched && len(typed) < 200; i-- {
		name := g.t.Name(i)
		if d, near := distance(typed, bytes.ToLower(name)); near && g.head(i, index.Changes) != 0 {
			matches = append(matches, match{string(name), d})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.distance - b.distance })
	var ids []string
	for _, m := range matches[:min(3, len(matches))] {
		ids = append(ids, m.id)
	}
	return ids
}

// distance says how near a name is to what was typed. A name with a few wrong letters is
// nearer than one that only contains it.
func distance(typed, name []byte) (int, bool) {
	most := min(3, len(typed)/3)
	d := editDistance(typed, name, most)
	if d <= most {
		return d, true
	}
	return most + 1, len(typed) >= 3 && bytes.Contains(name, typed)
}

// editDistance returns the Levenshtein distance, or something larger than most.
func editDistance(a, b []byte, most int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	gap := max(len(a)-len(b), len(b)-len(a))
	if gap > most || len(a) == 0 || len(b) == 0 {
		return gap
	}
	if most == 0 {
		return 1
	}
	return 1 + min(editDistance(a[1:], b[1:], most-1), editDistance(a[1:], b, most-1), editDistance(a, b[1:], most-1))
}
