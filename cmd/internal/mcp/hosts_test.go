package mcp_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestValuesAsHostsSendThem(t *testing.T) {
	c := newAgent(t).connect()
	text, refused := c.try("remember", `{"text":"Exports must stream","tags":"[\"export\",\"ops\"]"}`)
	require.False(t, refused, text)
	assert.Contains(t, c.foldlog("facts", "list", "--tag", "ops"), "Exports must stream")
	text, refused = c.try("recall", `{"query":"exports","top":5.0}`)
	require.False(t, refused, text)
	assert.Contains(t, text, "Exports must stream")
	c.refused("recall", `{"query":"exports","top":5.5}`, "top")
}

func TestADiffComesFromTheTreeThatTheModelIsIn(t *testing.T) {
	a, main, linked := newAgent(t), t.TempDir(), filepath.Join(t.TempDir(), "topic")
	agenttest.Git(t, main, "init", "-q")
	agenttest.Git(t, main, "commit", "-q", "--allow-empty", "-m", "start")
	agenttest.Git(t, main, "worktree", "add", "-q", linked)
	agenttest.Write(t, main, "in-main.go", "package a\n")
	agenttest.Write(t, linked, "in-linked.go", "package a\n")
	c := a.connect("--project", main)
	for i, visit := range [][2]string{{main, "in-main.go"}, {linked, "in-linked.go"}, {main, "in-main.go"}} {
		hook := a.command("hook", "claude-code")
		hook.Stdin = strings.NewReader(`{"hook_event_name":"PostToolUse","session_id":"s","tool_name":"EnterWorktree","tool_use_id":"` + "abc"[i:] + `","cwd":` + quoted(visit[0]) + `}`)
		require.NoError(t, hook.Run())
		patch := get(c.call("record", `{"type":"patch","title":"Try it","commits":"uncommitted"}`), "id")
		assert.Contains(t, a.foldlog("lineage", patch), visit[1])
	}
}
