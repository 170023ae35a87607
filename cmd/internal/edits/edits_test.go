package edits_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/edits"
)

func TestStoredFingerprintsNeverChange(t *testing.T) {
	line := edits.NewLine(edits.Added, "\tsend( 'größe', 1 );\r")
	assert.Equal(t, edits.NewLine(edits.Added, `send("größe" 1)`).Print, line.Print)
	line.Text = ""
	assert.Equal(t, "+⌗a40afe3e0a", line.String())
}

func TestComparedHunksRebuildTheFile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	file := func() (lines []string) {
		for range random.IntN(40) {
			lines = append(lines, []string{"a\n", "b\n", "-- c\n", "++ d\n", "@@\n", "diff --git\n"}[random.IntN(6)])
		}
		return lines
	}
	for range 300 {
		before, after := file(), file()
		e := edits.Edit{Path: "a \"b\".go", Hunks: edits.Compare(edits.Split(strings.Join(before, "")), edits.Split(strings.Join(after, "")))}
		parsed := edits.Parse(edits.Format([]edits.Edit{e}))
		require.Len(t, parsed, 1)
		require.Equal(t, e.Path, parsed[0].Path)
		rebuilt, at := "", 0
		for _, hunk := range parsed[0].Hunks {
			rebuilt, at = rebuilt+strings.Join(before[at:max(0, hunk.OldStart-1)], ""), max(0, hunk.OldStart-1)
			for _, line := range hunk.Lines {
				if line.Op != edits.Added {
					at++
				}
				if line.Op != edits.Removed {
					rebuilt += line.Text + "\n"
				}
			}
		}
		require.Equal(t, strings.Join(after, ""), rebuilt+strings.Join(before[at:], ""))
	}
}

func FuzzParse(f *testing.F) {
	f.Add("diff --git a/x b/x\nedit fragment\n--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n kept line\n-removed line\n+⌗0123456789\n\\ No newline at end of file\n")
	f.Fuzz(func(t *testing.T, diff string) {
		var changes []*edits.Change
		for _, e := range edits.Parse(diff) {
			require.NotEmpty(t, e.Path)
			changes = append(changes, &edits.Change{Edit: e})
		}
		edits.Replay(changes)
		for _, change := range changes {
			assert.LessOrEqual(t, len(change.Marks), change.Count(edits.Added))
		}
	})
}
