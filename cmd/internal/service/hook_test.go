package service

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

type faultyAgent struct{ codex.Agent }

func (faultyAgent) AddContext(string, string) []byte { panic("out of order") }

func TestAPanicInAHookIsOnlyTrouble(t *testing.T) {
	s := Over(agenttest.New(t, ledger.Options{}), Config{Stdin: strings.NewReader(`{"hook_event_name":"SessionStart","session_id":"s"}`)})
	_, err := Do(t.Context(), s, hook{faultyAgent{}})
	assert.ErrorContains(t, err, "out of order")
	now, err := Do(t.Context(), s, status{})
	require.NoError(t, err)
	require.Len(t, now.HookTrouble, 1)
	assert.Equal(t, "codex SessionStart", now.HookTrouble[0].Hook)
}
