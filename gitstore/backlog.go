package gitstore

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
)

// backlog is what the log holds after a commit, up to a cursor. It is kept in the cache, so
// that the next status reads only what has come since, and does not hash the open segment again.
type backlog struct {
	Commit  string
	End     eventlog.Cursor
	Events  int
	Content contentNames
}

// noteBacklogAfter is the fewest lines that are worth not counting again.
const noteBacklogAfter = 2000

func (b *backlog) add(line []byte) {
	if !envelope.Blank(line) {
		b.Events++
		b.Content.addLine(line)
	}
}

// countBacklog counts the lines that HEAD lacks, from its last segment on.
func (s *session) countBacklog(first int, status *Status) (backlog, error) {
	counted, resumed := s.resumeBacklog()
	if resumed {
		return counted, nil
	}
	counted = backlog{Commit: s.head.Hash.String(), Content: contentNames{}}
	for n := first; n == first || n < status.Segments; n++ {
		if err := s.countLines(eventlog.SegmentPath(n), status, counted.add); err != nil {
			return counted, err
		}
	}
	if status.Incomplete {
		return counted, nil
	}
	var size int64
	end, err := s.repo.files.Read(context.Background(), eventlog.Events, eventlog.Cursor{}, func(part eventlog.Part) error {
		size += part.Size
		return nil
	})
	if err == nil && size == status.LogBytes && s.repo.endsAt(end) { // nothing was written meanwhile
		counted.End = end
		s.noteBacklog(counted)
	}
	return counted, nil
}

// resumeBacklog goes on from the last count, if HEAD is the same and the log has only grown.
func (s *session) resumeBacklog() (counted backlog, ok bool) {
	text, _ := os.ReadFile(s.backlogNote())
	if json.Unmarshal(text, &counted) != nil || counted.Commit != s.head.Hash.String() || counted.Content == nil {
		return counted, false
	}
	known := counted.Events
	end, err := s.repo.files.Read(context.Background(), eventlog.Events, counted.End, func(part eventlog.Part) error {
		return envelope.Lines(part, func(line []byte) error {
			counted.add(line)
			return nil
		})
	})
	if err != nil {
		return counted, false
	}
	counted.End = end
	if counted.Events-known >= noteBacklogAfter {
		s.noteBacklog(counted)
	}
	return counted, true
}

// endsAt reports whether no unfinished tail follows a cursor.
func (r *Repo) endsAt(end eventlog.Cursor) bool {
	return r.fileSize(eventlog.SegmentPath(end.Segment)) == end.Offset
}

func (s *session) backlogNote() string { return filepath.Join(s.repo.CacheDir(), "backlog") }

func (s *session) noteBacklog(counted backlog) {
	text, _ := json.Marshal(counted)
	_ = os.MkdirAll(s.repo.CacheDir(), 0o777)
	_ = os.WriteFile(s.backlogNote(), text, 0o666) // half of it is no JSON
}
