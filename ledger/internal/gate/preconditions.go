package gate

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

// checkPreconditions sorts out those of a patch that fail, and those that cannot be checked.
func (t *Trial) checkPreconditions(patch fold.Node) (failed, unchecked []string) {
	for _, c := range conditions.Preconditions.Of(patch, "preconditions") {
		but, err := t.contradiction(patch, c)
		if err != nil {
			unchecked = append(unchecked, fmt.Sprintf("whether %s cannot be checked: %v", plain.Clip(c.String(), 200), err))
		} else if but != "" {
			failed = append(failed, fmt.Sprintf("it assumes that %s, but %s", c, but))
		}
	}
	return failed, unchecked
}

// contradiction returns the fact that contradicts a precondition, if there is one.
func (t *Trial) contradiction(patch fold.Node, c conditions.Condition) (string, error) {
	switch c.Form {
	case conditions.NodeExists, conditions.NodeDoesNotExist:
		node, err := t.node(fold.ID(c.Name))
		exists := err == nil && !node.Tombstoned
		if exists && c.Form == conditions.NodeDoesNotExist {
			return "it does", nil
		}
		if !exists && c.Form == conditions.NodeExists {
			return "it does not, or was withdrawn", nil
		}
		return "", nil
	case conditions.StateVersionIs:
		return changedSince(t.Graph, patch.ID, int(c.Number)), nil
	case conditions.TestStillFailing:
		return passesWithout(t.Graph, patch.ID, c.Name)
	case "":
		return "", errors.New("it is in no form that this version knows")
	}
	dir := cmp.Or(t.pair.Promotion.Project, patch.Text("base_project_ref", "worktree"))
	if dir == "" {
		return "", errors.New("the patch names no worktree")
	}
	if c.Form == conditions.FileHashIs {
		return otherHash(dir, c.Name, c.Hash)
	}
	head, err := project.Head(t.ctx, dir)
	if err != nil || project.SameHash(head, c.Name) {
		return "", err
	}
	// Committing the patch itself on top of its base does not unsettle it.
	if project.SameHash(patch.Text("base_project_ref", "commit"), c.Name) &&
		slices.ContainsFunc(patch.Artifacts, func(a fold.Artifact) bool { return a.Kind == fold.CommitArtifact && project.SameHash(head, a.Hash) }) {
		return "", nil
	}
	return "it is at " + head, nil
}

// changedSince names a change after some version of the graph. Proposing,
// testing and judging the patch itself do not count, or none could ever hold.
func changedSince(g *fold.Graph, patch fold.ID, version int) string {
	if version > g.Version() {
		return fmt.Sprintf("it is at version %d", g.Version())
	}
	own := map[fold.ID]bool{patch: true}
	for edge := range g.Out(patch) {
		kind, _ := g.Kind(edge.To)
		if isEvidence(kind) {
			own[edge.To] = true
		}
	}
	// A decision counts as what it is about.
	aside := func(id fold.ID) bool {
		kind, _ := g.Kind(id)
		if kind == fold.KindDecision && !own[id] {
			for edge := range g.In(id) {
				kind, _ = g.Kind(edge.From)
			}
		}
		return own[id] || slices.Contains([]string{fold.KindRun, fold.KindModelCall, fold.KindToolCall, fold.KindFile, fold.KindApproval, fold.KindState}, kind)
	}
	eventsThen := sort.Search(g.Events(), func(events int) bool { return g.Prefix(events+1).Version() > version })
	nodes, relations := g.Touched(eventsThen)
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
func passesWithout(g *fold.Graph, patch fold.ID, test string) (string, error) {
	own := conditions.Judges(g, patch, fold.KindEval)
	for eval := range g.Newest(fold.KindEval) {
		result, known := conditions.TestResult(eval, test)
		if !known || !conditions.Counts(eval) || slices.ContainsFunc(own, func(n fold.Node) bool { return n.ID == eval.ID }) {
			continue
		}
		if result == fold.Passed {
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
	info, err := root.Stat(filepath.FromSlash(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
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
	}
	hash := fmt.Sprintf("%x", sum.Sum(nil))
	if !project.SameHash(hash, strings.TrimPrefix(want, "sha256:")) {
		return "its SHA-256 is " + hash, nil
	}
	return "", nil
}
