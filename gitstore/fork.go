package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Fork makes a branch, and leaves the current one as it is. From a past event
// it starts at the last commit that held no later one, so that its log only
// ever grows, and it has the identity and skills of that time.
func (w *writer) Fork(ctx context.Context, f storeapi.Fork) (Branch, error) {
	return inSession(w.repo, func(s *session) (Branch, error) {
		leftover := s.unfinishedFork(f.Name)
		if leftover.IsZero() {
			if err := s.checkNewBranch(f.Name); err != nil {
				return Branch{}, err
			}
		}
		var err error
		if f.Dir == "" {
			_, err = w.makeBranch(ctx, s, f, leftover)
		} else {
			err = w.makeBranchInFolder(ctx, s, f, leftover)
		}
		if err != nil {
			return Branch{}, err
		}
		_ = os.Remove(s.repo.forkNote())
		return s.describe(f.Name)
	})
}

// forkNote names the branch and commit of a fork until the fork is complete.
func (r *Repo) forkNote() string { return filepath.Join(r.git.Local(), "fork") }

// unfinishedFork returns the commit of a branch that a killed fork left without
// its folder, if nobody has used it since. Repeating the fork replaces it.
func (s *session) unfinishedFork(name string) git.Hash {
	note, _ := os.ReadFile(s.repo.forkNote())
	commit, noted := strings.CutPrefix(string(note), name+" ")
	if !noted || s.checkedOutIn(git.Heads+name).Work != "" {
		return git.Hash{}
	}
	tip, err := s.Resolve(git.Heads + name)
	if err != nil || tip.Hash.String() != commit {
		return git.Hash{}
	}
	return tip.Hash
}

func (w *writer) makeBranch(ctx context.Context, s *session, f storeapi.Fork, leftover git.Hash) (git.Commit, error) {
	tip, err := w.forkCommit(ctx, s, f)
	if err != nil {
		return tip, err
	}
	if err := durable.WriteFile(s.repo.forkNote(), []byte(f.Name+" "+tip.Hash.String()), 0o666); err != nil {
		return tip, err
	}
	_ = os.RemoveAll(s.repo.notesOf(git.Heads + f.Name)) // those of a deleted branch with this name
	return tip, s.Apply(ctx, git.Update{Ref: git.Heads + f.Name, From: leftover, To: tip.Hash, Reason: "fork"})
}

func (w *writer) makeBranchInFolder(ctx context.Context, s *session, f storeapi.Fork, leftover git.Hash) error {
	dir, err := filepath.Abs(f.Dir)
	if err != nil {
		return err
	}
	return newFolder(dir, func(draft string) error {
		tip, err := w.makeBranch(ctx, s, f, leftover)
		if err != nil {
			return err
		}
		return s.addWorktree(ctx, draft, dir, git.Heads+f.Name, tip)
	})
}

// maxBranchBytes leaves room for the names of the branch's lock files.
const maxBranchBytes = 100

func (s *session) checkNewBranch(name string) error {
	if len(name) > maxBranchBytes || plain.HasControl(name) {
		return fmt.Errorf("%w branch name %q: it must be at most %d bytes, with no control characters", eventlog.ErrInvalid, plain.Clip(name, 40), maxBranchBytes)
	}
	if err := git.CheckName("branch", name); err != nil {
		return err
	}
	if first, _, nested := strings.Cut(name, "/"); strings.EqualFold(name, "HEAD") || nested && (first == "refs" || s.Setting("remote", first, "url") != "") {
		return fmt.Errorf("%w branch name %q: git would take it for another ref", eventlog.ErrInvalid, name)
	}
	collides := func(taken string) bool {
		return strings.EqualFold(taken, name) || strings.HasPrefix(taken, name+"/") || strings.HasPrefix(name, taken+"/")
	}
	local, err := s.Refs(git.Heads)
	if err != nil {
		return err
	}
	for _, taken := range append(local, s.branch()) {
		if collides(taken) {
			return fmt.Errorf("branch %q %w", taken, eventlog.ErrExists)
		}
	}
	published, err := s.Refs(git.Remotes)
	for _, ref := range published { // a sync would join the two forks
		if remote, taken, _ := strings.Cut(ref, "/"); collides(taken) {
			return remedy.Run(fmt.Errorf("branch %q %w on %s", taken, eventlog.ErrExists, remote), "work on it", "foldlog", "switch", taken)
		}
	}
	return err
}

func (s *session) addWorktree(ctx context.Context, draft, dir, ref string, tip git.Commit) error {
	linked, err := s.AddWorktree(draft, dir, ref)
	if err != nil {
		return err
	}
	if err := OpenUnchecked(draft, Options{}).do(func(s *session) error { return s.checkOut(ctx, ref, tip, tip) }); err != nil {
		return errors.Join(err, os.RemoveAll(linked.Git))
	}
	if inside, err := filepath.Rel(s.Work, dir); err == nil && filepath.IsLocal(inside) {
		return s.Exclude("/" + filepath.ToSlash(inside) + "/")
	}
	return nil
}

func (w *writer) forkCommit(ctx context.Context, s *session, f storeapi.Fork) (git.Commit, error) {
	p := &replayer{session: s}
	parent := s.head
	var changes git.Changes
	var err error
	if f.Now {
		changes, err = w.recorded(ctx, s, nil, nil)
	} else {
		parent, changes, err = s.through(ctx, f.Last, f.Segment)
	}
	if err != nil {
		return git.Commit{}, err
	}
	// The note goes after the lines that were just stored, in the same commit.
	if p.tip.Tree, err = s.WriteTree(parent.Tree, changes); err != nil {
		return git.Commit{}, err
	}
	from, fromCommit := cmp.Or(s.branch(), "HEAD"), ""
	p.tip.Hash = parent.Hash
	if !parent.Hash.IsZero() {
		fromCommit = parent.Hash.String()
	}
	if changes, err = p.stage(appended{logKey: f.Note(from, fromCommit)}, nil); err != nil {
		return git.Commit{}, err
	}
	message := fmt.Sprintf("fork %s from %s\n\nFork: %[1]s\nForked-From: %[2]s\nForked-At: %s\n", f.Name, from, cmp.Or(plain.Line(f.Last), "none"))
	err = p.commit(changes, s.Author(s.repo.AgentID()), message)
	return p.tip, err
}

// through finds the newest commit with no event after the given one. It returns that
// commit, and the changes that extend its log up to the event.
func (s *session) through(ctx context.Context, eventID string, segment int) (base git.Commit, changes git.Changes, err error) {
	names, err := s.repo.Segments()
	if err != nil {
		return base, nil, err
	}
	cut, kept, err := s.findEvent(names[:min(len(names), segment+1)], eventID)
	if err != nil {
		return base, nil, err
	}
	base, first, err := s.lastCommitWithin(ctx, cut, int64(len(kept)))
	if err != nil {
		return base, nil, err
	}
	changes = git.Changes{}
	if base.Hash.IsZero() { // even the first commit goes further, so the branch has none before it
		if base.Tree.IsZero() {
			own, err := s.ownFiles()
			if err = cmp.Or(err, s.storeFiles(changes, own)); err != nil {
				return base, nil, err
			}
		}
		for _, dir := range [...]string{segmentsDir, snapshotsDir} {
			later, err := s.Files(base.Tree, dir)
			if err != nil {
				return base, nil, err
			}
			for name := range later {
				changes[name] = git.Entry{}
			}
		}
	}
	if err := s.keepSegments(changes, names[first:cut], first); err != nil {
		return base, nil, err
	}
	if err := s.storeData(changes, names[cut], kept); err != nil {
		return base, nil, err
	}
	return base, changes, s.keepArtifacts(changes, base, names[first:cut], kept)
}

// keepSegments adds whole segments, numbered from first. Those that HEAD has sealed are stored already.
func (s *session) keepSegments(changes git.Changes, names []string, first int) error {
	sealed, err := s.lastSegment(s.head.Tree)
	if err != nil {
		return err
	}
	if s.checkSealed(sealed) != nil {
		sealed = 0
	}
	for i, name := range names {
		if first+i < sealed {
			if changes[name], err = s.Lookup(s.head.Tree, name); err != nil {
				return err
			}
			continue
		}
		data, err := s.repo.readSegment(name)
		if err == nil {
			err = s.storeData(changes, name, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) readSegment(name string) (data []byte, err error) {
	err = r.withContent(name, func(content git.Content) error {
		data, err = io.ReadAll(content)
		return err
	})
	return data, err
}

// keepArtifacts adds the stored content that events after the base commit point to.
// They lie in some whole segments, and then in the given lines.
func (s *session) keepArtifacts(changes git.Changes, base git.Commit, segments []string, lines []byte) error {
	later, err := s.Diff(base.Tree, s.head.Tree)
	if err != nil {
		return err
	}
	pending, err := s.repo.pending()
	if err != nil {
		return err
	}
	for _, name := range append(later.Paths(), pending...) {
		if !layout.Under(layout.Artifacts, name) {
			continue
		}
		holds := func(segment string) bool {
			data, _ := s.repo.readFile(segment)
			return bytes.Contains(data, []byte(name))
		}
		if !bytes.Contains(lines, []byte(name)) && !slices.ContainsFunc(segments, holds) {
			continue
		}
		data, err := s.repo.ReadFile(name)
		if err == nil {
			err = s.storeData(changes, name, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findEvent returns the segment that holds an event, and that segment up to the end of its line.
func (s *session) findEvent(names []string, id string) (segment int, kept []byte, err error) {
	var parser envelope.Parser
	var e envelope.Event
	for segment = len(names) - 1; segment >= 0; segment-- {
		data, err := s.repo.readSegment(names[segment])
		if err != nil {
			return 0, nil, err
		}
		end := 0
		for line := range bytes.Lines(data) {
			parser.Reset()
			end += len(line)
			if parser.Parse(envelope.TrimBOM(line), &e) == nil && string(e.ID) == id {
				return segment, data[:end], nil
			}
		}
	}
	return 0, nil, fmt.Errorf("event %q %w", id, eventlog.ErrNotFound)
}

// lastCommitWithin returns the newest commit whose log ends at or before a
// place, and its last segment. If there is none, it returns the oldest commit's tree alone.
func (s *session) lastCommitWithin(ctx context.Context, segment int, size int64) (base git.Commit, last int, err error) {
	for c, err := range s.Ancestors(s.head.Hash) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return base, 0, err
		}
		manifest, err := s.Lookup(c.Tree, manifestPath)
		if err != nil || manifest.Hash.IsZero() {
			return base, 0, err // from before the folder was an agent
		}
		if last, err = s.lastSegment(c.Tree); err != nil {
			return base, 0, err
		}
		entry, err := s.Lookup(c.Tree, eventlog.SegmentPath(last))
		if err != nil {
			return base, 0, err
		}
		length, err := s.BlobSize(entry.Hash)
		if err != nil || last < segment || last == segment && length <= size {
			return c, last, err
		}
		base = git.Commit{Tree: c.Tree}
	}
	return base, 0, nil
}
