// Package settings edits a coding agent's settings files so that all else in them stays as it was.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
)

// Wanted is the registration that an agent's settings should hold. The zero value is none.
type Wanted struct {
	// Command starts foldlog: the program and any flags.
	Command []string
	// WorkTree is the folder that the MCP server reads patches from, or empty for none.
	WorkTree string
	// Shared puts the hooks in the settings that a team commits, where the agent also has personal ones.
	Shared bool
	// Comments says that the agent allows comments in its JSON settings.
	Comments bool
}

// ServerArgs returns the arguments that start the MCP server.
func (w Wanted) ServerArgs() []string {
	args := slices.Concat(w.Command[1:], []string{"mcp"})
	if w.WorkTree != "" {
		args = append(args, "--project", w.WorkTree)
	}
	return args
}

// HookCommand returns the program and the arguments that serve an agent's hooks.
func (w Wanted) HookCommand(agent string) []string {
	return slices.Concat(w.Command, []string{"hook", agent})
}

// What a settings file holds.
const (
	Hooks  = "hooks"
	Server = "MCP server"
	Both   = "hooks and MCP server"
)

// File is one settings file of an agent.
type File struct {
	Path  string // from the project's top
	Holds string
	// Edit returns the file's new content. Empty content stands for no file.
	Edit func(old []byte) ([]byte, error)
	// Program returns the program that our hooks in the file start, or the empty string. It is nil for a file that holds no hooks.
	Program func(content []byte) string
	// Personal marks a file that belongs in no commit.
	Personal bool
	// Unused marks a file that is only cleared of an earlier registration.
	Unused bool
}

// Change is what a set-up does to one file.
type Change struct {
	Path   string `json:"path"`
	Holds  string `json:"holds"`
	Action string `json:"action"` // created, updated, deleted or unchanged

	target string
	data   []byte
}

// Unchanged is the action for a file that is already right.
const Unchanged = "unchanged"

// Plan works out the change to a file in a project, and makes none.
func (f File) Plan(project string) (Change, error) {
	c := Change{Path: f.Path, Holds: f.Holds, Action: "updated", target: filepath.Join(project, filepath.FromSlash(f.Path))}
	link, _ := os.Readlink(c.target)
	if target, err := filepath.EvalSymlinks(c.target); err == nil {
		c.target = target
	}
	old, err := os.ReadFile(c.target)
	if errors.Is(err, fs.ErrNotExist) && link == "" {
		c.Action = "created"
	} else if err != nil {
		return c, err
	}
	c.data, err = asWritten(old, f.Edit)
	switch {
	case err != nil:
		return c, fmt.Errorf("%s: %w; nothing was changed", c.target, err)
	case bytes.Equal(c.data, old):
		c.Action = Unchanged
	case len(c.data) == 0 && link == "":
		c.Action = "deleted"
	case len(c.data) == 0 && strings.HasSuffix(f.Path, ".json"):
		c.data = []byte("{}\n")
	}
	return c, nil
}

// asWritten edits a text, and keeps its byte order mark and line endings.
func asWritten(old []byte, edit func([]byte) ([]byte, error)) ([]byte, error) {
	text, marked := bytes.CutPrefix(old, []byte("\ufeff"))
	lines := bytes.Count(text, []byte("\n"))
	windows := lines > 0 && bytes.Count(text, []byte("\r\n")) == lines
	if windows {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	edited, err := edit(text)
	if err != nil || bytes.Equal(edited, text) {
		return old, err
	}
	if windows {
		edited = bytes.ReplaceAll(edited, []byte("\n"), []byte("\r\n"))
	}
	if marked && len(edited) > 0 {
		edited = append([]byte("\ufeff"), edited...)
	}
	return edited, nil
}

// Apply makes the change, so that a crash leaves the old file or the new.
func (c Change) Apply() error {
	switch c.Action {
	case Unchanged:
		return nil
	case "deleted":
		err := os.Remove(c.target)
		dir := c.target
		for range strings.Count(c.Path, "/") {
			dir = filepath.Dir(dir)
			_ = os.Remove(dir) // succeeds only if the folder is now empty
		}
		return err
	}
	info, absent := os.Stat(c.target)
	if absent != nil {
		return durable.WriteFile(c.target, c.data, 0o644)
	}
	if err := durable.WriteFile(c.target, c.data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(c.target, info.Mode().Perm()) // the umask may have narrowed it
}

// IsFoldlog reports whether a program, perhaps quoted or with a Windows path, is ours.
func IsFoldlog(program string) bool {
	return strings.HasPrefix(path.Base(strings.ReplaceAll(strings.Trim(program, `'"`), `\`, "/")), "foldlog")
}

// ErrNameTaken stops a set-up that would overwrite another program's server.
var ErrNameTaken = fmt.Errorf("an MCP server named foldlog %w, and runs another program", eventlog.ErrExists)
