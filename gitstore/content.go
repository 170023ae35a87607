package gitstore

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// Attached content is a file named by its SHA-256. Git can part it from the event
// that names it, so a commit takes its list of content from the log itself.

func isContent(name string) bool {
	_, ok := layout.ContentHash(name)
	return ok
}

// contentIs reports whether data is what a path of content promises.
func contentIs(name string, data []byte) bool {
	sum := sha256.Sum256(data)
	return name == layout.Content(hex.EncodeToString(sum[:]))
}

// spoilsContent reports whether committing a file would alter or delete content.
func spoilsContent(f storeapi.File) bool {
	return isContent(f.Path) && (f.Deleted || !contentIs(f.Path, f.Data))
}

// contentNames is a set of paths of content.
type contentNames map[string]bool

// addFrom adds the content that lines of the log attach.
func (names contentNames) addFrom(lines io.Reader) error {
	return envelope.Lines(lines, func(line []byte) error {
		names.addLine(line)
		return nil
	})
}

func (names contentNames) addLine(line []byte) {
	if !bytes.Contains(line, []byte(layout.ContentDir)) {
		return
	}
	for e := range eventsIn(line) {
		for _, op := range e.Ops {
			if op.Type != envelope.AttachArtifact {
				continue
			}
			uri, _ := rawjson.Text(op.Data, "uri")
			if isContent(uri) {
				names[uri] = true
			}
		}
	}
}

func uncommittedContent(log growingFiles) (contentNames, error) {
	names := contentNames{}
	for _, g := range log {
		if err := names.addFrom(g.uncommitted()); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// addFromSegments adds the content that segments of the working copy attach.
func (names contentNames) addFromSegments(r *Repo, segments []string) error {
	for _, name := range segments {
		file, err := os.Open(r.path(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(names.addFrom(file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) sparePath(name string) string {
	hash, _ := layout.ContentHash(name)
	return filepath.Join(r.git.Spares(), hash)
}

// keepSpare links new content into the git folder, where git clean does not reach it.
func (r *Repo) keepSpare(name string) {
	if isContent(name) && os.MkdirAll(r.git.Spares(), 0o777) == nil {
		_ = os.Remove(r.sparePath(name))
		_ = os.Link(r.path(name), r.sparePath(name))
	}
}

// wholeNote names the last commit of a branch that had all the content of its log.
func (s *session) wholeNote() string { return filepath.Join(s.repo.branchNotes(s.ref), "whole") }

// lastWhole returns that commit. If it is unknown or pruned, it returns HEAD.
func (s *session) lastWhole() git.Commit {
	text, _ := os.ReadFile(s.wholeNote())
	hash := git.ParseHash(string(text))
	if hash.IsZero() || hash == s.head.Hash {
		return s.head
	}
	commit, err := s.ReadCommit(hash)
	if err != nil {
		return s.head
	}
	return commit
}

// unvouchedSegments lists all segments if no known commit vouches for content that this clone attached or committed.
// Git may have committed an event without its content before our first commit, or pruned our last one.
func (s *session) unvouchedSegments() ([]string, error) {
	text, _ := os.ReadFile(s.wholeNote())
	if len(text) == 0 {
		spares, _ := os.ReadDir(s.Spares())
		if len(spares) == 0 {
			return nil, nil
		}
	} else if s.lastWhole().Hash == git.ParseHash(string(text)) {
		return nil, nil
	}
	return s.repo.Segments()
}

// noteContentCommitted moves the note of the last whole commit, and drops the spares that a commit has made needless.
func (s *session) noteContentCommitted(commit git.Commit) {
	whole := s.lastWhole()
	if s.contentStored {
		whole = commit
	}
	overwrite(s.wholeNote(), []byte(whole.Hash.String()))
	spares, _ := os.ReadDir(s.Spares())
	for _, spare := range spares {
		entry, _ := s.Lookup(commit.Tree, layout.Content(spare.Name()))
		if !entry.Hash.IsZero() {
			_ = os.Remove(filepath.Join(s.Spares(), spare.Name()))
		}
	}
}

// contentToCommit lists the content that the log attaches and HEAD lacks, or has altered. To the names
// in the uncommitted lines, it adds those in the segments that anything but our own commits has changed.
func (s *session) contentToCommit(names contentNames) ([]string, error) {
	whole := s.lastWhole()
	undone, err := s.Diff(s.head.Tree, whole.Tree)
	if err != nil {
		return nil, err
	}
	segments, err := s.unvouchedSegments()
	for name, old := range undone {
		if isContent(name) && !old.Hash.IsZero() { // any event at all may still need it
			segments, err = s.repo.Segments()
			break
		}
		if isLog(name) {
			segments = append(segments, name)
		}
	}
	if err := cmp.Or(err, names.addFromSegments(s.repo, segments)); err != nil {
		return nil, err
	}
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		entry, err := s.Lookup(s.head.Tree, name)
		if err != nil {
			return nil, err
		}
		altered := !undone[name].Hash.IsZero() && !contentIs(name, s.committedContent(s.head, name))
		if entry.Hash.IsZero() || altered {
			lacking = append(lacking, name)
		}
	}
	return lacking, nil
}

func (s *session) committedContent(c git.Commit, name string) []byte {
	data, _ := s.ReadFile(c.Tree, name)
	return data
}

// inWorkTree returns content if the work tree has it unaltered.
func (s *session) inWorkTree(name string) (data []byte, ok bool) {
	data, mode, _ := s.ReadWork(name, maxFileBytes)
	return data, mode != 0 && contentIs(name, data)
}

// findContent returns an unaltered copy of content, from wherever there is one.
func (s *session) findContent(name string) (data []byte, ok bool) {
	if data, ok := s.inWorkTree(name); ok {
		return data, true
	}
	data, _ = os.ReadFile(s.repo.sparePath(name))
	if contentIs(name, data) {
		return data, true
	}
	for _, c := range [...]git.Commit{s.head, s.lastWhole()} {
		data = s.committedContent(c, name)
		if contentIs(name, data) {
			return data, true
		}
	}
	return nil, false
}

func errContentLost(name string) error {
	err := fmt.Errorf("the attached content %s is lost or altered, so a restore lacks it", name)
	return remedy.Run(err, "put it back from its original", "foldlog", "attach", "ID", "--kind", "KIND", "--file", "FILE")
}

// storeContent adds to a commit the content that the log needs, and puts back what the work tree has
// lost. Content that is lost for good gets a warning, because it must not keep the records from their commit.
func (s *session) storeContent(changes git.Changes, log growingFiles) error {
	uncommitted, err := uncommittedContent(log)
	if err != nil {
		return err
	}
	names, err := s.contentToCommit(uncommitted)
	if err != nil {
		return err
	}
	lost := false
	for _, name := range names {
		if !changes[name].Hash.IsZero() {
			continue
		}
		data, found := s.findContent(name)
		if !found {
			lost = true
			s.repo.warn("%s", remedy.Line(errContentLost(name)))
			continue
		}
		if err := s.storeFiles(changes, []storeapi.File{{Path: name, Data: data}}); err != nil {
			return err
		}
		if !s.repo.exists(name) {
			if err := s.WriteWork(name, changes[name]); err != nil {
				return err
			}
		}
	}
	s.contentStored = !lost
	return nil
}

// warnOfContent tells of content that is lost, or that was left out when git committed its event.
func (s *session) warnOfContent(status *Status, uncommitted contentNames) error {
	names, err := s.contentToCommit(uncommitted)
	if err != nil {
		return err
	}
	var lost, leftOut []string
	for _, name := range names {
		if status.UncommittedEvents > 0 && s.repo.exists(name) {
			continue // the commit that is due will take it
		}
		if _, found := s.findContent(name); found {
			leftOut = append(leftOut, name)
		} else {
			lost = append(lost, name)
		}
	}
	if len(lost) > 0 {
		status.lacks(errContentLost(lost[0]))
	}
	if len(leftOut) > 0 {
		err := fmt.Errorf("the last commit lacks %s that the log names", plain.Count(len(leftOut), "attached file"))
		status.lacks(remedy.Run(err, "commit what it lacks", "foldlog", "commit"))
	}
	return nil
}
