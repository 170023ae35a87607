package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/autosync"
	"github.com/foldlog/foldlog/cmd/internal/cli"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"foldlog": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs the files in testdata. Each has its own folder and home, and
// $SAMPLE is the log of the sample agent.
func TestScripts(t *testing.T) {
	t.Parallel()
	sample := filepath.Join(agenttest.Root(), "fixtures", "agent")
	agenttest.Need(t, "git")
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Vars = append(env.Vars, agenttest.GitEnv...)
			env.Setenv("SAMPLE", filepath.Join(sample, "state", "events.jsonl"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json": jsonHas, "capture": capture, "append": appendFile, "settle": settle,
			// sample DIR copies the sample agent, without a git repository.
			"sample": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS(sample)))
			},
			// only-foldlog leaves no other program on PATH.
			"only-foldlog": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Setenv("PATH", filepath.SplitList(ts.Getenv("PATH"))[0])
			},
		},
	})
}

// exits CODE PROGRAM ARGS... runs a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}

// json [PATH VALUE]... wants stdout to be one JSON document, with these values at these gjson paths.
func jsonHas(ts *testscript.TestScript, _ bool, args []string) {
	out := ts.ReadFile("stdout")
	if !json.Valid([]byte(out)) {
		ts.Fatalf("stdout is not one JSON document")
	}
	for ; len(args) > 0; args = args[2:] {
		if got := gjson.Get(out, args[0]+"|@ugly"); !got.Exists() || got.String() != args[1] {
			ts.Fatalf("%s is %s, want %s", args[0], got.Raw, args[1])
		}
	}
}

// capture NAME [PATH] sets a variable to stdout, or to the value at a gjson path in it.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = gjson.Get(value, args[1]).String()
	}
	ts.Setenv(args[0], value)
}

// append FILE FROM adds one file to the end of another.
func appendFile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+ts.ReadFile(args[1])), 0o666))
}

// settle DIR waits for the syncs that a repo has going in the background.
func settle(ts *testscript.TestScript, _ bool, args []string) {
	if !awaitSyncs(ts.MkAbs(args[0])) {
		ts.Fatalf("%s is still syncing", args[0])
	}
}

func awaitSyncs(repo string) bool {
	return autosync.Of(gitstore.OpenUnchecked(repo, gitstore.Options{})).Await(context.Background(), time.Minute)
}

// settledRepos lists the agent repos in a folder, once their syncs have ended and write there no more.
func settledRepos(root string) (repos []string) {
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { // a sync may remove what was listed
		if _, noGit := os.Stat(filepath.Join(filepath.Dir(path), ".git")); filepath.Base(path) == "AGENT.md" && noGit == nil {
			repos = append(repos, filepath.Dir(path))
			awaitSyncs(filepath.Dir(path))
		}
		return nil
	})
	return repos
}
