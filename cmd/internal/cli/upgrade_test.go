package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
)

// firstRelease returns the folder with the command of the first release, which .ci/upgrade builds from this repository's history.
func firstRelease(t *testing.T) string {
	bin := os.Getenv("FOLDLOG_TEST_FIRST_RELEASE")
	if bin == "" {
		t.Skip("only .ci/upgrade builds the first release")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	return bin
}

// asker returns what runs one version of the command with --json, after some flags.
func asker(t *testing.T, program string, flags ...string) func(line string) gjson.Result {
	return func(line string) gjson.Result {
		t.Helper()
		cmd, stderr := exec.Command(program, append(append([]string{"--json"}, flags...), strings.Fields(line)...)...), new(bytes.Buffer)
		cmd.Stderr = stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s %s: %s", program, line, stderr)
		return gjson.ParseBytes(out)
	}
}

func TestUpgradeOfARepoAndAStore(t *testing.T) {
	bin, v1, work := firstRelease(t), filepath.Join(agenttest.Root(), "fixtures", "v1"), t.TempDir()
	record := exec.Command(agenttest.Need(t, "bash"), filepath.Join(v1, "record.sh"))
	record.Dir, record.Env = work, append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := record.CombinedOutput()
	require.NoError(t, err, "%s", out)
	dir, url := filepath.Join(work, "agent"), pgtest.New(t).Database(t)
	old := filepath.Join(bin, "foldlog")
	asker(t, old, "-C", dir, "--store", url)("store load")
	asker(t, old, "-C", dir, "--store", url)("remember Stored-by-a-worker")

	// The old version asks first, so today's also meets its caches.
	for _, flags := range [][]string{{"-C", dir}, {"-C", dir, "--store", url}} {
		for question := range strings.Lines(agenttest.Read(t, v1, "questions.txt")) {
			if len(flags) == 2 || question != "check\n" {
				keeps(t, question, asker(t, old, flags...)(question), asker(t, "foldlog", flags...)(question), question == "graph\n")
			}
		}
	}

	worker, here := asker(t, "foldlog", "-C", dir, "--store", url), asker(t, "foldlog", "-C", dir)
	worker("record observation --id upgraded --title Upgraded")
	worker("run finish --outcome done")
	worker("store publish")
	here("run start --task More")
	here("record failure --title Again")
	here("run finish --outcome done")
	assert.Equal(t, "Upgraded", here("show upgraded").Get("props.title").Str)
	assert.Equal(t, "Stored-by-a-worker", here("recall worker").Get("0.text").Str)
	agenttest.Conforms(t, dir)
}

func TestUpgradeLeavesTheFirstReleaseAbleToReadAndWrite(t *testing.T) {
	program := filepath.Join(firstRelease(t), "foldlog")
	for _, version := range storedVersions(t) {
		dir := checkOut(t, version)
		old := asker(t, program, "-C", dir)
		assert.JSONEq(t, agenttest.Read(t, version, "answers/graph.json"), old("graph").Raw)
		old("facts list")
		old("record observation --title Downgraded")
		old("run finish --outcome done")
		agenttest.Conforms(t, dir)
	}
}
