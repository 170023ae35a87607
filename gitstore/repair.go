package gitstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/gitstore/internal/repair"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/storeapi"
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

// Repair mends the log, the facts, the journal and attached content. It keeps
// every whole event, puts back what a working copy has lost of its commit, and
// first copies each file that it changes to the quarantine folder.
func (r *Repo) Repair(ctx context.Context) (plan Repair, err error) {
	err = r.locked(ctx, func(w *writer) error {
		plan, err = r.PlanRepair(ctx)
		if err != nil || len(plan.Files) == 0 {
			return err
		}
		return w.carryOutRepair(ctx, &plan)
	})
	return plan, err
}

func (w *writer) carryOutRepair(ctx context.Context, plan *Repair) error {
	r := w.repo
	plan.Backup = filepath.Join(r.quarantineDir(), eventlog.NewID("repair"))
	var rewritten []storeapi.File
	for _, f := range plan.Files {
		old, err := r.readFile(f.Path)
		if err != nil {
			return err
		}
		if err := durable.WriteFile(filepath.Join(plan.Backup, f.Path), old, 0o666); err != nil {
			return err
		}
		if f.RewritesHistory {
			rewritten = append(rewritten, storeapi.File{Path: f.Path, Data: f.mended})
		}
	}
	if len(rewritten) > 0 { // later commits need a committed version that the files extend
		var err error
		if plan.Commit, err = w.commitFiles(ctx, "repair: keep every whole event\n", rewritten); err != nil {
			return err
		}
	}
	// Backwards, so that lines reach the last segment before they leave a sealed one.
	for _, f := range slices.Backward(plan.Files) {
		if isContent(f.Path) {
			if err := w.Put(f.Path, f.mended); err != nil {
				return err
			}
		} else if err := durable.WriteFrom(r.root, r.path(f.Path), f.mended, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// repairer plans the repair of one file after another.
type repairer struct {
	*session
	plan   Repair
	events *repair.Salvager
	// firstOpen is the first segment that no commit has sealed, and last is the log's last.
	firstOpen, last int
	moved           []byte // the lines that leave sealed segments
}

func (s *session) planRepair(ctx context.Context) (Repair, error) {
	p := &repairer{session: s, plan: Repair{Files: []FileRepair{}}, events: &repair.Salvager{Events: true}}
	var err error
	if p.firstOpen, err = s.lastSegment(s.head.Tree); err != nil {
		return p.plan, err
	}
	p.last = p.firstOpen
	for s.repo.exists(eventlog.SegmentPath(p.last + 1)) {
		p.last++
	}
	for n := 0; n <= p.last; n++ {
		if err := errors.Join(p.planSegment(n), ctx.Err()); err != nil {
			return p.plan, err
		}
	}
	err = errors.Join(p.planFile(string(eventlog.Facts), &repair.Salvager{}), p.planFile(journalPath, nil), p.planContent())
	if err == nil && len(p.plan.Files) == 0 { // what is left is for a person, such as the manifest
		_, err = s.repo.Segments()
	}
	return p.plan, err
}

func (p *repairer) planFile(name string, salvager *repair.Salvager) error {
	f, committed, err := p.withCommitted(name, salvager)
	if err != nil {
		return err
	}
	return p.salvage(f, committed, salvager, true)
}

func (p *repairer) planSegment(n int) error {
	f, committed, err := p.withCommitted(eventlog.SegmentPath(n), p.events)
	if err != nil {
		return err
	}
	if n < p.firstOpen && int64(len(f.mended)) > committed.Size {
		if err := p.planSurplus(&f, n, committed.Size); err != nil {
			return err
		}
	}
	if n == p.last && len(p.moved) > 0 {
		f.mended = append(endLine(f.mended), p.moved...)
		f.Fixes = append(f.Fixes, "add the lines that leave sealed segments")
	}
	return p.salvage(f, committed, p.events, n == p.last)
}

// withCommitted starts the repair of a file with its committed version, followed by what only the working copy has.
func (s *session) withCommitted(name string, salvager *repair.Salvager) (f FileRepair, committed git.Version, err error) {
	g, err := s.growing(name)
	if err != nil {
		return f, committed, err
	}
	defer g.close()
	f.Path = name
	committed = git.Version{Hash: g.entry.Hash, Size: g.committed}
	f.mended, err = io.ReadAll(git.Prefix(g.content, g.content.Size()))
	if err != nil || g.extends {
		return f, committed, err
	}
	blob, err := s.ReadBlob(g.entry.Hash)
	f.mended, f.Fixes = onCommitted(blob, f.mended, salvager)
	return f, committed, err
}

// salvage keeps a file's whole lines, and adds it to the plan if anything is to change.
func (p *repairer) salvage(f FileRepair, committed git.Version, salvager *repair.Salvager, last bool) error {
	if salvager != nil {
		mended, fixes, err := salvager.Salvage(f.mended, last)
		if err != nil {
			return &eventlog.DamageError{File: f.Path, Cause: err}
		}
		f.mended = mended
		f.Fixes = append(f.Fixes, fixes...)
	}
	if len(f.Fixes) == 0 {
		return nil
	}
	if !committed.Hash.IsZero() {
		extends, _ := git.StartsWith(git.Bytes(f.mended), committed.Hash, committed.Size)
		f.RewritesHistory = f.RewritesHistory || !extends
	}
	p.plan.Files = append(p.plan.Files, f)
	return nil
}

// onCommitted returns the committed version, followed by the lines that only the working copy has.
func onCommitted(committed, work []byte, salvager *repair.Salvager) (joined []byte, fixes []string) {
	if salvager != nil {
		if whole, _, err := (&repair.Salvager{Events: salvager.Events}).Salvage(work, false); err == nil {
			work = whole
		}
	}
	had := map[string]int{"": math.MaxInt} // no blank line is new
	for line := range bytes.Lines(committed) {
		had[lineKey(line)]++ // an edited event is still that event, and the committed text wins
	}
	joined, added := slices.Clone(committed), 0
	for line := range bytes.Lines(work) {
		key := lineKey(line)
		had[key]--
		if had[key] < 0 {
			joined = append(endLine(joined), line...)
			added++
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
