package eventlog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/foldlog/foldlog/internal/durable"
)

// ContentReader is a [Store] that keeps attached content. A ledger refuses
// content unless its store is one, and that store's writer a [ContentWriter].
type ContentReader interface {
	// ReadFile returns what was put at a path, or fails with ErrNotFound.
	ReadFile(path string) ([]byte, error)
}

// ContentWriter is the [Writer] of a store that keeps attached content.
type ContentWriter interface {
	Writer
	// Put stores data at a path, such as artifacts/sha256/ab/cd. It must be
	// readable at once, and durable when the next Append returns nil.
	Put(path string, data []byte) error
}

var (
	_ ContentReader = (*Files)(nil)
	_ ContentWriter = (*filesWriter)(nil)
	_ ContentReader = (*memory)(nil)
	_ ContentWriter = memoryWriter{}
)

// ReadFile implements [ContentReader]. It follows no link out of the store's folder.
func (f *Files) ReadFile(path string) ([]byte, error) {
	file, err := os.OpenInRoot(f.root, filepath.FromSlash(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w", path, ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func (w *filesWriter) Put(path string, data []byte) error {
	local, err := filepath.Localize(path)
	if err != nil {
		return fmt.Errorf("%w path %q", ErrInvalid, path)
	}
	return readOnly(durable.WriteFile(filepath.Join(w.f.root, local), data, 0o666))
}
