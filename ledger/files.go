package ledger

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// modifiesOps joins a patch to its files, and makes the nodes of those that have none.
func modifiesOps(g *fold.Graph, patch ID, paths []string) (ops []envelope.Op, err error) {
	seen := map[string]bool{}
	for _, name := range paths {
		name = path.Clean(filepath.ToSlash(name))
		if name == "." {
			return nil, fmt.Errorf("%w patch: the path of a file that it modifies is empty", ErrInvalid)
		}
		if seen[name] {
			continue
		}
		seen[name] = true
		id := record.FileID(name)
		if _, exists := g.Kind(id); !exists {
			ops = append(ops, record.Create(id, fold.KindFile, rawjson.Object{}.Text("path", name)))
		}
		ops = append(ops, record.Relate(patch, fold.Modifies, id))
	}
	return ops, nil
}

func requirePatch(g *fold.Graph, id ID) (fold.Node, error) {
	node, err := g.Require(id)
	if err == nil && node.Kind != fold.KindPatch {
		err = fmt.Errorf("%w: %q is a %s, not a patch", ErrInvalid, id, node.Kind)
	}
	return node, err
}

// Modifies adds to the files that a patch changes. Paths are relative to the project's top.
func (r Recorder) Modifies(ctx context.Context, patch ID, paths ...string) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		if _, err := requirePatch(t.Graph, patch); err != nil {
			return err
		}
		ops, err := modifiesOps(t.Graph, patch, paths)
		if err != nil {
			return err
		}
		ops = slices.DeleteFunc(ops, func(op envelope.Op) bool { return record.InEffect(t.Graph, op) })
		if len(ops) == 0 {
			t.RelyOnLog()
			return nil
		}
		return t.Record(r.by, record.Pair{Ops: ops})
	})
}

// commitArtifact is in the form that other GASP agents use.
func commitArtifact(repo, commit string) (Artifact, error) {
	commit = strings.ToLower(commit)
	if len(commit) < 7 || len(commit) > 64 || strings.Trim(commit, "0123456789abcdef") != "" {
		return Artifact{}, fmt.Errorf("%w commit %.80q: it must be a git hash of 7 or more digits", ErrInvalid, commit)
	}
	return Artifact{Kind: fold.CommitArtifact, URI: cmp.Or(repo, "git") + "@" + commit, Hash: commit}, nil
}

// PinCommit notes that a commit of the project holds a patch, so that a line of code leads back to it.
func (r Recorder) PinCommit(ctx context.Context, patch ID, commit string) error {
	return r.ledger.write(ctx, write.Grouped, func(t *write.Tx) error {
		node, err := requirePatch(t.Graph, patch)
		if err != nil {
			return err
		}
		artifact, err := commitArtifact(node.Text("base_project_ref", "repo"), commit)
		if err != nil {
			return err
		}
		return t.Record(r.by, attachment(patch, artifact))
	})
}
