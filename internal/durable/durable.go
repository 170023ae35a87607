// Package durable writes whole files so that a crash leaves the old content or the new, never a mix.
package durable

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// TempPrefix starts the name of every temporary file, so that one rule makes git ignore them.
const TempPrefix = ".foldlog-"

// WriteFile replaces path with data, creating its folders. A new file gets perm
// less the umask. An old one keeps its permissions, unless it is to gain or lose its executable bit.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	return WriteFrom(filepath.Dir(path), path, data, perm)
}

// WriteFrom is WriteFile for a folder in which a crash may leave no temporary file.
func WriteFrom(scratch, path string, data []byte, perm fs.FileMode) error {
	temp, err := Temp(scratch, TempPrefix, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if err != nil {
		return err
	}
	old, err := os.Lstat(path)
	if err == nil && old.Mode().IsRegular() && old.Mode()&0o100 == perm&0o100 {
		_ = os.Chmod(temp, old.Mode().Perm()) // some file systems have no modes
	}
	if err = MkdirAll(filepath.Dir(path)); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return SyncDir(filepath.Dir(path))
}

// Temp writes and fsyncs a new file in dir, with perm less the umask, and returns its path for the caller to rename.
func Temp(dir, prefix string, perm fs.FileMode, fill func(io.Writer) error) (string, error) {
	if err := MkdirAll(dir); err != nil {
		return "", err
	}
	f, err := os.OpenFile(filepath.Join(dir, prefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return "", err
	}
	if err = fill(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

// MkdirAll creates dir and its parents, and makes each new one durable.
func MkdirAll(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if parent != dir {
		if err := MkdirAll(parent); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the names in a folder durable. Windows has no such call.
func SyncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	err = f.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) { // some file systems cannot sync a folder
		err = nil
	}
	return errors.Join(err, f.Close())
}
