package service

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

type merge struct {
	Name   string        `key:"name,required" help:"the other branch"`
	DryRun bool          `key:"dry-run" help:"show what would be merged, and change nothing"`
	Only   []string      `key:"only" help:"take only this run or fact (<ID>), and what it needs"`
	Prefer gitstore.Side `key:"prefer" help:"whose state of a node or file that both changed stands: ours or theirs (<SIDE>)"`
}

func (merge) about() About {
	return inRepo(Stream, "merge NAME", "Append what another branch has and this one lacks", "bolder --dry-run")
}

func (r merge) do(ctx context.Context, c *call) (ledger.Merged, error) {
	merged, err := c.ledger.Merge(ctx, ledger.MergeSpec{Branch: r.Name, Only: r.Only, Prefer: r.Prefer, DryRun: r.DryRun})
	if len(merged.Conflicts)+len(merged.ConflictFiles) > 0 {
		err = partial(err)
	}
	return merged, err
}

func (r merge) print(out *screen.Screen, m ledger.Merged) {
	what := fmt.Sprintf("%s, %s and %s from %s", plain.Count(m.Events, "event"), plain.Count(m.Facts, "fact"), plain.Count(len(m.Files), "file"), r.Name)
	switch {
	case m.Commit != "":
		out.Line("Merged %s as commit %s.", what, screen.Commit(m.Commit))
	case m.Events+m.Facts+len(m.Files)+len(m.ConflictFiles) == 0:
		out.Line("Nothing to merge from %s.", r.Name)
	default:
		out.Line("A merge would take %s.", what)
	}
	for _, run := range m.Runs {
		out.Line("  run %s", run)
	}
	for _, name := range m.Files {
		out.Line("  file %s", name)
	}
	if len(m.Conflicts)+len(m.ConflictFiles) == 0 {
		return
	}
	if r.Prefer == "" {
		out.Line("Changed on both sides:")
	} else {
		out.Line("Changed on both sides (%s wins):", r.Prefer)
	}
	for _, c := range m.Conflicts {
		for _, change := range c.Changes {
			out.Line("  %s %s: ours %s, theirs %s", c.ID, change.Field, shownValue(change.Old), shownValue(change.New))
		}
	}
	for _, name := range m.ConflictFiles {
		out.Line("  file %s", name)
	}
}
