package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/internal/pgtest"
)

// firstRelease returns the folder with the command of the first release, which .ci/upgrade builds from this repository's history.
func firstRelease(t *testing.T) string {
	bin := os.Getenv("FOLDLOG_TEST_FIRST_RELEASE")
	if bin == "" {
		t.Skip("only .ci/upgrade builds the first release")
	}
	return bin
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
		dir := checkOut(t, filepath.Join(version, "agent"))
		old := asker(t, program, "-C", dir)
		assert.JSONEq(t, agenttest.Read(t, version, "answers/graph.json"), old("graph").Raw)
		old("facts list")
		if strings.Contains(agenttest.Read(t, dir, ".agent/policies.toml"), "effects") {
			out, err := exec.Command(program, "-C", dir, "remember", "Unchecked").CombinedOutput()
			require.Error(t, err, "it wrote under rules that it does not know")
			assert.Contains(t, string(out), `unknown key "ratchet.effects"`)
			agenttest.Git(t, dir, "rm", ".agent/policies.toml")
			agenttest.Git(t, dir, "commit", "-m", "no rules")
		}
		goesOnRecording(old)
		agenttest.Conforms(t, dir)
	}
}
