package gitstore

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/worktree"
)

// Beside is the folder of a project that holds its agent repo, apart from the project's own history.
const Beside = ".foldlog"

// Find returns the nearest agent repo at or above dir.
// A folder that is none may hold one, named [Beside]. A linked work tree of a project has the project's.
func Find(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for dir := range upwards(start) {
		for _, candidate := range [...]string{dir, filepath.Join(dir, Beside), filepath.Join(worktree.Counterpart(dir), Beside)} {
			if isAgentRepo(candidate) {
				return candidate, nil
			}
		}
	}
	for dir := range upwards(start) {
		if err := checkCheckedOut(dir); err != nil {
			return "", err
		}
	}
	err = initable(fmt.Errorf("agent repo %w at or above %s", eventlog.ErrNotFound, start))
	return "", remedy.Run(err, "use one that is elsewhere", "foldlog", "-C", "FOLDER", "COMMAND")
}

// upwards yields a folder and each one above it.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// isAgentRepo is not misled by an AGENT.md that holds instructions for a coding agent.
func isAgentRepo(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, string(eventlog.Events))); err == nil {
		return true
	}
	m, err := readManifest(dir)
	return err == nil && m.SpecVersion != 0
}
