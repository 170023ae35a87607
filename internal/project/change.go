package project

import (
	"cmp"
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
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/remedy"
)

// Change is what a patch does to a project.
type Change struct {
	Branch  string
	Base    string   // empty before the first commit
	Commits []string // oldest first
	Paths   []string // both names of a renamed file
	Diff    []byte
}

// Uncommitted returns how the work tree differs from HEAD, new files included.
func (r Repo) Uncommitted(ctx context.Context) (c Change, err error) {
	c.Base = r.base(ctx, "HEAD")
	scratch, err := os.MkdirTemp("", "foldlog-index-")
	if err != nil {
		return c, err
	}
	defer os.RemoveAll(scratch)
	if r.env, err = r.apart(ctx, scratch); err != nil {
		return c, err
	}
	// A repository that merely lies in the work tree, such as the agent's, is listed as a folder.
	untracked, err := r.git(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return c, err
	}
	nested := slices.DeleteFunc(names(untracked), func(name string) bool { return !strings.HasSuffix(name, "/") })
	if _, err := r.gitWithout(ctx, nested, "-c", "core.splitIndex=false", "add", "--all"); err != nil {
		return c, err
	}
	if err = r.compare(ctx, &c, "diff-index", ""); err == nil && len(c.Paths) == 0 {
		err = fmt.Errorf("%w patch: %s has no uncommitted change", eventlog.ErrInvalid, r.Top)
		err = remedy.Repeat(err, "take its last commit", "commits", "HEAD")
	}
	return c, err
}

// apart returns the settings under which git stages into a scratch folder, and not into the user's index and objects.
func (r Repo) apart(ctx context.Context, scratch string) ([]string, error) {
	var paths [2]string
	for i, name := range [...]string{"index", "objects"} {
		path, err := r.line(ctx, "rev-parse", "--git-path", name)
		if paths[i] = path; err != nil {
			return nil, err
		} else if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(r.Top, path)
		}
	}
	index := filepath.Join(scratch, "index")
	if err := copyFile(paths[0], index); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return []string{"GIT_INDEX_FILE=" + index, "GIT_OBJECT_DIRECTORY=" + scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(paths[1])}, nil
}

// copyFile keeps the time, by which git knows which entries of an index it must look at again.
func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Committed returns the change made by one commit, or by a range A..B from where the two parted.
func (r Repo) Committed(ctx context.Context, commits string) (c Change, err error) {
	from, to, isRange := strings.Cut(strings.Replace(commits, "...", "..", 1), "..")
	if !isRange {
		to = commits
	}
	tip, err := r.Commit(ctx, cmp.Or(to, "HEAD"))
	if err != nil {
		return c, err
	}
	if !isRange {
		c.Base, _ = r.Commit(ctx, tip+"^")
	} else if c.Base, err = r.Commit(ctx, cmp.Or(from, "HEAD")); err != nil {
		return c, err
	} else if c.Base, err = r.line(ctx, "merge-base", c.Base, tip); err != nil {
		return c, fmt.Errorf("%w commits %q: the two have no commit in common", eventlog.ErrInvalid, commits)
	}
	if c.Commits, err = r.Between(ctx, c.Base, tip); err != nil {
		return c, err
	} else if len(c.Commits) == 0 {
		return c, fmt.Errorf("%w commits %q: the range is empty; write it as OLD..NEW", eventlog.ErrInvalid, commits)
	}
	return c, r.compare(ctx, &c, "diff-tree", tip)
}

// Between lists the commits that tip has and base lacks, oldest first. Both are hashes; base may be empty.
func (r Repo) Between(ctx context.Context, base, tip string) ([]string, error) {
	if base != "" {
		tip = base + ".." + tip
	}
	out, err := r.line(ctx, "rev-list", "--reverse", "--end-of-options", tip)
	return strings.Fields(out), err
}

// compare fills in the paths and the diff from the base to a commit, or to the index if tip is empty.
func (r Repo) compare(ctx context.Context, c *Change, command, tip string) (err error) {
	c.Branch, _ = r.line(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
	base := c.Base
	if base == "" {
		if base, err = r.line(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return err
		}
	}
	ends := []string{"--cached", base}
	if tip != "" {
		ends = []string{"-r", base, tip}
	}
	var records []string
	if isAgent(r.Top) {
		records = slices.Clone(recordPaths)
	}
	changed, err := r.gitWithout(ctx, records, append([]string{command, "--name-only", "--no-renames", "-z"}, ends...)...)
	if err != nil {
		return err
	}
	for _, name := range names(changed) {
		if isAgent(filepath.Join(r.Top, name)) { // a submodule
			records = append(records, name)
		} else {
			c.Paths = append(c.Paths, name)
		}
	}
	c.Diff, err = r.gitWithout(ctx, records, append([]string{command, "--patch", "--find-renames", "--full-index", "--no-ext-diff", "--no-textconv"}, ends...)...)
	return err
}

// recordPaths is what recording changes in an agent repo. That is no part of a patch.
var recordPaths = []string{
	string(eventlog.Events), "state/events", layout.ContentDir, layout.Snapshots, layout.Journal,
	"memory/facts.jsonl", "memory/active_memory.md", packs.OwnPath,
}

// base returns the commit that a name stands for, or none. In an agent repo it
// goes back past the commits that only record, as those come at any moment.
func (r Repo) base(ctx context.Context, name string) string {
	hash, _ := r.Commit(ctx, name)
	if hash != "" && isAgent(r.Top) {
		last, _ := r.gitWithout(ctx, recordPaths, "rev-list", "-1", hash)
		return cmp.Or(strings.TrimSpace(string(last)), hash)
	}
	return hash
}

func isAgent(dir string) bool {
	_, noManifest := os.Stat(filepath.Join(dir, layout.Manifest))
	_, noLog := os.Stat(filepath.Join(dir, string(eventlog.Events)))
	return noManifest == nil && noLog == nil
}

// gitWithout runs a command on all of the work tree but some paths.
func (r Repo) gitWithout(ctx context.Context, paths []string, args ...string) ([]byte, error) {
	args = slices.Concat([]string{"--no-literal-pathspecs"}, args, []string{"--"})
	for _, path := range paths {
		args = append(args, ":(exclude,literal)"+path)
	}
	return r.git(ctx, args...)
}

func names(list []byte) []string {
	return strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
}
