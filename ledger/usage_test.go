package ledger_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/ledger"
)

func TestUsageIsKeptBesideOtherMetadata(t *testing.T) {
	l, run := story(t, ledger.Options{})
	usage := ledger.Usage{InputTokens: 100, OutputTokens: 20, CacheReadTokens: 60, CacheWriteTokens: 10, Cost: new(0.0)}
	id, err := run.RecordModelCall(t.Context(), ledger.ModelCall{Model: "m", Usage: usage, Metadata: raw("\n{ \"turn\" : 1 }\n")})
	require.NoError(t, err)
	assert.Equal(t, usage, nodeOf(t, l, id).Usage())
	assert.Equal(t, "1", nodeOf(t, l, id).Text("metadata", "turn"))

	id, err = run.RecordModelCall(t.Context(), ledger.ModelCall{Model: "m"})
	require.NoError(t, err)
	assert.Zero(t, nodeOf(t, l, id).Usage())
	require.NoError(t, run.FinishCall(t.Context(), id, ledger.CallResult{Usage: ledger.Usage{InputTokens: 7}}))
	assert.Equal(t, ledger.Usage{InputTokens: 7}, nodeOf(t, l, id).Usage())
}

func TestImpossibleUsageIsRefused(t *testing.T) {
	_, run := story(t, ledger.Options{})
	for cause, call := range map[string]ledger.ModelCall{
		"not a number of tokens": {Usage: ledger.Usage{OutputTokens: -1}},
		"must include":           {Usage: ledger.Usage{InputTokens: 3, CacheReadTokens: 900}},
		"finite":                 {Usage: ledger.Usage{Cost: new(math.NaN())}},
		"must be an object":      {Usage: ledger.Usage{InputTokens: 3}, Metadata: raw(`[1]`)},
	} {
		call.Model = "m"
		_, err := run.RecordModelCall(t.Context(), call)
		require.ErrorIs(t, err, ledger.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
}
