package live

import (
	"fmt"
	"path/filepath"
	"strings"
)

// client is how to start one coding agent, and how its model asks for things.
type client struct {
	id string
	// configure points it at the model, after foldlog's set-up.
	configure func(w *world)
	command   func(w *world, prompt string) []string
	// fork goes on from a conversation in a new one. It is nil if the client cannot.
	fork        func(w *world, session, prompt string) []string
	transcripts string // their folder in the home, if they can be imported

	shell func(script string) move
	edit  func(file, before, after string) []move
	mcp   func(tool string, args object) []move
	// delegate starts a subagent, if the client has them, and report is that one's last reply.
	delegate []move
	report   move
}

func installed(pattern string) string {
	found, _ := filepath.Glob(filepath.Join(*clientsDir, "node_modules", pattern))
	return append(found, pattern+" (not installed)")[0]
}

var claudeCode = client{
	id: "claude-code",
	configure: func(w *world) {
		w.env = append(w.env, "ANTHROPIC_BASE_URL="+w.url, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
	},
	command: claudeCommand,
	fork: func(w *world, session, prompt string) []string {
		return append(claudeCommand(w, prompt), "--resume", session, "--fork-session")
	},
	transcripts: ".claude/projects",
	shell:       func(script string) move { return move{tool: "Bash", args: object{"command": script}} },
	edit: func(file, before, after string) []move {
		return []move{{tool: "Read", args: object{"file_path": file}}, {tool: "Edit", args: object{"file_path": file, "old_string": before, "new_string": after}}}
	},
	mcp:      func(tool string, args object) []move { return []move{{tool: "mcp__foldlog__" + tool, args: args}} },
	delegate: []move{{tool: "Agent", args: object{"description": "Tax", "prompt": subagentPrompt, "subagent_type": "general-purpose"}}},
	report:   move{say: "Raised."},
}

func claudeCommand(_ *world, prompt string) []string {
	return []string{
		installed("@anthropic-ai/claude-code-linux-*/claude"), "-p", prompt, "--permission-mode", "acceptEdits",
		"--allowedTools", "Bash,Edit,Read,Agent,mcp__foldlog", "--settings", `{"enabledMcpjsonServers":["foldlog"]}`,
	}
}

const codexConfig = `model = %q
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[feedback]
enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
[projects.%q]
trust_level = "trusted"
`

var codex = client{
	id:          "codex",
	configure:   configureCodex("gpt-5.5"),
	command:     func(w *world, prompt string) []string { return codexCommand(w, prompt) },
	fork:        func(w *world, session, prompt string) []string { return codexCommand(w, "fork", session, prompt) },
	transcripts: ".codex/sessions",
	shell: func(script string) move {
		return move{tool: "exec_command", args: object{"cmd": script, "login": false}}
	},
	edit: func(file, before, after string) []move {
		patch := strings.Join([]string{"*** Begin Patch", "*** Update File: " + file, "@@", "-" + before, "+" + after, "*** End Patch"}, "\n")
		return []move{{tool: "apply_patch", args: patch}}
	},
	mcp: func(tool string, args object) []move {
		return []move{{namespace: "mcp__foldlog", tool: tool, args: args}}
	},
}

// codexScripts is Codex with a model that calls its tools from JavaScript, and can start a subagent.
func codexScripts() client {
	c := codex
	script := func(call move) move {
		name := strings.TrimPrefix(call.namespace+"__"+call.tool, "__")
		return move{tool: "exec", args: "text(await tools." + name + "(" + encode(call.args) + "))"}
	}
	c.configure = configureCodex("gpt-6-sol")
	c.shell = func(text string) move { return script(codex.shell(text)) }
	c.edit = func(file, before, after string) []move { return []move{script(codex.edit(file, before, after)[0])} }
	c.mcp = func(tool string, args object) []move { return []move{script(codex.mcp(tool, args)[0])} }
	c.delegate = []move{{namespace: "collaboration", tool: "spawn_agent", args: object{"task_name": "tax", "message": subagentPrompt}}}
	c.report = move{say: "Raised."}
	return c
}

func configureCodex(model string) func(*world) {
	return func(w *world) {
		w.env = append(w.env, "SCRIPTED_KEY=dummy")
		w.write(filepath.Join(w.home, ".codex/config.toml"), fmt.Sprintf(codexConfig, model, w.url, w.project))
	}
}

// codexCommand skips the step in which a person trusts the hooks, which are the test's own.
func codexCommand(w *world, args ...string) []string {
	return append([]string{installed("@openai/codex-linux-*/vendor/*/bin/codex"), "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", "--add-dir", filepath.Join(w.project, ".git")}, args...)
}

var gemini = client{
	id: "gemini",
	configure: func(w *world) {
		w.env = append(w.env, "GOOGLE_GEMINI_BASE_URL="+w.url, "GEMINI_API_KEY=dummy", "GEMINI_CLI_TRUST_WORKSPACE=true")
		w.write(filepath.Join(w.home, ".gemini/settings.json"), encode(object{
			"security": object{"auth": object{"selectedType": "gemini-api-key"}}, "general": object{"enableAutoUpdate": false},
			"privacy": object{"usageStatisticsEnabled": false}, "telemetry": object{"enabled": false},
		}))
	},
	command: func(_ *world, prompt string) []string {
		return []string{"node", installed("@google/gemini-cli/bundle/gemini.js"), "--approval-mode", "yolo", "-m", "gemini-2.5-flash", "-p", prompt}
	},
	transcripts: ".gemini/tmp",
	shell:       func(script string) move { return move{tool: "run_shell_command", args: object{"command": script}} },
	edit: func(file, before, after string) []move {
		return []move{{tool: "replace", args: object{"file_path": file, "instruction": "change it", "old_string": before, "new_string": after}}}
	},
	mcp:      func(tool string, args object) []move { return []move{{tool: "mcp_foldlog_" + tool, args: args}} },
	delegate: []move{{tool: "invoke_agent", args: object{"agent_name": "generalist", "prompt": subagentPrompt}}},
	report:   move{tool: "complete_task", args: object{"result": object{"response": "Raised."}}},
}

var openCode = client{
	id: "opencode",
	configure: func(w *world) {
		w.env = append(w.env, "npm_config_offline=true") // or it spends a minute on trying to install a library for plugins
		for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"} {
			w.env = append(w.env, "OPENCODE_DISABLE_"+feature+"=1")
		}
		w.write(filepath.Join(w.home, ".config/opencode/opencode.json"), encode(object{
			"model": "scripted/scripted",
			"provider": object{"scripted": object{
				"npm": "@ai-sdk/anthropic", "options": object{"baseURL": w.url + "/v1", "apiKey": "dummy"}, "models": object{"scripted": object{}},
			}},
		}))
	},
	command: func(_ *world, prompt string) []string {
		return append([]string{installed("opencode-linux-*/bin/opencode"), "run"}, strings.Fields(prompt)...) // it would quote an argument with spaces
	},
	shell: func(script string) move {
		return move{tool: "bash", args: object{"command": script, "description": "Run it"}}
	},
	edit: func(file, before, after string) []move {
		return []move{{tool: "read", args: object{"filePath": file}}, {tool: "edit", args: object{"filePath": file, "oldString": before, "newString": after}}}
	},
	mcp:      func(tool string, args object) []move { return []move{{tool: "foldlog_" + tool, args: args}} },
	delegate: []move{{tool: "task", args: object{"description": "Tax", "prompt": subagentPrompt, "subagent_type": "general"}}},
	report:   move{say: "Raised."},
}
