package ingest

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/internal/project"
	"github.com/foldlog/foldlog/internal/worktree"
)

// slashed spells a path with forward slashes, whatever system recorded it.
func slashed(name string) string {
	if hasDrive(name) {
		return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], `\`, "/")
	}
	return name
}

func hasDrive(name string) bool { return len(name) > 2 && name[1] == ':' }

// top returns the top of the project that the step works in: of its git work
// tree if that is on this machine, and otherwise the folder that the conversation began in.
func (c *conversation) top() string {
	start := cmp.Or(c.step.Dir, c.root)
	if _, known := c.tops[start]; !known {
		top := cmp.Or(project.TopOf(c.root), c.root)
		if inner := project.TopOf(start); inner != "" && sameProject(inner, top) {
			top = inner
		}
		c.tops[start] = strings.TrimSuffix(slashed(top), "/")
	}
	return c.tops[start]
}

// sameProject reports whether two work trees are of one repository, as agents make them to work apart.
func sameProject(a, b string) bool {
	x, errX := os.Stat(cmp.Or(worktree.Main(a), a))
	y, errY := os.Stat(cmp.Or(worktree.Main(b), b))
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// relative returns a path from the project's top, and whether it is in the project.
func (c *conversation) relative(name string) (string, bool) {
	name = slashed(name)
	if name == "" || name[0] == '~' {
		return "", false
	}
	if !path.IsAbs(name) && !hasDrive(name) {
		name = slashed(path.Join(cmp.Or(c.step.Dir, c.root), name))
	}
	name = path.Clean(name)
	if c.root == "" {
		return name, filepath.IsLocal(name)
	}
	rest, inside := strings.CutPrefix(name+"/", c.top()+"/")
	return strings.TrimSuffix(rest, "/"), inside
}

// local is excerpt with the project's own paths shortened.
func (c *conversation) local(text string, limit int) string {
	if top := c.top(); strings.Count(top, "/") > 1 {
		var b strings.Builder
		for {
			before, after, found := strings.Cut(text, top+"/")
			b.WriteString(before)
			if !found {
				break
			}
			if before != "" && !strings.ContainsAny(before[len(before)-1:], " \t\n\"'=(") { // the middle of another path
				b.WriteString(top + "/")
			}
			text = after
		}
		text = b.String()
	}
	return excerpt(text, limit)
}
