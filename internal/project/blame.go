package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/remedy"
)

// File is a file of a work tree. It need not exist.
type File struct {
	Repo
	Path string // from the top
}

// Locate finds the work tree that holds a file.
func Locate(ctx context.Context, file string) (File, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return File{}, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(file))
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, NoFile(file)
	}
	repo := Repo{Top: TopOf(dir)}
	if err == nil && repo.Top == "" {
		repo, err = Open(ctx, dir) // git knows other ways to have a work tree, and says best why there is none
	}
	if err != nil {
		return File{}, err
	}
	path, err := filepath.Rel(repo.Top, filepath.Join(dir, filepath.Base(file)))
	return File{repo, filepath.ToSlash(path)}, err
}

// TopOf returns the nearest folder at or above dir that has a .git, or the empty string. It costs less than asking git.
func TopOf(dir string) string {
	if _, err := os.Stat(dir); err != nil || !filepath.IsAbs(dir) {
		return ""
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// NoFile returns the error for a file that is not there.
func NoFile(path string) error {
	return remedy.Repeat(fmt.Errorf("file %q %w", path, eventlog.ErrNotFound), "look for it in another folder", "project", "DIR")
}

// Origin is the commit that brought a line.
type Origin struct {
	Commit  string // empty if the line is not committed
	Subject string
	Time    time.Time // the line was written no later
	Path    string    // the file's, in that commit
	// Boundary says that the commit has no parent, which may be because the clone is shallow.
	Boundary bool
}

// Blame returns the origin of each line from first to last. It looks past changes of white space.
func (f File) Blame(ctx context.Context, first, last int) (map[int]Origin, error) {
	origins := map[int]Origin{}
	if last < first {
		return origins, nil
	}
	out, err := f.line(ctx, "blame", "--incremental", "--no-textconv", "--ignore-revs-file=", "-w", fmt.Sprintf("-L%d,%d", first, last), "--", f.Path)
	if err != nil {
		if _, isNew := f.git(ctx, "cat-file", "-e", "HEAD:"+f.Path); isNew == nil {
			return nil, err
		}
	}
	for line := first; line <= last; line++ {
		origins[line] = Origin{Path: f.Path}
	}
	// Each group of lines has a heading, then the details of its commit if that is new, and last the file's name.
	commits, heading := map[string]Origin{}, true
	var hash string
	var oldLine, line, count int
	for row := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSuffix(row, "\n"), " ")
		if heading {
			hash, heading = key, false
			_, _ = fmt.Sscan(value, &oldLine, &line, &count) // git always gives the three
		}
		origin := commits[hash]
		switch key {
		case "summary":
			origin.Commit, origin.Subject = hash, value
		case "committer-time":
			seconds, _ := strconv.ParseInt(value, 10, 64)
			origin.Time = time.Unix(seconds, 0)
		case "boundary":
			origin.Boundary = true
		case "filename":
			unquoted, _ := strconv.Unquote(value)
			origin.Path, heading = cmp.Or(unquoted, value), true
			for i := 0; i < count && strings.Trim(hash, "0") != ""; i++ {
				origins[line+i] = origin
			}
		}
		commits[hash] = origin
	}
	return origins, nil
}

// Last returns the last commit that changed the file, if any did.
func (f File) Last(ctx context.Context) Origin {
	out, _ := f.line(ctx, "log", "-1", "--no-show-signature", "--format=%H %s", "--", f.Path)
	commit, subject, _ := strings.Cut(out, " ")
	return Origin{Commit: commit, Subject: subject, Path: f.Path}
}

// Shallow reports whether the clone lacks the start of its history.
func (r Repo) Shallow(ctx context.Context) bool {
	answer, _ := r.line(ctx, "rev-parse", "--is-shallow-repository")
	return answer == "true"
}
