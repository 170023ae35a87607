package eventlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/foldlog/foldlog/internal/durable"
)

type filesWriter struct {
	f    *Files
	lock interface{ Unlock() error }
}

// openSegment is the last segment of a stream, kept open between appends.
type openSegment struct {
	file
	path, next string // its own path and its successor's
	stamp      stamp  // as our last append left it
	end        Cursor
}

// untouched reports whether the stream still ends where our last append did.
func (s *openSegment) untouched() bool {
	now, err := stampOf(os.Stat(s.path))
	return err == nil && now == s.stamp && now.settled() && absent(s.next)
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (w *filesWriter) Unlock() error {
	err := w.lock.Unlock()
	<-w.f.turn
	return err
}

func (w *filesWriter) Read(ctx context.Context, stream Stream, from Cursor, visit func(Part) error) (Cursor, error) {
	f := w.f
	if open := f.appending[stream]; open != nil {
		// Looking at every sealed segment for every record would make writes
		// slower as history grows, so a busy writer does it once a second.
		if open.end == from && time.Since(f.verified[stream]) < time.Second && open.untouched() {
			return from, nil
		}
		delete(f.appending, stream)
		if err := open.Close(); err != nil {
			return from, err
		}
	}
	end, t, err := f.read(ctx, stream, from, visit)
	if err == nil && t.size > 0 {
		end, err = f.quarantine(stream, end, t)
	}
	if err == nil {
		f.verified[stream] = time.Now()
	}
	return end, readOnly(err)
}

func (w *filesWriter) Append(_ context.Context, stream Stream, end Cursor, lines []byte) (Cursor, error) {
	f := w.f
	if f.broken != nil {
		return end, f.broken
	}
	full, err := f.full(stream, end)
	if err != nil {
		return end, err
	}
	if full && len(lines) > 0 {
		end, err = f.roll(stream, end, lines)
	} else {
		end, err = f.write(stream, end, lines, len(lines) > 0)
	}
	return end, readOnly(err)
}

// write appends with one write and one fsync, first ending an open line if newLine is set.
func (f *Files) write(stream Stream, end Cursor, lines []byte, newLine bool) (Cursor, error) {
	open, err := f.open(stream, end)
	if err != nil {
		return end, err
	}
	if newLine && end.MidLine {
		lines = append([]byte{'\n'}, lines...)
	}
	if _, err := open.Write(lines); err != nil {
		return end, f.rollBack(stream, open, err)
	}
	// Setting the time back makes any later edit, however soon, change the stamp.
	_ = os.Chtimes(open.path, time.Time{}, time.Now().Add(-durable.ClockTick))
	written, statErr := stampOf(open.Stat())
	if err := f.synced(open.Sync()); err != nil {
		return end, f.rollBack(stream, open, err)
	}
	open.end, open.stamp = end.Advance(lines), stamp{}
	if statErr == nil && written.size == open.end.Offset {
		open.stamp = written
		f.checksums(stream).put(written, open.end)
	}
	return open.end, nil
}

// synced takes the result of an fsync, and stops the handle if it failed: the
// kernel may have dropped the pages, and will not say so twice.
func (f *Files) synced(err error) error {
	if err == nil {
		return nil
	}
	f.broken = fmt.Errorf("fsync failed, so this handle writes no more; check the disk and open the repo again: %w", err)
	return f.broken
}

// rollBack removes what a failed append left. If that fails too, the next
// writer finds an unfinished tail, or a whole pair that was never acknowledged.
func (f *Files) rollBack(stream Stream, open *openSegment, cause error) error {
	delete(f.appending, stream)
	return errors.Join(cause, f.cut(open.path, open.end.Offset), open.Close())
}

func (f *Files) cut(path string, size int64) error {
	file, err := f.disk.OpenFile(path, os.O_WRONLY) // Windows cannot cut a file opened to append
	if err != nil {
		return err
	}
	if err = file.Truncate(size); err == nil {
		err = f.synced(file.Sync())
	}
	return errors.Join(err, file.Close())
}

// open returns the last segment, if the stream still ends at end. A checkout
// takes no lock of ours, so it can come between a writer's Read and its Append.
func (f *Files) open(stream Stream, end Cursor) (*openSegment, error) {
	if open := f.appending[stream]; open != nil {
		if open.end == end && open.untouched() {
			return open, nil
		}
		delete(f.appending, stream)
		if err := open.Close(); err != nil {
			return nil, err
		}
	}
	open := &openSegment{path: f.path(stream, end.Segment), next: f.path(stream, end.Segment+1), end: end}
	if end != (Cursor{}) || !absent(open.path) {
		if now, err := f.checksum(stream, end.Segment); err != nil {
			return nil, err
		} else if now.Offset != end.Offset || now.Sum != end.Sum || stream == Events && !absent(open.next) {
			return nil, ErrReplaced
		}
	}
	dir := filepath.Dir(open.path)
	if err := durable.MkdirAll(dir); err != nil {
		return nil, err
	}
	var err error
	if open.file, err = f.disk.OpenFile(open.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE); err != nil {
		return nil, err
	}
	// Whoever made the file may have died before making its name durable.
	if err := f.synced(f.disk.SyncDir(dir)); err != nil {
		return nil, errors.Join(err, open.Close())
	}
	f.appending[stream] = open
	return open, nil
}

func (f *Files) full(stream Stream, end Cursor) (bool, error) {
	if end.Offset < f.SegmentLimit(end.Segment) {
		return false, nil
	}
	return f.segmented(stream)
}

// roll seals the last segment and starts the next with the given lines. The new
// file appears whole or not at all, and only once the old one is durable.
func (f *Files) roll(stream Stream, end Cursor, lines []byte) (Cursor, error) {
	sealed, err := f.write(stream, end, nil, true)
	if err != nil {
		return end, err
	}
	err = f.appending[stream].Close()
	delete(f.appending, stream)
	path := f.path(stream, end.Segment+1)
	temp := filepath.Join(filepath.Dir(f.path(stream, 0)), durable.TempPrefix+"segment")
	if err == nil {
		err = f.create(temp, path, func(w file) error {
			_, err := w.Write(lines)
			return err
		})
	}
	if err != nil {
		return end, err
	}
	return sealed.seal().Advance(lines), nil
}

// create makes a durable file through a temporary one, or leaves neither.
func (f *Files) create(temp, path string, fill func(file) error) error {
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	w, err := f.disk.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = fill(w); err == nil {
		err = f.synced(w.Sync())
	}
	if err = errors.Join(err, w.Close()); err == nil {
		err = f.disk.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, f.disk.Remove(temp))
	}
	if err := f.synced(f.disk.SyncDir(filepath.Dir(path))); err != nil {
		return errors.Join(err, f.disk.Remove(path))
	}
	return nil
}
