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

func TestAWriterThatIsOvertakenStartsFromWhatTheOtherSaved(t *testing.T) {
	type state struct{ Rows int }
	const schema = "CREATE TABLE numbers(n INTEGER UNIQUE);"
	path := filepath.Join(t.TempDir(), "index.sqlite")
	ours, theirs := &Cache{Path: path, Schema: schema}, &Cache{Path: path, Schema: schema}
	defer ours.Close()
	defer theirs.Close()
	fill := func(db *DB, s state, rows int) {
		for ; s.Rows < rows; s.Rows++ {
			db.Insert("INSERT OR FAIL INTO numbers VALUES %s", s.Rows)
		}
		Commit(db, s)
	}
	var starts []int
	require.NoError(t, ours.Use(t.Context(), func(db *DB) error {
		s := Begin[state](db, true)
		starts = append(starts, s.Rows)
		if s.Rows == 0 {
			fill(db, s, 100)
			require.NoError(t, theirs.Use(t.Context(), func(db *DB) error {
				fill(db, Begin[state](db, true), 200)
				return nil
			}))
			s.Rows, db.inTx = 100, true
			db.resume([]byte(`{"Rows":100}`))
		}
		fill(db, s, 300)
		if db.Err() == nil {
			assert.Equal(t, 300, One[int](db, "SELECT count(*) FROM numbers"))
		}
		return nil
	}))
	assert.Equal(t, []int{0, 200}, starts)
}
