package agents_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/agents/codex"
	"github.com/foldlog/foldlog/cmd/internal/agents/internal/settings"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/project"
)

const (
	claudeHooks, claudeServer = ".claude/settings.local.json", ".mcp.json"
	codexHooks, codexServer   = ".codex/hooks.json", ".codex/config.toml"
)

// register sets up all agents, or with no command removes them, and returns the project's files.
func register(t *testing.T, dir string, command ...string) map[string]string {
	t.Helper()
	for _, agent := range agents.All {
		changes, err := agents.Plan(agent, dir, settings.Wanted{Command: command})
		require.NoError(t, err)
		for _, change := range changes {
			require.NoError(t, change.Apply())
		}
	}
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = agenttest.Read(t, dir, name)
		}
		return err
	}))
	return files
}

func TestRemoveLeavesEveryByteAsItWas(t *testing.T) {
	const theirs = `{"hooks":[{"type":"command","command":"echo foldlog hook codex"}]}`
	for name, files := range map[string]map[string]string{
		"nothing": {},
		"indented": {
			claudeHooks:  "{\n    \"z\": 1.50,\n    \"permissions\": {\n        \"allow\": [\n            \"Bash(a && b <c>)\"\n        ]\n    }\n}\n",
			claudeServer: "{\n\t\"mcpServers\": {\n\t\t\"db\": {}\n\t}\n}",
			codexServer:  "# mine\nmodel = \"m\" # why\n\n[mcp_servers.db]\ncommand = \"db\"\n",
		},
		"by hand": {
			claudeHooks: "{ \"env\": {\"A\": \"é\"},\n  \"hooks\": { \"Stop\": [" + theirs + "], \"a.b\": [] } }\n",
			codexHooks:  `{"hooks":{"PostToolUse":[` + theirs + `]}}`,
		},
		"comments": {
			".gemini/settings.json": "// {mine}\n{\n  /* \"hooks\": é */\n  \"mcpServers\": {\n    \"db\": {\"url\": \"http://db\"} // local\n  } // last\n}\n// end\n",
		},
		"mixed":   {claudeHooks: "{\r\n  \"model\": \"m\"\n}\r\n", codexServer: "a = 1\r\nb = 2\n"},
		"Windows": {claudeHooks: "\ufeff{\r\n  \"model\": \"m\"\r\n}\r\n", codexServer: "model = 'm'\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for path, text := range files {
				agenttest.Write(t, dir, path, text)
			}
			first := register(t, dir, "foldlog")
			assert.Equal(t, 7, strings.Count(first[claudeHooks], `"foldlog hook claude-code"`))
			assert.Equal(t, 5, strings.Count(first[codexHooks], `"foldlog hook codex"`))
			assert.Equal(t, 5, strings.Count(first[".gemini/settings.json"], `"foldlog hook gemini"`))
			assert.Equal(t, "mcp", gjson.Get(first[claudeServer], "mcpServers.foldlog.args.0").Str)
			assert.Contains(t, first[codexServer], "[mcp_servers.foldlog]")
			assert.Equal(t, first, register(t, dir, "foldlog"))

			moved := register(t, dir, "/opt/my tools/foldlog", "-C", "/srv/it's $here")
			assert.Equal(t, 5, strings.Count(moved[codexHooks], `"'/opt/my tools/foldlog' -C \"/srv/it's \\$here\" hook codex"`))
			assert.Equal(t, first, register(t, dir, "foldlog"))
			assert.Equal(t, files, register(t, dir))
		})
	}
}

func TestWhatUsersAddedToOurEntriesStays(t *testing.T) {
	dir := t.TempDir()
	agenttest.Write(t, dir, codexHooks, `{"hooks":{"Stop":[{"hooks":[{"command":"foldlog hook codex"},{"command":"/old/foldlog hook codex","timeout":99},{"command":"say done"}]}]}}`)
	agenttest.Write(t, dir, codexServer, "[mcp_servers.foldlog]\ncommand = '/old/foldlog'\nenv_vars = [\n  'MINE',\n]\nenabled = true\n[mcp_servers.foldlog.env]\nA = 'b'\n\n# next\n[tui]\nx = 1\n")
	agenttest.Write(t, dir, claudeServer, `{"mcpServers":{"foldlog":{"command":"/old/foldlog","env":{"A":"b"}}}}`)
	files := register(t, dir, "foldlog")
	assert.Equal(t, `[{"command":"foldlog hook codex","timeout":99},{"command":"say done"}]`, gjson.Get(files[codexHooks], "hooks.Stop.0.hooks").Raw)
	assert.Contains(t, files[codexServer], "command = 'foldlog'\nargs = ['mcp']\nenv_vars = ['MINE', 'FOLDLOG_STORE', ")
	assert.Contains(t, files[codexServer], "']\nenabled = true\n[mcp_servers.foldlog.env]\nA = 'b'\n")
	assert.JSONEq(t, `{"mcpServers":{"foldlog":{"command":"foldlog","args":["mcp"],"env":{"A":"b"}}}}`, files[claudeServer])
	assert.Equal(t, map[string]string{codexHooks: `{"hooks":{"Stop":[{"hooks":[{"command":"say done"}]}]}}`, codexServer: "\n# next\n[tui]\nx = 1\n"}, register(t, dir))
}

func TestSettingsThatCannotBeEditedSafely(t *testing.T) {
	for _, c := range []struct {
		path, text, message string
		kind                error
	}{
		{claudeHooks, "{\n// why\n}", "on line 2", eventlog.ErrInvalid},
		{claudeHooks, "[]", "a JSON object", eventlog.ErrInvalid},
		{claudeHooks, "null", "a JSON object", eventlog.ErrInvalid},
		{claudeHooks, `{"hooks":{},"hooks":{}}`, "hooks", eventlog.ErrInvalid},
		{claudeHooks, `{"hooks":[]}`, "hooks should be an object", eventlog.ErrInvalid},
		{codexHooks, `{"hooks":{"Stop":{}}}`, "hooks.Stop should be a list", eventlog.ErrInvalid},
		{claudeServer, `{"mcpServers":{"foldlog":{"command":"other"}}}`, "another program", eventlog.ErrExists},
		{codexServer, "a = 1\nb = \n", "on line 2", eventlog.ErrInvalid},
		{codexServer, "mcp_servers = { db = { command = 'db' } }\n", "a table of its own", eventlog.ErrConflict},
	} {
		dir, agent := t.TempDir(), agents.Named("claude-code")
		agenttest.Write(t, dir, c.path, c.text)
		if strings.HasPrefix(c.path, ".codex") {
			agent = codex.Agent{}
		}
		_, err := agents.Plan(agent, dir, settings.Wanted{Command: []string{"foldlog"}})
		assert.ErrorIs(t, err, c.kind, c.text)
		assert.ErrorContains(t, err, c.message)
		assert.ErrorContains(t, err, filepath.Base(c.path))
	}
}

func TestALinkStaysALinkAndPrivateStaysPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("links and modes work otherwise here")
	}
	dir, target := t.TempDir(), filepath.Join(t.TempDir(), "servers.json")
	require.NoError(t, os.WriteFile(target, []byte("{}\n"), 0o600))
	require.NoError(t, os.Symlink(target, filepath.Join(dir, claudeServer)))
	register(t, dir, "foldlog")
	assert.Contains(t, agenttest.Read(t, filepath.Dir(target), "servers.json"), "foldlog")
	info, err := os.Stat(target)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
	assert.Equal(t, map[string]string{claudeServer: "{}\n"}, register(t, dir))
}

func TestExcludeInAFolderOfAWorktree(t *testing.T) {
	top := t.TempDir()
	agenttest.Git(t, top, "init")
	agenttest.Git(t, top, "commit", "--allow-empty", "-m", "start")
	tree := filepath.Join(t.TempDir(), "tree")
	agenttest.Git(t, top, "worktree", "add", tree)
	agenttest.Write(t, tree, "app [1]/.foldlog/AGENT.md", "")
	for range 2 {
		hidden, err := project.Exclude(t.Context(), filepath.Join(tree, "app [1]"), ".foldlog/")
		require.NoError(t, err)
		assert.True(t, hidden)
	}
	assert.Empty(t, agenttest.Git(t, tree, "status", "--porcelain"))
	assert.Equal(t, 1, strings.Count(agenttest.Read(t, top, ".git/info/exclude"), ".foldlog"))
}

func TestTroubleIsBoundedAndForgotten(t *testing.T) {
	file := agents.TroubleFile(t.TempDir())
	require.NoError(t, os.WriteFile(file, []byte(`{"ts_ms":1,"message":"long ago"}`+"\ntorn\n"), 0o600))
	assert.Empty(t, agents.RecentTrouble(file))
	for range 300 {
		require.NoError(t, agents.NoteTrouble(file, "codex Stop", strings.Repeat("x", 9000)))
	}
	require.NoError(t, agents.NoteTrouble(file, "codex Stop", "with ghp_"+"x7Kq2mVb9TzL4wNc8RfY1uHd6JsA3eGp5iXo"))
	recent := agents.RecentTrouble(file)
	assert.Less(t, len(recent), 130)
	assert.Equal(t, "with [REDACTED github-pat]", recent[len(recent)-1].Message)
}
