package agenttest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Promised compares what exists with a listing in fixtures/promises. A line that is
// gone always fails. A new one fails until FOLDLOG_PROMISE=1 has added it.
func Promised(t *testing.T, listing string, lines []string) {
	t.Helper()
	path := filepath.Join(Root(), "fixtures", "promises", listing)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	if os.Getenv("FOLDLOG_PROMISE") != "" {
		promised = slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, lacking(lines, promised)))))
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(promised, "\n")+"\n"), 0o644))
	}
	assert.Empty(t, lacking(promised, lines), "%s promises these, and they are gone or changed", listing)
	assert.Empty(t, lacking(lines, promised), "these are new; if they are to be kept for ever, add them to %s with FOLDLOG_PROMISE=1 go test ./... -run Promised", listing)
}

// resultNames are those that the compiler gives the results of some functions. They are no part of a promise.
var resultNames = regexp.MustCompile(`#rv\d+ `)

func lacking(wanted, among []string) []string {
	present := map[string]bool{}
	for _, line := range among {
		present[resultNames.ReplaceAllString(line, "")] = true
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool { return present[resultNames.ReplaceAllString(line, "")] })
}
