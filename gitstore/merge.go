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
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Incoming compares a branch with the work tree.
func (w *writer) Incoming(ctx context.Context, branch string) (*storeapi.Incoming, error) {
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
		theirs, err := s.streams(tip.Tree)
		ours := appended{}
		for _, stream := range [...]eventlog.Stream{eventlog.Events, eventlog.Facts, journalPath} {
			if err = cmp.Or(err, ctx.Err(), w.readAll(ctx, stream, ours)); err != nil {
				return nil, err
			}
		}
		lacking, err := theirs.without(ours)
		if err != nil {
			return nil, err
		}
		shared, err := appended{logKey: theirs[logKey]}.without(lacking)
		if err = cmp.Or(err, lacking.check(branch)); err != nil {
			return nil, err
		}
		in := &storeapi.Incoming{
			Branch: branch, Commit: tip.Hash.String(), Log: endLine(theirs[logKey]), Shared: endLine(shared[logKey]),
			Events: endLine(lacking[logKey]), Facts: endLine(lacking[string(eventlog.Facts)]), Journal: lacking[journalPath],
		}
		for line := range bytes.Lines(ours[string(eventlog.Facts)]) {
			in.SharedFacts = append(in.SharedFacts, lineKey(line))
		}
		if dir := s.checkedOutIn(git.Heads + branch).Work; dir != "" {
			status, _ := OpenUnchecked(dir, Options{}).Status()
			in.Uncommitted = status.UncommittedEvents > 0
		}
		return in, s.compareFiles(in, tip)
	})
}

func (w *writer) readAll(ctx context.Context, stream eventlog.Stream, into appended) error {
	if stream == journalPath {
		data, err := w.repo.readFile(journalPath)
		into.add(journalPath, bytes.ReplaceAll(data, crlf, []byte{'\n'}))
		return err
	}
	_, err := w.Read(ctx, stream, eventlog.Cursor{}, func(part eventlog.Part) error {
		data, err := io.ReadAll(part)
		into.add(string(stream), data)
		return err
	})
	return err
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
		added.add(string(eventlog.Facts), in.Facts)
		for _, entry := range journalEntries(in.Journal) {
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
		return p.tip.Hash.String(), nil
	})
}
