package gitstore

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/remedy"
)

// A reset, a stash or a revert can take acknowledged records out of the working
// copy and leave a log that is sound in itself. A receipt is how that is noticed.

// receipt is what this work tree has acknowledged in one stream of one branch. Its
// ids are JSON strings. It is written after the record's fsync and has none of its
// own, so a power cut can leave it behind the log, but never ahead.
type receipt struct {
	End    eventlog.Cursor // after the last append
	Last   string          // the id of that append's last line
	Sealed []string        // the last ids of the segments that were sealed since the last commit
	Lost   []string        // earlier last ids, which were missing at a later append
}

// branchNotes returns the folder for what is known locally about a branch.
func (r *Repo) branchNotes(ref string) string {
	return filepath.Join(r.git.Local(), "branches", fmt.Sprintf("%.8x", sha256.Sum256([]byte(ref))))
}

func (r *Repo) receiptPath(ref string, stream eventlog.Stream) string {
	return filepath.Join(r.branchNotes(ref), strings.TrimSuffix(path.Base(string(stream)), ".jsonl")+".receipt")
}

// readReceipt returns the zero receipt if there is none that can be read.
func (r *Repo) readReceipt(ref string, stream eventlog.Stream) receipt {
	text, _ := os.ReadFile(r.receiptPath(ref, stream))
	var found receipt
	if json.Unmarshal(text, &found) != nil {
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
	lines = bytes.TrimSpace(lines)
	id := rawjson.Member(lines[bytes.LastIndexByte(lines, '\n')+1:], "id")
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

// trimReceipts forgets the ends of sealed segments once they are committed.
func (r *Repo) trimReceipts(ref string) {
	kept := r.readReceipt(ref, eventlog.Events)
	if len(kept.Sealed) > 0 {
		kept.Sealed = r.missing(eventlog.Events, kept.Sealed)
		overwrite(r.receiptPath(ref, eventlog.Events), kept.encode())
	}
}

// missing returns those of the ids that the working copy of a stream lacks.
func (r *Repo) missing(stream eventlog.Stream, ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return r.holds(stream, id) })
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

// warnOfVanished tells of acknowledged records that the branch's working copy no longer has.
func (s *session) warnOfVanished(status *Status) {
	for _, stream := range [...]eventlog.Stream{eventlog.Events, eventlog.Facts} {
		kept := s.repo.readReceipt(s.ref, stream)
		if kept.Last == "" {
			continue
		}
		gone := s.repo.missing(stream, slices.Concat(kept.Lost, kept.Sealed, []string{kept.Last}))
		if len(gone) > 0 {
			status.lacks(s.errVanished(stream, gone[len(gone)-1]))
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
	return fmt.Errorf("%w: a commit would seal a segment that is not whole: %w", eventlog.ErrConflict, s.errVanished(eventlog.Events, gone[0]))
}

func (s *session) errVanished(stream eventlog.Stream, id string) error {
	err := fmt.Errorf("acknowledged records, up to %s, have vanished from %s on the branch %s", id, stream, s.branch())
	stash, _ := s.Resolve("refs/stash")
	if !stash.Hash.IsZero() {
		err = remedy.Run(err, "bring them back if they were stashed", "git", "stash", "pop")
	}
	err = remedy.Run(err, "find them if they were committed", "git", "reflog", s.branch())
	return remedy.Run(err, "accept the loss", "rm", s.repo.receiptPath(s.ref, stream))
}
