package lineage

import (
	"bytes"
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/survey"
)

// rootLinks is [walker.links] for the root of a story. Most of a hub's neighbours are only counted, so it does not load them.
// Among those with one relation, kind and status, only the newest few become links, and the oldest, which carries the count of the rest.
func (w *walker) rootLinks(r *Report) []link {
	if w.opts.All || r.isRun() { // a run's story looks at where each was made
		return w.links(r.Root, w.g.In(r.Root.ID), true)
	}
	s := scanOf(w.g)
	var relations []fold.Relation
	unlisted := map[link]int{}
	for _, n := range thinned(neighboursOf(s, r)) {
		relation := fold.Relation{From: s.id(n.Other), Rel: s.often(n.Rel), To: r.Root.ID, Props: bytes.Clone(s.EdgeProps(n.Edge))}
		relations = append(relations, relation)
		unlisted[link{to: relation.From, rel: relation.Rel, incoming: true}] = n.unlisted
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
	// likeness is shared by the neighbours that have one relation, kind and status. It is 0 if this one has to be looked at by itself.
	likeness int32
}

// neighboursOf lists the relations to the root in log order, and says how many likenesses they have.
func neighboursOf(s *scan, r *Report) (list []neighbour, likenesses int) {
	type key struct {
		rel, kind survey.Ref
		status    fold.Status
	}
	// The wording of these relations depends on their props or their other end, so they are never counted together.
	particular := [...]survey.Ref{s.supersedes, s.Find(fold.DependsOn), s.Find(fold.References)}
	var ownRun survey.Ref
	if r.Run != nil {
		ownRun = s.Find(string(r.Run.ID))
	}
	numbers := map[key]int32{}
	for edge, from := range s.Sources(s.Find(string(r.Root.ID))) {
		n := neighbour{Edge: edge}
		if from.Kind != survey.Absent && from.Ref != ownRun && !slices.Contains(particular[:], edge.Rel) {
			k := key{edge.Rel, from.Kind, s.status(from)}
			if numbers[k] == 0 {
				numbers[k] = int32(len(numbers) + 1)
			}
			n.likeness = numbers[k]
		}
		if len(list) == cap(list) { // append alone would copy a long list many times
			list = slices.Grow(list, len(list))
		}
		list = append(list, n)
	}
	slices.Reverse(list)
	return list, len(numbers)
}

// standIn is a relation, and how many more of its likeness are left out in its favour.
type standIn struct {
	survey.Edge
	unlisted int
}

// thinned keeps of each likeness the oldest, and enough of the newest to make a crowd. A repeated relation counts once.
func thinned(list []neighbour, likenesses int) (kept []standIn) {
	counts, seen := make([]int, likenesses+1), make(map[[2]survey.Ref]struct{}, len(list))
	list = slices.DeleteFunc(list, func(n neighbour) bool {
		before := len(seen)
		seen[[2]survey.Ref{n.Rel, n.Other}] = struct{}{}
		if n.likeness != 0 && len(seen) == before {
			return true
		}
		counts[n.likeness]++
		return false
	})
	places := make([]int, likenesses+1)
	for _, n := range list {
		count, place := counts[n.likeness], places[n.likeness]
		places[n.likeness]++
		switch {
		case n.likeness == 0 || place >= count-crowded:
			kept = append(kept, standIn{Edge: n.Edge})
		case place == 0:
			kept = append(kept, standIn{n.Edge, count - crowded - 1})
		}
	}
	return kept
}
