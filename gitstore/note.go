package gitstore

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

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
