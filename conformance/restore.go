package conformance

import (
	"bytes"
	"context"
	"io/fs"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// checkRestore is check 6: a restore would bring all of the agent. The graph is nil if the log does not fold.
func (c *checker) checkRestore(ctx context.Context, g *fold.Graph) {
	c.checkIdentity()
	c.checkFacts(ctx)
	if g == nil {
		return
	}
	c.checkContent(ctx)
	c.checkDocuments(g)
	status, err := c.repo.Status()
	if err == nil && status.Incomplete {
		c.restore.note("something that was recorded here would not reach a restore; `foldlog status` says what")
	}
}

// checkIdentity makes a wrong hash only a note, because the format leaves it out of the check.
func (c *checker) checkIdentity() {
	exists := func(name string) bool {
		_, err := fs.Stat(c.files, name)
		return err == nil
	}
	if !exists(layout.IdentityDir) && !exists(layout.IdentityFile) {
		c.restore.fail("there is neither identity/ nor IDENTITY.md; restore it from git")
	}
	if !exists(layout.Manifest) {
		c.restore.fail("AGENT.md is missing; restore it from git, or make one with `foldlog init`")
		return
	}
	switch declared, actual, err := c.repo.IdentityHash(); {
	case err != nil:
		c.restore.note("the identity hash could not be checked: %v", err)
	case declared == "":
		c.restore.note("the manifest declares no identity hash")
	case declared == actual:
		c.restore.note("the identity hash matches")
	default:
		c.restore.note("identity hash MISMATCH: the manifest declares %.64s and the files hash to %s, so `foldlog restore` will refuse; "+
			"undo the edit, or approve it with `foldlog identity update`", declared, actual)
	}
}

func (c *checker) checkContent(ctx context.Context) {
	faults, err := c.repo.AuditContent(ctx)
	if err != nil {
		c.restore.fail("the attached content could not be checked: %v", err)
	}
	for _, fault := range faults {
		c.restore.failWith(fault)
	}
}

// checkFacts reads the facts as a restored agent would. Check 4 reports to it the facts that are gone.
func (c *checker) checkFacts(ctx context.Context) {
	files := eventlog.OpenFiles(c.repo.Dir(), eventlog.FilesOptions{Warn: func(message string) { c.restore.note("%s", message) }})
	_, err := files.Read(ctx, eventlog.Facts, eventlog.Cursor{}, func(part eventlog.Part) error {
		number := 0
		return envelope.Lines(part, func(line []byte) error {
			number++
			line = bytes.TrimSpace(envelope.TrimBOM(line))
			if len(line) > 0 && (!rawjson.IsObject(line) || rawjson.Validate(line, envelope.MaxDepth) != nil) {
				c.restore.fail("%s line %d: not a fact, so no fact can be read; %s", part.Name, number, runRepair)
			}
			return nil
		})
	})
	if err != nil {
		c.restore.fail("the facts cannot be read: %v; %s", err, runRepair)
	}
}
