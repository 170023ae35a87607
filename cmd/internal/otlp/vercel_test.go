package otlp_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestARealAgentWithTheRealExporter(t *testing.T) {
	installed := os.Getenv("FOLDLOG_TEST_VERCEL")
	if installed == "" && os.Getenv("CI") == "" {
		t.Skip("FOLDLOG_TEST_VERCEL names no folder with the packages of testdata/vercel/package.json")
	}
	require.DirExists(t, installed)
	r := inRepo(t)
	agent := exec.Command(agenttest.Need(t, "node"), "--input-type=module")
	agent.Dir, agent.Stdin = installed, strings.NewReader(agenttest.Read(t, "testdata", "vercel/agent.mjs"))
	agent.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + r.url}
	out, err := agent.CombinedOutput()
	require.NoError(t, err, "%s", out)
	r.stop()

	assert.Equal(t, "1 runs, 0 open; 2 model calls, 140 in, 18 out; 2 tool calls, 1 failed", r.tally())
	task := r.newest("task")
	assert.Equal(t, "Where are my orders? A7 has shipped.", task.Title()+" "+task.Text("status_reason"))
	assert.Equal(t, "no such order", r.newest("failure").Summary())
}
