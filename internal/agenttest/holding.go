package agenttest

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Holding lists the files under a folder that have one of the texts, .git included,
// and says so if an object of a git repository there has one, reachable or not.
func Holding(t testing.TB, dir string, texts ...string) (places []string) {
	t.Helper()
	look := func(place string, data []byte) {
		for _, text := range texts {
			if bytes.Contains(data, []byte(text)) {
				places = append(places, place+" has "+text)
			}
		}
	}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			if err == nil && entry.Name() == "objects" {
				look(path, []byte(Git(t, filepath.Dir(path), "cat-file", "--batch-all-objects", "--batch")))
			}
			return err
		}
		data, err := os.ReadFile(path)
		look(path, data)
		return err
	})
	require.NoError(t, err)
	return places
}
