package durable

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// ErrNotEmpty means that something already stands where a new folder should go.
var ErrNotEmpty = errors.New("is not an empty folder")

// readyName is a finished folder inside its destination, whose entries are being moved up.
const readyName = TempPrefix + "ready"

// Folder makes dir, which must be absent or empty, whole or not at all. Fill
// writes into an empty, private draft of the same name, which then takes dir's
// place. The next call removes the draft of a process that was killed.
//
// A dir that exists may be a mount point or someone's working directory, so it
// stays, and the draft's entries move into it. The entry .git moves last, and
// until then an agent takes no writes.
func Folder(dir string, fill func(draft string) error) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	existed, err := checkEmpty(dir)
	if err != nil {
		return err
	}
	parent := filepath.Dir(dir)
	if existed {
		parent = dir
	}
	if err := MkdirAll(parent); err != nil {
		return err
	}
	prefix := fmt.Sprintf("%sdraft-%.4x-", TempPrefix, sha256.Sum256([]byte(dir)))
	removeAbandoned(parent, prefix)
	workshop, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(workshop)
	alive := flock.New(workshopLock(workshop))
	if err := alive.Lock(); err != nil {
		return err
	}
	defer alive.Close()

	draft := filepath.Join(workshop, filepath.Base(dir))
	if err := os.Mkdir(draft, 0o700); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	if _, err := checkEmpty(dir); err != nil {
		return err
	}
	if existed {
		if err := os.Rename(draft, filepath.Join(dir, readyName)); err != nil {
			return err
		}
		return moveUp(dir)
	}
	if err := os.Rename(draft, dir); err != nil {
		return err
	}
	return SyncDir(parent)
}

// checkEmpty fails if dir holds anything but drafts. It first completes a move that a kill cut short.
func checkEmpty(dir string) (exists bool, err error) {
	if _, err := os.Stat(filepath.Join(dir, readyName)); err == nil {
		if err := moveUp(dir); err != nil {
			return true, err
		}
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	foreign := func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), TempPrefix) }
	if err != nil || slices.ContainsFunc(entries, foreign) {
		return true, ErrNotEmpty
	}
	return true, nil
}

// workshopLock is the file that the maker of a draft locks for as long as it lives.
func workshopLock(workshop string) string { return filepath.Join(workshop, TempPrefix+"lock") }

func removeAbandoned(parent, prefix string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		workshop := filepath.Join(parent, entry.Name())
		alive := flock.New(workshopLock(workshop))
		abandoned, _ := alive.TryLock()
		_ = alive.Close()
		if abandoned {
			_ = os.RemoveAll(workshop)
		}
	}
}

func moveUp(dir string) error {
	ready := filepath.Join(dir, readyName)
	entries, err := os.ReadDir(ready)
	if err != nil {
		return err
	}
	// Backwards by name, the log comes before the manifest that makes the folder an agent.
	slices.Reverse(entries)
	if i := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }); i >= 0 {
		entries = slices.Concat(entries[:i], entries[i+1:], entries[i:i+1])
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(ready, entry.Name()), filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return errors.Join(os.Remove(ready), SyncDir(dir))
}
