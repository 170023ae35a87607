package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// sharing is core.sharedRepository. The zero value leaves permissions to the umask.
type sharing struct {
	perm  fs.FileMode
	exact bool // perm replaces what the umask gave, and does not add to it
}

func parseSharing(value string) sharing {
	octal, err := strconv.ParseUint(value, 8, 32)
	switch {
	case err == nil && octal > 2:
		return sharing{perm: fs.FileMode(octal) & 0o666, exact: true}
	case octal == 2 || value == "all" || value == "world" || value == "everybody":
		return sharing{perm: 0o664}
	case value == "group" || isTrue(value):
		return sharing{perm: 0o660}
	}
	return sharing{}
}

// apply gives one file or folder the permissions that git would. It fails only for what another user made, who has shared it already.
func (s sharing) apply(path string) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return
	}
	mode := s.perm
	if info.Mode()&0o200 == 0 {
		mode &^= 0o222
	}
	if info.Mode()&0o100 != 0 {
		mode |= (mode & 0o444) >> 2
	}
	if !s.exact {
		mode |= info.Mode().Perm()
	}
	if info.IsDir() && mode&0o060 != 0 {
		mode |= fs.ModeSetgid
	}
	if mode != info.Mode()&^fs.ModeType {
		_ = os.Chmod(path, mode)
	}
}

// share applies core.sharedRepository to a new file in the repository, and to the folders that lead to it.
func (d Dir) share(path string) {
	if d.sharing == (sharing{}) {
		return
	}
	inside := filepath.Clean(d.Common) + string(filepath.Separator)
	for ; strings.HasPrefix(path, inside); path = filepath.Dir(path) {
		d.sharing.apply(path)
	}
}

// ShareLocal applies core.sharedRepository to foldlog's own files. The Dir must be that of an opened Repo.
func (d Dir) ShareLocal() {
	if d.sharing == (sharing{}) {
		return
	}
	share := func(path string, _ fs.DirEntry, err error) error {
		if err == nil && path == d.Spares() {
			d.sharing.apply(path)
			return fs.SkipDir // these are links to files of the work tree, which follow the umask
		}
		d.sharing.apply(path)
		return nil
	}
	for _, folder := range slices.Compact([]string{d.Local(), d.CommonLocal()}) {
		_ = filepath.WalkDir(folder, share)
	}
}
