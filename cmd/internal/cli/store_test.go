package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
	"github.com/foldlog/foldlog/ledger"
)

// TestStoreScripts runs the files in testdata/store. $URL is an empty database, and $PASSWORD is in it.
func TestStoreScripts(t *testing.T) {
	t.Parallel()
	agenttest.Need(t, "git")
	server := pgtest.New(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "store"),
		Setup: func(env *testscript.Env) error {
			url, err := server.NewDatabase(t.Context())
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Vars = append(env.Vars, agenttest.GitEnv...)
			env.Setenv("URL", url)
			env.Setenv("PASSWORD", server.Password)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": jsonHas, "capture": capture},
	})
}

func TestALiveStore(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	dir := agenttest.New(t, ledger.Options{}).Repo().Dir()
	home := "HOME=" + t.TempDir()
	on := []string{"-C", dir, "--store", server.Database(t)}
	foldlog := func(stdin string, args ...string) string {
		cmd := command(t, append(args, on...)...)
		cmd.Env, cmd.Stdin = append(cmd.Env, home, "XDG_CACHE_HOME="), strings.NewReader(stdin)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	foldlog("", "record", "goal", "--id", "before", "--title", "G")
	follower := start(t, append(on, "events", "--follow", "--kind", "goal.created")...)
	assert.Contains(t, follower.line(t), `"before"`)

	server.Stop()
	assert.Contains(t, foldlog(`{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"hello"}`, "hook", "claude-code"),
		"did not answer for 5s", "a hook gives up soon, and exits 0")
	require.NoError(t, server.Start())
	assert.Contains(t, foldlog("", "status"), "hooks met trouble")

	foldlog("", "record", "goal", "--id", "after", "--title", "G")
	assert.Contains(t, follower.line(t), `"after"`, "a follower outlasts the restart")
	follower.interrupt(t)
}
