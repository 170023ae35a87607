package ingest

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// judge returns the eval that a command gives when it exits with a code, or no status.
func judge(command string, code int) ledger.Status {
	shell, step := readScript(command), steps.Step{Exit: &code, Outcome: steps.Succeeded}
	if !shell.checks {
		return ""
	} else if code != 0 {
		step.Outcome = steps.Failed
	}
	status, _, _ := verdict(step, shell)
	return status
}

func TestWhatAnExitCodeProves(t *testing.T) {
	const passed, failed, unknown = ledger.Passed, ledger.Failed, ledger.Started
	for want, commands := range map[[2]ledger.Status][]string{
		{passed, failed}: {
			"go test ./...", "cd api && CI=1 npm run test:unit 2>&1", "go build ./... && go vet ./... && echo ok", "timeout 60 uv run pytest -x > log",
			"python3 -m pytest", "./gradlew check", "make", "make -j 4 test", "cargo +nightly clippy", "bash -lc 'go test'", "npx tsc --noEmit", "yarn test",
			"(cd web; pnpm --filter app build)", "./scripts/test.sh", "bash run-tests.sh", "time .venv/bin/pytest", "set -e\ngo vet\ngo test\necho done", "yes | make check",
			"source .venv/bin/activate && pytest", "go -C api test", "go test # | tail",
		},
		{unknown, unknown}: {
			"go test | tail -5", "go test || true", "go test; echo $?", "go test &", "! go test", "if go test; then echo ok; fi", "out=$(go test)",
			"for p in a b; do go test $p; done", "bash -c 'go test | cat'", "test -f x || go test", "pytest 2>&1 | tee log && echo ok",
			"[ -f go.mod ] || exit 0; go test", "trap 'exit 0' EXIT; go test", "set -e; set +e; go test; echo",
			"echo | set -e; go test; echo", "set -e; { go test; echo; } && false", "false && set -o pipefail; go test | tail",
		},
		{passed, unknown}: {"go test && git commit -m x", "npm install && npm test", "set -o pipefail; go test | tail", "cd a && set -o pipefail && go test | tail",
			"set -euo pipefail\npytest | tee log"},
		{unknown, failed}: {"go vet; go test"},
		{"", ""}: {
			"echo go test", "git commit -m 'go test'", "cat <<EOF\ngo test\nEOF", "grep pytest setup.cfg", "pytest --version", "go test -list .", "make clean", "make -n test",
			"npm install", "npm run test:watch", "command -v pytest", "test -f go.mod", "/usr/bin/test -f go.mod", "go run .", "go test 'unclosed", "f() { go test; }", "",
			"pip install pytest", "ruff format", "make $target",
		},
	} {
		for _, command := range commands {
			assert.Equal(t, want, [2]ledger.Status{judge(command, 0), judge(command, 1)}, "%q at exit 0 and 1", command)
		}
	}
	assert.Equal(t, ledger.Errored, judge("pytest", 127))
	status, _, _ := verdict(steps.Step{Exit: new(1), Outcome: steps.Failed, Text: "bash: cd: api: No such file or directory"}, readScript("cd api && go test"))
	assert.Equal(t, unknown, status)
}

// TestVerdictsAgreeWithBash runs random scripts whose checks tell how they really went.
func TestVerdictsAgreeWithBash(t *testing.T) {
	bash, random := agenttest.Need(t, "bash"), rand.New(rand.NewPCG(8, 8))
	var build func(depth int) string
	build = func(depth int) string {
		leaves := []string{"pytest 0", "pytest 0", "pytest 0", "pytest 1", "pytest 1", "true", "false", "echo", "set -e", "set +e", "set -o pipefail", "set +o pipefail", "exit 0", "exit 1"}
		forms := []string{"%s && %s", "%s && %s", "%s; %s", "%s; %s", "%s || %s", "%s | %s", "( %s ); %s", "{ %s; } && %s", "{ %s; } || %s", "if %s; then %s; fi", "! { %s; }; %s"}
		if depth == 0 || random.IntN(4) == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		return fmt.Sprintf(forms[random.IntN(len(forms))], build(depth-1), build(depth-1))
	}
	seen := map[ledger.Status]int{}
	for seen[ledger.Passed] < *verdicts || seen[ledger.Failed] < *verdicts {
		command := build(3)
		if judge(command, 0) != ledger.Passed && judge(command, 1) != ledger.Failed {
			continue
		}
		var ran strings.Builder
		cmd := exec.Command(bash, "-c", "trap '' PIPE; pytest() { echo ran$1 >&2; return $1; }\n"+command)
		cmd.Stderr = &ran
		if _, exited := errors.AsType[*exec.ExitError](cmd.Run()); !exited {
			require.NotNil(t, cmd.ProcessState)
		}
		status := judge(command, cmd.ProcessState.ExitCode())
		if seen[status]++; status == ledger.Passed {
			require.Equal(t, strings.Count(command, "pytest"), strings.Count(ran.String(), "ran0"), "%q is taken to pass", command)
		} else if status == ledger.Failed && !strings.Contains(ran.String(), "Broken pipe") {
			require.Contains(t, ran.String(), "ran1", "%q is taken to fail", command)
		}
	}
}

var verdicts = flag.Int("verdicts", 100, "how many passes and failures to check against bash")

func FuzzReadScript(f *testing.F) {
	for _, seed := range []string{"go test", "set -eo pipefail; cd a && make -C b test | tee", "git -C x commit --amend", "env A=b timeout 1 bash -c 'npm run'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, command string) {
		assert.NotEqual(t, ledger.Passed, judge(command, 1))
		assert.NotEqual(t, ledger.Failed, judge(command, 0))
	})
}
