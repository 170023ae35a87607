// Package hooks registers foldlog with a coding agent, and keeps a note of the trouble that its hooks meet.
package hooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/gitcmd"
)

// Setup is a registration with an agent, for one project.
type Setup struct {
	Agent   transcript.Agent
	Project string
	// Command starts foldlog: the program and any flags. Nil removes the registration.
	Command []string
	// WorkTree is the folder that the server reads patches from, or empty for none.
	WorkTree string
	// Shared puts Claude Code's hooks in the settings that a team commits.
	Shared bool
}

// Change is what a setup does to one file.
type Change struct {
	Path   string `json:"path"`   // from the project's top
	Holds  string `json:"holds"`  // hooks, or the MCP server
	Action string `json:"action"` // created, updated, deleted or unchanged

	target string
	data   []byte
}

// PersonalSettings is the file of Claude Code's that belongs in no commit.
const PersonalSettings = ".claude/settings.local.json"

// Plan works out every change before any is made, so that one bad file leaves all as they were.
func (s Setup) Plan() (changes []Change, err error) {
	type file struct {
		path, holds string
		edit        func(old []byte) ([]byte, error)
	}
	const hooks, server = "hooks", "MCP server"
	files := []file{{".codex/hooks.json", hooks, s.editHooks}, {".codex/config.toml", server, s.editTOMLServer}}
	if s.Agent == transcript.ClaudeCode {
		wanted, other := PersonalSettings, ".claude/settings.json"
		if s.Shared {
			wanted, other = other, wanted
		}
		files = []file{{wanted, hooks, s.editHooks}, {other, hooks, Setup{Agent: s.Agent}.editHooks}, {".mcp.json", server, s.editJSONServer}}
	}
	for i, f := range files {
		c := Change{Path: f.path, Holds: f.holds, Action: "updated", target: filepath.Join(s.Project, filepath.FromSlash(f.path))}
		link, _ := os.Readlink(c.target)
		if target, err := filepath.EvalSymlinks(c.target); err == nil {
			c.target = target
		}
		old, err := os.ReadFile(c.target)
		if errors.Is(err, fs.ErrNotExist) && link == "" {
			c.Action = "created"
		} else if err != nil {
			return nil, err
		}
		if c.data, err = asWritten(old, f.edit); err != nil {
			return nil, fmt.Errorf("%s: %w; nothing was changed", c.target, err)
		}
		switch {
		case bytes.Equal(c.data, old) && (s.Command == nil || len(files) == 3 && i == 1):
			continue
		case bytes.Equal(c.data, old):
			c.Action = "unchanged"
		case len(c.data) == 0 && link == "":
			c.Action = "deleted"
		case len(c.data) == 0 && strings.HasSuffix(f.path, ".json"):
			c.data = []byte("{}\n")
		}
		changes = append(changes, c)
	}
	return changes, nil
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
	} else if windows {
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
	case "unchanged":
		return nil
	case "deleted":
		err := os.Remove(c.target)
		if strings.Contains(c.Path, "/") {
			_ = os.Remove(filepath.Dir(c.target)) // only if that left it empty
		}
		return err
	}
	info, absent := os.Stat(c.target)
	if absent != nil {
		return durable.WriteFile(c.target, c.data, 0o644)
	} else if err := durable.WriteFile(c.target, c.data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(c.target, info.Mode().Perm())
}

// Exclude hides paths of a project from its git history, without editing a
// tracked file. It reports whether the project has a history to hide them from.
func Exclude(project string, paths ...string) (bool, error) {
	file, prefix := filepath.Join(project, ".git", "info", "exclude"), ""
	cmd := gitcmd.Command(context.Background(), project, "rev-parse", "--path-format=absolute", "--git-path", "info/exclude", "--show-prefix")
	if out, err := cmd.Output(); err == nil && filepath.IsAbs(string(out)) {
		file, prefix, _ = strings.Cut(strings.TrimSuffix(string(out), "\n"), "\n")
	} else if info, err := os.Stat(filepath.Join(project, ".git")); err != nil || !info.IsDir() {
		return false, nil
	}
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	text := string(old)
	for _, path := range paths {
		pattern := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(prefix+path)
		if !slices.Contains(strings.Split(strings.ReplaceAll(text, "\r", ""), "\n"), pattern) {
			text = endLine(text) + pattern + "\n"
		}
	}
	if text == string(old) {
		return true, nil
	}
	return true, durable.WriteFile(file, []byte(text), 0o644)
}

func endLine(text string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		return text + "\n"
	}
	return text
}
