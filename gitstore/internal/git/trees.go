package git

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Entry is a name in a tree. One with the zero Hash is absent.
type Entry = object.TreeEntry

// Mode is the kind of an entry.
type Mode = filemode.FileMode

// The modes of entries.
const (
	Regular    = filemode.Regular
	Executable = filemode.Executable
	Symlink    = filemode.Symlink
	Submodule  = filemode.Submodule
	folder     = filemode.Dir
)

// Changes maps slash-separated paths to their new entries.
type Changes map[string]Entry

// Paths returns the changed paths in order.
func (c Changes) Paths() []string { return slices.Sorted(maps.Keys(c)) }

func (r *Repo) entries(tree Hash) ([]Entry, error) {
	if entries, ok := r.trees[tree]; ok || tree.IsZero() {
		return entries, nil
	}
	decoded, err := r.readTree(tree)
	if err != nil {
		return nil, r.explainMissing(fmt.Errorf("reading git tree %s: %w", tree, err))
	}
	if len(r.trees) > 256 {
		clear(r.trees)
	}
	r.trees[tree] = decoded.Entries
	return decoded.Entries, nil
}

func subtree(e Entry) Hash {
	if e.Mode != folder {
		return Hash{}
	}
	return e.Hash
}

// Lookup returns the entry at a path.
func (r *Repo) Lookup(tree Hash, path string) (Entry, error) {
	found := Entry{Mode: folder, Hash: tree}
	for name := range strings.SplitSeq(path, "/") {
		entries, err := r.entries(subtree(found))
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
		if err != nil || i < 0 {
			return Entry{}, err
		}
		found = entries[i]
	}
	return found, nil
}

// ReadFile returns the bytes of the file at a path, or nil if there is none.
func (r *Repo) ReadFile(tree Hash, path string) ([]byte, error) {
	entry, err := r.Lookup(tree, path)
	if err != nil || entry.Mode == folder {
		return nil, err
	}
	return r.ReadBlob(entry.Hash)
}

// Files returns the file at a path, or all the files under it.
func (r *Repo) Files(tree Hash, path string) (Changes, error) {
	files := Changes{}
	entry, err := r.Lookup(tree, path)
	if err != nil {
		return nil, err
	}
	return files, r.diffEntry(path, Entry{}, entry, files)
}

// Diff returns what turns one tree into another.
func (r *Repo) Diff(from, to Hash) (Changes, error) {
	changes := Changes{}
	return changes, r.diffTrees("", from, to, changes)
}

func (r *Repo) diffTrees(prefix string, from, to Hash, changes Changes) error {
	if from == to {
		return nil
	}
	pairs := map[string][2]Entry{}
	for side, tree := range [2]Hash{from, to} {
		entries, err := r.entries(tree)
		if err != nil {
			return err
		}
		for _, e := range entries {
			pair := pairs[e.Name]
			pair[side] = e
			pairs[e.Name] = pair
		}
	}
	for name, pair := range pairs {
		if pair[0] != pair[1] {
			if err := r.diffEntry(prefix+name, pair[0], pair[1], changes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Repo) diffEntry(path string, from, to Entry, changes Changes) error {
	switch {
	case to.Mode != folder && !to.Hash.IsZero():
		changes[path] = Entry{Mode: to.Mode, Hash: to.Hash}
	case from.Mode != folder && !from.Hash.IsZero():
		changes[path] = Entry{}
	}
	return r.diffTrees(path+"/", subtree(from), subtree(to), changes)
}

// WriteTree stores a tree with changes applied.
func (r *Repo) WriteTree(base Hash, changes Changes) (Hash, error) {
	tree, err := r.writeTree(base, changes)
	if err == nil && tree.IsZero() {
		return r.writeObject(&object.Tree{})
	}
	return tree, err
}

// writeTree gives the zero Hash for a tree with nothing in it.
func (r *Repo) writeTree(base Hash, changes Changes) (Hash, error) {
	old, err := r.entries(base)
	if err != nil || len(changes) == 0 {
		return base, err
	}
	entries := map[string]Entry{}
	for _, e := range old {
		entries[e.Name] = e
	}
	inside := map[string]Changes{}
	for path, e := range changes {
		name, rest, nested := strings.Cut(path, "/")
		if !nested {
			entries[name] = Entry{Name: name, Mode: e.Mode, Hash: e.Hash}
			continue
		}
		if inside[name] == nil {
			inside[name] = Changes{}
		}
		inside[name][rest] = e
	}
	for name, changes := range inside {
		tree, err := r.writeTree(subtree(entries[name]), changes)
		if err != nil {
			return Hash{}, err
		}
		if !tree.IsZero() || entries[name].Mode == folder {
			entries[name] = Entry{Name: name, Mode: folder, Hash: tree}
		}
	}
	maps.DeleteFunc(entries, func(_ string, e Entry) bool { return e.Hash.IsZero() })
	if len(entries) == 0 {
		return Hash{}, nil
	}
	key := func(e Entry) string {
		if e.Mode == folder {
			return e.Name + "/"
		}
		return e.Name
	}
	sorted := slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return strings.Compare(key(a), key(b)) })
	return r.writeObject(&object.Tree{Entries: sorted})
}
