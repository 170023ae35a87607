package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func try(t *testing.T, args ...string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	cmd := command(t, args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	require.NoError(t, cmd.Start())
	_ = cmd.Wait()
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// foldlog runs a command that must succeed without a warning.
func foldlog(t *testing.T, args ...string) string {
	stdout, stderr, code := try(t, args...)
	require.Zero(t, code, stderr)
	require.Empty(t, stderr)
	return stdout
}

func outside(t *testing.T, name string) string {
	return agenttest.Read(t, agenttest.Outside(t, ""), name)
}

func TestRealAgent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(agenttest.Outside(t, "real-agent"))))
	agenttest.Git(t, dir, "init")
	assert.JSONEq(t, outside(t, "real-agent.graph.json"), foldlog(t, "-C", dir, "graph"))

	story := foldlog(t, "-C", dir, "lineage", "patch_run_day173_20260820T220908Z_1")
	assert.Contains(t, story, "in run run_day173_20260820T220908Z")
	assert.Contains(t, story, "followed by failure failure_run_day173_20260820T220908Z_1")
	assert.Contains(t, story, "Fix loop made no progress")
	hub := foldlog(t, "-C", dir, "lineage", "goal_self_improvement")
	assert.Contains(t, hub, "291 patches (257 Promoted, 34 Rejected)")
	assert.Less(t, max(strings.Count(story, "\n"), strings.Count(hub, "\n")), 50, "each fits on a screen")

	agenttest.Git(t, dir, "add", ".")
	agenttest.Git(t, dir, "commit", "-m", "the agent")
	foldlog(t, "-C", dir, "run", "start", "--task", "one more", "--goal", "goal_self_improvement")
	foldlog(t, "-C", dir, "record", "observation", "--title", "it works")
	foldlog(t, "-C", dir, "run", "finish", "--outcome", "done")
	restored := filepath.Join(t.TempDir(), "restored")
	foldlog(t, "restore", dir, restored)
	assert.True(t, foldlog(t, "-C", dir, "graph") == foldlog(t, "-C", restored, "graph"), "the graphs differ")
	foldlog(t, "check", dir)
	foldlog(t, "check", restored)
}

func TestVectors(t *testing.T) {
	t.Parallel()
	logs, err := filepath.Glob(filepath.Join(agenttest.Outside(t, "vectors"), "*.jsonl"))
	require.NoError(t, err)
	require.NotEmpty(t, logs)
	for _, log := range logs {
		graph, stderr, code := try(t, "graph", "--log", log)
		require.Zero(t, code, stderr)
		assert.JSONEq(t, outside(t, "vectors/"+strings.TrimSuffix(filepath.Base(log), "jsonl")+"graph.json"), graph, log)
	}
}

func TestLineageBeginsWithTheReferences(t *testing.T) {
	t.Parallel()
	log := agenttest.Outside(t, "vectors/every-helper.jsonl")
	want, got := outside(t, "vectors/every-helper.patch_stream.md"), foldlog(t, "lineage", "patch_stream", "--markdown", "--log", log)
	assert.Equal(t, want, got[:min(len(want), len(got))])

	want, got = outside(t, "vectors/every-helper.patch_stream.json"), foldlog(t, "lineage", "patch_stream", "--json", "--log", log)
	for _, key := range []string{"root", "incoming", "outgoing", "related_nodes"} {
		assert.JSONEq(t, gjson.Get(want, key).Raw, gjson.Get(got, key).Raw, key)
	}
	for _, key := range []string{"origin.event_id", "origin.ts_ms", "origin.actor", "origin.run_id", "history", "why"} {
		assert.True(t, gjson.Get(got, key).Exists(), key)
	}
}

func TestReadingDamagedLogs(t *testing.T) {
	t.Parallel()
	dir := agenttest.Outside(t, "damaged")
	clean := foldlog(t, "graph", "--log", filepath.Join(dir, "clean.jsonl"))
	for name, want := range map[string]struct {
		clean       bool
		nodes, code int
		stderr      string
	}{
		"crlf": {clean: true}, "bom": {clean: true}, "blank-lines": {clean: true},
		"no-final-newline": {clean: true}, "spaced-and-reordered": {clean: true},
		"torn-line":         {clean: true, stderr: "warning: .*torn line"},
		"nul-tail":          {clean: true, stderr: "warning: .*NUL"},
		"half-pair":         {nodes: 2, stderr: "warning: .*unfinished pair"},
		"torn-pair":         {nodes: 2, stderr: "warning: .*unfinished pair"},
		"lone-surrogate":    {nodes: 3},
		"repeated-block":    {nodes: 3, stderr: "warning: .*repeat"},
		"nul-in-the-middle": {code: 6, stderr: "line 5: NUL"},
		"fused-lines":       {code: 6, stderr: "line 5: a torn event and a whole one fused"},
		"conflict-markers":  {code: 6, stderr: "line 5: a git conflict marker"},
		"newer-schema":      {code: 6, stderr: "line 5: .*newer version"},
	} {
		t.Run(name, func(t *testing.T) {
			graph, stderr, code := try(t, "graph", "--log", filepath.Join(dir, name+".jsonl"))
			assert.Equal(t, want.code, code)
			assert.Regexp(t, want.stderr, stderr)
			assert.Equal(t, want.stderr == "", stderr == "", stderr)
			switch {
			case want.clean:
				assert.JSONEq(t, clean, graph)
			case want.code != 0:
				assert.Empty(t, graph)
			default:
				assert.Len(t, gjson.Get(graph, "nodes").Map(), want.nodes)
				assert.Equal(t, name == "lone-surrogate", strings.Contains(fmt.Sprint(gjson.Parse(graph).Value()), "\ufffd"))
			}
		})
	}
}
