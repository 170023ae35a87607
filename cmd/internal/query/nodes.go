package query

import (
	"iter"
	"slices"
	"time"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/lineage"
)

func (s *session) nodes() anyTable {
	t := s.nodeTable("nodes", "every node of the graph, withdrawn ones too", nil, []column[fold.Node]{
		kindColumn("goal, task, run, failure, patch, eval, decision, model_call, tool_call and so on"),
		s.status(), titleColumn(),
	})
	t.indexes = append(t.indexes, byID("kind", scanRows/5, func(kind fold.ID) iter.Seq[fold.Node] { return s.g.Newest(string(kind)) }))
	t.columns = append(t.columns,
		flag("withdrawn", "1 if it is tombstoned", func(n fold.Node) bool { return n.Tombstoned }),
		flag("stale", "1 if it is marked stale", func(n fold.Node) bool { return n.Stale }),
	)
	return t
}

func kindColumn(doc string) column[fold.Node] {
	return text("kind", doc, func(n fold.Node) string { return n.Kind })
}

func titleColumn() column[fold.Node] { return text("title", "", fold.Node.Title) }

func prop(name, doc string, keys ...string) column[fold.Node] {
	return text(name, doc, func(n fold.Node) string { return n.Text(keys...) })
}

func (s *session) status() column[fold.Node] {
	return text("status", "as `list` shows it", func(n fold.Node) fold.Status {
		if n.Kind == fold.KindRun {
			return lineage.Describe(s.g, n).Status
		}
		return lineage.StatusOf(n)
	})
}

func (s *session) goal() column[fold.Node] {
	return text("goal", "the goal that it is for", func(n fold.Node) fold.ID { return s.goals.Of(n.ID) })
}

func (s *session) origin(id fold.ID) fold.Origin {
	origin, _ := s.g.Origin(id)
	return origin
}

// nodeTable is a table of the nodes of some kinds that are not withdrawn, or with no kinds of all nodes.
func (s *session) nodeTable(name, doc string, kinds []string, own []column[fold.Node]) *table[fold.Node] {
	fits := func(kind string) bool { return kinds == nil || slices.Contains(kinds, kind) }
	belongs := func(n fold.Node) bool { return kinds == nil || !n.Tombstoned }
	among := func(ids iter.Seq[fold.ID]) iter.Seq[fold.Node] {
		return func(yield func(fold.Node) bool) {
			for id := range ids {
				kind, exists := s.g.Kind(id)
				if !exists || !fits(kind) {
					continue
				}
				node, _ := s.g.Node(id)
				if belongs(node) && !yield(node) {
					return
				}
			}
		}
	}
	t := &table[fold.Node]{s: s, name: name, doc: doc, key: func(n fold.Node) int64 { return hash(string(n.ID)) }}
	t.scan, t.skim = s.scan(kinds, (*fold.Graph).Newest), s.scan(kinds, standing.Sketches)
	t.skimmed = []string{"id", "kind", "status", "goal", "run", "created_ms", "withdrawn", "stale"}
	t.columns = slices.Concat([]column[fold.Node]{text("id", "", func(n fold.Node) fold.ID { return n.ID })}, own, []column[fold.Node]{
		text("run", "the run that made it", func(n fold.Node) fold.ID { return s.origin(n.ID).RunID }),
		integer("created_ms", "", func(n fold.Node) int64 { return s.origin(n.ID).TimeMS }),
		text("props", "all of it, as JSON", func(n fold.Node) string { return string(n.Props) }),
	})
	t.indexes = []index[fold.Node]{
		byID("id", 1, func(id fold.ID) iter.Seq[fold.Node] { return among(one(id, true)) }),
		byID("run", 20, func(run fold.ID) iter.Seq[fold.Node] {
			return among(slices.Values(append(slices.Collect(s.g.Made(run)), run)))
		}),
		byInteger("created_ms", true, t.scan, func(ms int64) iter.Seq[fold.Node] {
			touched, _ := s.g.Touched(s.g.EventsBefore(time.UnixMilli(ms)))
			return among(slices.Values(touched))
		}),
	}
	return t
}

// scan yields the nodes of some kinds that are not withdrawn, or with no kinds all nodes.
func (s *session) scan(kinds []string, newest func(*fold.Graph, string) iter.Seq[fold.Node]) iter.Seq[fold.Node] {
	if kinds == nil {
		return newest(s.g, "")
	}
	return func(yield func(fold.Node) bool) {
		for _, kind := range kinds {
			for node := range newest(s.g, kind) {
				if !node.Tombstoned && !yield(node) {
					return
				}
			}
		}
	}
}

// edge is a relation, with a key that also tells its repeats apart.
type edge struct {
	fold.Relation
	key int64
}

func keyed(relations iter.Seq[fold.Relation]) iter.Seq[edge] {
	return func(yield func(edge) bool) {
		repeats := map[int64]int64{}
		for r := range relations {
			key := hash(string(r.From), r.Rel, string(r.To))
			repeats[key]++
			if !yield(edge{r, key + repeats[key]*0x5851f42d4c957f2d}) {
				return
			}
		}
	}
}

func (s *session) edges() anyTable {
	return &table[edge]{
		s: s, name: "edges", doc: "every relation; one that says which fact a record used is a depends_on whose dst is the fact",
		key: func(e edge) int64 { return e.key }, scan: keyed(s.g.Relations()),
		columns: []column[edge]{
			text("src", "", func(e edge) fold.ID { return e.From }),
			text("rel", "serves, advances, blocks, addresses, validated_by, approved_by, rejected_by and so on", func(e edge) string { return e.Rel }),
			text("dst", "", func(e edge) fold.ID { return e.To }),
			text("props", "JSON", func(e edge) string { return string(e.Props) }),
		},
		indexes: []index[edge]{
			byID("src", 5, func(id fold.ID) iter.Seq[edge] { return keyed(s.g.Out(id)) }),
			byID("dst", 20, func(id fold.ID) iter.Seq[edge] { return keyed(s.g.In(id)) }),
		},
	}
}
