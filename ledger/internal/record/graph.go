package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Repeats reports whether the graph already has all that the pair would add.
func (p *Pair) Repeats(g *fold.Graph) bool {
	if p.Revision || p.Kind == envelope.RunFinished { // a run may be open although its node says otherwise
		return false
	}
	return len(p.Ops) > 0 && !slices.ContainsFunc(p.Ops, func(op envelope.Op) bool { return !InEffect(g, op) })
}

// InEffect reports whether the graph already has what an op would add.
func InEffect(g *fold.Graph, op envelope.Op) bool {
	if op.Type.IsRelation() {
		return op.Type == envelope.CreateRelation && Related(g, op)
	}
	node, exists := g.Node(fold.ID(op.ID))
	if !exists {
		return false
	}
	switch op.Type {
	case envelope.CreateNode: // as it was made, whatever has happened to it since
		return node.Kind == string(op.Label) && rawjson.Equal(FirstProps(g, node.ID), op.Data)
	case envelope.UpdateNode:
		return rawjson.Equal(node.Props, rawjson.Merge(node.Props, op.Data))
	case envelope.MarkStale:
		return node.Stale && rawjson.Equal(rawjson.Member(node.Props, "stale_reason"), op.Data)
	case envelope.TombstoneNode:
		return node.Tombstoned && rawjson.Equal(rawjson.Member(node.Props, "tombstone_reason"), op.Data)
	}
	return slices.ContainsFunc(node.Artifacts, func(a fold.Artifact) bool { return rawjson.Equal(ArtifactJSON(a), op.Data) })
}

// Related reports whether an op's relation exists, with the op's props if it has any.
func Related(g *fold.Graph, op envelope.Op) bool {
	for r := range g.Out(fold.ID(op.ID)) {
		if r.Rel == string(op.Label) && r.To == fold.ID(op.To) && (op.Type == envelope.DeleteRelation || rawjson.Equal(r.Props, op.Data)) {
			return true
		}
	}
	return false
}

// FirstProps returns the props that a node was made with.
func FirstProps(g *fold.Graph, id fold.ID) []byte {
	history := g.History(id)
	if len(history) == 0 {
		return nil
	}
	return history[0].Data
}

// Finished reports whether there is such a run, and it has finished.
func Finished(g *fold.Graph, id fold.ID) bool {
	run, _ := g.Run(id)
	return run.Finished != nil
}

// RunStart returns the id of the event that started a run. It fails unless the run is open.
func RunStart(g *fold.Graph, id fold.ID) (string, error) {
	run, err := g.RequireRun(id)
	if err == nil && run.Finished != nil {
		err = fmt.Errorf("%w: run %q has finished (%.80s); start a new one", eventlog.ErrConflict, run.ID, run.Outcome)
	}
	return run.Started.EventID, err
}

const filePrefix = "file:"

// FileID names the node of a file by its path, or by a hash where an id could not hold the path.
func FileID(path string) fold.ID {
	id := filePrefix + path
	if CheckID("", id) == nil && id == strings.ToValidUTF8(id, "") {
		return fold.ID(id)
	}
	return fold.ID("file_" + Digest([]byte(path))[:32])
}

// PathOf returns the path that a file's node was made with. Editing the node does not change it.
func PathOf(g *fold.Graph, id fold.ID) string {
	if path, named := strings.CutPrefix(string(id), filePrefix); named {
		return path
	}
	path, _ := rawjson.Text(FirstProps(g, id), "path")
	return cmp.Or(path, string(id))
}

// Modified lists the paths that a patch modifies.
func Modified(g *fold.Graph, patch fold.ID) (paths []string) {
	for edge := range g.Out(patch) {
		if edge.Rel == fold.Modifies {
			paths = append(paths, PathOf(g, edge.To))
		}
	}
	return paths
}
