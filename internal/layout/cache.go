package layout

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// HookQueue is the one folder among the caches that cannot be rebuilt: it has the events that hooks have yet to record.
const HookQueue = "hook-queue"

// DropCaches empties a store's cache folder of all that can be rebuilt.
func DropCaches(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != HookQueue {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
