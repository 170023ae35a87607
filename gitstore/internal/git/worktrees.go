package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/internal/durable"
)

// Worktrees lists the repository's work trees, the main one first.
func (d Dir) Worktrees() []Dir {
	all, _ := d.FindWorktrees()
	return all
}

// FindWorktrees is Worktrees, and also lists the folders where git expects one that is not there.
func (d Dir) FindWorktrees() (all []Dir, absent []string) {
	if main, err := Locate(filepath.Dir(d.Common)); err == nil && filepath.Base(d.Common) == ".git" {
		all = append(all, main)
	}
	links, _ := fs.Glob(os.DirFS(d.Common), "worktrees/*/gitdir")
	for _, link := range links {
		link = filepath.Join(d.Common, link)
		text, _ := os.ReadFile(link)
		dotGit := filepath.FromSlash(strings.TrimSpace(string(text)))
		if !filepath.IsAbs(dotGit) {
			dotGit = filepath.Join(filepath.Dir(link), dotGit)
		}
		if linked, err := Locate(filepath.Dir(dotGit)); err == nil {
			all = append(all, linked)
		} else {
			absent = append(absent, filepath.Dir(dotGit))
		}
	}
	return all, absent
}

// HeadRef returns the branch that a work tree has checked out, by its full name.
func (d Dir) HeadRef() string {
	text, _ := os.ReadFile(d.refPath("HEAD"))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "ref:"))
}

// Same reports whether two work trees are one.
func (d Dir) Same(other Dir) bool {
	a, errA := os.Stat(d.Git)
	b, errB := os.Stat(other.Git)
	return errA == nil && errB == nil && os.SameFile(a, b)
}

// AddWorktree links the folder draft to the repository, as `git worktree add --no-checkout`
// does. Git will look for it at work, where the caller moves it once it is filled.
func (d Dir) AddWorktree(draft, work, ref string) (Dir, error) {
	link := filepath.ToSlash(filepath.Join(work, ".git"))
	own, err := d.worktreeFolder(link, ref)
	if err != nil {
		return Dir{}, err
	}
	for _, file := range [...]struct{ path, text string }{
		{filepath.Join(own, "commondir"), "../.."},
		{filepath.Join(own, "HEAD"), "ref: " + ref},
		{filepath.Join(own, "gitdir"), link},
		{filepath.Join(draft, ".git"), "gitdir: " + filepath.ToSlash(own)},
	} {
		if err := durable.WriteFile(file.path, []byte(file.text+"\n"), 0o666); err != nil {
			return Dir{}, errors.Join(err, os.RemoveAll(own))
		}
		d.share(file.path)
	}
	return Locate(draft)
}

// Relink points a work tree that lies inside the repository, and the repository,
// at each other again after they were moved or copied together.
func (d Dir) Relink(work string) error {
	link := filepath.Join(work, ".git")
	text, err := os.ReadFile(link)
	if err != nil {
		return err
	}
	was := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	own := filepath.Join(d.Common, "worktrees", filepath.Base(was))
	if was == filepath.ToSlash(own) {
		return nil
	}
	if err := durable.WriteFile(filepath.Join(own, "gitdir"), []byte(filepath.ToSlash(link)+"\n"), 0o666); err != nil {
		return err
	}
	return durable.WriteFile(link, []byte("gitdir: "+filepath.ToSlash(own)+"\n"), 0o666)
}

// worktreeFolder makes the folder in the repository for a new work tree. It replaces one that a killed attempt left.
func (d Dir) worktreeFolder(link, ref string) (string, error) {
	parent := filepath.Join(d.Common, "worktrees")
	if err := durable.MkdirAll(parent); err != nil {
		return "", err
	}
	name := strings.ReplaceAll(strings.TrimPrefix(ref, Heads), "/", "-")
	own := filepath.Join(parent, name)
	for n := 1; ; n++ {
		linked, _ := os.ReadFile(filepath.Join(own, "gitdir"))
		if strings.TrimSpace(string(linked)) == link && (Dir{Git: own}).HeadRef() == ref {
			_ = os.RemoveAll(own)
		}
		if err := os.Mkdir(own, 0o777); !errors.Is(err, fs.ErrExist) {
			return own, err
		}
		own = filepath.Join(parent, fmt.Sprint(name, n))
	}
}

// Staged returns how the index differs from a tree.
func (r *Repo) Staged(tree Hash) (Changes, error) {
	files, err := r.Diff(Hash{}, tree)
	if err != nil {
		return nil, err
	}
	idx, err := r.readIndex()
	if err != nil {
		return nil, err
	}
	staged := Changes{}
	for name := range files {
		staged[name] = Entry{}
	}
	for _, e := range idx.Entries {
		staged[e.Name] = Entry{Mode: e.Mode, Hash: e.Hash}
		if files[e.Name].Hash == e.Hash {
			delete(staged, e.Name)
		}
	}
	return staged, nil
}
