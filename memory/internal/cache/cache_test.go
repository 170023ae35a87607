package cache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fetch returns a row of a cache in a file, and whether it had to be built.
func fetch(t *testing.T, path string, row int) (text string, built bool) {
	c := &Cache{Path: path, Schema: "CREATE TABLE texts(row INTEGER PRIMARY KEY, text TEXT);"}
	defer c.Close()
	require.NoError(t, c.Use(t.Context(), func(db *DB) error {
		built = !Begin[struct{ Built bool }](db, true).Built
		if built {
			db.Exec("INSERT INTO texts VALUES (1, ?), (2, ?), (3, ?)", textOf("a"), textOf("b"), textOf("c"))
			db.Exec("DELETE FROM texts WHERE row = 3")
			Commit(db, struct{ Built bool }{true})
		}
		text = One[string](db, "SELECT text FROM texts WHERE row = ?", row)
		return nil
	}))
	assert.Equal(t, path, c.Path, "it fell back to memory")
	return text, built
}

func textOf(letter string) string { return strings.Repeat(letter, 3*pageBytes) }

func TestADamagedPageIsRebuiltOnlyWhenItIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "index.sqlite")
	fetch(t, path, 1)
	_, built := fetch(t, path, 1)
	require.False(t, built, "a whole file is kept")
	good, err := os.ReadFile(path)
	require.NoError(t, err)

	rebuilds := map[bool]int{}
	for page := range len(good) / pageBytes {
		for _, within := range []int{16, 20, 3000, pageBytes - 1} {
			bad := slices.Clone(good)
			bad[page*pageBytes+within] ^= 1
			require.NoError(t, os.WriteFile(path, bad, 0o666))
			text, built := fetch(t, path, 1)
			require.True(t, text == textOf("a"), "page %d, byte %d", page, within)
			rebuilds[built]++
		}
	}
	assert.NotZero(t, rebuilds[true])
	assert.NotZero(t, rebuilds[false], "pages that the query does not need were read")
}
