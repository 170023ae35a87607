package ingest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/ledger"
)

func TestResultsReadFromTheOutput(t *testing.T) {
	const pass, fail, unknown = ledger.Passed, ledger.Failed, ledger.Started
	for _, c := range []struct {
		command, output string
		want            ledger.Status
	}{
		{"go test ./... 2>&1 | tail -3", "ok  \tshop/cart\t0.1s\n?   \tshop/cmd\t[no test files]", pass},
		{"go test ./... | tail -3", "ok  \tshop/cart\t(cached)\nFAIL", fail},
		{"go test ./... | head -2", "ok  \tshop/cart\t0.1s\nok  \tshop/tax\t0.1s", unknown},
		{"go test ./... | head -n 20", "ok  \tshop/cart\t0.1s", pass},
		{"go test ./... | grep ok", "ok  \tshop/cart\t0.1s", unknown},
		{"go test -v ./... | grep FAIL", "--- FAIL: TestTotal (0.00s)", fail},
		{"go test ./... | tail", "", unknown},
		{"go test ./... | tail -99", "... [40 lines truncated] ...\nok  \tshop/cart\t0.1s", unknown},
		{"go test ./... > log; cat old.log", "ok  \tshop/cart\t0.1s", unknown},
		{"go test ./a | tail; go test ./b | tail", "ok  \tshop/a\t0.1s", unknown},
		{"go build ./... 2>&1 | head", "", pass},
		{"go build ./... 2>/dev/null | head", "", unknown},
		{"go vet | head", "./a.go:3:1: undefined: x", fail},
		{"mise run lint | tail", "[lint:go] 0 issues.\n[lint:go] Finished in 2s", pass},
		{"mise run ci | tail", "[lint] 0 issues.\n[test] ERROR task failed", fail},
		{"pytest | tail -1", "===== 3 passed, 1 warning in 0.12s =====", pass},
		{"uv run pytest -q | tail -1", "1 failed, 2 passed in 0.12s", fail},
		{"pytest | tail -1", "===== 2 passed, 1 error in 0.12s =====", fail},
		{"pytest | tail -1", "===== no tests ran in 0.01s =====", ledger.Skipped},
		{"pytest --cov | tail", "FAIL Required test coverage of 90% not reached\n===== 3 passed in 0.1s =====", fail},
		{"python3 -m unittest 2>&1 | tail -3", "Ran 2 tests in 0.001s\n\nOK", pass},
		{"python3 -m unittest 2>&1 | tail -3", "Ran 2 tests in 0.001s\n\nFAILED (errors=1)", fail},
		{"python3 -m unittest 2>&1 | tail -3", "Ran 0 tests in 0.000s\n\nOK", unknown},
		{"python3 -m unittest | tail -3", "OK", unknown},
		{"npm test | tail", "Test Suites: 1 passed, 1 total\nTests:       4 passed, 4 total\nTime:        1 s", pass},
		{"npx jest | tail", "Test Suites: 1 failed, 1 passed, 2 total\nTests:       4 passed, 4 total", fail},
		{"npx jest | tail -2", "Tests:       4 passed, 4 total\nTime:        1 s", unknown},
		{"pnpm vitest run | tail", " Test Files  2 passed (2)\n      Tests  9 passed (9)\n   Duration  1s", pass},
		{"pnpm -r test | tail", "apps/web test:       Tests  1 failed | 8 passed (9)", fail},
		{"npx mocha | tail -50", "  4 passing (9ms)\n  1 failing", fail},
		{"node --test | tail", "# pass 3\n# fail 0\n# cancelled 0", pass},
		{"bun test 2>&1 | tail", " 3 pass\n 0 fail\nRan 3 tests across 1 file.", pass},
		{"npm run check | tail", "  4 passing (9ms)\n> shop@1.0.0 lint\n> eslint .", unknown},
		{"npx tsc --noEmit | head", "src/a.ts(3,1): error TS2304: Cannot find name 'x'.", fail},
		{"bun run typecheck 2>&1 | tail", "$ tsc --noEmit", pass},
		{"npm test 2>&1 | tail", "> shop@1.0.0 test\n> jest", unknown},
		{"npm run lint 2>&1 | tail", "> shop@1.0.0 lint\n> eslint . || true", unknown},
		{"npm test 2>&1 | tail", "sh: jest: command not found", ledger.Errored},
		{"npx biome check | tail", "Checked 9 files in 8ms. No fixes applied.\nFound 2 errors.", fail},
		{"cargo test 2>&1 | tail -2", "test result: ok. 3 passed; 0 failed; 0 ignored", pass},
		{"cargo test 2>&1 | tail", "test result: ok. 3 passed; 0 failed\nerror: test failed, to rerun pass `--lib`", fail},
		{"cargo test 2>&1 | tail", "    Finished `test` profile [unoptimized] target(s) in 0.5s", unknown},
		{"./mvnw test | tail", "[INFO] Tests run: 3, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS\n[INFO] Total time: 2 s", pass},
		{"mvn -q test | tail", "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0", fail},
		{"./gradlew :app:test | tail", "BUILD SUCCESSFUL in 3s\n4 actionable tasks: 4 executed", pass},
		{"./gradlew test | tail", "BUILD FAILED in 3s", fail},
		{"bundle exec rspec | tail", "3 examples, 0 failures", pass},
		{"bundle exec rspec | tail", "0 examples, 0 failures, 1 error occurred outside of examples", fail},
		{"bundle exec rake test | tail", "3 runs, 5 assertions, 0 failures, 0 errors, 0 skips", pass},
		{"ruby -Itest test/cart_test.rb | tail", "3 runs, 5 assertions, 0 failures, 1 errors, 0 skips", fail},
		{`npx tsc --noEmit | head && echo "ts ok" && npx vite build >/dev/null 2>&1 && echo "vite ok"`, "ts ok\nvite ok", pass},
		{`npx tsc --noEmit | head; npx vite build >/dev/null; echo done`, "done", unknown},
		{`npx tsc --noEmit; echo "exit: $?"`, "exit: 0\n[rerun: b2]", pass},
		{`npx tsc --noEmit; echo "exit: $?"`, "exit: 2", unknown},
		{`npx vite build >/dev/null 2>&1 && grep x y`, "", unknown},
		{`go vet || echo broken`, "broken", unknown},
		{`npx tsc | head && echo "== rust" && cargo build | tail`, "== rust\n    Finished `dev` profile target(s) in 1s", pass},
		{`npx tsc | head && cargo build | tail`, "npm error could not determine executable\n    Finished `dev` profile target(s) in 1s", unknown},
		{"cargo clippy | tail && cargo test | tail", "    Finished `dev` profile target(s) in 1s\ntest result: ok. 3 passed; 0 failed", pass},
		{"cargo clippy | tail && cargo test | tail", "    Finished `dev` profile target(s) in 1s\n    Finished `test` profile target(s) in 1s", unknown},
		{"cargo clippy -q 2>&1 | tail", "", pass},
		{"cargo build 2>&1 | grep -E 'error|Finished'", "    Finished `dev` profile target(s) in 1s", pass},
		{"cargo test 2>&1 | grep 'test result'", "test result: ok. 3 passed; 0 failed", unknown},
		{"pytest | grep -E 'passed|failed'", "===== 3 passed in 0.12s =====", pass},
		{"pytest | grep -o '[0-9]* passed.*'", "3 passed in 0.12s", unknown},
		{"make check | grep passed", "===== 3 passed in 0.12s =====", unknown},
		{"pytest --timeout=9 | tail", "pytest: error: unrecognized arguments: --timeout=9", ledger.Errored},
		{"ruff check | tail && ruff format --check | tail", "All checks passed!\nWould reformat: a.py", fail},
		{"cargo fmt --check | head", "Diff in /src/main.rs:3:", fail},
		{"pytest -qq | tail -2", "........ [ 80%]\n.s      [100%]", pass},
		{"pytest -qq -rN --tb=no | tail -2", "....F... [ 80%]\n..      [100%]", fail},
		{"pytest -q | head -2", "........ [ 80%]\n..      [100%]", unknown},
		{"bun test 2>&1 | grep fail", "(fail) cart > total [1ms]", fail},
		{"bun run tsc 2>&1 | grep -v tests/", `error: "tsc" exited with code 2`, fail},
		{"swift test | tail", "Build complete! (2s)", unknown},
		{"swift test | tail", "Build complete!\nTest Suite 'All tests' passed at 1\n\t Executed 3 tests, with 0 failures (0 unexpected) in 0.1 seconds", pass},
		{"mix test | tail", "1 doctest, 3 tests, 0 failures", pass},
		{"mix test | tail", "1 doctest, 3 tests, 1 failure", fail},
		{"vendor/bin/phpunit | tail", "OK (3 tests, 5 assertions)", pass},
		{"make test 2>&1 | tail", "ok  \tshop/cart\t0.1s\nmake: *** [Makefile:4: test] Error 1", fail},
	} {
		shell := readScript(c.command)
		require.True(t, shell.checks, c.command)
		status, _, fromOutput := verdict(steps.Step{Command: c.command, Text: c.output, Outcome: steps.Succeeded}, shell)
		assert.Equal(t, c.want, status, "%s\n%s", c.command, c.output)
		assert.Equal(t, c.want != unknown, fromOutput, c.command)
	}
}

func TestWhatCountsAsAFailure(t *testing.T) {
	for command, want := range map[[2]string]bool{
		{"grep -rn total src", ""}: false, {"cd src && ls gone | wc -l", "ls: gone: No such file"}: false, {"git diff --quiet", ""}: false,
		{"./serve --help | grep port", ""}: false, {"gh pr diff --stat", "unknown flag: --stat"}: false,
		{`uv run python -c "import x"`, "ModuleNotFoundError"}: false, {"./find-it", ""}: false, {"python x.py", "zsh: command not found: python"}: false,
		{"python x.py", "KeyError"}:   true,
		{"gh run watch 7", "X build"}: true, {"gh api pulls | python3 -c 'x'", "JSONDecodeError"}: false, {"gh pr create", `Post "https://example.com": EOF`}: false,
		{"git push", "! [rejected]"}: true, {"./deploy", "no space left"}: true, {"go test && grep x y", "FAIL"}: true,
	} {
		step := steps.Step{Command: command[0], Text: command[1]}
		step.SetExit(1)
		assert.Equal(t, want, isFailure(step, readScript(step.Command)), command[0])
	}
}

func FuzzReadSummary(f *testing.F) {
	for _, seed := range []string{"ok  \tshop/cart\t0.1s", "3 passed, 1 failed in 0.2s", "BUILD SUCCESSFUL in 3s", ""} {
		f.Add(seed)
	}
	shell := readScript("make test | tail")
	f.Fuzz(func(t *testing.T, output string) {
		status, _ := readSummary(output+"\nmake: *** [Makefile:4: test] Error 1", shell)
		assert.NotEqual(t, ledger.Passed, status, "whatever came before, it ended in an error")
	})
}
