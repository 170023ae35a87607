package agents_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/gemini"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

const geminiLines = `{"sessionId":"s","projectHash":"h"}
{"$set":{"messages":[{"id":"0","type":"user","content":[{"text":"<session_context>\n- **Workspace Directories:**\n  - /p\n"}]}]}}
{"id":"1","type":"user","content":[{"text":"<hook_context>memory</hook_context>\n\nfix @a.py"},{"text":"\n--- Content from referenced files ---"},{"text":"x = 1"}]}
{"id":"2","type":"gemini","content":"Testing.","model":"m","tokens":{"input":90,"output":5,"thoughts":2,"cached":40}}
{"id":"2","type":"gemini","content":"Testing.","model":"m","tokens":{"input":90,"output":5,"thoughts":2,"cached":40},"toolCalls":[{"id":"a","name":"run_shell_command","args":{"command":"pytest"},"status":"success","result":[{"functionResponse":{"response":{"output":"Output: Exit Code: 7\nF\nExit Code: 1\nProcess Group PGID: 5"}}}]},{"id":"b","name":"read_file","args":{"file_path":"a.py"},"status":"success"},{"id":"c","name":"read_file","args":{"file_path":"a.py"},"status":"success"},{"id":"d","name":"write_file","args":{"file_path":"a.py"},"status":"cancelled","result":[{"functionResponse":{"response":{"error":"[Operation Cancelled] Reason: User denied execution."}}}]}]}
{"id":"3","type":"user","content":[{"functionResponse":{}}]}
{"id":"4","type":"info","content":"Request cancelled."}
{"$rewindTo":"1"}
{"$set":{"messages":[{"id":"1","type":"user","content":"fix @a.py"}]}}
{"id":"5","type":"user","content":"explain it"}
{"id":"6","type":"gemini","content":"It adds.","model":"m"}
`

// told reads a transcript, and leaves out the ids of calls.
func told(t *testing.T, agent agents.Reader, text string) (all []steps.Step, shown []string) {
	t.Helper()
	tally, err := agents.Read(agent, strings.NewReader(text), steps.Setting{}, func(s steps.Step) error {
		all = append(all, s)
		s.ID = ""
		shown = append(shown, show(s))
		return nil
	})
	require.NoError(t, err)
	assert.Empty(t, tally.Unknown)
	return all, shown
}

func TestGemini(t *testing.T) {
	all, shown := told(t, gemini.Agent{}, geminiLines)
	require.Equal(t, []string{
		"prompt fix @a.py", "reply Testing.", "call failed run_shell_command <pytest> exit=1 Exit Code: 7 F", "call ok read_file <a.py>", "call ok read_file <a.py>",
		"call refused write_file <a.py> a.py", "end interrupted Request cancelled.", "prompt explain it", "reply It adds.", "end ok It adds.",
	}, shown)
	assert.Equal(t, "/p", all[0].Dir)
	assert.Equal(t, ledger.Usage{InputTokens: 90, OutputTokens: 7, CacheReadTokens: 40}, all[1].Usage)

	document, err := json.MarshalIndent(json.RawMessage(`{"sessionId":"s","projectHash":"h","messages":[{"id":"1","type":"user","content":"a\nb"}]}`), "", "  ")
	require.NoError(t, err)
	_, shown = told(t, gemini.Agent{}, string(document))
	assert.Equal(t, []string{"prompt a b"}, shown)
}

func TestGeminiCallsThatHaveNoIDCountOnce(t *testing.T) {
	l, dir := agenttest.New(t, ledger.Options{}), t.TempDir()
	const read = `"tool_name":"read_file","tool_input":{"file_path":"a.py"},"tool_response":{"llmContent":"x"},"timestamp":`
	for _, call := range []string{
		`"tool_name":"run_shell_command","tool_input":{"command":"pytest"},"tool_response":{"llmContent":"<untrusted_context>\nOutput: F\nExit Code: 1\nProcess Group PGID: 5\n</untrusted_context>"}`,
		read + `"2026-01-01T00:00:01Z"`, read + `"2026-01-01T00:00:02Z"`, read + `"2026-01-01T00:00:02Z"`,
	} {
		hook(t, l, "gemini", `"AfterTool",`+call)
	}
	assert.Equal(t, 3, count(t, l, "tool_call"))
	agenttest.Write(t, dir, "s.jsonl", geminiLines)
	_, err := agents.ImportFile(t.Context(), l, gemini.Agent{}, filepath.Join(dir, "s.jsonl"))
	require.NoError(t, err)
	assert.Equal(t, 4, count(t, l, "tool_call"), "only the refused one is new")
}
