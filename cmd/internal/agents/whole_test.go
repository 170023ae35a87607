package agents_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// hook delivers an event of the session s, and returns what the hook prints.
func hook(t *testing.T, l *ledger.Ledger, agent, event string) string {
	t.Helper()
	d, err := agents.Receive(agents.Named(agent), strings.NewReader(`{"session_id":"s","hook_event_name":`+event+`}`))
	require.NoError(t, err)
	if d.Kind == 0 {
		return ""
	}
	answer, err := agents.Hook(t.Context(), l, agents.Named(agent), d)
	require.NoError(t, err)
	return string(answer.Output)
}

func nodes(t *testing.T, l *ledger.Ledger, kind string) []fold.Node {
	t.Helper()
	g, err := l.Graph(t.Context())
	require.NoError(t, err)
	all := slices.Collect(g.Newest(kind))
	slices.Reverse(all)
	return all
}

func count(t *testing.T, l *ledger.Ledger, kind string) int {
	t.Helper()
	return len(nodes(t, l, kind))
}

func titles(t *testing.T, l *ledger.Ledger, kind string) (all []string) {
	t.Helper()
	for _, node := range nodes(t, l, kind) {
		all = append(all, string(node.Status())+" "+node.Title())
	}
	return all
}

func load(t *testing.T, l *ledger.Ledger, agent agents.Reader, transcripts ...string) {
	t.Helper()
	for _, text := range transcripts {
		dir := t.TempDir()
		agenttest.Write(t, dir, "s.jsonl", text)
		report, err := agents.ImportFile(t.Context(), l, agent, filepath.Join(dir, "s.jsonl"))
		require.NoError(t, err)
		require.NoError(t, report.Refusal)
	}
}

func TestWhatThePersonTypedIsAPrompt(t *testing.T) {
	all, shown := told(t, claudecode.Agent{}, `{"type":"user","sessionId":"s","uuid":"1","message":{"content":"<ide_selection>x</ide_selection>\n<ide_opened_file>a</ide_opened_file>round it"}}
{"type":"queue-operation","operation":"enqueue","content":"told twice"}
{"type":"queue-operation","operation":"remove"}
{"type":"attachment","attachment":{"type":"queued_command","prompt":"told twice"}}
{"type":"attachment","attachment":{"type":"queued_command","prompt":[{"type":"text","text":"told once"}]}}
{"type":"queue-operation","operation":"enqueue","content":"taken back"}
{"type":"queue-operation","operation":"popAll","content":"taken back"}
{"type":"cost-state"}
{"type":"user","uuid":"1","message":{"content":"<ide_selection>x</ide_selection>\n<ide_opened_file>a</ide_opened_file>round it"}}
{"type":"user","message":{"content":"<command-name>/goal</command-name><command-args>all tests pass</command-args>"}}
{"type":"user","message":{"content":"<local-command-stdout>Goal set</local-command-stdout>"}}
{"type":"assistant","message":{"id":"m","content":"On it."}}`)
	assert.Equal(t, []string{"prompt round it", "prompt told twice", "prompt told once", "prompt /goal all tests pass", "reply On it.", "end ok On it."}, shown)
	assert.True(t, all[1].Steers && !all[3].Steers)

	l := agenttest.New(t, ledger.Options{})
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":"<ide_opened_file>a</ide_opened_file>\nround it"`)
	hook(t, l, "codex", `"UserPromptSubmit","prompt":"# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nname it\n"`)
	hook(t, l, "opencode", `"chat.message","prompt":"\"call it \\\"x\\\"\""`)
	assert.Equal(t, []string{"InProgress round it", "InProgress name it", `InProgress call it "x"`}, titles(t, l, "task"))
}

func TestAnotherClientIsNotClaudeCode(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":"a","cursor_version":"3"`)
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":"b","timestamp":"2026-01-01T00:00:00Z"`)
	hook(t, l, "claude-code", `"PostToolUse","tool_name":"Bash","tool_result":{}`)
	assert.Zero(t, count(t, l, "run"))
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":"c","timestamp":1,"transcript_path":"/h/.claude/projects/p/s.jsonl"`)
	assert.Equal(t, 1, count(t, l, "run"))
}

// claudeTurn is a prompt, a call, and a reply whose lines lie around the call's result.
func claudeTurn(session string, n int, prompt string) string {
	const lines = `{"type":"user",HEAD,"message":{"content":"PROMPT"}}
{"type":"assistant",HEAD,"message":{"id":"mN","usage":{"input_tokens":1,"cache_read_input_tokens":99,"output_tokens":8},"content":[{"type":"tool_use","id":"tN","name":"Read"}]}}
{"type":"user",HEAD,"message":{"content":[{"type":"tool_result","tool_use_id":"tN"}]}}
{"type":"assistant",HEAD,"message":{"id":"mN","usage":{"input_tokens":1,"cache_read_input_tokens":99,"output_tokens":260},"content":[]}}
`
	head := fmt.Sprintf(`"sessionId":%q,"timestamp":"2026-01-01T00:0%d:00Z"`, session, n)
	return strings.NewReplacer("HEAD", head, "PROMPT", prompt, "N", fmt.Sprint(n)).Replace(lines)
}

func codexTurn(n int, prompt string) string {
	return strings.NewReplacer("PROMPT", prompt, "N", fmt.Sprint(n)).Replace(`{"type":"event_msg","payload":{"type":"task_started","turn_id":"tN"}}
{"type":"event_msg","payload":{"type":"user_message","message":"PROMPT"}}
{"type":"response_item","payload":{"type":"function_call","name":"view_image","call_id":"cN"}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":N00},"last_token_usage":{"input_tokens":100,"cached_input_tokens":99,"output_tokens":260}}}}
{"type":"event_msg","payload":{"type":"task_complete"}}
`)
}

func TestAForkCountsOnce(t *testing.T) {
	meta := func(fields string) string { return `{"type":"session_meta","payload":{` + fields + "}}\n" }
	for agent, pair := range map[agents.Reader][2]string{
		claudecode.Agent{}: {claudeTurn("p", 1, "go") + claudeTurn("p", 2, "yes"), claudeTurn("f", 1, "go") + claudeTurn("f", 3, "yes")},
		codex.Agent{}: {
			meta(`"id":"p"`) + codexTurn(1, "go") + codexTurn(2, "yes"),
			meta(`"id":"f","forked_from_id":"p"`) + meta(`"id":"p"`) + codexTurn(1, "go") + codexTurn(3, "yes"),
		},
	} {
		for first := range pair {
			l := agenttest.New(t, ledger.Options{})
			load(t, l, agent, pair[first], pair[1-first], pair[0], pair[1])
			assert.Equal(t, [4]int{2, 3, 3, 3}, [4]int{count(t, l, "run"), count(t, l, "task"), count(t, l, "model_call"), count(t, l, "tool_call")})
			for _, reply := range nodes(t, l, "model_call") {
				assert.Equal(t, ledger.Usage{InputTokens: 100, OutputTokens: 260, CacheReadTokens: 99}, reply.Usage())
			}
		}
	}
}

func TestAForkThatNamesItsParentLeavesItTheirHistory(t *testing.T) {
	copied := strings.ReplaceAll(claudeTurn("f", 1, "go"), `"sessionId"`, `"forkedFrom":{"sessionId":"p"},"sessionId"`)
	l := agenttest.New(t, ledger.Options{})
	load(t, l, claudecode.Agent{}, copied+claudeTurn("f", 3, "left"), claudeTurn("p", 1, "go")+claudeTurn("p", 2, "right"))
	conversation := map[string]string{}
	for _, task := range nodes(t, l, "task") {
		conversation[task.Title()] = strings.Split(string(task.ID), "_")[1]
	}
	assert.Equal(t, conversation["right"], conversation["go"])
	assert.NotEqual(t, conversation["left"], conversation["go"])
	assert.Equal(t, [2]int{3, 3}, [2]int{count(t, l, "task"), count(t, l, "model_call")})
}

func TestASubagentThatAForkLacksDoesNotEndTheCopy(t *testing.T) {
	const aside = `{"type":"assistant","sessionId":"p","isSidechain":true,"agentId":"scout","message":{"id":"aside","content":"Found it."}}` + "\n"
	l := agenttest.New(t, ledger.Options{})
	load(t, l, claudecode.Agent{}, claudeTurn("f", 1, "go")+claudeTurn("f", 2, "on"), claudeTurn("p", 1, "go")+aside+claudeTurn("p", 2, "on"))
	assert.Equal(t, [2]int{2, 3}, [2]int{count(t, l, "task"), count(t, l, "model_call")})
}

func TestHooksLeaveOutAForksHistoryAndAnImportAddsNoRun(t *testing.T) {
	l, dir := agenttest.New(t, ledger.Options{}), t.TempDir()
	path := fmt.Sprintf(`,"transcript_path":%q`, filepath.Join(dir, "s.jsonl"))
	load(t, l, claudecode.Agent{}, claudeTurn("p", 1, "go"))
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":"differently"`+path)
	own, last, _ := strings.Cut(claudeTurn("s", 2, "differently"), `"t2"}]}}`+"\n")
	own = claudeTurn("s", 1, "go") + own + `"t2"}]}}` + "\n" + `{"type":"attachment","attachment":{"type":"queued_command","prompt":"and quickly"}}` + "\n"
	agenttest.Write(t, dir, "s.jsonl", own)
	hook(t, l, "claude-code", `"Stop"`+path)
	hook(t, l, "claude-code", `"SessionEnd"`+path)
	assert.Equal(t, []string{"Done differently", "Done and quickly"}, titles(t, l, "task")[1:])
	assert.Equal(t, 2, count(t, l, "model_call"))

	load(t, l, claudecode.Agent{}, own+last+`{"type":"assistant","message":{"id":"late","content":"Done."}}`)
	assert.Equal(t, [3]int{2, 3, 3}, [3]int{count(t, l, "run"), count(t, l, "task"), count(t, l, "model_call")})
	assert.EqualValues(t, 260, nodes(t, l, "model_call")[1].Usage().OutputTokens)
}

func TestABackgroundCommandSettlesItsEval(t *testing.T) {
	const ended = `"<task-notification>%s<summary>Background command \"exit code 0\" failed with exit code 2</summary></task-notification>"`
	l := agenttest.New(t, ledger.Options{})
	hook(t, l, "claude-code", `"PostToolUse","tool_name":"Bash","tool_use_id":"t","tool_input":{"command":"go test","run_in_background":true},"tool_response":{"stdout":""}`)
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":`+fmt.Sprintf(ended, "<tool-use-id>unknown</tool-use-id>"))
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":"<agent-notification><status>completed</status></agent-notification>"`)
	assert.Equal(t, []string{"Started go test"}, titles(t, l, "eval"))
	hook(t, l, "claude-code", `"UserPromptSubmit","prompt":`+fmt.Sprintf(ended, "<tool-use-id>t</tool-use-id>"))
	load(t, l, claudecode.Agent{}, `{"type":"assistant","sessionId":"i","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"pytest"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]},"toolUseResult":{"backgroundTaskId":"b1"}}
{"type":"user","message":{"content":`+fmt.Sprintf(ended, "<task-id>b1</task-id>")+"}}")
	assert.Equal(t, []string{"Failed go test", "Failed pytest"}, titles(t, l, "eval"))
	assert.Equal(t, [2]int{0, 2}, [2]int{count(t, l, "task"), count(t, l, "tool_call")})
}

func TestABackgroundCommandsOutputSettlesWhatAPipeHid(t *testing.T) {
	const (
		started = `{"type":"assistant","sessionId":"s","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"pytest | tail"}},` +
			`{"type":"tool_use","id":"r","name":"Read"}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t"}]},"toolUseResult":{"backgroundTaskId":"b1"}}
`
		ended = `{"type":"user","message":{"content":"<task-notification><task-id>b1</task-id><summary>Background command x (exit code 0)</summary>"}}` + "\n"
		read  = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"r"}]},"toolUseResult":`
		file  = `{"file":{"filePath":"/tasks/b1.output","content":"3 passed in 1s","numLines":1,"totalLines":`
	)
	for rest, want := range map[string]string{
		ended + read + file + "1}}}": "Passed",
		ended + read + file + "9}}}": "Started",
		read + file + "1}}}":         "Started",
		read + `{"task":{"task_id":"b1","exitCode":0,"output":"1 failed in 1s"}}}`: "Failed",
	} {
		l := agenttest.New(t, ledger.Options{})
		load(t, l, claudecode.Agent{}, started+rest)
		assert.Equal(t, []string{want + " pytest | tail"}, titles(t, l, "eval"), rest)
	}
}

func TestCodexSubagentsAndOldRollouts(t *testing.T) {
	all, shown := told(t, codex.Agent{}, `{"ordinal":0,"type":"session_meta","payload":{"id":"sub","session_id":"s","parent_thread_id":"s","subagent_history_start_ordinal":2}}
{"ordinal":1,"type":"response_item","payload":{"type":"function_call","name":"spawn_agent","call_id":"a"}}
{"ordinal":2,"type":"event_msg","payload":{"type":"user_message","message":"its brief"}}
{"ordinal":3,"type":"event_msg","payload":{"type":"exec_command_end","call_id":"b","command":"tox","exit_code":0}}
{"ordinal":4,"type":"event_msg","payload":{"type":"task_complete"}}`)
	require.Equal(t, []string{"call ok sub exec_command <tox> exit=0"}, shown)
	assert.Equal(t, "s", all[0].Session)

	all, shown = told(t, codex.Agent{}, `{"id":"s","timestamp":"2025-08-20T10:00:00Z","instructions":null}
{"record_type":"state"}
{"type":"message","role":"user","content":[{"text":"<environment_context><cwd>/p</cwd></environment_context>"}]}
{"type":"message","role":"user","content":[{"text":"test it"}]}
{"type":"function_call","name":"shell","call_id":"a","arguments":"{\"command\":[\"tox\"]}"}
{"type":"function_call_output","call_id":"a","output":"{\"output\":\"ok\",\"metadata\":{\"exit_code\":0}}"}
{"type":"message","id":"m","role":"assistant","content":[{"text":"It passes."}]}`)
	assert.Equal(t, []string{"prompt test it", "call ok shell <tox> exit=0 ok", "reply It passes.", "end ok It passes."}, shown)
	assert.Equal(t, "/p", all[0].Dir)
}

func TestOpenCodeRefusalsAndErrors(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	hook(t, l, "opencode", `"chat.message","prompt":"clean up"`)
	hook(t, l, "opencode", `"tool.execute.error","tool_name":"edit","tool_use_id":"a","tool_input":{"filePath":"a"},"error":"Could not find oldString"`)
	hook(t, l, "opencode", `"tool.execute.error","tool_name":"bash","tool_use_id":"b","tool_input":{"command":"rm -r x"},
		"error":"The user rejected permission to use this specific tool call with the following feedback: keep it"`)
	hook(t, l, "opencode", `"session.idle","agent_id":"sub"`)
	hook(t, l, "opencode", `"session.error","error":{"name":"MessageAbortedError"}`)
	assert.Equal(t, []string{"Rejected keep it"}, titles(t, l, "decision"))
	assert.Equal(t, []string{"Abandoned clean up"}, titles(t, l, "task"))
	assert.Zero(t, count(t, l, "failure"))
}
