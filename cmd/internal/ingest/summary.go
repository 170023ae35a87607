package ingest

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/foldlog/foldlog/ledger"
)

// anyOf compiles patterns, on first use, into one that matches from the start of a line.
func anyOf(patterns ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)`) })
}

// failedLine matches the lines with which runners, compilers and linters say that they failed.
var failedLine = anyOf(
	// Go: test, the compiler and vet, golangci-lint, gotestsum
	`FAIL(\s|$)`, `\s*--- FAIL: `, `(vet: )?\S+\.go:\d+:\d+: `, `[1-9]\d* issues?:`, `DONE .*\d+ (failure|error)`,
	// Python: pytest, unittest, mypy, ruff, pyright
	`=* ?(\d+ \w+, )*[1-9]\d* (failed|errors?)\b.* in \d`, `FAILED[ :(]`, `[.sx]*[FE][.sxFE]* +\[ *\d+%\]$`,
	`Found [1-9]\d* errors?(\.$| in | \(\d+ fixed, [1-9])`, `[1-9]\d* errors?, \d+ warnings?`,
	// JavaScript: Jest, Vitest, Mocha, Playwright, Bun, node --test, tsc, ESLint, Deno, bundlers
	`\s*(Tests|Test Suites|Test Files|Errors):? .*\b[1-9]\d* (failed|errors?)`, ` FAIL `, `\(fail\) `, `\s*[1-9]\d* (failing|failed|fail)$`, `(#|ℹ) fail [1-9]`,
	`(\S+ ?(-|:) )?error TS\d+`, `✖ \d+ problems? \([1-9]`, `FAILED \|`, `Failed to compile`, `error during build`,
	// Rust
	`test result: FAILED`, `error(\[E\d+\]|: (could not compile|test failed|test run failed|\d+ targets? failed))`,
	// Java and .NET
	`(\[\w+\] )?BUILD FAIL(URE|ED)`, `(\[\w+\] )?Tests run: .*(Failures|Errors): [1-9]`, `Failed! `, `Build FAILED`,
	// Ruby: RSpec, Minitest, RuboCop
	`(\d+ \w+, )*\d+ (examples?|runs?|tests?), .*\b[1-9]\d* (failures?|errors?)`, `\d+ files? inspected, [1-9]\d* offenses? detected$`,
	// Swift, PHP, Dart, CTest; Elixir's summary is like RSpec's
	`Test Suite '.*' failed`, `\S+ +Test run with .* failed`, `\*\* (BUILD|TEST) FAILED`, `\S+\.(swift|c|cc|cpp):\d+:\d+: error: `, `FAILURES!`, `ERRORS!`,
	`.*: Some tests failed\.$`, `\d+% tests passed, [1-9]`,
	// Formatters that only look: rustfmt, ruff, Black, Prettier
	`Diff in \S+`, `[Ww]ould reformat:? `, `[1-9]\d* files? would be reformatted`, `\[warn\] Code style issues`,
	// Task runners
	`g?make(\[\d+\])?: \*\*\* .*Error \d+$`, `ERROR task failed`, `[\s\pZ]*ELIFECYCLE`, `npm (ERR!|error) (Lifecycle script|Test failed|code ELIFECYCLE)`,
	`error Command failed with exit code`, `error: (Recipe |script |").* (failed|exited)`, `task: Failed to run task`, `rake aborted!`,
	`[\s\pZ]*ERR_PNPM_RECURSIVE_(RUN|EXEC)_FIRST_FAIL`, `\s*ERROR\s+run failed`, `\s*\S+: FAIL code \d`,
)

// finalLine matches a summary that a runner prints only when all of its work went well.
var finalLine = anyOf(
	`=* ?[1-9]\d* passed(, \d+ (skipped|deselected|xfailed|xpassed|warnings?|subtests passed))* in \d`, `Success: no issues found`, `All checks passed!`,
	`\s*Finished .* target\(s\) in `, `(\[INFO\] )?BUILD SUCCESS`, `\*\* (BUILD|TEST) SUCCEEDED`, `100% tests passed`, `.*: All tests passed!$`,
)

// passedLine matches the last line of any other summary that says all went well.
var passedLine = anyOf(
	`ok\s+\S+\s+(\d+\.\d+s|\(cached\))`, `0 issues\.`, `DONE \d+ tests(, \d+ skipped)? in `,
	`OK( \((skipped|expected failures)=\d+.*\))?$`, `0 errors, \d+ warnings?`, `\s*congratulations :\)`,
	`\s*Tests:? +(\d+ (skipped|todo), )*[1-9]\d* passed`, `\s*[1-9]\d* (passing|passed) \(`, `\s*0 fail$`, `(#|ℹ) fail 0`, `ok \| [1-9]\d* passed`,
	`✖ \d+ problems? \(0 errors`, `✔ No ESLint warnings or errors`, `✓ built in `, `. +\((Static|SSG|Dynamic)\) +(prerendered|server-rendered)`,
	`Checked [1-9]\d* files? in \w+\. (No fixes applied|Fixed \d+ files?)\.$`, `DTS \S+ Build success in `, `webpack .*compiled successfully`, `\s*Tasks: +[1-9]\d* successful`,
	`test result: ok\.`, `\s*Summary \[.*\] \d+ tests? run: \d+ passed(, \d+ skipped)?$`, `Passed! `, `Build succeeded\.`,
	`(\d+ \w+, )*[1-9]\d* (examples?|tests?), 0 failures(, \d+ (pending|excluded|skipped))*$`, `[1-9]\d* (runs?|tests?), \d+ assertions?, 0 failures, 0 errors`,
	`\d+ files? inspected, no offenses detected`, `OK \([1-9]\d* tests?, `,
	`Build complete!`, `\s*Executed [1-9]\d* tests?, with (\d+ tests? skipped and )?0 failures`, `\S+ +Test run with [1-9].* passed`,
	`[1-9]\d* files? (already formatted|would be left unchanged)`, `All matched files use Prettier`,
)

// dotsLine matches the end of pytest's progress. With -qq no summary follows it, unless a test failed.
var dotsLine = anyOf(`[sx]*\.[.sx]* +\[100%\]$`)

// buildLine matches a summary that a runner also prints before it starts to test.
var buildLine = anyOf(`\s*Finished .* target\(s\) in `, `Build complete!`)

// unstartedLine matches how a shell, a task runner or the check itself says that it could not start.
var unstartedLine = anyOf(`(\(eval\)|(/\S*/)?(ba|z)?sh):.*not found`, `\S*python[\d.]*: No module named`, `[\s\pZ]*ERR_PNPM_\w*NO_SCRIPT`,
	`npm (ERR!|error) Missing script`, `[Ee]rror: (Script not found|could not find .Cargo.toml|Failed to (spawn|run)|unexpected argument)`,
	`g?make: \*\*\* No (rule|targets)`, `.*: error: unrecognized arguments`)

// emptyLine matches how a runner says that it found nothing to test.
var emptyLine = anyOf(`=* ?no tests ran in `, `NO TESTS RAN`, `No test(s| files) found`, `no packages to test`)

var (
	// banner matches how a package manager announces a script and its command.
	banner = anyOf(`[>$] `)
	// remark matches what a coding agent adds to an output.
	remark = anyOf(`\(\w+ completed with no output\)$`, `\[(rerun|result-id): \w+\]$`, `Shell cwd was reset to `)
	// taskLabel matches what a task runner puts before each line of a task: "[lint] ", "web:test: " or "apps/web test: ".
	taskLabel = anyOf(`\[[a-z][\w:./-]*\] `, `[@\w./-]+:[a-z][\w:-]*: `, `[\w./-]+ (test|build|lint|check|typecheck)[\w:-]*: `)
	// trouble matches a line that casts doubt on a summary above it. A task runner's banner does: another task began.
	trouble = anyOf(`(?i).*\b(errors?|fail(s|ed|ures?|ing)?|panic(ked)?|fatal|exception|traceback|killed|aborted|terminated|timed out|not met|not reached|segmentation)\b`,
		`(?i).*\bexit( code| status)?[ :=]+[1-9]`, `> \S`, `=== RUN`, `\s*Running `, `running \d+ test`)
	// cutMark matches how an agent says that it left out part of an output.
	cutMark = anyOf(`(?i).*(\d+ (lines|characters|chars|tokens|bytes) (truncated|omitted)|output (too large|truncated)|\[truncated|<persisted-output>)`, `…$`)
)

// maxTrailer is how many lines, such as timings, may follow the summary of a pass.
const maxTrailer = 12

// readSummary returns the result that a script's output states, with the line that states it, or Started. Any line can show a failure.
func readSummary(output string, shell script) (status ledger.Status, evidence string) {
	var lines []string // those that the checks printed
	cut := shell.sifted || shell.head > 0 && strings.Count(output, "\n")+1 >= shell.head-1
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:], " \t\r\n") // a progress bar redraws its line
		if line == "" || remark().MatchString(line) {
			continue
		}
		bare := line[len(taskLabel().FindString(line)):]
		switch {
		case failedLine().MatchString(line) || bare != line && failedLine().MatchString(bare):
			status, evidence = ledger.Failed, bare
		case status == "" && unstartedLine().MatchString(bare):
			status, evidence = ledger.Errored, bare
		case status == "" && emptyLine().MatchString(bare):
			status, evidence = ledger.Skipped, bare
		case shell.echoed(line):
			continue
		}
		lines = append(lines, bare)
		shell.unseen = shell.unseen || strings.ContainsAny(line, "…[<") && cutMark().MatchString(line) || strings.Contains(line, "truncated")
	}
	passes := passesIn(lines, shell, cut)
	switch {
	case status == ledger.Failed, status != "" && passes == nil && !cut && !shell.unseen && !shell.acts:
		return status, evidence
	case shell.unseen || status == ledger.Errored:
		return ledger.Started, ""
	case !cut && isSilent(lines, shell):
		return ledger.Passed, "it printed nothing, as it does when all is well"
	case !provesAll(passes, lines, shell):
		return ledger.Started, ""
	}
	return ledger.Passed, lines[passes[len(passes)-1]]
}

// echoed reports a line that the script printed by itself. One that shows an exit code other than 0 is left to cast doubt.
func (s script) echoed(line string) bool {
	return slices.ContainsFunc(s.echoes, func(echo string) bool {
		before, after, _ := strings.Cut(echo, "$")
		return line == strings.TrimSpace(before+after) || line == before+"0"+after
	})
}

// passesIn returns the places of the lines that each say that a check passed. Of a cut output, only a runner's final line does.
func passesIn(lines []string, shell script, cut bool) (passes []int) {
	builds := shell.speakers - shell.tests
	for i, line := range lines {
		if buildLine().MatchString(line) && shell.tests > 0 {
			builds--
			if builds < 0 || cut {
				continue
			}
		}
		final := finalLine().MatchString(line)
		passed := final || passedLine().MatchString(line) && !lacksItsHead(lines[:i+1]) || i == len(lines)-1 && dotsLine().MatchString(line)
		if passed && (!cut || final && !shell.delegates) {
			passes = append(passes, i)
		}
	}
	return passes
}

// provesAll reports whether there is a pass for each check that needs one, with nothing after the last that casts doubt.
// If some checks pass in silence, nothing before it may do so either.
func provesAll(passes []int, lines []string, shell script) bool {
	if len(passes) < max(1, min(shell.unproven, shell.speakers)) {
		return false
	}
	last := passes[len(passes)-1]
	for i, line := range lines {
		matters := i > last || len(passes) < shell.unproven && !slices.Contains(passes, i)
		if matters && trouble().MatchString(line) {
			return false
		}
	}
	return len(lines)-1-last <= maxTrailer && (len(passes) >= shell.unproven || !shell.sifted)
}

// isSilent reports an output with nothing but banners, from checks that print only what is wrong.
func isSilent(lines []string, shell script) bool {
	if shell.acts || slices.ContainsFunc(lines, func(line string) bool { return !banner().MatchString(line) }) {
		return false
	}
	if len(lines) > 0 && shell.speakers == 1 { // the last banner has the command behind the script's name
		named := readScript(lines[len(lines)-1][2:])
		return named.checks && named.speakers == 0 && !named.acts && named.hidden == ""
	}
	return shell.speakers == 0
}

// lacksItsHead reports that the last line is no summary without the one above it: an OK that does not follow the
// count of unittest, or a count of tests by Jest or Vitest that does not follow their count of files, which may have failed to load.
func lacksItsHead(lines []string) bool {
	last, above := strings.TrimSpace(lines[len(lines)-1]), ""
	if len(lines) > 1 {
		above = strings.TrimSpace(lines[len(lines)-2])
	}
	if strings.HasPrefix(last, "OK") && !strings.Contains(last, " test") {
		return !strings.HasPrefix(above, "Ran ") || strings.HasPrefix(above, "Ran 0 ")
	}
	return strings.HasPrefix(last, "Tests") && len(lines) == 1
}
