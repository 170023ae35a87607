package memory

import (
	"slices"

	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/memory/internal/fulltext"
)

const (
	mostSubjects = 8
	// mostNearby bounds what a search takes from relations, of which one entity may have very many.
	mostNearby = 200
	// hopShare is the share of the best score that is passed on at each step.
	hopShare = 0.5
)

// subjects returns the entities that a text names, for ranking and as the ends of relations. The longest name wins.
func (x *index) subjects(text string) (subjects []fulltext.Subject, ends []end) {
	if x.Counts.Entities == 0 {
		return nil, nil
	}
	taken := -1 // the end of the last name
	for _, phrase := range x.corpus.Phrases(text) {
		if phrase.End <= taken {
			continue
		}
		for _, l := range x.find(hasMark+" AND state = 'live' ORDER BY it.seq DESC LIMIT ?", markTerms, words.Fold(phrase.Spelling), mostSubjects-len(subjects)) {
			e := x.endOf(l)
			s := fulltext.Subject{Start: phrase.Start, End: phrase.End, Names: l.names(), Rows: map[int64]bool{l.seq: true}}
			for _, link := range x.linksOf(e) {
				if link.far.current != nil && link.far.current.class == classFact {
					s.Rows[link.far.current.seq] = true
				}
			}
			subjects, ends, taken = append(subjects, s), append(ends, e), phrase.End
		}
	}
	return subjects, ends
}

// keysIn returns the keys of the entities that a text names, sorted.
func (x *index) keysIn(text string) (keys []string) {
	_, ends := x.subjects(text)
	for _, e := range ends {
		keys = append(keys, e.name)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// link is a live relation, as one of its ends sees it.
type link struct {
	*line
	far end
}

// linksOf returns the newest live relations at an end.
func (x *index) linksOf(e end) (links []link) {
	const newest = "it.seq IN (SELECT seq FROM marks WHERE role = ? AND value = ? ORDER BY seq DESC LIMIT ?) AND state = 'live'"
	for _, name := range e.names {
		for _, l := range x.find(newest, markFrom, words.Fold(name), mostNearby/2) {
			links = append(links, link{l, x.endNamed(l.to)})
		}
		for _, l := range x.find(newest, markTo, words.Fold(name), mostNearby/2) {
			links = append(links, link{l, x.endNamed(l.from)})
		}
	}
	return links
}

// endsOf returns the fact or the entity that a line is, or the two that it joins.
func (x *index) endsOf(l *line) []end {
	if l.class == classRelation {
		return []end{x.endNamed(l.from), x.endNamed(l.to)}
	}
	return []end{x.endOf(l)}
}

// nearby returns the rows within some hops of the starts, each with its share of the best score and the relation that led to it.
func (x *index) nearby(starts []end, hops int) (shares map[int64]float64, via map[int64]string) {
	shares, via = map[int64]float64{}, map[int64]string{}
	starts = slices.DeleteFunc(starts, func(e end) bool { return e.current == nil })
	for _, start := range starts {
		shares[start.current.seq] = hopShare
	}
	frontier, share := starts, 1.0
	for hop := 0; hop < hops && len(frontier) > 0; hop++ {
		share *= hopShare
		var next []end
		for _, here := range frontier {
			if len(shares) >= mostNearby {
				break
			}
			for _, link := range x.linksOf(here) {
				there := link.far.current
				if there == nil || there.Status != Live || shares[there.seq] != 0 {
					continue
				}
				shares[there.seq], via[there.seq] = share, link.caption()
				next = append(next, link.far)
			}
		}
		frontier = next
	}
	return shares, via
}
