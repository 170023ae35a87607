package gitstore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/remedy"
)

// A reset, a stash or a revert can take acknowledged records out of the working
// copy and leave a log that is sound in itself. A receipt is how that is noticed.

var bothStreams = [...]eventlog.Stream{eventlog.Events, eventlog.Facts}

// receipt is what this clone has acknowledged in one stream of one branch. Its ids are JSON strings.
// A person accepts a loss by removing its file.
type receipt struct {
	Commit string   // our last commit, all of whose records the stream must keep
	Sealed []string // the last ids of the segments that were filled since then
	Lost   []string // ids that were missing at one of our commits

	list idList // what was appended since Commit
	path string
}

func streamName(stream eventlog.Stream) string {
	return strings.TrimSuffix(path.Base(string(stream)), ".jsonl")
}

// readReceipt reports false if there is no receipt, and then returns an empty one.
func (r *Repo) readReceipt(ref string, stream eventlog.Stream) (kept receipt, found bool) {
	base := filepath.Join(r.branchNotes(ref), streamName(stream))
	kept = receipt{path: base + ".receipt", list: idList(base + idListSuffix)}
	text, err := os.ReadFile(kept.path)
	_ = json.NewDecoder(bytes.NewReader(text)).Decode(&kept) // the end of a longer text may follow
	return kept, err == nil
}

// openReceipt is readReceipt for a writer. It starts a receipt where there is none, or where a loss was accepted.
func (r *Repo) openReceipt(ref string, stream eventlog.Stream) receipt {
	kept, found := r.readReceipt(ref, stream)
	if !found {
		r.forgetMissing(kept.list, stream)
		kept.save()
	}
	return kept
}

func (r *Repo) forgetMissing(list idList, stream eventlog.Stream) {
	acknowledged, attempted := list.read(whole)
	ids := append(attempted, acknowledged...)
	gone := seek(r.missing(stream, ids))
	list.replace(slices.DeleteFunc(ids, func(id string) bool { return gone[id] }))
}

func (kept receipt) save() {
	text, _ := json.Marshal(kept)
	overwrite(kept.path, text)
}

// openList is the id list of a writer, kept open between appends.
type openList struct {
	file    *os.File // nil if it could not be opened; no record depends on it
	ref     string
	stream  eventlog.Stream
	receipt string // its path
}

// noteAttempt lists the ids of lines that are about to be appended.
func (r *Repo) noteAttempt(ref string, stream eventlog.Stream, lines []byte) {
	open := &r.list
	_, removed := os.Stat(open.receipt)
	if open.ref != ref || open.stream != stream || removed != nil {
		_ = open.file.Close()
		kept := r.openReceipt(ref, stream)
		file, _ := os.OpenFile(string(kept.list), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		*open = openList{file, ref, stream, kept.path}
	}
	_, _ = open.file.WriteString(idRow(idsIn(lines)))
}

// noteAcknowledged marks the last attempt as durable.
func (r *Repo) noteAcknowledged(lines []byte, startedSegment bool) {
	if startedSegment {
		kept := r.openReceipt(r.list.ref, r.list.stream)
		earlier, _ := kept.list.read(int64(len(lines)) + recentIDs)
		kept.Sealed = append(kept.Sealed, lastOf(earlier)...)
		kept.save()
	}
	_, _ = r.list.file.WriteString(".")
}

// noteCommit brings the branch's receipts up to a new commit, which vouches from now on for the records that it holds.
// A commit on a detached HEAD vouches for none, since no branch keeps it.
func (s *session) noteCommit(commit git.Commit) {
	if s.branch() == "" {
		return
	}
	for _, stream := range bothStreams {
		kept := s.repo.openReceipt(s.ref, stream)
		kept.Lost = append(kept.Lost, s.droppedSince(kept.Commit, stream)...)
		kept.Commit = commit.Hash.String()
		if !s.recordsStored {
			kept.save()
			continue
		}
		ids, _ := kept.list.read(whole)
		gone := s.repo.missing(stream, ids)
		kept.Lost, kept.Sealed = append(kept.Lost, gone...), nil
		kept.save()
		// The latest id stays, in case git prunes the commit.
		kept.list.replace(slices.DeleteFunc(lastOf(ids), func(id string) bool { return slices.Contains(gone, id) }))
	}
}

// adoptJoined moves the branch to the commit of a sync, as adopt does, and brings the receipts up to it. If the
// sync accepts a loss, they then ask for none of the records that it removed, and still for any that had vanished before.
func (s *session) adoptJoined(ctx context.Context, tip git.Commit, work map[string][]byte, acceptsLoss bool) error {
	var receipts [len(bothStreams)]receipt
	for i, stream := range bothStreams {
		kept := s.repo.openReceipt(s.ref, stream)
		if acceptsLoss {
			kept.Lost, kept.Sealed = s.vanished(kept, stream, whole), nil
		} else {
			kept.Lost = append(kept.Lost, s.droppedSince(kept.Commit, stream)...)
		}
		kept.Commit = tip.Hash.String()
		receipts[i] = kept
	}
	if err := s.adopt(ctx, s.ref, tip, work, "sync"); err != nil {
		return err
	}
	// Git can discard the uncommitted lines of a segment that the sync has filled, and leave the next, which it does not track yet.
	segments := slices.DeleteFunc(slices.Sorted(maps.Keys(work)), func(name string) bool { return !isLog(name) || len(work[name]) == 0 })
	for _, name := range segments[:max(0, len(segments)-1)] {
		receipts[0].Sealed = append(receipts[0].Sealed, lastOf(idsIn(work[name]))...)
	}
	for i, stream := range bothStreams {
		if acceptsLoss {
			s.repo.forgetMissing(receipts[i].list, stream)
		}
		receipts[i].save()
	}
	return nil
}

// droppedSince returns the ids of the records that a commit had and the working copy
// lacks, if git has moved the branch since. It finds what a reset, a rebase or a revert took.
func (s *session) droppedSince(commit string, stream eventlog.Stream) []string {
	hash := git.ParseHash(commit)
	if hash.IsZero() || hash == s.head.Hash {
		return nil
	}
	old, err := s.ReadCommit(hash)
	if err != nil { // git has pruned it
		return nil
	}
	undone, _ := s.Diff(s.head.Tree, old.Tree)
	var ids []string
	for _, name := range undone.Paths() {
		if streamKey(name) != string(stream) {
			continue
		}
		committed, _ := s.ReadBlob(undone[name].Hash)
		work, _ := s.repo.readFile(name)
		if bytes.HasPrefix(work, committed) {
			continue
		}
		for line := range bytes.Lines(committed) {
			if lineFault(string(stream), line) == nil { // a repair may drop any other
				ids = append(ids, idsIn(line)...)
			}
		}
	}
	return s.repo.missing(stream, ids)
}

// vanished returns the ids of a receipt that the working copy no longer has. It looks at the last bytes of the list.
func (s *session) vanished(kept receipt, stream eventlog.Stream, last int64) []string {
	ids, _ := kept.list.read(last)
	return slices.Concat(s.repo.missing(stream, append(ids, kept.Lost...)), s.repo.missingEnds(kept.Sealed), s.droppedSince(kept.Commit, stream))
}

// warnOfVanished tells of such records. It needs the status's counts of what is uncommitted.
func (s *session) warnOfVanished(status *Status) {
	uncommitted := status.UncommittedEvents + status.UncommittedFacts
	last := int64(whole)
	if uncommitted > 10*noteBacklogAfter { // the commit that is due looks for them all
		last = recentIDs
	}
	for _, stream := range bothStreams {
		s.warnOfStranded(status, stream)
		kept, found := s.repo.readReceipt(s.ref, stream)
		if !found || s.branch() == "" {
			continue
		}
		gone := s.vanished(kept, stream, last)
		if len(gone) > 0 {
			status.lacks(s.errVanished(kept, stream, gone[len(gone)-1], uncommitted > 0 && s.checkSealable() == nil))
		}
	}
}

// warnOfStranded tells of records that were made on a detached HEAD, and that neither the working copy nor a branch has.
func (s *session) warnOfStranded(status *Status, stream eventlog.Stream) {
	kept, found := s.repo.readReceipt("HEAD", stream)
	if !found {
		return
	}
	ids, _ := kept.list.read(whole)
	gone := seek(s.repo.missing(stream, ids))
	tips, _ := s.Tips(git.Heads)
	for _, tip := range tips {
		if len(gone) == 0 {
			break
		}
		commit, _ := s.ReadCommit(tip)
		_ = s.eachSegment(commit.Tree, stream, func(_ int, _ string, data []byte) error {
			gone.strike(data)
			return nil
		})
	}
	if len(gone) == 0 {
		if s.branch() != "" && status.UncommittedEvents+status.UncommittedFacts == 0 { // branches have them all
			_ = os.Remove(kept.path)
		}
		return
	}
	err := fmt.Errorf("records that were acknowledged on a detached HEAD, among them %s, have vanished from %s, and no branch has them",
		slices.Max(slices.Collect(maps.Keys(gone))), stream)
	err = remedy.Run(err, "find their commit, if they had one", "git", "reflog")
	err = remedy.Run(err, "keep that commit", "git", "branch", "NAME", "COMMIT")
	status.lacks(remedy.Run(err, "accept the loss", "rm", kept.path))
}

// checkSealable refuses a commit that would seal a segment without the records that were acknowledged in it.
// They could not come back to their place afterwards.
func (s *session) checkSealable() error {
	kept, _ := s.repo.readReceipt(s.ref, eventlog.Events)
	gone := s.repo.missingEnds(kept.Sealed)
	if len(gone) == 0 || s.branch() == "" {
		return nil
	}
	return fmt.Errorf("%w: a commit would seal a segment that is not whole: %w", eventlog.ErrConflict, s.errVanished(kept, eventlog.Events, gone[0], false))
}

// errVanished names the ways back. Git pops no stash over uncommitted records, so commitFirst asks for their commit.
func (s *session) errVanished(kept receipt, stream eventlog.Stream, id string, commitFirst bool) error {
	err := fmt.Errorf("acknowledged records, among them %s, have vanished from %s on the branch %s", id, stream, s.branch())
	stash, _ := s.Resolve(git.Stash)
	if !stash.Hash.IsZero() {
		if commitFirst {
			err = remedy.Run(err, "keep what was recorded since, first", "foldlog", "commit")
		}
		err = remedy.Run(err, "bring them back if they were stashed", "git", "stash", "pop")
	}
	err = remedy.Run(err, "find them if they were committed", "git", "reflog", s.branch())
	return remedy.Run(err, "accept the loss", "rm", kept.path)
}

// Foreign returns the uncommitted events and facts that foldlog did not append in this clone.
func (w *writer) Foreign(ctx context.Context) (events, facts []byte, err error) {
	if err := w.recover(ctx); err != nil { // half a line has no id
		return nil, nil, err
	}
	lines, err := inSession(w.repo, func(s *session) (appended, error) {
		added, _, err := s.uncommitted()
		return added, err
	})
	own := map[string]sought{}
	for _, stream := range bothStreams {
		var ids []string
		// Git carries uncommitted lines from one branch to another.
		for _, ref := range [...]string{"HEAD", git.Heads} {
			folder := filepath.Dir(w.repo.notesOf(ref))
			lists, _ := fs.Glob(os.DirFS(folder), "*/"+streamName(stream)+idListSuffix)
			for _, list := range lists {
				acknowledged, attempted := idList(filepath.Join(folder, list)).read(whole)
				ids = slices.Concat(ids, acknowledged, attempted)
			}
		}
		kept, _ := w.repo.readReceipt(w.repo.git.HeadRef(), stream)
		own[string(stream)] = seek(append(ids, kept.Lost...))
	}
	lines = lines.filter(func(key string, line []byte) bool { return !own[key][rawID(line)] })
	return lines[logKey], lines[factsKey], err
}
