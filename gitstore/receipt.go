package gitstore

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// A reset, a stash or a revert can take acknowledged records out of the working
// copy and leave a log that is sound in itself. A receipt is how that is noticed.

var bothStreams = [...]eventlog.Stream{eventlog.Events, eventlog.Facts}

// receipt is what this work tree has acknowledged in one stream of one branch. Its
// ids are JSON strings. It is written after the record's fsync and has none of its
// own, so a power cut can leave it behind the log, but never ahead.
type receipt struct {
	End    eventlog.Cursor // after the last append
	Last   string          // the id of that append's last line
	Sealed []string        // the last ids of the segments that were sealed since the last commit
	Lost   []string        // earlier last ids, which were missing at a later append or commit
	Commit string          // our last commit, all of whose records the stream must keep
}

// acknowledged returns the ids that the stream must hold.
func (kept *receipt) acknowledged() []string {
	ids := slices.Concat(kept.Lost, kept.Sealed)
	if kept.Last == "" {
		return ids
	}
	return append(ids, kept.Last)
}

func (r *Repo) receiptPath(ref string, stream eventlog.Stream) string {
	return filepath.Join(r.branchNotes(ref), strings.TrimSuffix(path.Base(string(stream)), ".jsonl")+".receipt")
}

// readReceipt returns the zero receipt if there is none that can be read.
func (r *Repo) readReceipt(ref string, stream eventlog.Stream) receipt {
	text, _ := os.ReadFile(r.receiptPath(ref, stream))
	var found receipt
	if json.NewDecoder(bytes.NewReader(text)).Decode(&found) != nil { // the end of a longer text may follow
		return receipt{}
	}
	return found
}

func (kept *receipt) encode() []byte {
	text, _ := json.Marshal(kept)
	return text
}

// openReceipt is the receipt of a busy writer, kept open between appends. It is
// read again each second, because a person may have removed it.
type openReceipt struct {
	receipt
	note
	ref    string
	stream eventlog.Stream
	since  time.Time
}

// noteAppend brings a branch's receipt up to date after lines were appended between two cursors.
func (r *Repo) noteAppend(ref string, stream eventlog.Stream, before, after eventlog.Cursor, lines []byte) {
	id := lastID(lines)
	if id == nil || !strings.HasPrefix(ref, git.Heads) {
		return
	}
	open := &r.receipt
	if open.ref != ref || open.stream != stream || open.End != before || time.Since(open.since) > time.Second {
		open.close()
		*open = openReceipt{receipt: r.readReceipt(ref, stream), note: openNote(r.receiptPath(ref, stream)), ref: ref, stream: stream, since: time.Now()}
	}
	switch {
	case open.Last == "":
	case open.End != before && !r.holds(stream, open.Last):
		open.Lost = append(open.Lost, open.Last)
	case after.Segment != before.Segment:
		open.Sealed = append(open.Sealed, open.Last)
	}
	open.End, open.Last = after, string(id)
	open.write(open.encode())
}

func lastID(lines []byte) []byte {
	lines = bytes.TrimSpace(lines)
	return rawjson.Member(lines[bytes.LastIndexByte(lines, '\n')+1:], "id")
}

// sealedIDs returns the last id of each of the log's segments among some files, but for the last segment.
func sealedIDs(files map[string][]byte) (ids []string) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return streamKey(name) != logKey })
	for _, name := range names[:max(0, len(names)-1)] {
		if id := lastID(files[name]); id != nil {
			ids = append(ids, string(id))
		}
	}
	return ids
}

// noteSealed adds segments that a sync has filled with uncommitted records. Git can
// discard those and leave the next segment, which it does not track yet.
func (s *session) noteSealed(ids []string) {
	if len(ids) == 0 {
		return
	}
	s.repo.receipt.since = time.Time{} // the next append reads it again
	kept := s.repo.readReceipt(s.ref, eventlog.Events)
	kept.Sealed = append(kept.Sealed, ids...)
	overwrite(s.repo.receiptPath(s.ref, eventlog.Events), kept.encode())
}

// noteCommit brings the branch's receipts up to a new commit, which vouches from now on for the records that it holds.
func (s *session) noteCommit(commit git.Commit) {
	s.repo.receipt.since = time.Time{} // the next append reads it again
	for _, stream := range bothStreams {
		kept := s.repo.readReceipt(s.ref, stream)
		if kept.Last == "" && kept.Commit == "" {
			continue
		}
		kept.Lost = append(kept.Lost, s.droppedSince(kept.Commit, stream)...)
		kept.Sealed = s.repo.missing(stream, kept.Sealed)
		kept.Commit = commit.Hash.String()
		overwrite(s.repo.receiptPath(s.ref, stream), kept.encode())
	}
}

// acceptingLoss runs a move to a commit that is known to lack records. Afterwards the
// receipts ask for none of those, and still for any that had vanished before.
func (s *session) acceptingLoss(commit git.Commit, move func() error) error {
	var earlier [len(bothStreams)][]string
	for i, stream := range bothStreams {
		earlier[i] = s.vanished(stream)
	}
	if err := move(); err != nil {
		return err
	}
	s.repo.receipt.since = time.Time{} // the next append reads it again
	for i, stream := range bothStreams {
		kept := s.repo.readReceipt(s.ref, stream)
		if !s.repo.holds(stream, kept.Last) {
			kept.Last = ""
		}
		kept.Lost, kept.Sealed, kept.Commit = earlier[i], nil, commit.Hash.String()
		overwrite(s.repo.receiptPath(s.ref, stream), kept.encode())
	}
	return nil
}

// droppedSince returns the id of a record that a commit had and the working copy lacks, if git
// has moved the branch since. It finds what a rebase or a revert took from the middle of a stream.
func (s *session) droppedSince(commit string, stream eventlog.Stream) (ids []string) {
	hash := git.ParseHash(commit)
	if hash.IsZero() || hash == s.head.Hash {
		return nil
	}
	old, err := s.ReadCommit(hash)
	if err != nil { // git has pruned it
		return nil
	}
	undone, _ := s.Diff(s.head.Tree, old.Tree)
	var before, now []byte
	for _, name := range undone.Paths() {
		if streamKey(name) == string(stream) {
			committed, _ := s.ReadBlob(undone[name].Hash)
			work, _ := s.repo.readFile(name)
			before = append(endLine(before), committed...)
			now = append(endLine(now), work...)
		}
	}
	if bytes.HasPrefix(now, before) {
		return nil
	}
	kept := map[string]bool{}
	for line := range bytes.Lines(now) {
		kept[string(trimLine(line))] = true
	}
	searches := 20 // for lines that were edited or moved far, and each may read the whole stream
	for line := range bytes.Lines(before) {
		line = trimLine(line)
		if kept[string(line)] || rawjson.Validate(line, envelope.MaxDepth) != nil || !rawjson.IsObject(line) {
			continue
		}
		id := string(rawjson.Member(line, "id"))
		if id != "" && !s.repo.holds(stream, id) {
			return []string{id}
		}
		searches--
		if searches == 0 {
			break
		}
	}
	return nil
}

// missing returns those of the ids that the working copy of a stream lacks.
func (r *Repo) missing(stream eventlog.Stream, ids []string) []string {
	var last []string
	if len(ids) > 2 { // most are then the last of a sealed segment, which saves a search through all that follows
		last = r.lastIDs(stream)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(last, id) || r.holds(stream, id) })
}

// lastIDs returns the id of each segment's last line, unless that line is long.
func (r *Repo) lastIDs(stream eventlog.Stream) (ids []string) {
	names, _ := r.files.Segments(stream)
	window := make([]byte, 16<<10)
	for _, name := range names {
		file, err := os.Open(r.path(name))
		if err != nil {
			continue
		}
		end, _ := file.Seek(0, io.SeekEnd)
		n, _ := file.ReadAt(window, max(0, end-int64(len(window))))
		_ = file.Close()
		lines := bytes.TrimSpace(window[:n])
		line := lines[bytes.LastIndexByte(lines, '\n')+1:]
		if rawjson.Validate(line, envelope.MaxDepth) == nil {
			ids = append(ids, string(rawjson.Member(line, "id")))
		}
	}
	return ids
}

// holds reports whether a stream has an id. It searches from the end, because a sync moves lines but keeps recent ones near there.
func (r *Repo) holds(stream eventlog.Stream, id string) bool {
	names, _ := r.files.Segments(stream)
	for _, name := range slices.Backward(names) {
		if fileContains(r.path(name), []byte(id)) {
			return true
		}
	}
	return false
}

func fileContains(path string, text []byte) bool {
	const step = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	window := make([]byte, step+len(text))
	for end, _ := file.Seek(0, io.SeekEnd); end > 0; end -= step {
		n, _ := file.ReadAt(window, max(0, end-step))
		if bytes.Contains(window[:n], text) {
			return true
		}
	}
	return false
}

// vanished returns ids of acknowledged records that the branch's working copy no longer has.
func (s *session) vanished(stream eventlog.Stream) []string {
	kept := s.repo.readReceipt(s.ref, stream)
	gone := s.repo.missing(stream, kept.acknowledged())
	if len(gone) == 0 {
		return s.droppedSince(kept.Commit, stream)
	}
	return gone
}

// warnOfVanished tells of such records. It needs the status's counts of what is uncommitted.
func (s *session) warnOfVanished(status *Status) {
	uncommitted := status.UncommittedEvents+status.UncommittedFacts > 0
	for _, stream := range bothStreams {
		gone := s.vanished(stream)
		if len(gone) > 0 {
			status.lacks(s.errVanished(stream, gone[len(gone)-1], uncommitted && s.checkSealable() == nil))
		}
	}
}

// checkSealable refuses a commit that would seal a segment without the records that were acknowledged in it.
// They could not come back to their place afterwards.
func (s *session) checkSealable() error {
	gone := s.repo.missing(eventlog.Events, s.repo.readReceipt(s.ref, eventlog.Events).Sealed)
	if len(gone) == 0 {
		return nil
	}
	return fmt.Errorf("%w: a commit would seal a segment that is not whole: %w", eventlog.ErrConflict, s.errVanished(eventlog.Events, gone[0], false))
}

// errVanished names the ways back. Git pops no stash over uncommitted records, so commitFirst asks for their commit.
func (s *session) errVanished(stream eventlog.Stream, id string, commitFirst bool) error {
	err := fmt.Errorf("acknowledged records, among them %s, have vanished from %s on the branch %s", id, stream, s.branch())
	stash, _ := s.Resolve("refs/stash")
	if !stash.Hash.IsZero() {
		if commitFirst {
			err = remedy.Run(err, "keep what was recorded since, first", "foldlog", "commit")
		}
		err = remedy.Run(err, "bring them back if they were stashed", "git", "stash", "pop")
	}
	err = remedy.Run(err, "find them if they were committed", "git", "reflog", s.branch())
	return remedy.Run(err, "accept the loss", "rm", s.repo.receiptPath(s.ref, stream))
}
