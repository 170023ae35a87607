package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
)

// unstable names the keys whose values depend on the copy, or on ranking and wording, which may improve.
var unstable = []string{"dir", "commit", "branch", "notes", "score", "snippet", "why", "shown"}

func storedVersions(t *testing.T) []string {
	versions, err := filepath.Glob(filepath.Join(agenttest.Root(), "fixtures", "v[0-9]*"))
	require.NoError(t, err)
	require.NotEmpty(t, versions)
	return versions
}

// checkOut makes a git repo of a version's files.
func checkOut(t *testing.T, version string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(version, "agent"))))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "as released"}} {
		agenttest.Git(t, dir, args...)
	}
	return dir
}

// Each folder fixtures/vN holds a repo that a released version wrote, and what that version answered.
func TestPromisedAnswersFromStoredRepos(t *testing.T) {
	t.Parallel()
	for _, version := range storedVersions(t) {
		dir := checkOut(t, version)
		run := func(args ...string) []byte {
			cmd, stderr := exec.Command("foldlog", append([]string{"-C", dir, "--json"}, args...)...), new(bytes.Buffer)
			cmd.Stderr = stderr
			out, err := cmd.Output()
			require.NoError(t, err, "%s: %s", args, stderr)
			return out
		}
		for question := range strings.Lines(agenttest.Read(t, version, "questions.txt")) {
			words := strings.Fields(question)
			path, got := filepath.Join(version, "answers", strings.ReplaceAll(strings.Join(words, "_"), "--", "")+".json"), run(words...)
			if _, err := os.Stat(path); err != nil && os.Getenv("FOLDLOG_PROMISE") != "" { // an answer is written once
				var compact bytes.Buffer
				require.NoError(t, json.Compact(&compact, bytes.ReplaceAll(got, []byte(dir), nil)))
				agenttest.Write(t, filepath.Dir(path), filepath.Base(path), compact.String()+"\n")
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			keeps(t, words[0], gjson.ParseBytes(want), gjson.ParseBytes(got), words[0] == "graph")
		}
		run("record", "observation", "--title", "it can still be written to")
		run("remember", "and it can still learn")
		run("run", "finish", "--outcome", "done")
		agenttest.Conforms(t, dir)
	}
}

// keeps wants all of an old answer in the new one, which may have more keys.
func keeps(t *testing.T, path string, want, got gjson.Result, exact bool) {
	t.Helper()
	switch {
	case want.IsObject():
		members := got.Map()
		for key, value := range want.Map() {
			if assert.True(t, members[key].Exists(), "%s.%s is gone", path, key) && (exact || !slices.Contains(unstable, key)) {
				keeps(t, path+"."+key, value, members[key], exact)
			}
		}
	case want.IsArray():
		if items := got.Array(); assert.Len(t, items, len(want.Array()), path) {
			for i, item := range want.Array() {
				keeps(t, path+"[]", item, items[i], exact)
			}
		}
	default:
		assert.Equal(t, want.Raw, got.Raw, path)
	}
}
