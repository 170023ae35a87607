// Package worktree finds the repository that a linked git work tree belongs to, without running git.
package worktree

import (
	"os"
	"path/filepath"
	"strings"
)

// Main returns the main work tree for the top of a linked one, and otherwise the empty string.
// A bare repository has none, and stands in for it.
func Main(top string) string {
	link, _ := os.ReadFile(filepath.Join(top, ".git")) // in a main work tree it is a folder
	own, linked := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: ")
	if !linked {
		return ""
	}
	own = resolve(top, own)
	link, err := os.ReadFile(filepath.Join(own, "commondir"))
	if err != nil { // a submodule
		return ""
	}
	common := resolve(own, strings.TrimSpace(string(link)))
	if strings.HasPrefix(filepath.Base(common), ".") { // .git, or a hidden bare repository beside its work trees
		return filepath.Dir(common)
	}
	return common
}

func resolve(from, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(from, path)
}

// Counterpart returns the folder of the main work tree that stands for one in a linked work tree.
// For any other folder it returns the folder itself. Both are absolute.
func Counterpart(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err != nil {
			continue
		}
		if main := Main(top); main != "" {
			return filepath.Join(main, strings.TrimPrefix(dir, top))
		}
	}
	return dir
}
