package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/ledger"
)

// BenchmarkRecord is for profiles. The figures come from cmd/internal/bench, beside their baselines.
func BenchmarkRecord(b *testing.B) {
	l, err := ledger.Init(b.Context(), b.TempDir(), ledger.Options{})
	require.NoError(b, err)
	defer l.Close()
	run, err := l.StartRun(b.Context(), ledger.RunSpec{Task: "append"})
	require.NoError(b, err)
	for b.Loop() {
		_, err := run.RecordObservation(b.Context(), ledger.Observation{
			Title:   `the parser's token cache goes stale — in a "shallow" clone of the module tree, says the guard`,
			Summary: "the api key is read from the config on each retry, and the export task logs a warning in every session",
		})
		require.NoError(b, err)
	}
}
