package git

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// store looks again for an object that a repack may have moved.
type store struct {
	*filesystem.Storage
	dir Dir
}

// again repeats a read that failed because a repack removed its files. An object
// is in its new pack before it leaves the old, so it is missing only if a
// search fails while the packs stay the same.
func again[T any](s store, get func() (T, error)) (T, error) {
	var before []string
	for try := 0; ; try++ {
		value, err := get()
		if err == nil || try == 200 {
			return value, err
		}
		vanished := errors.Is(err, dotgit.ErrPackfileNotFound) || errors.Is(err, dotgit.ErrIdxNotFound) || errors.Is(err, fs.ErrNotExist)
		now := s.dir.packIndexes()
		if try >= 2 && !vanished && slices.Equal(before, now) {
			return value, err
		}
		if try > 0 && vanished {
			time.Sleep(5 * time.Millisecond)
		}
		before = now
		s.Reindex()
	}
}

// EncodedObject reads all of an object at once, because its pack may be gone a moment later.
func (s store) EncodedObject(t plumbing.ObjectType, h Hash) (plumbing.EncodedObject, error) {
	return again(s, func() (plumbing.EncodedObject, error) {
		object, err := s.Storage.EncodedObject(t, h)
		if err != nil {
			return nil, err
		}
		data, err := readAll(object)
		return loaded{object, data}, err
	})
}

type loaded struct {
	plumbing.EncodedObject
	data []byte
}

func (l loaded) Reader() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(l.data)), nil }

// steady shows go-git a repository that git may be changing, in the form that go-git expects.
type steady struct{ billy.Filesystem }

// ReadDir lists a folder. It leaves out what would make go-git fail on all of it:
// a file that goes meanwhile, a lock file, and a pack that has no index yet.
func (f steady) ReadDir(dir string) (files []fs.FileInfo, err error) {
	dir = filepath.Join(f.Root(), dir)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".lock") {
			continue
		}
		info, err := entry.Info()
		name, isPack := strings.CutSuffix(entry.Name(), ".pack")
		if err == nil && isPack && filepath.Base(dir) == "pack" {
			_, err = os.Stat(filepath.Join(dir, name+".idx"))
			info = packInfo{info}
		}
		if err == nil {
			files = append(files, info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, err
}

// packInfo names every pack pack-HASH.pack. Go-git sees no others, and git maintenance writes loose-HASH.pack.
type packInfo struct{ fs.FileInfo }

func (p packInfo) Name() string {
	name := p.FileInfo.Name()
	if strings.HasPrefix(name, ".") { // a repack has not finished it
		return name
	}
	return "pack-" + name[strings.LastIndexByte(name, '-')+1:]
}

// Open also finds a pack, or its index, by the name that packInfo gave it.
func (f steady) Open(name string) (billy.File, error) {
	if filepath.ToSlash(name) == alternatesFile {
		return openAlternates(f.Root())
	}
	file, err := f.Filesystem.Open(name)
	ending, isPack := strings.CutPrefix(filepath.ToSlash(name), "objects/pack/pack-")
	if !isPack || !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	others, _ := fs.Glob(os.DirFS(f.Root()), "objects/pack/*-"+ending)
	if len(others) == 0 {
		return nil, err
	}
	return f.Filesystem.Open(others[0])
}

// Chroot gives the same view of a repository that lends this one its objects.
func (f steady) Chroot(dir string) (billy.Filesystem, error) {
	inner, err := f.Filesystem.Chroot(dir)
	return steady{inner}, err
}
