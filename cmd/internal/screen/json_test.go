package screen

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestJSONEscaperTakesWritesOfAnySize(t *testing.T) {
	const text, want = "\"é\u009b😀\u202e\x7f…\"\n", `"é\u009b😀\u202e\u007f…"` + "\n"
	for size := 1; size <= len(text); size++ {
		var out strings.Builder
		escaper := &jsonEscaper{w: &out}
		for part := range slices.Chunk([]byte(text), size) {
			n, err := escaper.Write(part)
			require.NoError(t, err)
			require.Len(t, part, n)
		}
		assert.Equal(t, want, out.String(), "writes of %d bytes", size)
	}
}
