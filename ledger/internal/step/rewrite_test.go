package step_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/step"
)

func TestRewriterReachesATextThatEditsSplit(t *testing.T) {
	ctx, store := t.Context(), eventlog.NewMemory()
	l, err := ledger.New(ctx, store, ledger.Options{})
	require.NoError(t, err)
	run, err := l.StartRun(ctx, ledger.RunSpec{ID: "run", Task: "ask"})
	require.NoError(t, err)
	long := strings.Repeat("a long prompt ", 100)
	texts := []string{long + "Elm Road", long + "Elm Street 4", long + "Oak Lane"}
	for i, text := range texts {
		_, err := ledger.Step(ctx, run, ledger.StepSpec{Key: fmt.Sprint(i)}, text, func(context.Context, *ledger.StepReport) (string, error) { return text, nil })
		require.NoError(t, err)
	}

	r := step.Rewriter{Change: func(value []byte) []byte { return bytes.ReplaceAll(value, []byte("Elm Street 4"), []byte("[gone]")) }}
	var log []byte
	for e, err := range eventlog.Scan(ctx, store, 0) {
		require.NoError(t, err)
		for _, op := range rawjson.Members(e.Payload) {
			for _, fields := range rawjson.Members(op) {
				if data := rawjson.Member(fields, "props"); e.Kind == "state.ops_applied" && data != nil {
					changed, _, err := r.Op(data)
					require.NoError(t, err)
					e.Payload = bytes.Replace(e.Payload, data, changed, 1)
				}
			}
		}
		log = e.AppendLine(log)
	}
	assert.NotContains(t, string(log), "Street")

	rewritten, err := gitops.InMemory(ctx, log, nil)
	require.NoError(t, err)
	l, err = ledger.New(ctx, rewritten, ledger.Options{})
	require.NoError(t, err)
	g, err := l.Graph(ctx)
	require.NoError(t, err)
	texts[1] = long + "[gone]"
	for i, text := range texts {
		s, err := l.ReadStep(g, ledger.ID(fmt.Sprint("run:", i)))
		require.NoError(t, err)
		assert.Equal(t, `"`+text+`"`, string(s.Input))
		assert.Equal(t, s.Input, s.Output)
		assert.Equal(t, i == 1, s.Redacted)
	}
}
