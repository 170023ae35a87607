package lineage

import (
	"slices"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/internal/survey"
)

// scan is a graph for questions that count over many nodes, which it knows by number. It is not safe for concurrent use.
type scan struct {
	survey.Graph
	g *fold.Graph

	goal, task, patch, eval, modelCall, toolCall      survey.Ref // kinds
	serves, advances, blocks, validatedBy, supersedes survey.Ref // relations

	texts map[survey.Ref]string
	edges []survey.Edge // scratch
}

func scanOf(g *fold.Graph) *scan {
	s := survey.Of(g)
	return &scan{
		Graph: s, g: g, texts: map[survey.Ref]string{},
		goal: s.Find(fold.KindGoal), task: s.Find(fold.KindTask), patch: s.Find(fold.KindPatch), eval: s.Find(fold.KindEval),
		modelCall: s.Find(fold.KindModelCall), toolCall: s.Find(fold.KindToolCall),
		serves: s.Find(fold.Serves), advances: s.Find(fold.Advances), blocks: s.Find(fold.Blocks),
		validatedBy: s.Find(fold.ValidatedBy), supersedes: s.Find(fold.Supersedes),
	}
}

func (s *scan) id(ref survey.Ref) fold.ID { return fold.ID(s.Text(ref)) }

// often is Text with a cache, for the few names that are asked for again and again, such as kinds and goals.
func (s *scan) often(ref survey.Ref) string {
	text, known := s.texts[ref]
	if !known {
		text = s.Text(ref)
		s.texts[ref] = text
	}
	return text
}

// in and out return a node's relations. The list lasts until either is called again.
func (s *scan) in(ref survey.Ref) []survey.Edge {
	s.edges = s.In(ref, s.edges[:0])
	return s.edges
}

func (s *scan) out(ref survey.Ref) []survey.Edge {
	s.edges = s.Out(ref, s.edges[:0])
	return s.edges
}

// with returns a node with no id, and with only some of its props.
func (s *scan) with(node survey.Node, keys ...string) fold.Node {
	props := make(rawjson.Object, 0, 256)
	for key, value := range rawjson.Members(s.Props(node)) {
		if i := slices.IndexFunc(keys, func(k string) bool { return k == string(key) }); i >= 0 {
			props = props.Raw(keys[i], value)
		}
	}
	return fold.Node{Kind: s.often(node.Kind), Props: rawjson.Clean(rawjson.OrEmpty(props)), Stale: node.Stale, Tombstoned: node.Tombstoned}
}

// status is [StatusOf].
func (s *scan) status(node survey.Node) fold.Status {
	switch {
	case node.Kind == s.toolCall:
		return StatusOf(s.with(node, "status", "success"))
	case node.Status == string(fold.Stale):
		return StatusOf(s.with(node, "status", "reverted"))
	}
	return fold.Status(node.Status)
}

// testedBy is [standing.TestedBy].
func (s *scan) testedBy(eval survey.Ref) survey.Ref {
	for _, edge := range s.in(eval) {
		if edge.Rel == s.validatedBy {
			return edge.Other
		}
	}
	return 0
}

// date returns the time that a node belongs to.
func (s *scan) date(node survey.Node) int64 {
	if node.Kind == s.patch {
		return standing.SettledIn(s.Graph, node, fold.Status(node.Status)).TimeMS
	}
	return s.Origin(node.Ref).TimeMS
}
