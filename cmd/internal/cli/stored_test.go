package cli_test

import (
	"bytes"
	"compress/gzip"
	"io"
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
	"github.com/foldlog/foldlog/internal/pgtest"
)

// unstable names the keys whose values depend on the copy, or on ranking and wording, which may improve.
var unstable = []string{"dir", "commit", "branch", "notes", "score", "snippet", "why", "shown"}

func storedVersions(t *testing.T) []string {
	versions, err := filepath.Glob(filepath.Join(agenttest.Root(), "fixtures", "v[0-9]*"))
	require.NoError(t, err)
	require.NotEmpty(t, versions)
	return versions
}

// checkOut makes a git repo of a copy of a folder.
func checkOut(t *testing.T, folder string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(folder)))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "as released"}} {
		agenttest.Git(t, dir, args...)
	}
	return dir
}

// asker returns what runs one version of the command with --json, after some flags.
func asker(t *testing.T, program string, flags ...string) func(line string) gjson.Result {
	cache := "XDG_CACHE_HOME=" + filepath.Dir(t.TempDir()) // one for all askers of a test
	return func(line string) gjson.Result {
		t.Helper()
		cmd, stderr := exec.Command(program, slices.Concat([]string{"--json"}, flags, strings.Fields(line))...), new(bytes.Buffer)
		cmd.Env, cmd.Stderr = append(os.Environ(), cache), stderr
		out, err := cmd.Output()
		require.NoError(t, err, "%s %s: %s", program, line, stderr)
		return gjson.ParseBytes(out)
	}
}

// answersAsReleased asks a version's questions, but for those that it is told to skip.
// A question about a file of code is put to the version's project.
func answersAsReleased(t *testing.T, version, dir string, ask func(string) gjson.Result, skip ...string) {
	for question := range strings.Lines(agenttest.Read(t, version, "questions.txt")) {
		words := strings.Fields(question)
		if slices.Contains(skip, words[0]) {
			continue
		}
		if words[0] == "why" || words[0] == "blame" {
			question += " --project " + checkOut(t, filepath.Join(version, "project"))
		}
		got := ask(question)
		name := strings.NewReplacer("--", "", ":", "_").Replace(strings.Join(words, "_")) + ".json"
		if _, err := os.Stat(filepath.Join(version, "answers", name)); err != nil && os.Getenv("FOLDLOG_PROMISE") != "" { // an answer is written once
			agenttest.Write(t, filepath.Join(version, "answers"), name, strings.ReplaceAll(got.Get("@ugly").Raw, dir, "")+"\n")
		}
		keeps(t, name, gjson.Parse(agenttest.Read(t, version, "answers/"+name)), got, words[0] == "graph")
	}
}

func goesOnRecording(ask func(string) gjson.Result) {
	ask("record observation --title Still-written-to")
	ask("remember Still-learning")
	ask("run start --id later --task More")
	ask("run finish --run later --outcome done")
}

// Each folder fixtures/vN holds a repo that a released version wrote, and what that version answered.
func TestPromisedAnswersFromStoredRepos(t *testing.T) {
	t.Parallel()
	for _, version := range storedVersions(t) {
		dir := checkOut(t, filepath.Join(version, "agent"))
		ask := asker(t, "foldlog", "-C", dir)
		answersAsReleased(t, version, dir, ask)
		goesOnRecording(ask)
		agenttest.Conforms(t, dir)
	}
}

// A version's dump holds the same agent as its repo.
func TestDumpedStoresAnswerAsReleased(t *testing.T) {
	t.Parallel()
	dumps, err := filepath.Glob(filepath.Join(agenttest.Root(), "fixtures", "v[0-9]*", "store.sql.gz"))
	require.NoError(t, err)
	require.NotEmpty(t, dumps)
	server := pgtest.New(t)
	for _, dump := range dumps {
		version, url := filepath.Dir(dump), server.Database(t)
		_, err := pgtest.Exec(t, url, gunzip(t, dump))
		require.NoError(t, err)

		ask := asker(t, "foldlog", "--store", url)
		answersAsReleased(t, version, url, ask, "check")
		goesOnRecording(ask)
		dir := filepath.Join(t.TempDir(), "published")
		ask("store publish -C " + dir)
		agenttest.Conforms(t, dir)
	}
}

func TestLargeValuesOfTheSecondVersionAreWhole(t *testing.T) {
	t.Parallel()
	ask := asker(t, "foldlog", "-C", checkOut(t, filepath.Join(agenttest.Root(), "fixtures", "v2", "agent")))
	rows := strings.Repeat("a row of a table", 60000)
	assert.True(t, ask("state get table").Get("value.rows").Str == rows, "the state document")
	assert.True(t, ask("steps run_1:dump").Get("0.output").Str == rows, "the step's output")
}

func gunzip(t *testing.T, path string) string {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	require.NoError(t, err)
	data, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(data)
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
