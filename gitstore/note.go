package gitstore

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/gitstore/internal/git"
)

// branchNotes returns the folder for what is known locally about a branch. One that has
// none yet takes over that of the branch that git renamed to it, or left for it.
func (r *Repo) branchNotes(ref string) string {
	folder := r.notesOf(ref)
	if _, err := os.Stat(folder); err == nil || !strings.HasPrefix(ref, git.Heads) {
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

// notesOf keeps a branch's notes where they outlast a linked work tree. Any other ref stands for this work tree's detached HEAD.
func (r *Repo) notesOf(ref string) string {
	if !strings.HasPrefix(ref, git.Heads) {
		return filepath.Join(r.git.Local(), "branches", "detached")
	}
	return filepath.Join(r.git.CommonLocal(), "branches", fmt.Sprintf("%.8x", sha256.Sum256([]byte(ref))))
}

// overwrite replaces the text of a small local file in place, and pads it with spaces to the old size,
// because cutting or renaming a file makes ext4 flush it. No record depends on its being written.
func overwrite(path string, text []byte) {
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	padding := bytes.Repeat([]byte{' '}, max(0, int(size)-len(text)))
	_, _ = file.WriteAt(append(text, padding...), 0)
}
