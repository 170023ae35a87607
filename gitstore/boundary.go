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

	"github.com/foldlog/foldlog/gitstore/internal/git"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/scrub"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// boundaryMessage keeps each value on one line, so that no text can forge a trailer.
func boundaryMessage(b storeapi.Boundary) string {
	id, outcome := plain.Line(b.RunID), plain.Line(b.Outcome)
	return fmt.Sprintf("run %s: %s\n\nRun-Id: %s\nGoal: %s\nOutcome: %s\n",
		id, plain.Clip(outcome, 200), id, cmp.Or(plain.Line(b.Goal), "none"), outcome)
}

func journalEntry(b storeapi.Boundary) []byte {
	return fmt.Appendf(nil, "\n## %s: %s\n\n- Task: %s\n- Goal: %s\n- Outcome: %s\n",
		b.Finished.UTC().Format("2006-01-02 15:04 UTC"), plain.Markdown(b.RunID), plain.Markdown(plain.Clip(b.Task, 500)),
		cmp.Or(plain.Markdown(b.Goal), "none"), plain.Markdown(plain.Clip(b.Outcome, 500)))
}

// UnclosedRuns lists the runs that have finished since HEAD, oldest first.
func (w *writer) UnclosedRuns() ([]storeapi.Boundary, error) {
	return inSession(w.repo, (*session).finishedRuns)
}

// CloseRuns gives each of the unclosed runs its journal entry and
// its commit, oldest first, so a run whose own process died is closed too. The
// run given as last gets the files and the rest of the log; CloseRuns returns its
// commit. If that is an earlier one, files that differ get a commit of their
// own. If last has no id, it returns the last commit that it made.
func (w *writer) CloseRuns(ctx context.Context, finished []storeapi.Boundary, lastRun storeapi.Boundary, files []storeapi.File) (string, error) {
	last := lastRun.RunID
	if last != "" && !slices.ContainsFunc(finished, func(b storeapi.Boundary) bool { return b.RunID == last }) {
		commits, err := w.repo.RunCommits(ctx, last)
		if err != nil {
			return "", err
		}
		if commit := commits[last]; commit != "" {
			if len(files) > 0 { // whoever closed the run may not have known of them
				_, err = w.commitFiles(ctx, "include: files of run "+plain.Line(last)+"\n", files)
			}
			return commit, err
		}
		finished = append(finished, lastRun)
	}
	finished, closed, err := w.closeBacklog(ctx, finished, last)
	if err != nil {
		return "", err
	}
	for i, run := range finished {
		w.repo.progress("committing runs", i, len(finished))
		end, own := &logEnd{run.Segment, run.Size}, []storeapi.File(nil)
		if run.RunID == last {
			own = files
			if i == len(finished)-1 {
				end = nil
			}
		} else if run.Adopted {
			continue
		}
		hash, err := w.commit(ctx, boundaryMessage(run), true, func(s *session) (git.Changes, error) {
			if err := s.appendJournal(run); err != nil {
				return nil, err
			}
			return w.recorded(ctx, s, end, own)
		})
		if err != nil {
			return "", err
		}
		if run.RunID == last || last == "" {
			closed = hash
		}
	}
	w.repo.progress("committing runs", len(finished), len(finished))
	return closed, nil
}

// maxBacklog is the most unclosed runs whose commits each bring their own records. Git hashes the whole journal
// and the whole open segment for every commit, so the time for many grows with their square.
const maxBacklog = 500

// closeBacklog commits the records and journal entries of a larger number of runs at once, and then gives each its
// commit, with nothing more in it. It returns the last. It leaves the runs from the one named last on, and always the newest.
func (w *writer) closeBacklog(ctx context.Context, finished []storeapi.Boundary, last string) (rest []storeapi.Boundary, commit string, err error) {
	count := slices.IndexFunc(finished, func(b storeapi.Boundary) bool { return b.RunID == last })
	if count < 0 {
		count = len(finished) - 1
	}
	if count < maxBacklog || finished[0].Adopted {
		return finished, "", nil
	}
	backlog := finished[:count]
	newest := backlog[count-1]
	messages := make([]string, count)
	for i, run := range backlog {
		messages[i] = boundaryMessage(run)
	}
	commit, err = w.commit(ctx, fmt.Sprintf("commit: the records of %d runs\n", count), true, func(s *session) (git.Changes, error) {
		if err := s.appendJournal(backlog...); err != nil {
			return nil, err
		}
		return w.recorded(ctx, s, &logEnd{newest.Segment, newest.Size}, nil)
	}, messages...)
	return finished[count:], commit, err
}

// progress tells how far a step has come, if it has enough parts to be worth watching.
func (r *Repo) progress(step string, done, total int) {
	if r.opts.Progress != nil && total > 8 {
		r.opts.Progress(step, int64(done), int64(total))
	}
}

// finishedRuns lists the runs that finish in the uncommitted part of the log.
func (s *session) finishedRuns() (runs []storeapi.Boundary, err error) {
	log, err := s.growingLog()
	if err != nil {
		return nil, err
	}
	defer log.close()
	var parser envelope.Parser
	var e envelope.Event
	for _, g := range log {
		if !g.extends {
			return nil, g.rewritten()
		}
		var pairOf []byte // the id of a finish on the line before
		end := logEnd{g.name, g.committed}
		err := envelope.Lines(g.uncommitted(), func(line []byte) error {
			end.size += int64(len(line))
			cause := pairOf
			pairOf = nil
			parser.Reset()
			if cause == nil && !bytes.Contains(line, []byte(envelope.RunFinished)) || parser.Parse(line, &e) != nil {
				return nil
			}
			if id, ok := rawjson.Text(e.Payload, "run_id"); ok && string(e.Kind) == envelope.RunFinished {
				runs = append(runs, storeapi.Boundary{RunID: id, Segment: g.name, Size: end.size, Adopted: log[0].entry.Hash.IsZero()})
				pairOf = bytes.Clone(e.ID)
			} else if cause != nil && e.IsOps() && bytes.Equal(e.Cause, cause) {
				runs[len(runs)-1].Size = end.size
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// appendJournal adds the entries of runs to the journal. If a killed attempt wrote some of them, it adds only the rest.
func (s *session) appendJournal(runs ...storeapi.Boundary) error {
	g, err := s.growing(journalPath)
	if err != nil {
		return err
	}
	defer g.close()
	if !g.extends {
		return g.rewritten()
	}
	written, err := io.ReadAll(g.uncommitted())
	if err != nil {
		return err
	}
	missing := missingEntries(written, runs)
	if len(missing) == 0 {
		return nil
	}
	if whole := bytes.TrimRight(written, "\x00"); len(whole) < len(written) { // a power cut
		if err := os.Truncate(s.repo.path(journalPath), g.committed+g.shift+int64(len(whole))); err != nil {
			return err
		}
		written = whole
	}
	if i := bytes.LastIndex(written, []byte("\n## ")); i >= 0 {
		missing = bytes.TrimPrefix(missing, written[i:])
	} else if g.content.Size() == 0 {
		missing = append([]byte(journalHeading), missing...)
	}
	return appendFile(s.repo.path(journalPath), missing)
}

// missingEntries joins the entries of the runs that a piece of the journal lacks.
func missingEntries(journal []byte, runs []storeapi.Boundary) (missing []byte) {
	heading := func(entry []byte) string {
		line, _, _ := bytes.Cut(bytes.TrimSpace(entry), []byte{'\n'})
		return string(line)
	}
	written := map[string][][]byte{}
	for entry := range scrub.Units(journalPath, journal) {
		written[heading(entry)] = append(written[heading(entry)], entry)
	}
	for _, run := range runs {
		entry := journalEntry(run)
		if !slices.ContainsFunc(written[heading(entry)], func(other []byte) bool { return bytes.HasPrefix(other, entry) }) {
			missing = append(missing, entry...)
		}
	}
	return missing
}

const journalHeading = "# Journal\n"

func appendFile(path string, data []byte) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close(), durable.SyncDir(filepath.Dir(path)))
}

// RunCommits returns the boundary commit of each run that has one on this branch.
func (r *Repo) RunCommits(ctx context.Context, runIDs ...string) (map[string]string, error) {
	commits, wanted := map[string]string{}, map[string]string{}
	for _, id := range runIDs {
		wanted[plain.Line(id)] = id
	}
	if len(wanted) == 0 || errors.Is(r.gitErr, git.ErrNoRepo) {
		return commits, nil
	}
	return inSession(r, func(s *session) (map[string]string, error) {
		for c, err := range s.Ancestors(s.head.Hash) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			if id, ok := wanted[c.Trailer("Run-Id")]; ok {
				commits[id] = c.Hash.String()
				delete(wanted, c.Trailer("Run-Id"))
				if len(wanted) == 0 {
					break
				}
			}
		}
		return commits, nil
	})
}
