package service

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/ledger"
)

type commitRecords struct {
	Include []string `key:"include" help:"a file or folder to commit too (<PATH>)"`
}

// committed is the result of an operation that may make a commit.
type committed struct {
	Commit string `json:"commit"` // empty if there was no need of one
}

func (c committed) printOr(out *screen.Screen, otherwise string) {
	if c.Commit == "" {
		out.Note(otherwise)
	} else {
		out.Line("%s", c.Commit)
	}
}

func (commitRecords) about() About {
	return inRepo(Stream, "commit", "Commit what was recorded outside any run", "--include .agent/packs")
}

func (r commitRecords) do(ctx context.Context, c *call) (committed, error) {
	include, err := c.includable(r.Include)
	if err != nil {
		return committed{}, err
	}
	commit, err := c.ledger.Commit(ctx, include...)
	return committed{commit}, err
}

func (commitRecords) print(out *screen.Screen, c committed) { c.printOr(out, "nothing to commit") }

// includable resolves the paths that a commit is to take. A model may commit
// skills and no other file: not the policies, nor whatever else lies in the repo's folder.
func (c *call) includable(paths []string) ([]string, error) {
	repo := c.ledger.Repo()
	if repo == nil {
		return paths, nil
	}
	resolved := make([]string, len(paths))
	for i, name := range paths {
		if c.Caller != Model {
			resolved[i] = fromWorkingFolder(repo.Dir(), name)
			continue
		}
		name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
		if !strings.HasPrefix(name+"/", "skills/") {
			return nil, fmt.Errorf("%w: cannot include %.80q: you can commit only what is under skills/, named from the agent repo's top", ledger.ErrDenied, name)
		}
		resolved[i] = filepath.Join(repo.Dir(), filepath.FromSlash(name))
	}
	return resolved, nil
}

// fromWorkingFolder reads a path as git does, if that leads into the repo. Otherwise it stays as it is, to be read from the repo's top.
func fromWorkingFolder(top, name string) string {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return name
	}
	inside, err := filepath.Rel(top, absolute)
	if err != nil || !filepath.IsLocal(inside) || !exists(absolute) && exists(filepath.Join(top, name)) {
		return name
	}
	return absolute
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
