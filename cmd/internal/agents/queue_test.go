package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

func TestKeptEventsAreRecordedInOrderOnceAndRedacted(t *testing.T) {
	l, agent := agenttest.New(t, ledger.Options{Redact: true}), claudecode.Agent{}
	token := "ghp_" + "x7Kq2mVb9TzL4wNc8RfY1uHd6JsA3eGp5iXo"
	hook := func(patience time.Duration, fields string) bool {
		d, err := agents.Receive(agent, strings.NewReader(`{"session_id":"s","hook_event_name":`+fields+`}`))
		require.NoError(t, err)
		d.Patience = patience
		answer, err := agents.Hook(t.Context(), l, agent, d)
		require.NoError(t, err)
		return answer.Kept
	}
	other, err := gitstore.Open(l.Repo().Dir(), gitstore.Options{})
	require.NoError(t, err)
	writer, err := other.Lock(t.Context())
	require.NoError(t, err)
	for _, fields := range []string{
		`"UserPromptSubmit","prompt":"use ` + token + `"`,
		`"PostToolUse","tool_name":"Bash","tool_input":{"command":"login ` + token + `"},"tool_response":{"stdout":"` + token + `"}`,
		`"Stop","last_assistant_message":"Logged in."`,
		`"UserPromptSubmit","prompt":"and now?"`,
	} {
		require.True(t, hook(20*time.Millisecond, fields))
	}
	require.NoError(t, writer.Unlock())
	queue, copied := filepath.Join(l.CacheDir(), "hook-queue"), t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(queue)))
	entries, _ := os.ReadDir(queue)
	require.Len(t, entries, 4)
	for _, entry := range entries {
		assert.NotContains(t, agenttest.Read(t, queue, entry.Name()), token[:10])
	}

	for range 2 { // the second time as if a hook had been killed before it removed the files
		assert.False(t, hook(time.Minute, `"PostToolUse","tool_name":"Glob","tool_use_id":"t"`))
		require.NoError(t, os.CopyFS(queue, os.DirFS(copied)), "the queue is empty")
	}
	agenttest.Write(t, copied, "s.jsonl", `{"type":"user","sessionId":"s","message":{"content":"use `+token+`"}}`)
	g, err := l.Graph(t.Context())
	require.NoError(t, err)
	var story []string
	for node := range g.Nodes() {
		story = append(story, strings.TrimSpace(node.Kind+" "+string(node.Status())))
	}
	assert.Equal(t, []string{"task Done", "tool_call", "task InProgress", "tool_call"}, story[1:])
	imported, err := agents.ImportFile(t.Context(), l, agent, filepath.Join(copied, "s.jsonl"))
	require.NoError(t, err)
	assert.Empty(t, imported.Added, "a redacted prompt is still known by its words")
}
