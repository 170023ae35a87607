package gitstore

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// branchNotes returns the folder for what is known locally about a branch. One that has
// none yet takes over that of the branch that git renamed to it, or left for it.
func (r *Repo) branchNotes(ref string) string {
	folder := r.notesOf(ref)
	if _, err := os.Stat(folder); err == nil {
		return folder
	}
	for _, former := range r.git.FormerNames(ref) {
		if os.Rename(r.notesOf(former), folder) == nil {
			return folder
		}
	}
	for _, left := range r.git.CarriedFrom(ref) {
		if os.CopyFS(folder, os.DirFS(r.notesOf(left))) == nil {
			break
		}
	}
	return folder
}

func (r *Repo) notesOf(ref string) string {
	return filepath.Join(r.git.Local(), "branches", fmt.Sprintf("%.8x", sha256.Sum256([]byte(ref))))
}

// note is a small local file that is rewritten in place, because cutting or
// renaming a file makes ext4 flush it. No record depends on its being written.
type note struct {
	file *os.File // nil if it could not be opened
	size int
}

func openNote(path string) note {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(path), 0o777) == nil {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	}
	if err != nil {
		return note{}
	}
	size, _ := file.Seek(0, io.SeekEnd)
	return note{file, int(size)}
}

// write replaces the text, and pads it with spaces to the old size.
func (n *note) write(text []byte) {
	n.size = max(n.size, len(text))
	padding := bytes.Repeat([]byte{' '}, n.size-len(text))
	_, _ = n.file.WriteAt(append(text, padding...), 0)
}

func (n *note) close() { _ = n.file.Close() }

func overwrite(path string, text []byte) {
	n := openNote(path)
	n.write(text)
	n.close()
}
