package mcp

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An error that is reworded would otherwise give a model the command line's advice again, unnoticed.
func TestEachRewrittenPhraseIsStillInAnError(t *testing.T) {
	var source strings.Builder
	for _, pkg := range []string{"../../../ledger", "../../../memory", "../request", "../../../internal/project"} {
		files, err := filepath.Glob(pkg + "/*.go")
		require.NoError(t, err)
		for _, file := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			source.Write(text)
		}
	}
	for pair := range slices.Chunk(append(hints(), forPeople, ""), 2) {
		assert.True(t, strings.Contains(source.String(), pair[0]), "no error says %q", pair[0])
	}
}
