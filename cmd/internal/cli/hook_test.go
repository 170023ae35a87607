package cli_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
)

const hookedPrompt = `{"hook_event_name":"UserPromptSubmit","session_id":"s","cwd":"/shop","prompt":"edit"}`

func hookProcess(t *testing.T, l *ledger.Ledger, payload string) *exec.Cmd {
	cmd := command(t, "-C", l.Repo().Dir(), "hook", "claude-code")
	cmd.Stdin, cmd.Stderr = strings.NewReader(payload), new(strings.Builder)
	return cmd
}

func TestParallelHooksRecordOnce(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	var deliver func(payloads ...string)
	deliver = func(payloads ...string) {
		var all []*exec.Cmd
		for _, payload := range append(payloads, payloads...) {
			all = append(all, hookProcess(t, l, payload))
			require.NoError(t, all[len(all)-1].Start())
		}
		var said string
		for _, cmd := range all {
			require.NoError(t, cmd.Wait())
			said += fmt.Sprint(cmd.Stderr)
		}
		if strings.Contains(said, "is kept") { // on a machine too busy for a hook's patience
			deliver(payloads...)
		} else {
			assert.Empty(t, said)
		}
	}
	deliver(hookedPrompt, hookedPrompt)
	var edits []string
	for i := range 5 {
		edits = append(edits, fmt.Sprintf(`{"hook_event_name":"PostToolUse","session_id":"s","cwd":"/shop","tool_name":"Edit","tool_use_id":"%d","tool_input":{"file_path":"/shop/%[1]d.go"}}`, i))
	}
	deliver(edits...)
	deliver(`{"hook_event_name":"SessionEnd","session_id":"s"}`, `{"hook_event_name":"SessionEnd","session_id":"s"}`)
	g, err := l.Graph(t.Context())
	require.NoError(t, err)
	kinds, _ := g.Size()
	assert.Equal(t, map[string]int{"run": 1, "task": 1, "tool_call": 5, "patch": 1, "file": 5}, kinds)
	assert.Equal(t, "1", agenttest.Git(t, l.Repo().Dir(), "rev-list", "--count", "--grep=^Run-Id:", "HEAD"))
}

func TestHooksAndImportOverAStore(t *testing.T) {
	t.Parallel()
	l, url, home := agenttest.New(t, ledger.Options{}), pgtest.New(t).Database(t), t.TempDir()
	agenttest.Write(t, l.Repo().Dir(), "../s.jsonl", `{"type":"user","sessionId":"s","message":{"content":"edit"}}
{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Edit","input":{"file_path":"a.go"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]}}`)
	over := func(stdin string, args ...string) string {
		cmd := command(t, args...)
		cmd.Dir, cmd.Env, cmd.Stdin = l.Repo().Dir(), append(cmd.Env, "FOLDLOG_STORE="+url, "HOME="+home, "XDG_CACHE_HOME="+home), strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	assert.Empty(t, over(hookedPrompt, "hook", "claude-code"))
	assert.Contains(t, over("", "import", "claude-code", "../s.jsonl"), "1 file, 1 model_call, 1 patch, 1 tool_call\n")
	over("{", "hook", "claude-code")
	over("{", "hook", "claude-code", "--agent", "another")
	assert.Contains(t, over("", "status"), "hooks met trouble 1 time", "each agent has its own")
	assert.Empty(t, agenttest.Read(t, l.Repo().Dir(), "state/events.jsonl"))
}

func TestAHookDoesNotWaitForEver(t *testing.T) {
	t.Parallel()
	l := agenttest.New(t, ledger.Options{})
	writer, err := l.Repo().Lock(t.Context())
	require.NoError(t, err)
	locked, unfed := hookProcess(t, l, hookedPrompt), hookProcess(t, l, "")
	unfed.Stdin = nil
	_, err = unfed.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, locked.Start())
	require.NoError(t, unfed.Run())
	require.NoError(t, locked.Wait())
	require.NoError(t, writer.Unlock())
	assert.Contains(t, fmt.Sprint(locked.Stderr), "kept for the next hook")
	assert.Contains(t, fmt.Sprint(unfed.Stderr), "stdin was not closed")
}
