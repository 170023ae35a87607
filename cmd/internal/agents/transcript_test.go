package agents_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/cmd/internal/edits"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/remedy"
)

func show(s steps.Step) string {
	parts := []string{[]string{"", "start", "prompt", "reply", "call", "end", "exit"}[s.Kind], []string{"", "ok", "failed", "interrupted", "refused"}[s.Outcome], s.Subagent}
	if s.Kind == steps.Call {
		parts = append(parts, s.ID, s.Tool, "<"+s.Input+">", strings.Join(s.Files, "+"))
	}
	if s.Exit != nil {
		parts = append(parts, fmt.Sprint("exit=", *s.Exit))
	}
	return strings.Join(strings.Fields(strings.Join(append(parts, s.Text), " ")), " ")
}

func read(agent agents.Reader, text string) (told []string, tally agents.Tally, err error) {
	tally, err = agents.Read(agent, strings.NewReader(text), steps.Setting{}, func(s steps.Step) error {
		told = append(told, show(s))
		return nil
	})
	return told, tally, err
}

const claudeLines = `{"type":"summary","summary":"earlier"}
{"type":"user","sessionId":"s","isMeta":true,"message":{"content":"Caveat"}}
{"type":"user","message":{"content":"<command-name>/model</command-name>"}}
{"type":"user","message":{"content":"<local-command-stdout>Set</local-command-stdout>"}}
{"type":"user","isCompactSummary":true,"message":{"content":"This session is being continued"}}
{"type":"user","message":{"content":[{"type":"text","text":"<ide_opened_file>a.go</ide_opened_file>"},{"type":"image"},{"type":"text","text":"look"}]}}
{"type":"assistant","message":{"id":"m1","content":[{"type":"text","text":"Reading."}]}}
{"type":"assistant","message":{"id":"m1","content":[{"type":"tool_use","id":"a","name":"Read","input":{"file_path":"/p/.env"}},{"type":"tool_use","id":"b","name":"Edit","input":{"file_path":"/p/a.go","old_string":"x"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"b","is_error":true,"content":"<tool_use_error>No match</tool_use_error>"}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"private"}]}]},"toolUseResult":{"file":{"numLines":2}}}
{"type":"hologram"}
{"type":"assistant","message":{"id":"m2","content":[{"type":"tool_use","id":"c","name":"Bash","input":{"command":"rm -r x"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":"The user doesn't want to proceed. To tell you how to proceed, the user said:\nkeep it\n\nNote: The user's next message may contain a correction."}]}}
{"type":"user","message":{"content":[{"type":"text","text":"[Request interrupted by user for tool use]"}]}}
{"type":"user","message":{"content":"<command-message>review</command-message>\n<command-name>/review</command-name>\n<command-args>12</command-args>"}}
{"type":"assistant","message":{"id":"m3","content":[{"type":"text","text":"Fine."}]}}
{"type":"user","message":{"content":"again"}}
{"type":"assistant","isApiErrorMessage":true,"message":{"model":"<synthetic>","content":[{"type":"text","text":"API Error"}]}}
`

var claudeSteps = []string{
	"prompt look", "reply Reading.", "call failed b Edit </p/a.go> /p/a.go No match", "call ok a Read </p/.env> 2 lines",
	"reply", "call refused c Bash <rm -r x> keep it", "end interrupted",
	"prompt /review 12", "reply Fine.", "end ok Fine.", "prompt again", "end failed API Error",
}

const codexLines = `{"type":"session_meta","payload":{"id":"s","cwd":"/p"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"<environment_context>"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"go"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"UserMessage","content":[{"type":"text","text":"go"}]}}}
{"type":"response_item","payload":{"type":"function_call","name":"shell","call_id":"a","arguments":"{\"command\":[\"echo\",\"a | b\"]}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"a","output":"{\"output\":\"said\",\"metadata\":{\"exit_code\":0}}"}}
{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"b","arguments":"{\"cmd\":\"make\"}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"b","output":"Wall time: 1\nProcess running with session ID 7\nOutput:\nProcess exited with code 0"}}
{"type":"response_item","payload":{"type":"function_call","name":"write_stdin","call_id":"c","arguments":"{\"session_id\":7}"}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"Wall time: 1\nProcess exited with code 2\nOutput:\nStop."}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"exec","call_id":"d","input":"await tools.exec_command({cmd:\"pytest\"})"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"e","command":["/bin/zsh","-lc","pytest"],"status":"completed","exit_code":1,"aggregated_output":"\u001b[31mF\u001b[0m"}}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"FileChange","id":"f","status":"completed","changes":{"/p/a.py":{"type":"update","move_path":"/p/b.py"}}}}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"FileChange","id":"g","status":"declined","changes":{"/p/c.py":{}}}}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"McpToolCall","id":"h","server":"db","tool":"ask","arguments":{"q":1},"status":"completed","result":{"isError":true,"content":[{"text":"no"}]}}}}
{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"d","output":[{"text":"Script completed\nOutput:\n"},{"text":"F"}]}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":5}}}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":5}}}}
{"type":"event_msg","payload":{"type":"hologram"}}
{"type":"response_item","payload":{"type":"function_call","name":"exec_command","call_id":"i","arguments":"{\"cmd\":\"tox\"}"}}
{"type":"event_msg","payload":{"type":"turn_aborted"}}
`

func TestClaudeCode(t *testing.T) {
	told, tally, err := read(claudecode.Agent{}, claudeLines)
	require.NoError(t, err)
	assert.Equal(t, claudeSteps, told)
	assert.Equal(t, agents.Tally{Lines: 18, Unknown: map[string]int{"hologram": 1}}, tally)
}

func TestCodex(t *testing.T) {
	told, tally, err := read(codex.Agent{}, codexLines)
	require.NoError(t, err)
	assert.Equal(t, []string{
		"prompt go", "call ok a shell <echo 'a | b'> exit=0 said",
		"call failed b exec_command <make> exit=2 Process exited with code 0 Stop.", "call ok c write_stdin <session_id=7> Stop.",
		"call failed e exec_command <pytest> exit=1 F", "call ok f apply_patch </p/a.py, /p/b.py> /p/a.py+/p/b.py", "call refused g apply_patch </p/c.py> /p/c.py",
		"call failed h mcp__db__ask <q=1> no", "reply", "call i exec_command <tox>", "end interrupted",
	}, told)
	assert.Equal(t, map[string]int{"event_msg/hologram": 1}, tally.Unknown)
}

func TestFormsOfOneFile(t *testing.T) {
	packed := string(zstd.EncodeTo(nil, []byte(claudeLines)))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(claudeLines)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"zstd": packed, "UTF-16": wide, "Windows": "\ufeff" + strings.ReplaceAll(claudeLines, "\n", "\r\n\r\n"), "no last newline": strings.TrimSpace(claudeLines),
		"a long line": `{"type":"progress","data":"` + strings.Repeat("x", 1<<20) + "\"}\n" + claudeLines,
	} {
		told, tally, err := read(claudecode.Agent{}, text)
		require.NoError(t, err, name)
		assert.Equal(t, claudeSteps, told, name)
		assert.Zero(t, tally.Unreadable, name)
	}

	told, tally, err := read(claudecode.Agent{}, "\n{\"type\":\"user\",\"mess\n"+strings.Repeat(`{"a":`, 1<<20)+"\n[1]\n"+claudeLines)
	require.NoError(t, err)
	assert.Equal(t, claudeSteps, told)
	assert.Equal(t, [2]int{3, 2}, [2]int{tally.Unreadable, tally.FirstUnreadable})

	_, _, err = read(claudecode.Agent{}, packed[:len(packed)-9])
	assert.ErrorContains(t, err, "reading stopped")
}

func TestWrongFiles(t *testing.T) {
	_, headless, _ := strings.Cut(codexLines, "\n")
	for _, c := range [][3]string{
		{"codex", claudeLines, "run `foldlog import claude-code FILE`"}, {"claude-code", codexLines, "run `foldlog import codex FILE`"},
		{"codex", "plain words\n", "no line of it"}, {"codex", headless, "no line names its session"},
	} {
		_, _, err := read(agents.Named(c[0]).(agents.Reader), c[1])
		assert.ErrorIs(t, err, eventlog.ErrInvalid)
		assert.Contains(t, remedy.Explain(err), c[2])
	}
}

func TestSubagentsAreWovenInByTime(t *testing.T) {
	dir := t.TempDir()
	line := func(second int, more, text string) string {
		return fmt.Sprintf(`{"sessionId":"s","timestamp":"2026-01-01T00:00:0%dZ",%s,"message":{"id":"%d","content":%q}}`+"\n", second, more, second, text)
	}
	const aside = `"isSidechain":true,"agentId":"scout","type":`
	agenttest.Write(t, dir, "s.jsonl", line(1, `"type":"user"`, "first")+line(5, `"type":"user"`, "second"))
	agenttest.Write(t, dir, "s/subagents/agent-scout.jsonl", line(2, aside+`"user"`, "its brief")+line(3, aside+`"assistant"`, "early")+line(7, aside+`"assistant"`, "late"))
	var told []string
	_, err := agents.ReadFile(claudecode.Agent{}, filepath.Join(dir, "s.jsonl"), func(s steps.Step) error {
		told = append(told, show(s))
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"prompt first", "reply scout early", "prompt second", "reply scout late"}, told)
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(claudeLines))
	f.Add([]byte(codexLines))
	f.Add([]byte(geminiLines))
	f.Add([]byte(`{"hook_event_name":"PostToolUse","session_id":"s","tool_name":"Bash","tool_input":{"command":["sh","-c","x"]},"tool_response":{"stdout":""}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		check := func(s steps.Step) error {
			assert.NotEmpty(t, s.Session)
			assert.Less(t, len(s.Text), 33<<10)
			if s.Exit != nil && s.Outcome == steps.Succeeded {
				assert.Zero(t, *s.Exit)
			}
			return nil
		}
		for _, agent := range agents.All {
			if reader, reads := agent.(agents.Reader); reads {
				_, _ = agents.Read(reader, bytes.NewReader(data), steps.Setting{}, check)
			}
			if d, err := agents.Receive(agent, bytes.NewReader(data)); err == nil && d.Kind != 0 {
				_ = check(d.Step)
			}
		}
	})
}

func TestEditsAsEachAgentStatesThem(t *testing.T) {
	const edit = `{"type":"tool_use","id":"%s","name":"Edit","input":{"file_path":"a.go","old_string":"x := 1","new_string":"x := 2"}}`
	claude := fmt.Sprintf(`{"type":"assistant","sessionId":"s","message":{"id":"m","content":[{"type":"text","text":"Two it is."},`+edit+`]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"a"}]},"toolUseResult":{"structuredPatch":[{"oldStart":4,"newStart":4,"lines":[" {","-x := 1 // one","+x := 2 // one"]}]}}
{"type":"progress","data":{"type":"agent_progress","agentId":"scout","message":{"type":"assistant","message":{"id":"n","content":[`+edit+`]}}}}
{"type":"progress","data":{"type":"agent_progress","agentId":"scout","message":{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"b"}]}}}}`, "a", "b")
	const rollout = `{"type":"session_meta","payload":{"id":"s"}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"text":"Renaming."}]}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"apply_patch","call_id":"a","input":"*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n-  old\n+  new\n*** Add File: c.py\n+pass\n*** End Patch"}}
{"type":"event_msg","payload":{"type":"patch_apply_end","call_id":"b","success":true,"changes":{"d.py":{"type":"update","unified_diff":"@@ -2 +2 @@\n-a\n+b\n"}}}}`
	var told []string
	for _, c := range [][2]string{{"claude-code", claude}, {"codex", rollout}} {
		_, err := agents.Read(agents.Named(c[0]).(agents.Reader), strings.NewReader(c[1]), steps.Setting{}, func(s steps.Step) error {
			for _, e := range s.Edits {
				_, hunks, _ := strings.Cut(edits.Format([]edits.Edit{e}), "\n@@")
				told = append(told, strings.Join(strings.Fields(fmt.Sprint(s.Subagent, " ", s.Said, " ", e.Path, " ", e.Kind, hunks)), " "))
			}
			return nil
		})
		require.NoError(t, err)
	}
	assert.Equal(t, []string{
		"Two it is. a.go -4,2 +4,2 @@ { -x := 1 // one +x := 2 // one", "scout a.go fragment -0,1 +0,1 @@ -x := 1 +x := 2",
		"Renaming. d.py -2,1 +2,1 @@ -a +b", "Renaming. b.py -0,1 +0,1 @@ - old + new", "Renaming. c.py -0,0 +0,1 @@ +pass",
	}, told)
}
