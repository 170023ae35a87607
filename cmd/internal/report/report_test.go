package report_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/report"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

// reportAfter reports on the week in which a function records in a run.
func reportAfter(t *testing.T, record func(*ledger.Run)) *report.Report {
	l, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{})
	require.NoError(t, err)
	defer l.Close()
	run, err := l.At(now).StartRun(t.Context(), ledger.RunSpec{Task: "work"})
	require.NoError(t, err)
	record(run)
	g, err := l.Graph(t.Context())
	require.NoError(t, err)
	r, err := report.Make(g, lineage.Span{Since: now.AddDate(0, 0, -7)}, now, report.Sources{})
	require.NoError(t, err)
	return r
}

func TestAnImportOfOldWorkDoesNotMakeTheAgentLookDead(t *testing.T) {
	r := reportAfter(t, func(run *ledger.Run) {
		_, err := run.At(now.AddDate(0, -2, 0)).RecordObservation(t.Context(), ledger.Observation{Title: "long ago"})
		require.NoError(t, err)
	})
	assert.Equal(t, now.UnixMilli(), r.LastMS)
}

func TestCommandsFailAlikeByTheirComplaintAndNotTheirBanner(t *testing.T) {
	r := reportAfter(t, func(run *ledger.Run) {
		for command, output := range map[string]string{
			"make":      "[task] starting the usual job\ncart.go:4:2: undefined: total\nFAIL",
			"go vet":    "checking every package\ncart.go:9:1: undefined: total",
			"tox":       "[task] starting the usual job\nKeyError: 'price'\nFAIL",
			"npm audit": "[task] starting the usual job\nFAIL",
		} {
			metadata, _ := json.Marshal(map[string]string{"command": command})
			_, err := run.At(now).RecordFailure(t.Context(), ledger.Failure{Title: command + " failed", Summary: output, Metadata: metadata})
			require.NoError(t, err)
		}
	})
	require.Len(t, r.Recurring, 1)
	assert.Equal(t, 2, r.Recurring[0].Count)
	assert.Contains(t, r.Recurring[0].Label, "undefined")
}
