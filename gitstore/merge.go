package gitstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/scrub"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Incoming compares a branch with the work tree, from the segment where they parted.
func (w *writer) Incoming(ctx context.Context, branch string, haveEvent func(id string) bool) (*storeapi.Incoming, error) {
	return inSession(w.repo, func(s *session) (*storeapi.Incoming, error) {
		tip, err := s.resolveAgent(branch)
		if err != nil {
			return nil, err
		}
		if branch == s.branch() {
			return nil, fmt.Errorf("%w: %s is the current branch", eventlog.ErrInvalid, branch)
		}
		if err := s.Complete(ctx, "origin", tip.Hash); err != nil {
			return nil, err
		}
		if tip, err = s.withoutPurged(ctx, branch, tip); err != nil {
			return nil, err
		}
		theirLog := treeReader{w.repo, branch, tip.Tree, s.sharedSegments(tip.Tree)}
		ours, theirs, lacking, err := w.compare(ctx, theirLog)
		if err == nil && theirLog.shared > 0 && repeatsAny(lacking[logKey], haveEvent) { // an id from the shared segments
			theirLog.shared = 0
			ours, theirs, lacking, err = w.compare(ctx, theirLog)
		}
		if err != nil {
			return nil, err
		}
		shared, err := appended{logKey: theirs[logKey]}.without(lacking)
		if err = cmp.Or(err, lacking.check(branch)); err != nil {
			return nil, err
		}
		in := &storeapi.Incoming{
			Branch: branch, Commit: tip.Hash.String(), Segment: theirLog.shared, Log: endLine(theirs[logKey]), Shared: endLine(shared[logKey]),
			Events: endLine(lacking[logKey]), Facts: endLine(lacking[factsKey]), Journal: lacking[journalPath],
		}
		for line := range bytes.Lines(ours[factsKey]) {
			in.SharedFacts = append(in.SharedFacts, lineKey(line))
		}
		if dir := s.checkedOutIn(git.Heads + branch).Work; dir != "" {
			status, _ := OpenUnchecked(dir, Options{}).Status()
			in.Uncommitted = status.UncommittedEvents > 0
		}
		return in, s.compareFiles(in, tip)
	})
}

// compare reads the streams of both sides, without the log and the journal that they share, and finds what we lack.
func (w *writer) compare(ctx context.Context, other treeReader) (ours, theirs, lacking appended, err error) {
	ours, theirs = appended{}, appended{}
	err = cmp.Or(ours.read(ctx, w, eventlog.Events, other.shared), ours.read(ctx, w, eventlog.Facts, 0),
		theirs.read(ctx, other, eventlog.Events, other.shared), theirs.read(ctx, other, eventlog.Facts, 0))
	ourJournal, errOurs := w.repo.readFile(journalPath)
	theirJournal, errTheirs := inSession(w.repo, func(s *session) ([]byte, error) { return s.ReadFile(other.tree, journalPath) })
	if err = cmp.Or(err, errOurs, errTheirs); err != nil {
		return nil, nil, nil, err
	}
	parted := partingEntry(ourJournal, theirJournal)
	ours.add(journalPath, bytes.ReplaceAll(ourJournal[parted:], crlf, []byte{'\n'}))
	theirs.add(journalPath, theirJournal[parted:])
	lacking, err = theirs.without(ours)
	return ours, theirs, lacking, err
}

// read adds a stream, from one segment on.
func (a appended) read(ctx context.Context, log eventlog.Reader, stream eventlog.Stream, first int) error {
	_, err := log.Read(ctx, stream, eventlog.Cursor{}, func(part eventlog.Part) error {
		if part.Segment < first {
			return nil
		}
		data := make([]byte, part.Size)
		_, err := io.ReadFull(part, data)
		a.add(string(stream), data)
		return err
	})
	return err
}

// partingEntry returns the start of the last entry up to which two journals are the same.
func partingEntry(a, b []byte) int {
	const step = 4 << 10
	same := 0
	for same+step <= min(len(a), len(b)) && bytes.Equal(a[same:same+step], b[same:same+step]) {
		same += step
	}
	return max(0, bytes.LastIndex(a[:same], []byte("\n## ")))
}

func repeatsAny(lines []byte, haveEvent func(id string) bool) bool {
	for e := range eventsIn(lines) {
		if haveEvent(string(e.ID)) {
			return true
		}
	}
	return false
}

// compareFiles is three-way, from the branch's last merge or else from where it forked.
func (s *session) compareFiles(in *storeapi.Incoming, tip git.Commit) error {
	ahead, base, err := s.Since(s.head.Hash, tip.Hash)
	if err != nil {
		return err
	}
	behind, _, err := s.Since(tip.Hash, s.head.Hash)
	if err != nil {
		return err
	}
	for _, c := range ahead {
		merged := git.ParseHash(c.Trailer("Merged-Commit"))
		if !merged.IsZero() && (c.Trailer("Merged-Branch") == in.Branch || slices.ContainsFunc(behind, func(b git.Commit) bool { return b.Hash == merged })) {
			if earlier, err := s.ReadCommit(merged); err == nil { // a sync may have replaced it
				base = earlier
			}
		}
	}
	ours, err := s.Diff(base.Tree, s.head.Tree)
	if err != nil {
		return err
	}
	theirs, err := s.Diff(base.Tree, tip.Tree)
	if err != nil {
		return err
	}
	maps.DeleteFunc(theirs, func(name string, entry git.Entry) bool {
		own, changed := ours[name]
		if changed && own == entry {
			return true
		}
		in.IdentityDiffers = in.IdentityDiffers || isIdentity(name)
		// Who the agent is, and what runs it, belong to the branch.
		return isIdentity(name) || name == manifestPath || name == configPath || isAppendOnly(name) || isDerived(name)
	})
	// A merge the other way, or a sync, shares a version of a file without sharing a commit.
	for _, name := range contested(ours, theirs) {
		weHadTheirs, theyHadOurs := s.had(ahead, name, theirs[name]), s.had(behind, name, ours[name])
		if weHadTheirs == theyHadOurs {
			in.Contested = append(in.Contested, name)
		} else if weHadTheirs {
			delete(theirs, name)
		}
	}
	if err := checkFolders(ours, theirs, in.Branch); err != nil {
		return err
	}
	return s.listFiles(in, theirs)
}

// listFiles fills in the incoming files, with the content of those that are rules.
func (s *session) listFiles(in *storeapi.Incoming, theirs git.Changes) error {
	in.Files = map[string]storeapi.Version{}
	for name, entry := range theirs {
		deleted := entry.Hash.IsZero()
		in.Files[name] = storeapi.Version{Hash: entry.Hash.String(), Mode: uint32(entry.Mode), Deleted: deleted}
		if !layout.IsRule(name) {
			continue
		}
		data, err := s.readBounded(name, entry)
		if err != nil {
			return fmt.Errorf("on %s: %w", in.Branch, err)
		}
		in.Rules = append(in.Rules, storeapi.File{Path: name, Data: data, Deleted: deleted})
	}
	return nil
}

// had reports whether one of the commits holds a version of a file.
func (s *session) had(commits []git.Commit, name string, version git.Entry) bool {
	return !version.Hash.IsZero() && slices.ContainsFunc(commits, func(c git.Commit) bool {
		entry, err := s.Lookup(c.Tree, name)
		return err == nil && entry.Hash == version.Hash && entry.Mode == version.Mode
	})
}

// Merge appends what is incoming as one ordinary commit, and returns it. Our own records must be committed first.
func (w *writer) Merge(ctx context.Context, in *storeapi.Incoming) (string, error) {
	files := git.Changes{}
	for name, version := range in.Files {
		files[name] = git.Entry{Hash: git.ParseHash(version.Hash), Mode: git.Mode(version.Mode)}
	}
	return inSession(w.repo, func(s *session) (string, error) {
		added := appended{}
		added.add(logKey, in.Events)
		added.add(factsKey, in.Facts)
		for entry := range scrub.Units(journalPath, in.Journal) {
			heading, _, _ := strings.Cut(strings.TrimSpace(string(entry)), "\n")
			if !in.Partial || slices.ContainsFunc(in.Runs, func(id string) bool { return strings.HasSuffix(heading, ": "+plain.Markdown(id)) }) {
				added[journalPath] = append(added[journalPath], entry...)
			}
		}
		p := &replayer{session: s, tip: s.head}
		changes, err := p.stage(added, files)
		// Even with no change, the commit remembers that the contested files are settled.
		if err != nil || len(changes) == 0 && in.Contested == nil {
			return "", err
		}
		message := fmt.Sprintf("merge %s\n\nMerged-Branch: %[1]s\nMerged-Commit: %s\n", in.Branch, in.Commit)
		if in.Partial {
			message = fmt.Sprintf("merge part of %s\n\nMerged-Branch: %[1]s\n", in.Branch)
		}
		if err := p.commit(changes, s.Author(s.repo.AgentID()), message); err != nil {
			return "", err
		}
		if err := s.adopt(ctx, s.ref, p.tip, nil, "merge"); err != nil {
			return "", err
		}
		s.committed(changes)
		s.noteCommit(p.tip)
		return p.tip.Hash.String(), nil
	})
}
