package eventlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// FilesOptions configures [OpenFiles].
type FilesOptions struct {
	// Local is a folder outside version control for the lock, checksums and
	// quarantine. Without it the store is read-only.
	Local string
	// Segmented reports whether the log may have more than one segment. Nil means no.
	Segmented func() (bool, error)
	// SegmentBytes is the size at which a segment is sealed. Zero means 8 MiB
	// for the first and 4 MiB for the others.
	SegmentBytes int64
	// Committed reports how many bytes of a file are in version control.
	// Recovery never cuts below that. Nil means none.
	Committed func(path string) (int64, error)
	// LockWait bounds the wait for another writer. Zero means one minute.
	LockWait time.Duration
	// Warn receives what a person should know but that stops nothing.
	Warn func(message string)
}

// Files is a [Store] whose streams are files under one folder.
type Files struct {
	root string
	opts FilesOptions
	bare string // the one file of a store from OpenLog
	disk disk
	turn chan struct{} // held by this process's writer

	// The writer's state, guarded by turn.
	kept      keptLock
	appending map[Stream]*openSegment
	verified  map[Stream]time.Time // when the sealed segments were last looked at
	broken    error                // set by a failed fsync

	mu     sync.Mutex
	sums   map[Stream]*checksums
	warned string
}

// OpenFiles returns the store under root. It touches nothing until it is used.
func OpenFiles(root string, opts FilesOptions) *Files {
	return &Files{
		root: root, opts: opts, disk: osDisk{}, turn: make(chan struct{}, 1),
		appending: map[Stream]*openSegment{}, verified: map[Stream]time.Time{}, sums: map[Stream]*checksums{},
	}
}

// OpenLog returns a read-only store whose event log is one bare file.
func OpenLog(path string, warn func(message string)) (*Files, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("log %s %w", path, ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w log %s: not a regular file", ErrInvalid, path)
	}
	f := OpenFiles("", FilesOptions{Warn: warn})
	f.bare = path
	return f, nil
}

// Close releases the store's open files.
func (f *Files) Close() error {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	f.kept.close()
	var err error
	for stream, open := range f.appending {
		err = errors.Join(err, open.Close())
		delete(f.appending, stream)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, sums := range f.sums {
		sums.close()
	}
	return err
}

// SegmentPath returns the path in an agent repo of a segment of the log, counting from 0.
func SegmentPath(segment int) string { return Events.segment(segment) }

func (s Stream) segment(n int) string {
	if n == 0 {
		return string(s)
	}
	return fmt.Sprintf("%s/%06d.jsonl", s.folder(), n+1)
}

func (s Stream) folder() string { return strings.TrimSuffix(string(s), ".jsonl") }

func (f *Files) name(stream Stream, segment int) string {
	if f.bare != "" && stream == Events {
		return f.bare
	}
	return stream.segment(segment)
}

func (f *Files) path(stream Stream, segment int) string {
	return filepath.Join(f.root, filepath.FromSlash(f.name(stream, segment)))
}

func (f *Files) segmented(stream Stream) (bool, error) {
	if stream != Events || f.opts.Segmented == nil {
		return false, nil
	}
	return f.opts.Segmented()
}

// Segments lists the files of a stream in order, by their paths under the root.
func (f *Files) Segments(stream Stream) ([]string, error) {
	count, err := f.countSegments(stream)
	names := make([]string, count)
	for i := range names {
		names[i] = f.name(stream, i)
	}
	return names, err
}

func (f *Files) countSegments(stream Stream) (int, error) {
	if stream != Events || f.bare != "" {
		return 1, nil
	}
	declared, err := f.segmented(stream)
	if err != nil {
		return 0, err
	}
	entries, err := os.ReadDir(filepath.Join(f.root, stream.folder()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	count := 1
	for _, entry := range entries {
		name := stream.folder() + "/" + entry.Name()
		switch {
		case len(entry.Name()) != len("000002.jsonl") || strings.Trim(entry.Name(), "0123456789") != ".jsonl":
			// A stray such as .DS_Store fails the checks, but hides no event.
		case !declared:
			return 0, &DamageError{File: name, Cause: errors.New("a log segment, but the manifest lacks the line `log_segments: 1`")}
		case name != stream.segment(count):
			return 0, &DamageError{File: stream.segment(count), Cause: fmt.Errorf("this segment is missing, and %s follows it", name)}
		default:
			count++
		}
	}
	return count, nil
}

// warn passes a message on, unless it repeats the one before.
func (f *Files) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	f.mu.Lock()
	repeated := f.warned == message
	f.warned = message
	f.mu.Unlock()
	if !repeated && f.opts.Warn != nil {
		f.opts.Warn(message)
	}
}

// SegmentLimit returns the size at which a segment is sealed.
func (f *Files) SegmentLimit(segment int) int64 {
	switch {
	case f.opts.SegmentBytes != 0:
		return f.opts.SegmentBytes
	case segment == 0:
		return 8 << 20
	}
	return 4 << 20 // git stores the open segment whole at each commit
}
