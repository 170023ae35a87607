package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/remedy"
)

// lockWait bounds the wait for a lock file that a running git holds.
const lockWait = 3 * time.Second

// lockFile is git's <path>.lock. It is a hard link to a marker in our own
// folder, which proves a lock that outlives us to be ours. Callers hold the
// repo's write lock, so no marker belongs to a live process.
type lockFile struct {
	file         *os.File
	path, marker string
	done         bool
}

func (d Dir) markers() string { return filepath.Join(d.Local(), "held") }

// markerName escapes as little as it can, because a file's name has 255 bytes.
func markerName(path string) string {
	return strings.ReplaceAll(strings.ReplaceAll(filepath.ToSlash(path), "%", "%25"), "/", "%2F")
}

func (d Dir) lock(ctx context.Context, path string) (*lockFile, error) {
	name, err := filepath.Rel(d.Common, path)
	if err != nil {
		return nil, err
	}
	l := &lockFile{path: path, marker: filepath.Join(d.markers(), markerName(name))}
	if err := errors.Join(durable.MkdirAll(d.markers()), durable.MkdirAll(filepath.Dir(path)), l.clear()); err != nil {
		return nil, err
	}
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if l.file, err = os.OpenFile(l.marker, flags, 0o666); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(min(lockWait, cmp.Or(d.Patience, lockWait))); ; time.Sleep(10 * time.Millisecond) {
		err = os.Link(l.marker, path+".lock")
		if err != nil && !errors.Is(err, fs.ErrExist) { // no hard links here
			var plain *os.File
			if plain, err = os.OpenFile(path+".lock", flags, 0o666); err == nil {
				_ = l.file.Close()
				l.file = plain
			}
		}
		if err == nil {
			d.share(path + ".lock")
			return l, nil
		}
		if !errors.Is(err, fs.ErrExist) || ctx.Err() != nil || time.Now().After(deadline) {
			break
		}
	}
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%w: %s.lock belongs to another program", eventlog.ErrLocked, path)
		err = remedy.Run(err, "clear it if no git is running", "rm", path+".lock")
	}
	return nil, errors.Join(err, l.file.Close(), os.Remove(l.marker))
}

// clear removes the marker, and the lock if it is the same file.
func (l *lockFile) clear() error {
	marker, err := os.Stat(l.marker)
	if err != nil {
		return nil
	}
	if held, err := os.Stat(l.path + ".lock"); err == nil && os.SameFile(marker, held) {
		if err := os.Remove(l.path + ".lock"); err != nil {
			return err
		}
	}
	return os.Remove(l.marker)
}

// ClearStaleLocks removes the git lock files that a killed foldlog left, and no others.
func (d Dir) ClearStaleLocks() error {
	markers, _ := os.ReadDir(d.markers())
	for _, marker := range markers {
		name, err := url.PathUnescape(marker.Name())
		if err == nil {
			err = (&lockFile{path: filepath.Join(d.Common, name), marker: filepath.Join(d.markers(), marker.Name())}).clear()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commit replaces the file with data and releases the lock.
func (l *lockFile) commit(data []byte) error {
	old, err := os.Stat(l.path)
	if err == nil && filepath.Base(l.path) == "config" { // it may hold credentials, so git keeps its permissions too
		_ = l.file.Chmod(old.Mode().Perm())
	}
	_, err = l.file.Write(data)
	if err == nil {
		err = l.file.Sync()
	}
	if err = errors.Join(err, l.file.Close()); err == nil {
		err = os.Rename(l.path+".lock", l.path)
	}
	if err != nil {
		return err
	}
	l.done = true
	return durable.SyncDir(filepath.Dir(l.path))
}

// release gives the lock up, unless commit has.
func (l *lockFile) release() {
	if !l.done {
		_ = l.file.Close()
		_ = os.Remove(l.path + ".lock")
	}
	_ = os.Remove(l.marker)
}
