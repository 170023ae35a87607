package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Blame leads from a line of code to the patch behind it.
type Blame struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`   // 0 for the whole file
	Commit  string `json:"commit"` // empty if the line is not committed
	Subject string `json:"subject"`
	// Inferred says that no patch names the commit. This one spans it, or was made on its parent and modifies the file.
	Inferred bool    `json:"inferred"`
	Patch    fold.ID `json:"patch"`

	pathThen string // before any rename
}

// Why finds the patch behind a line of a file, or with line 0 behind the file's last change.
func Why(ctx context.Context, g *fold.Graph, file string, line int) (b Blame, err error) {
	file, err = filepath.Abs(file)
	if err != nil {
		return b, err
	}
	if _, err := os.Stat(filepath.Dir(file)); errors.Is(err, fs.ErrNotExist) {
		return b, errNoFile(file)
	}
	r, err := Open(ctx, filepath.Dir(file))
	if err != nil {
		return b, err
	}
	prefix, err := Repo{Top: filepath.Dir(file)}.line(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return b, err
	}
	b = Blame{Path: prefix + filepath.Base(file), Line: line}
	if err := r.blame(ctx, &b); err != nil {
		return b, err
	}
	base := r.base(ctx, "HEAD")
	if b.Commit != "" {
		base = r.base(ctx, b.Commit+"^")
		if shallow, _ := r.line(ctx, "rev-parse", "--is-shallow-repository"); base == "" && shallow == "true" {
			err := fmt.Errorf("commit %w: %s is a shallow clone, whose history ends at %.10s", eventlog.ErrNotFound, r.Top, b.Commit)
			return b, remedy.Run(err, "fetch the rest", "git", "-C", r.Top, "fetch", "--unshallow")
		}
	}
	patches, touching, elsewhere := slices.Collect(g.Newest(fold.KindPatch)), map[fold.ID]bool{}, map[fold.ID]bool{}
	for _, patch := range patches {
		touching[patch.ID], elsewhere[patch.ID] = modifies(g, patch.ID, b.pathThen)
	}
	// One commit may hold several patches, and a rejected one may share a commit or a base with the one that replaced it.
	rank := func(patch fold.Node) int {
		if elsewhere[patch.ID] {
			return standing(patch) - 3
		}
		return standing(patch)
	}
	slices.SortStableFunc(patches, func(x, y fold.Node) int { return rank(y) - rank(x) })
	if b.Commit != "" {
		if i := slices.IndexFunc(patches, func(patch fold.Node) bool { return pins(patch, b.Commit) }); i >= 0 {
			b.Patch = patches[i].ID
			return b, nil
		}
		patches = slices.DeleteFunc(patches, func(patch fold.Node) bool { return elsewhere[patch.ID] })
		if b.Patch, err = r.spanning(ctx, patches, b.Commit); b.Patch != "" || err != nil {
			b.Inferred = true
			return b, err
		}
	}
	for _, patch := range patches {
		made := patch.Text("base_project_ref", "commit")
		first := made == "" && base == "" && patch.Text("base_project_ref", "worktree") != "" // before any commit
		if (first || SameHash(made, base)) && len(pinned(patch)) == 0 && touching[patch.ID] {
			b.Patch, b.Inferred = patch.ID, true
			return b, nil
		}
	}
	if b.Commit == "" {
		err = fmt.Errorf("patch %w: the change to %s is not committed, and no patch made on HEAD modifies that file", eventlog.ErrNotFound, b.Path)
		return b, remedy.Run(err, "record one", "foldlog", "record", "patch", "--title", "TITLE", "--project", r.Top)
	}
	err = fmt.Errorf("patch %w: the code comes from commit %.10s (%.80s), which no patch holds", eventlog.ErrNotFound, b.Commit, b.Subject)
	return b, remedy.Run(err, "record one", "foldlog", "record", "patch", "--title", "TITLE", "--project", r.Top, "--commits", fmt.Sprintf("%.10s", b.Commit))
}

func errNoFile(path string) error {
	return remedy.Repeat(fmt.Errorf("file %q %w", path, eventlog.ErrNotFound), "look for it in another folder", "project", "DIR")
}

func standing(patch fold.Node) int {
	switch {
	case patch.Tombstoned || patch.Status() == fold.Rejected:
		return 0
	case patch.Status() == fold.Promoted:
		return 2
	}
	return 1
}

func (r Repo) blame(ctx context.Context, b *Blame) error {
	b.pathThen = b.Path
	last, _ := r.line(ctx, "log", "-1", "--no-show-signature", "--format=%H %s", "--", b.Path)
	if b.Line == 0 || last == "" { // a file that no commit has seen is all uncommitted
		b.Commit, b.Subject, _ = strings.Cut(last, " ")
		if _, err := os.Lstat(filepath.Join(r.Top, b.Path)); last == "" && err != nil {
			return errNoFile(filepath.Join(r.Top, b.Path))
		}
		return nil
	}
	out, err := r.line(ctx, "blame", "--porcelain", "--no-textconv", fmt.Sprintf("-L%d,%[1]d", b.Line), "--", b.Path)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(out, "\n") {
		switch key, value, _ := strings.Cut(line, " "); {
		case i == 0 && strings.Trim(key, "0") != "":
			b.Commit = key
		case key == "summary" && b.Commit != "":
			b.Subject = value
		case key == "filename":
			if b.pathThen, err = strconv.Unquote(value); err != nil {
				b.pathThen = value
			}
		}
	}
	return nil
}

func pinned(patch fold.Node) (commits []string) {
	for _, a := range patch.Artifacts {
		if plain.SameWord(strings.ReplaceAll(a.Kind, ".", "-"), fold.CommitArtifact) && len(a.Hash) >= 7 {
			commits = append(commits, strings.ToLower(a.Hash))
		}
	}
	return commits
}

func pins(patch fold.Node, commit string) bool {
	return slices.ContainsFunc(pinned(patch), func(hash string) bool { return SameHash(hash, commit) })
}

// spanning returns the patch that has a commit between its base and its last commit. Other agents name only those two.
func (r Repo) spanning(ctx context.Context, patches []fold.Node, commit string) (fold.ID, error) {
	byCommit := map[string][]fold.Node{}
	for _, patch := range patches {
		for _, hash := range pinned(patch) {
			byCommit[hash[:7]] = append(byCommit[hash[:7]], patch)
		}
	}
	later, err := r.line(ctx, "rev-list", "--ancestry-path", "--topo-order", "--reverse", commit+"..HEAD")
	for _, tip := range strings.Fields(later) {
		for _, patch := range byCommit[tip[:7]] {
			base, unknown := r.Commit(ctx, patch.Text("base_project_ref", "commit"))
			if unknown != nil || !pins(patch, tip) {
				continue
			} else if between, err := r.Between(ctx, base, tip); err != nil || slices.Contains(between, commit) {
				return patch.ID, err
			}
			return "", nil // the next patch began after the commit, and so did every later one
		}
	}
	return "", err
}

// modifies reports whether a patch names a file, or names only others.
func modifies(g *fold.Graph, patch fold.ID, path string) (this, onlyOthers bool) {
	path = string([]rune(path)) // as the log spells a name that is not UTF-8
	for edge := range g.Out(patch) {
		if edge.Rel != fold.Modifies {
			continue
		}
		file, _ := g.Node(edge.To)
		if named := file.Text("path"); named == path || strings.HasPrefix(named, path+"/") {
			return true, false
		} else if named != "" {
			onlyOthers = true
		}
	}
	return false, onlyOthers
}
