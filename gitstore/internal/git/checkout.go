package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
)

// Path returns where a slash-separated path lies in the work tree. It refuses
// one that leads outside, into .git, or through a symbolic link.
func (d Dir) Path(name string) (string, error) {
	refuse := func(why string) (string, error) {
		return "", fmt.Errorf("%w path %q: %s", eventlog.ErrInvalid, name, why)
	}
	local, err := filepath.Localize(name)
	if err != nil || name == "." {
		return refuse("it must name something inside the agent repo")
	}
	for part := range strings.SplitSeq(name, "/") {
		part = strings.ToLower(strings.TrimRight(part, ". "))
		if part == ".git" || part == "git~1" {
			return refuse("it is inside .git")
		}
	}
	for dir := filepath.Dir(local); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(d.Work, dir)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return refuse("it lies beyond a symbolic link")
		}
	}
	return filepath.Join(d.Work, local), nil
}

// ReadWork returns a file of the work tree as git would store it. An absent one has mode 0.
func (d Dir) ReadWork(name string, limit int64) ([]byte, Mode, error) {
	file, err := d.Path(name)
	if err != nil {
		return nil, 0, err
	}
	info, err := os.Lstat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), err == nil && info.IsDir():
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return []byte(filepath.ToSlash(target)), Symlink, err
	case !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("%w path %q: not a regular file", eventlog.ErrInvalid, name)
	case info.Size() > limit:
		return nil, 0, fmt.Errorf("%w path %q: larger than %d MiB", eventlog.ErrInvalid, name, limit>>20)
	}
	data, err := os.ReadFile(file)
	if info.Mode()&0o100 != 0 {
		return data, Executable, err
	}
	return data, Regular, err
}

// WriteWork makes one file of the work tree match an entry, atomically.
func (r *Repo) WriteWork(name string, e Entry) error {
	file, err := r.Path(name)
	if err != nil {
		return err
	}
	if e.Mode == Submodule {
		return durable.MkdirAll(file)
	}
	removeEmptyFolders(file)
	if e.Hash.IsZero() || e.Mode == Symlink {
		if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if e.Hash.IsZero() {
		dir := filepath.Dir(file)
		for dir != r.Work && os.Remove(dir) == nil {
			dir = filepath.Dir(dir)
		}
		if err := durable.SyncDir(dir); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := r.ReadBlob(e.Hash)
	switch {
	case err != nil:
		return err
	case e.Mode == Executable:
		return durable.WriteFrom(r.Work, file, data, 0o777)
	case e.Mode == Symlink && durable.MkdirAll(filepath.Dir(file)) == nil && os.Symlink(string(data), file) == nil:
		return nil
	}
	return durable.WriteFrom(r.Work, file, data, 0o666)
}

func removeEmptyFolders(dir string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		removeEmptyFolders(filepath.Join(dir, entry.Name()))
	}
	_ = os.Remove(dir)
}

// InTheWay lists the files that stand where a path needs a folder, or that lie in a folder where it is to be a file.
func (d Dir) InTheWay(name string) (files []string) {
	work := os.DirFS(d.Work)
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := fs.Lstat(work, dir); err == nil && !info.IsDir() {
			return []string{dir}
		}
	}
	if info, err := fs.Lstat(work, name); err != nil || !info.IsDir() {
		return nil
	}
	_ = fs.WalkDir(work, name, func(inside string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			files = append(files, inside)
		}
		return nil
	})
	return files
}

// Walk lists the files in a folder of the work tree that no .gitignore ignores.
func (d Dir) Walk(dir string) (names []string, err error) {
	var patterns []gitignore.Pattern
	load := func(file string, domain []string) {
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			line = strings.TrimRight(line, "\r\n")
			if strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, domain))
			}
		}
	}
	load(filepath.Join(d.Common, "info", "exclude"), nil)
	above := strings.Split(dir, "/")
	for i := range above {
		load(filepath.Join(d.Work, path.Join(above[:i]...), ".gitignore"), above[:i])
	}
	err = fs.WalkDir(os.DirFS(d.Work), dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		parts := strings.Split(name, "/")
		ignored := entry.Name() == ".git" || gitignore.NewMatcher(patterns).Match(parts, entry.IsDir())
		switch {
		case entry.IsDir() && ignored:
			return fs.SkipDir
		case entry.IsDir():
			load(filepath.Join(d.Work, name, ".gitignore"), parts)
		case !ignored:
			names = append(names, name)
		}
		return nil
	})
	return names, err
}
