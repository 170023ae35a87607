package cli

import (
	"bufio"
	"io"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

type panicking struct{}

func (panicking) Write([]byte) (int, error) { panic("out of order") }

func TestAPanicInAHookIsOnlyTrouble(t *testing.T) {
	defer debug.SetTraceback("single")
	a := &app{ledger: agenttest.New(t, ledger.Options{}), out: bufio.NewWriter(panicking{}), stderr: io.Discard,
		stdin: strings.NewReader(`{"hook_event_name":"SessionStart","session_id":"s"}`)}
	assert.ErrorContains(t, a.hook(t.Context(), codex.Agent{}), "out of order")
	trouble := a.hookTrouble()
	require.Len(t, trouble, 1)
	assert.Equal(t, "codex SessionStart", trouble[0].Hook)
}
