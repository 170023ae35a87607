package gitstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/gitstore/internal/repair"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plumbing"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Repair is what mending a repo takes, or took.
type Repair struct {
	Files  []FileRepair `json:"files"`
	Backup string       `json:"backup"` // the folder with the files as they were; empty until it is done
	Commit string       `json:"commit"` // empty unless the damage was committed
}

// FileRepair is the mending of one file.
type FileRepair struct {
	Path  string   `json:"path"`
	Fixes []string `json:"fixes"`
	// RewritesHistory says that the damage is committed, so check 4 will record the mending for ever.
	RewritesHistory bool `json:"rewrites_history"`

	mended []byte
}

// PlanRepair says what [Repo.Repair] would do, and changes nothing.
func (r *Repo) PlanRepair(ctx context.Context) (Repair, error) {
	return inSession(r, func(s *session) (Repair, error) { return s.planRepair(ctx) })
}

// Repair mends the log, the facts and the journal. It keeps every whole event,
// puts back committed lines that a working copy has lost, and first copies each
// file that it changes to the quarantine folder.
func (r *Repo) Repair(ctx context.Context) (plan Repair, err error) {
	err = r.locked(ctx, func(w *writer) error {
		if plan, err = r.PlanRepair(ctx); err != nil || len(plan.Files) == 0 {
			return err
		}
		plan.Backup = filepath.Join(r.quarantineDir(), eventlog.NewID("repair"))
		for _, f := range plan.Files {
			if old, err := r.readFile(f.Path); err != nil {
				return err
			} else if err := durable.WriteFile(filepath.Join(plan.Backup, f.Path), old, 0o644); err != nil {
				return err
			}
		}
		var rewritten []plumbing.File
		for _, f := range plan.Files {
			if f.RewritesHistory {
				rewritten = append(rewritten, plumbing.File{Path: f.Path, Data: f.mended})
			}
		}
		if len(rewritten) > 0 { // later commits need a committed version that the files extend
			if plan.Commit, err = w.commitFiles(ctx, "repair: keep every whole event\n", rewritten); err != nil {
				return err
			}
		}
		for _, f := range plan.Files {
			if err := durable.WriteFrom(r.root, r.path(f.Path), f.mended, 0o644); err != nil {
				return err
			}
		}
		return nil
	})
	return plan, err
}

func (s *session) planRepair(ctx context.Context) (Repair, error) {
	plan := Repair{Files: []FileRepair{}}
	last, err := s.lastSegment(s.head.Tree)
	if err != nil {
		return plan, err
	}
	for s.repo.exists(eventlog.SegmentPath(last + 1)) {
		last++
	}
	add := func(name string, salvager *repair.Salvager, last bool) error {
		f, err := s.planFile(name, salvager, last)
		if len(f.Fixes) > 0 {
			plan.Files = append(plan.Files, f)
		}
		return errors.Join(err, ctx.Err())
	}
	events := &repair.Salvager{Events: true}
	for n := 0; n <= last; n++ {
		if err := add(eventlog.SegmentPath(n), events, n == last); err != nil {
			return plan, err
		}
	}
	err = errors.Join(add(string(eventlog.Facts), &repair.Salvager{}, true), add(journalPath, nil, true))
	if err == nil && len(plan.Files) == 0 { // what is left is for a person, such as the manifest
		_, err = s.repo.Segments()
	}
	return plan, err
}

func (s *session) planFile(name string, salvager *repair.Salvager, last bool) (f FileRepair, err error) {
	g, err := s.growing(name)
	if err != nil {
		return f, err
	}
	defer g.close()
	f.Path = name
	if f.mended, err = io.ReadAll(git.Prefix(g.content, g.content.Size())); err != nil {
		return f, err
	}
	if !g.extends {
		committed, err := s.ReadBlob(g.entry.Hash)
		if err != nil {
			return f, err
		}
		f.mended, f.Fixes = onCommitted(committed, f.mended, salvager)
	}
	if salvager != nil {
		var fixes []string
		if f.mended, fixes, err = salvager.Salvage(f.mended, last); err != nil {
			return f, &eventlog.DamageError{File: name, Cause: err}
		}
		f.Fixes = append(f.Fixes, fixes...)
	}
	if len(f.Fixes) > 0 && !g.entry.Hash.IsZero() {
		extends, _ := git.StartsWith(git.Bytes(f.mended), g.entry.Hash, g.committed)
		f.RewritesHistory = !extends
	}
	return f, nil
}

// onCommitted returns the committed version, followed by the lines that only the working copy has.
func onCommitted(committed, work []byte, salvager *repair.Salvager) (joined []byte, fixes []string) {
	if salvager != nil {
		if whole, _, err := (&repair.Salvager{Events: salvager.Events}).Salvage(work, false); err == nil {
			work = whole
		}
	}
	had := map[string]int{"": 1 << 62}
	for line := range bytes.Lines(committed) {
		had[lineKey(line)]++ // an edited event is still that event, and the committed text wins
	}
	joined, added := slices.Clone(committed), 0
	for line := range bytes.Lines(work) {
		key := lineKey(line)
		if had[key]--; had[key] < 0 {
			joined, added = append(endLine(joined), line...), added+1
		}
	}
	return joined, []string{fmt.Sprintf("it does not start with its committed version; put that back, and after it the lines that only this copy has (%d)", added)}
}

// endLine gives a text's last line its newline.
func endLine(text []byte) []byte {
	if len(text) > 0 && text[len(text)-1] != '\n' {
		return append(text, '\n')
	}
	return text
}

// lineID returns the id of the event or fact on a line.
func lineID(line []byte) (string, bool) {
	line = trimLine(line)
	if rawjson.Validate(line, envelope.MaxDepth) != nil {
		return "", false
	}
	return rawjson.Text(line, "id")
}
