package ingest_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/claudecode"
	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/ledger"
)

const shopEvents = 17

func (k *talk) mendTheShop() {
	k.prompt("fix the cart")
	k.bash("go test ./...", "Exit code 1\nFAIL TestTotal")
	k.edit("/home/ada/shop/cart/total.go")
	k.bash("go test ./... | tail -3", "ok")
	k.edit("/home/ada/shop/cart/tax.go")
	k.edit("/home/ada/.claude/plans/cart.md")
	k.bash("go test ./...", "ok")
	k.answer("Fixed. Commit?")
	k.prompt("yes")
	k.bash("git commit -am 'Round the tax' && git push", "Exit code 1\n[main 1a2b3c4] Round the tax\nrejected")
	k.answer("The push failed. Bump the version?")
	k.prompt("yes")
	k.edit("/home/ada/shop/VERSION")
	k.bash("go vet", "")
	k.edit("/home/ada/shop/VERSION")
	k.answer("Done.")
	k.hook("SessionEnd", object{})
}

var shopStory = []string{
	"eval Failed: go test ./...",
	"eval Passed stale: go vet",
	"eval Passed: go test ./...",
	"eval Started stale: go test ./... | tail -3",
	"failure: git commit -am 'Round the tax' && git push failed (exit 1)",
	"failure: go test ./... failed (exit 1)",
	"patch Proposed: Round the tax",
	"patch Proposed: Round the tax > addresses failure: go test ./... failed (exit 1)",
	"patch Proposed: Round the tax > advances task Done: fix the cart",
	"patch Proposed: Round the tax > modifies file: cart/tax.go",
	"patch Proposed: Round the tax > modifies file: cart/total.go",
	"patch Proposed: Round the tax > validated_by eval Passed: go test ./...",
	"patch Proposed: Round the tax > validated_by eval Started stale: go test ./... | tail -3",
	"patch Proposed: Round the tax @ 1a2b3c4",
	"patch Proposed: fix the cart",
	"patch Proposed: fix the cart > advances task Done: yes",
	"patch Proposed: fix the cart > modifies file: VERSION",
	"patch Proposed: fix the cart > validated_by eval Passed stale: go vet",
	"task Done: fix the cart",
	"task Done: yes",
	"task Done: yes",
}

func TestHooksAndImportTellOneStory(t *testing.T) {
	for hooked := range shopEvents + 1 {
		t.Run(fmt.Sprint(hooked, " events hooked"), func(t *testing.T) {
			t.Parallel()
			k := newTalk(t, newAgent(t), claudecode.Agent{}, hooked)
			k.mendTheShop()
			if added := k.load().Events; hooked == shopEvents {
				assert.Zero(t, added)
			}
			// The hooks go by the real clock here, so an imported "yes" may seem to come before the request.
			story := strings.ReplaceAll(strings.Join(k.story(), "\n"), "Proposed: yes", "Proposed: fix the cart")
			assert.Equal(t, shopStory, strings.Split(story, "\n"))
			assert.Equal(t, 13, k.kinds()[fold.KindModelCall])
			require.Len(t, k.runs(), 1)
			assert.Regexp(t, `^(imported: )?3 prompts, 10 tool calls, 2 failures, 2 patches; edited since the last check$`, k.runs()[0])
			assert.Equal(t, "1", agenttest.Git(t, k.ledger.Repo().Dir(), "rev-list", "--count", "--grep=^Run-Id:", "HEAD"))
			assert.Zero(t, k.load().Events)
			assert.NotContains(t, agenttest.Read(t, k.ledger.Repo().Dir(), "state/events.jsonl"), "the whole file")
		})
	}
}

func TestImportOfAGrowingFile(t *testing.T) {
	l, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{})
	require.NoError(t, err)
	k := newTalk(t, l, claudecode.Agent{}, 0)
	k.mendTheShop()
	whole := agenttest.Read(t, filepath.Dir(k.file), "one.jsonl")
	for size := 300; size < len(whole)+97; size += 97 { // mostly in the middle of a line
		require.NoError(t, os.WriteFile(k.file, []byte(whole[:min(size, len(whole))]), 0o666))
		k.load()
		require.Zero(t, k.load().Events)
	}
	assert.Equal(t, shopStory, k.story())
	assert.Equal(t, 10, k.kinds()[fold.KindToolCall])
	assert.NotContains(t, k.runs(), "")
}

func TestImportKeepsTheTranscriptsTimes(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, 0)
	start := k.clock
	k.mendTheShop()
	id := k.load().Runs[0].ID
	run, _ := k.graph().Run(id)
	assert.WithinDuration(t, start.Add(time.Second), run.Started.Time(), 0)
	assert.WithinDuration(t, k.clock, run.Finished.Time(), 0)
}

func TestImportLeavesALiveRunToTheHooks(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, 0)
	k.clock = time.Now().Add(-time.Minute)
	k.prompt("before the hooks were set up")
	k.answer("Yes.")
	k.hooked = always
	k.prompt("after")
	k.bash("ls", "")
	assert.True(t, k.load().Runs[0].Open)
	k.edit("/home/ada/shop/a.go")
	k.answer("Edited.")
	k.hook("SessionEnd", object{})
	assert.Contains(t, k.story(), "patch Proposed: after > advances task Done: after")
	assert.Equal(t, []string{"2 prompts, 2 tool calls, 1 patch; not checked"}, k.runs())
}

func TestResumedInterruptedAndEmpty(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, always)
	k.hook("SessionStart", object{})
	k.hook("SessionEnd", object{})
	assert.Empty(t, k.runs())

	k.prompt("start")
	k.edit("/home/ada/shop/a.go")
	k.prompt("no, the other one")
	k.edit("/home/ada/shop/b.go")
	k.answer("Both.")
	k.hook("SessionEnd", object{})
	k.hook("SessionStart", object{"source": "resume"})
	k.prompt("commit")
	k.bash("cd /tmp/other && go test && git commit -m x", "[main 9999999] x")
	k.bash("git commit -m Both", "[main (root-commit) aaaaaaa] Both")
	k.bash("git commit --amend -m Both", "[main bbbbbbb] Both")
	k.bash("git commit -am Generated", "[detached HEAD ccccccc] Generated")
	k.bash("git log", "[main ddddddd] Not made here")
	k.hook("SessionEnd", object{})
	assert.Len(t, k.runs(), 2)
	assert.ElementsMatch(t, []string{
		"eval Passed: cd /tmp/other && go test && git commit -m x",
		"patch Proposed: start", "patch Proposed: start > advances task Abandoned: start", "patch Proposed: start > modifies file: a.go",
		"patch Proposed: start @ aaaaaaa", "patch Proposed: start @ bbbbbbb",
		"patch Proposed: no, the other one", "patch Proposed: no, the other one > advances task Done: no, the other one", "patch Proposed: no, the other one > modifies file: b.go",
		"patch Proposed: no, the other one @ aaaaaaa", "patch Proposed: no, the other one @ bbbbbbb",
		"patch Proposed: Generated", "patch Proposed: Generated > advances task Abandoned: commit", "patch Proposed: Generated @ ccccccc",
		"task Abandoned: commit", "task Abandoned: start", "task Done: no, the other one",
	}, k.story())
}

func TestASilentConversationIsClosedByTheNext(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, always)
	_, err := k.ledger.At(time.Now().Add(-48*time.Hour)).StartRun(t.Context(), ledger.RunSpec{Task: "not a conversation"})
	require.NoError(t, err)
	for _, age := range []time.Duration{13 * time.Hour, time.Hour} {
		step := steps.Step{Kind: steps.Prompt, Setting: steps.Setting{Session: age.String()}, Text: age.String(), Time: time.Now().Add(-age)}
		require.NoError(t, k.send(steps.Delivery{Step: step}))
	}
	k.hook("SessionStart", object{})
	assert.Equal(t, []string{"", "abandoned: 1 prompt, 0 tool calls", ""}, k.runs())
	assert.Equal(t, []string{"task Abandoned: 13h0m0s", "task InProgress: 1h0m0s"}, k.story())
}

func TestNoUnknownResultIsAPass(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, always)
	for i, payload := range []object{
		{"tool_input": object{"command": "go test", "run_in_background": true}, "tool_response": object{"stdout": ""}},
		{"tool_response": object{"stdout": "", "backgroundTaskId": "b1"}},
		{"tool_response": object{"stdout": "ok", "interrupted": true}},
		{"tool_input": object{"command": "go test && grep -c ok log"}, "tool_response": object{"stdout": ""}},
		{"tool_input": object{"command": "go test; exit 0"}, "tool_response": object{"stdout": "PASS"}},
		{"tool_name": "PowerShell", "tool_input": object{"command": "go test | Out-Host"}, "tool_response": object{"stdout": "PASS"}},
		{},
	} {
		call := object{"tool_use_id": fmt.Sprint(i), "tool_name": "Bash", "tool_input": object{"command": "go test"}}
		maps.Copy(call, payload)
		k.hook("PreToolUse", call)
		k.hook("PostToolUse", call)
	}
	require.Len(t, k.story(), 7)
	for _, line := range k.story() {
		assert.Contains(t, line, "eval Started")
	}
}

func TestCodexResultsComeFromTheRollout(t *testing.T) {
	k := newTalk(t, newAgent(t), codex.Agent{}, always)
	line := func(kind string, payload object) { k.write(object{"type": kind, "payload": payload}) }
	shell := func(id string, code int) {
		line("response_item", object{"type": "function_call", "name": "exec_command", "call_id": id, "arguments": `{"cmd":"cargo test"}`})
		k.hook("PostToolUse", object{"tool_use_id": id, "tool_name": "Bash", "tool_input": object{"command": "cargo test"}, "tool_response": "Exit code: 0\nOutput:\nok"})
		line("response_item", object{"type": "function_call_output", "call_id": id, "output": fmt.Sprintf("Chunk ID: 1\nProcess exited with code %d\nOutput:\nProcess exited with code 0", code)})
	}
	line("session_meta", object{"id": k.session, "cwd": "/home/ada/shop"})
	line("event_msg", object{"type": "task_started", "turn_id": "t1"})
	k.hook("UserPromptSubmit", object{"prompt": "mend it", "turn_id": "t1"})
	line("event_msg", object{"type": "user_message", "message": "mend it"})
	shell("c1", 101)
	k.hook("UserPromptSubmit", object{"prompt": "in lib.rs", "turn_id": "t1"})
	line("event_msg", object{"type": "user_message", "message": "in lib.rs"})
	k.hook("PostToolUse", object{"tool_use_id": "c2", "tool_name": "apply_patch", "tool_input": object{"command": "*** Begin Patch\n*** Update File: src/lib.rs\n+x\n*** End Patch"},
		"tool_response": "Success. Updated the following files:\nM src/lib.rs"})
	shell("c3", 0)
	assert.Contains(t, k.story(), "eval Started: cargo test")
	k.hook("Stop", object{"turn_id": "t1", "last_assistant_message": "Mended."})
	line("event_msg", object{"type": "task_complete", "turn_id": "t1"})
	k.hook("SessionEnd", object{})
	assert.Equal(t, []string{
		"eval Failed: cargo test", "eval Passed: cargo test", "failure: cargo test failed (exit 101)", "patch Proposed: in lib.rs",
		"patch Proposed: in lib.rs > addresses failure: cargo test failed (exit 101)",
		"patch Proposed: in lib.rs > advances task Done: in lib.rs", "patch Proposed: in lib.rs > advances task Done: mend it",
		"patch Proposed: in lib.rs > modifies file: src/lib.rs", "patch Proposed: in lib.rs > validated_by eval Passed: cargo test",
		"task Done: in lib.rs", "task Done: mend it",
	}, k.story())
	assert.Zero(t, k.load().Events)
}

func TestNoPartOfASecretSurvivesTheCut(t *testing.T) {
	token := "ghp_" + "x7Kq2mVb9TzL4wNc8RfY1uHd6JsA3eGp5iXo"
	k := newTalk(t, newAgent(t), claudecode.Agent{}, always)
	for pad := 70; pad < 200; pad += 10 {
		filler := strings.Repeat(".", pad) + " "
		k.prompt(filler + token)
		k.bash("curl "+filler+token+" "+strings.Repeat(filler, 5), "Exit code 1\n"+filler+token+strings.Repeat(" and more", 9000)+" "+token+" "+filler)
	}
	log := agenttest.Read(t, k.ledger.Repo().Dir(), "state/events.jsonl")
	assert.Contains(t, log, "[REDACTED github-pat]")
	assert.NotContains(t, log, token[:8])
	assert.NotContains(t, log, token[len(token)-6:])
}

func TestADeniedRecordCostsNoOther(t *testing.T) {
	k := newTalk(t, newAgent(t), claudecode.Agent{}, 0)
	agenttest.Write(t, k.ledger.Repo().Dir(), layout.Policies, "[[rule]]\naction = 'create_node'\nkind = 'patch'\neffect = 'deny'\nreason = 'frozen'\n")
	_, err := k.ledger.Commit(t.Context(), layout.Policies)
	require.NoError(t, err)
	k.mendTheShop()
	report := k.load()
	assert.ErrorIs(t, report.Refusal, ledger.ErrDenied)
	assert.Equal(t, 5, report.Refused)
	assert.ErrorIs(t, k.deliver("PostToolUse", object{"tool_use_id": "x", "tool_name": "Edit", "tool_input": object{"file_path": "a.go"}, "tool_response": object{}}), ledger.ErrDenied)
	assert.Equal(t, map[string]int{"run": 2, "task": 3, "tool_call": 11, "model_call": 13, "eval": 4, "failure": 2}, k.kinds())
}

func TestPathsAreFromTheProjectsTop(t *testing.T) {
	project := t.TempDir()
	agenttest.Git(t, project, "init")
	agenttest.Git(t, project, "commit", "--allow-empty", "-m", "start")
	agenttest.Git(t, project, "worktree", "add", filepath.Join("trees", "one"))
	agenttest.Write(t, project, "api/go.mod", "")
	k := newTalk(t, newAgent(t), codex.Agent{}, 0)
	for i, c := range [][4]string{
		{"here", filepath.Join(project, "api"), "main.go", "api/main.go"},
		{"here", filepath.Join(project, "trees", "one"), "web/app.js", "web/app.js"},
		{"windows", `c:\src\shop`, `C:\src\shop\cart\tax.cs`, "cart/tax.cs"},
		{"windows", `c:\src\shop`, `cart\total.cs`, "cart/total.cs"},
	} {
		step := steps.Step{Kind: steps.Call, Setting: steps.Setting{Session: c[0], Dir: c[1]}, ID: fmt.Sprint(i), Tool: "Edit", Files: c[2:3], Outcome: steps.Succeeded}
		require.NoError(t, k.send(steps.Delivery{Step: step}))
		assert.Contains(t, strings.Join(k.story(), "\n"), "modifies file: "+c[3])
	}
}

func TestRecordedTranscripts(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"claude-code-2.1.36.jsonl": {"run": 1, "task": 3, "model_call": 14, "tool_call": 13, "failure": 1, "patch": 1, "file": 1, "eval": 1},
		"codex-0.130.jsonl":        {"run": 1, "task": 3, "model_call": 9, "tool_call": 7, "patch": 1, "file": 4},
		"codex-0.147.jsonl":        {"run": 1, "task": 1, "model_call": 1, "tool_call": 2, "failure": 1},
	} {
		k := newTalk(t, newAgent(t), agents.Named(name[:strings.LastIndex(name, "-")]).(agents.Reader), 0)
		k.file = agenttest.Outside(t, "transcripts/"+name)
		report := k.load()
		assert.Equal(t, want, report.Added, name)
		assert.Equal(t, k.graph().Events(), report.Events, name)
		assert.Empty(t, report.Unknown, name)
		assert.Zero(t, k.load().Events, name)
	}
}
