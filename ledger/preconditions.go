package ledger

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/conditions"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/project"
)

var errNoWorktree = errors.New("the patch names no worktree")

// checkPreconditions sorts out those of a patch that fail, and those that cannot be checked.
func (b *batch) checkPreconditions(patch fold.Node) (failed, unchecked []string) {
	for _, c := range conditions.Preconditions.Of(patch, "preconditions") {
		if but, err := b.contradiction(patch, c); err != nil {
			unchecked = append(unchecked, fmt.Sprintf("whether %s cannot be checked: %v", plain.Clip(c.String(), 200), err))
		} else if but != "" {
			failed = append(failed, fmt.Sprintf("it assumes that %s, but %s", c, but))
		}
	}
	return failed, unchecked
}

// contradiction returns the fact that contradicts a precondition, if there is one.
func (b *batch) contradiction(patch fold.Node, c conditions.Condition) (string, error) {
	switch c.Form {
	case conditions.NodeExists, conditions.NodeDoesNotExist:
		node, err := b.node(ID(c.Name))
		if exists := err == nil && !node.Tombstoned; exists && c.Form == conditions.NodeDoesNotExist {
			return "it does", nil
		} else if !exists && c.Form == conditions.NodeExists {
			return "it does not, or was withdrawn", nil
		}
		return "", nil
	case conditions.StateVersionIs:
		return changedSince(b.graph, patch.ID, int(c.Number)), nil
	case conditions.TestStillFailing:
		return passesWithout(b.graph, patch.ID, c.Name)
	case "":
		return "", errors.New("it is in no form that this version knows")
	}
	dir := cmp.Or(b.promotion.Project, patch.Text("base_project_ref", "worktree"))
	if dir == "" {
		return "", errNoWorktree
	} else if c.Form == conditions.FileHashIs {
		return otherHash(dir, c.Name, c.Hash)
	}
	head, err := project.Head(b.ctx, dir)
	if err != nil || project.SameHash(head, c.Name) {
		return "", err
	}
	// Committing the patch itself on top of its base does not unsettle it.
	if project.SameHash(patch.Text("base_project_ref", "commit"), c.Name) &&
		slices.ContainsFunc(patch.Artifacts, func(a Artifact) bool { return a.Kind == fold.CommitArtifact && project.SameHash(head, a.Hash) }) {
		return "", nil
	}
	return "it is at " + head, nil
}

// changedSince names a change after some version of the graph. Proposing,
// testing and judging the patch itself do not count, or none could ever hold.
func changedSince(g *fold.Graph, patch ID, version int) string {
	if version > g.Version() {
		return fmt.Sprintf("it is at version %d", g.Version())
	}
	own := map[ID]bool{patch: true}
	for edge := range g.Out(patch) {
		if kind, _ := g.Kind(edge.To); kind == fold.KindEval || kind == fold.KindDecision {
			own[edge.To] = true
		}
	}
	aside := func(id ID) bool {
		kind, _ := g.Kind(id)
		if kind == fold.KindDecision && !own[id] {
			for edge := range g.In(id) {
				kind, _ = g.Kind(edge.From)
			}
		}
		return own[id] || slices.Contains([]string{fold.KindRun, fold.KindModelCall, fold.KindToolCall, fold.KindFile, fold.KindApproval, fold.KindState}, kind)
	}
	nodes, relations := g.Touched(sort.Search(g.Events(), func(events int) bool { return g.Prefix(events+1).Version() > version }))
	for _, edge := range relations {
		nodes = append(nodes, edge.From)
	}
	for _, id := range nodes {
		if !aside(id) {
			return fmt.Sprintf("it is at version %d, and %s has changed since", g.Version(), id)
		}
	}
	return ""
}

// passesWithout looks for the latest result of a test among evals other than the patch's own.
func passesWithout(g *fold.Graph, patch ID, test string) (string, error) {
	own := conditions.Judges(g, patch, fold.KindEval)
	for eval := range g.Newest(fold.KindEval) {
		result, known := conditions.TestResult(eval, test)
		if !known || !conditions.Counts(eval) || slices.ContainsFunc(own, func(n fold.Node) bool { return n.ID == eval.ID }) {
			continue
		} else if result == Passed {
			return "it passed in " + string(eval.ID), nil
		}
		return "", nil
	}
	return "", errors.New("no eval but the patch's own names that test")
}

func otherHash(dir, name, want string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Stat(filepath.FromSlash(name)); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "there is no such file", nil
	}
	file, err := root.Open(filepath.FromSlash(name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	} else if hash := fmt.Sprintf("%x", sum.Sum(nil)); !project.SameHash(hash, strings.TrimPrefix(want, "sha256:")) {
		return "its SHA-256 is " + hash, nil
	}
	return "", nil
}
