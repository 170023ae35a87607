package durable

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func fillTwo(draft string) error {
	return errors.Join(WriteFile(filepath.Join(draft, ".git", "HEAD"), nil, 0o666), WriteFile(filepath.Join(draft, "log"), nil, 0o666))
}

func TestAKilledFolderIsAbsentAndRepeatable(t *testing.T) {
	if dir := os.Getenv("KILLED_FOLDER"); dir != "" {
		t.Fatal(Folder(dir, func(draft string) error {
			self, err := os.FindProcess(os.Getpid())
			return errors.Join(err, fillTwo(draft), self.Kill())
		}))
	}
	for _, existed := range []bool{false, true} {
		parent := t.TempDir()
		dir := filepath.Join(parent, "agent")
		if existed {
			require.NoError(t, os.Mkdir(dir, 0o777))
		}
		child := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), "KILLED_FOLDER="+dir)
		require.Error(t, child.Run())
		assert.NoFileExists(t, filepath.Join(dir, "log"))

		require.NoError(t, Folder(dir, fillTwo))
		assert.Equal(t, []string{"agent"}, names(t, parent))
		assert.Equal(t, []string{".git", "log"}, names(t, dir))
		assert.ErrorIs(t, Folder(dir, fillTwo), ErrNotEmpty)
	}
}

func TestOfTwoMakersOfAFolderOneWins(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "agent")
	err := Folder(dir, func(draft string) error {
		require.NoError(t, Folder(dir, fillTwo))
		assert.DirExists(t, draft, "a live draft is left alone")
		return nil
	})
	assert.ErrorIs(t, err, ErrNotEmpty)
	assert.Equal(t, []string{".git", "log"}, names(t, dir))
}

func TestAMoveThatWasCutShortIsCompleted(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, fillTwo(filepath.Join(dir, readyName)))
	assert.ErrorIs(t, Folder(dir, fillTwo), ErrNotEmpty)
	assert.Equal(t, []string{".git", "log"}, names(t, dir))
}
