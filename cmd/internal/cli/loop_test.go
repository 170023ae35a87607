package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

// standIn plays the model and the judge. It notes each call, and kills its caller at the one that $KILL_AT counts.
const standIn = `#!/bin/sh
last=$(tail -n 1)
echo "${0##*/} $last" >> "$CALLS"
if [ "$(wc -l < "$CALLS")" -eq "$KILL_AT" ]; then kill -9 $PPID; exit; fi
case ${0##*/}:$last in
ask:*Cite.) echo "$last Guess." ;;
ask:*Think.) echo "$last Cite." ;;
ask:*) echo "$last Think." ;;
judge:*Guess.) echo 0.25 ;;
judge:*Cite.) echo 0.75 ;;
*) echo 0.5 ;;
esac
`

// runLoop runs an example loop in a new agent. If that is killed, it runs it again on a restored clone.
// It returns the calls that were made, and the lineage of the goal.
func runLoop(t *testing.T, programs string, loop []string, killAt int) (calls []string, story string) {
	work := t.TempDir()
	run := func(dir string, args ...string) (string, error) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = filepath.Join(work, dir)
		cmd.Env = slices.Concat(agenttest.GitEnv, pythonPath(), []string{
			"PATH=" + programs + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + work,
			"CALLS=" + filepath.Join(work, "calls"), "KILL_AT=" + strconv.Itoa(killAt),
		})
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	must := func(dir string, args ...string) string {
		out, err := run(dir, args...)
		require.NoError(t, err, out)
		return out
	}
	must(".", "foldlog", "init", "agent")
	out, err := run("agent", loop...)
	if killAt > 0 {
		require.ErrorContains(t, err, "killed", out)
		must("agent", "foldlog", "commit")
	} else {
		require.NoError(t, err, out)
	}
	must(".", "foldlog", "restore", "agent", "clone")
	assert.Equal(t, "Answer the question. Think. Cite.\n", must("clone", loop...))
	agenttest.Conforms(t, filepath.Join(work, "clone"))
	story = must("clone", "foldlog", "lineage", "answers")
	for n := range 3 {
		story += must("clone", "foldlog", "lineage", "attempt_"+strconv.Itoa(n+1)+"_patch")
	}
	timesAndCommits := regexp.MustCompile(`\d{4}-\d\d-\d\d[ T\d:Z]*|\b[0-9a-f]{7,40}\b`)
	return slices.Collect(strings.Lines(agenttest.Read(t, work, "calls"))), timesAndCommits.ReplaceAllString(story, "")
}

func TestExampleLoopsAreKilledAtEveryStep(t *testing.T) {
	t.Parallel()
	programs, examples := t.TempDir(), filepath.Join(agenttest.Root(), "docs", "examples")
	for _, name := range []string{"ask", "judge"} {
		require.NoError(t, os.WriteFile(filepath.Join(programs, name), []byte(standIn), 0o755))
	}
	out, err := exec.Command(agenttest.Need(t, "go"), "build", "-o", programs, filepath.Join(examples, "loop")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	inGo := []string{filepath.Join(programs, "loop")}

	wantCalls, wantStory := runLoop(t, programs, inGo, 0)
	require.Len(t, wantCalls, 6)
	require.Contains(t, wantStory, "it scores 0.25, against 0.75")
	for _, language := range []string{"go", "python"} {
		for killAt := 1; killAt <= len(wantCalls); killAt++ {
			t.Run(language+"/"+strconv.Itoa(killAt), func(t *testing.T) {
				t.Parallel()
				loop := inGo
				if language == "python" {
					loop = []string{agenttest.Need(t, "python3"), filepath.Join(examples, "loop.py")}
				}
				calls, story := runLoop(t, programs, loop, killAt)
				assert.Equal(t, slices.Concat(wantCalls[:killAt], wantCalls[killAt-1:]), calls, "only the killed call is made twice")
				assert.Equal(t, wantStory, story)
			})
		}
	}
}
