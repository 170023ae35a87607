package project

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"
)

// Status is how a work tree differs from its last commit.
type Status struct {
	Head string // empty before the first commit
	// Dirty lists the files that are changed, deleted or new, but not those that git ignores.
	Dirty []string
	// Merging says that some file has a conflict.
	Merging bool
}

// Status asks git once, and writes neither its index nor a ref.
func (r Repo) Status(ctx context.Context) (s Status, err error) {
	var records []string
	if isAgent(r.Top) {
		records = recordPaths
	}
	out, err := r.gitWithout(ctx, records, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	fieldsBeforePath := map[byte]int{'?': 1, '1': 8, 'u': 10}
	for _, entry := range names(out) {
		if head, found := strings.CutPrefix(entry, "# branch.oid "); found && head != "(initial)" {
			s.Head = head
		}
		if n := fieldsBeforePath[entry[0]]; n > 0 && !strings.HasSuffix(entry, "/") { // a folder is another repository
			fields := strings.SplitN(entry, " ", n+1)
			s.Dirty, s.Merging = append(s.Dirty, fields[len(fields)-1]), s.Merging || entry[0] == 'u'
		}
	}
	return s, err
}

// ChangedBetween returns the files that differ between two commits. From is empty for all those of the second.
func (r Repo) ChangedBetween(ctx context.Context, from, to string) ([]string, error) {
	if from == "" {
		return r.Changed(ctx, to)
	}
	out, err := r.git(ctx, "diff-tree", "-r", "--no-renames", "--name-only", "-z", "--end-of-options", from, to, "--")
	return names(out), err
}

// Files returns the content of files in a commit. Those that it lacks are left out.
func (r Repo) Files(ctx context.Context, commit string, paths []string) (map[string][]byte, error) {
	files := map[string][]byte{}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.Contains(path, "\n") })
	if commit == "" || len(paths) == 0 {
		return files, nil
	}
	r.stdin = commit + ":" + strings.Join(paths, "\n"+commit+":") + "\n"
	out, err := r.git(ctx, "cat-file", "--batch=%(objectsize)")
	for _, path := range paths {
		var header []byte
		header, out, _ = bytes.Cut(out, []byte("\n"))
		if size, missing := strconv.Atoi(string(header)); missing == nil && size < len(out) {
			files[path], out = out[:size], out[size+1:]
		}
	}
	return files, err
}

// Ignores reports whether git ignores a path, which need not exist.
func (r Repo) Ignores(ctx context.Context, path string) bool {
	_, err := r.git(ctx, "--no-literal-pathspecs", "check-ignore", "--quiet", "--", "./"+path)
	return err == nil
}

// Tracked lists the paths in git's index, from the top.
func (r Repo) Tracked(ctx context.Context) ([]string, error) {
	out, err := r.git(ctx, "ls-files", "-z")
	return slices.Compact(names(out)), err // a file in conflict is there once for each side
}
