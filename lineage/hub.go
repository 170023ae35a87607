package lineage

import (
	"bytes"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/survey"
)

// rootLinks is [walker.links] for the root of a story. A hub's neighbours are mostly only counted. So of
// those that are counted alike, only the oldest and the newest few become links, and the oldest stands for the rest.
func (w *walker) rootLinks(r *Report) []link {
	if w.opts.All || r.Run != nil && r.Run.ID == r.Root.ID { // a run's story looks at where each was made
		return w.links(r.Root, w.g.In(r.Root.ID), true)
	}
	s := scanOf(w.g)
	var relations []fold.Relation
	unlisted := map[link]int{}
	for _, n := range neighboursOf(s, r) {
		if n.like != nil && n.place > 0 && n.place < n.like.count-crowded {
			continue
		}
		relation := fold.Relation{From: s.id(n.Other), Rel: s.often(n.Rel), To: r.Root.ID, Props: bytes.Clone(s.EdgeProps(n.Edge))}
		relations = append(relations, relation)
		if n.like != nil && n.place == 0 {
			unlisted[link{to: relation.From, rel: relation.Rel, incoming: true}] = max(0, n.like.count-crowded-1)
		}
	}
	links := w.links(r.Root, slices.Values(relations), true)
	for i, l := range links {
		links[i].unlisted = unlisted[link{to: l.to, rel: l.rel, incoming: l.incoming}]
	}
	return links
}

// neighbour is a relation to the root of a story.
type neighbour struct {
	survey.Edge
	place int       // among those that are like it, oldest first
	like  *likeness // nil if it has to be looked at by itself
}

// likeness counts the neighbours that have one relation, kind and status.
type likeness struct{ count int }

// neighboursOf lists the relations to the root in log order. Of repeated ones that are only counted, it has the first.
func neighboursOf(s *scan, r *Report) (list []neighbour) {
	type key struct {
		rel, kind survey.Ref
		status    fold.Status
	}
	// How these are told depends on more than the key.
	particular := [...]survey.Ref{s.supersedes, s.Find(fold.DependsOn), s.Find(fold.References)}
	var ownRun survey.Ref
	if r.Run != nil {
		ownRun = s.Find(string(r.Run.ID))
	}
	likenesses := map[key]*likeness{}
	for edge, from := range s.Sources(s.Find(string(r.Root.ID))) {
		n := neighbour{Edge: edge}
		if from.Kind != survey.Absent && from.Ref != ownRun && !slices.Contains(particular[:], edge.Rel) {
			k := key{edge.Rel, from.Kind, s.status(from)}
			if n.like = likenesses[k]; n.like == nil {
				n.like = new(likeness)
				likenesses[k] = n.like
			}
		}
		list = append(list, n)
	}
	slices.Reverse(list)
	seen, kept := make(map[[2]survey.Ref]bool, len(list)), list[:0]
	for _, n := range list {
		if n.like != nil {
			if seen[[2]survey.Ref{n.Rel, n.Other}] {
				continue
			}
			seen[[2]survey.Ref{n.Rel, n.Other}] = true
			n.place = n.like.count
			n.like.count++
		}
		kept = append(kept, n)
	}
	return kept
}
