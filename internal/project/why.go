package project

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
)

// Blame leads from a line of code to the patch behind it.
type Blame struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`   // 0 for the whole file
	Commit  string `json:"commit"` // empty if the line is not committed
	Subject string `json:"subject"`
	// Inferred says that no patch names the commit.
	Inferred bool    `json:"inferred"`
	Patch    fold.ID `json:"patch"`
}

// Why finds, by commits alone, the patch behind a line of a file, or with line 0 behind the file's last change.
func Why(ctx context.Context, g *fold.Graph, path string, line int) (Blame, error) {
	f, err := Locate(ctx, path)
	if err != nil {
		return Blame{}, err
	}
	origin := f.Last(ctx)
	if _, err := os.Lstat(path); err != nil && origin.Commit == "" {
		return Blame{}, NoFile(path)
	}
	if line > 0 {
		origins, err := f.Blame(ctx, line, line)
		if err != nil {
			return Blame{}, err
		}
		origin = origins[line]
	}
	patch, err := f.PatchOf(ctx, g, slices.Collect(g.Newest(fold.KindPatch)), origin)
	if origin.Boundary && f.Shallow(ctx) {
		err = fmt.Errorf("commit %w: %s is a shallow clone", eventlog.ErrNotFound, f.Top)
	} else if err == nil && patch.ID == "" {
		err = fmt.Errorf("patch %w: the code comes from commit %.10s, which no patch holds", eventlog.ErrNotFound, origin.Commit)
	}
	return Blame{f.Path, line, origin.Commit, origin.Subject, !Pins(patch, origin.Commit), patch.ID}, err
}
