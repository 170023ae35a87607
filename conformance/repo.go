package conformance

import (
	"context"
	"fmt"
	"io/fs"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/snapshot"
)

// checkReplay is check 2. It folds every line and trusts no checkpoint. It returns nil if the log does not fold.
func (c *checker) checkReplay(ctx context.Context) *fold.Graph {
	var unfinished string
	log := eventlog.OpenFiles(c.repo.Dir(), eventlog.FilesOptions{Segmented: c.repo.Segmented, Warn: func(message string) { unfinished = message }})
	g, err := fold.NewFolder(log, fold.Options{Progress: c.progress("folding")}).Update(ctx)
	if err == nil {
		_, err = fs.Stat(c.files, string(eventlog.Events))
	}
	if err != nil {
		c.replay.fail("%v; mend what checks 1 and 3 report", err)
		c.restore.fail("the log does not fold; see check 2")
		return nil
	}
	c.replay.note("%s fold to version %d", plain.Count(g.Events(), "event"), g.Version())
	if unfinished != "" {
		c.replay.note("%s", unfinished)
	}
	c.replay.Notes = append(c.replay.Notes, g.Warnings()...)
	snapshots, err := c.repo.Snapshots()
	if err != nil {
		c.replay.fail("%v", err)
	}
	for _, name := range snapshots {
		if err := c.checkSnapshot(name, g); err != nil {
			c.replay.fail("%s: %v; delete it, since a snapshot can always be made again", name, err)
		}
	}
	return g
}

func (c *checker) checkSnapshot(name string, g *fold.Graph) error {
	data, err := fs.ReadFile(c.files, name)
	if err != nil {
		return err
	}
	stored, err := snapshot.Parse(data)
	if err != nil {
		return err
	}
	claim := stored.Integrity
	prefix, err := c.repo.Prefix(max(0, claim.LineCount))
	if err != nil {
		return err
	}
	switch last, _ := g.EventAt(prefix.Events); {
	case prefix.Lines != claim.LineCount:
		return fmt.Errorf("it covers %d lines, and the log has %d", claim.LineCount, prefix.Lines)
	case !strings.EqualFold(prefix.SHA256, claim.SHA256):
		return fmt.Errorf("its sha256 is not that of the log's first %d lines", claim.LineCount)
	case last.EventID != claim.EventID:
		return fmt.Errorf("it names the event %.80q, and the last in its lines is %.80q", claim.EventID, last.EventID)
	}
	return stored.Compare(g.Prefix(prefix.Events))
}

// checkHistory is check 4.
func (c *checker) checkHistory(ctx context.Context) {
	audit, err := c.repo.Audit(ctx)
	if len(eventlog.Remedies(err)) > 0 {
		c.appendOnly.failWith(err)
		return
	}
	if err != nil {
		c.appendOnly.fail("%v; the check needs a git repository with all its objects (`foldlog init` makes one)", err)
		return
	}
	for _, r := range audit.Rewrites {
		if r.LostFacts > 0 {
			c.restore.fail("%s has lost or altered %s; see check 4", r.Path, plain.Count(r.LostFacts, "fact"))
		}
		if r.Commit == "" {
			c.appendOnly.fail("%s, working copy: %s; `foldlog repair` puts the committed lines back, and keeps the others", r.Path, r.What)
		} else {
			c.appendOnly.fail("%s, commit %s: %s; only a history without that commit passes, so join logs with `foldlog sync` and never with a git merge",
				r.Path, r.Commit, r.What)
		}
	}
	c.appendOnly.note("%s checked", plain.Count(audit.Commits, "commit"))
	if audit.Shallow {
		c.appendOnly.note("this is a shallow clone, so older commits were not checked; `git fetch --unshallow` brings them")
	}
}
