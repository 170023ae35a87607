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
	`=* ?(\d+ \w+, )*[1-9]\d* (failed|errors?)\b.* in \d`, `FAILED[ :(]`, `Found [1-9]\d* errors?(\.$| in | \(\d+ fixed, [1-9])`, `[1-9]\d* errors?, \d+ warnings?`,
	// JavaScript: Jest, Vitest, Mocha, Playwright, Bun, node --test, tsc, ESLint, Deno, bundlers
	`\s*(Tests|Test Suites|Test Files|Errors):? .*\b[1-9]\d* (failed|errors?)`, ` FAIL `, `\s*[1-9]\d* (failing|failed|fail)$`, `(#|ℹ) fail [1-9]`,
	`(\S+ ?(-|:) )?error TS\d+`, `✖ \d+ problems? \([1-9]`, `FAILED \|`, `Failed to compile`, `error during build`,
	// Rust
	`test result: FAILED`, `error(\[E\d+\]|: (could not compile|test failed|test run failed|\d+ targets? failed))`,
	// Java and .NET
	`(\[\w+\] )?BUILD FAIL(URE|ED)`, `(\[\w+\] )?Tests run: .*(Failures|Errors): [1-9]`, `Failed! `, `Build FAILED`,
	// Ruby: RSpec, Minitest, RuboCop
	`\d+ (examples?|runs?|tests?), .*\b[1-9]\d* (failures?|errors?)`, `\d+ files? inspected, [1-9]\d* offenses? detected$`,
	// Task runners
	`g?make(\[\d+\])?: \*\*\* .*Error \d+$`, `ERROR task failed`, `[\s\pZ]*ELIFECYCLE`, `npm (ERR!|error) (Lifecycle script|Test failed|code ELIFECYCLE)`,
	`error Command failed with exit code`, `error: (Recipe|script) .* (failed|exited)`, `task: Failed to run task`, `rake aborted!`,
	`[\s\pZ]*ERR_PNPM_RECURSIVE_(RUN|EXEC)_FIRST_FAIL`, `\s*ERROR\s+run failed`, `\s*\S+: FAIL code \d`,
)

// passedLine matches the last line of a summary that says all went well.
var passedLine = anyOf(
	`ok\s+\S+\s+(\d+\.\d+s|\(cached\))`, `0 issues\.`, `DONE \d+ tests(, \d+ skipped)? in `,
	`=* ?[1-9]\d* passed(, \d+ (skipped|deselected|xfailed|xpassed|warnings?|subtests passed))* in \d`, `OK( \((skipped|expected failures)=\d+.*\))?$`,
	`Success: no issues found`, `All checks passed!`, `0 errors, \d+ warnings?`, `\s*congratulations :\)`,
	`\s*Tests:? +(\d+ (skipped|todo), )*[1-9]\d* passed`, `\s*[1-9]\d* (passing|passed) \(`, `\s*0 fail$`, `(#|ℹ) fail 0`, `ok \| [1-9]\d* passed`,
	`✖ \d+ problems? \(0 errors`, `✔ No ESLint warnings or errors`, `✓ built in `,
	`Checked [1-9]\d* files? in \w+\. (No fixes applied|Fixed \d+ files?)\.$`, `DTS \S+ Build success in `, `webpack .*compiled successfully`, `\s*Tasks: +[1-9]\d* successful`,
	`test result: ok\.`, `\s*Summary \[.*\] \d+ tests? run: \d+ passed(, \d+ skipped)?$`, `\s*Finished .* target\(s\) in `,
	`(\[INFO\] )?BUILD SUCCESS`, `Passed! `, `Build succeeded\.`,
	`[1-9]\d* examples?, 0 failures(, \d+ pending)?$`, `[1-9]\d* (runs?|tests?), \d+ assertions?, 0 failures, 0 errors`, `\d+ files? inspected, no offenses detected`,
)

// unstartedLine matches how a shell or a task runner says that there was no such check to run.
var unstartedLine = anyOf(`(\(eval\)|(/\S*/)?(ba|z)?sh):.*not found`, `\S*python[\d.]*: No module named`, `[\s\pZ]*ERR_PNPM_\w*NO_SCRIPT`,
	`npm (ERR!|error) Missing script`, `error: (Script not found|could not find .Cargo.toml)`, `g?make: \*\*\* No (rule|targets)`)

// emptyLine matches how a runner says that it found nothing to test.
var emptyLine = anyOf(`=* ?no tests ran in `, `NO TESTS RAN`, `No test(s| files) found`, `no packages to test`)

var (
	// banner matches how a package manager announces a script and its command, and how an agent says that nothing was printed.
	banner = anyOf(`[>$] `, `\(\w+ completed with no output\)$`)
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

// readSummary returns the result that a script's output states, with the line that states it, or Started.
// Any line can show a failure. A pass needs the output's true end, and nothing after it that casts doubt.
func readSummary(output string, shell script) (status ledger.Status, evidence string) {
	var lines []string
	passes, lastPass, cut := 0, 0, shell.filtered || shell.head > 0 && strings.Count(output, "\n")+1 >= shell.head-1
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:], " \t\r\n") // a progress bar redraws its line
		if line == "" {
			continue
		}
		bare := line[len(taskLabel().FindString(line)):]
		lines = append(lines, bare)
		switch {
		case failedLine().MatchString(line) || bare != line && failedLine().MatchString(bare):
			status, evidence = ledger.Failed, bare
		case status == "" && unstartedLine().MatchString(bare):
			status, evidence = ledger.Errored, bare
		case status == "" && emptyLine().MatchString(bare):
			status, evidence = ledger.Skipped, bare
		case passedLine().MatchString(bare) && !lacksItsHead(lines) && (!shell.tests || !strings.Contains(bare, "target(s)")): // cargo builds before it tests
			passes, lastPass = passes+1, len(lines)
		}
		cut = cut || strings.ContainsAny(line, "…[<") && cutMark().MatchString(line) || strings.Contains(line, "truncated")
	}
	switch {
	case status == ledger.Failed, status != "" && passes == 0 && !cut && !shell.acts:
		return status, evidence
	case cut:
		return ledger.Started, ""
	case isSilent(lines, shell):
		return ledger.Passed, "it printed nothing, as it does when all is well"
	case status == ledger.Errored || passes == 0 || passes < shell.unproven || len(lines)-lastPass > maxTrailer || slices.ContainsFunc(lines[lastPass:], trouble().MatchString):
		return ledger.Started, ""
	}
	return ledger.Passed, lines[lastPass-1]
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
	if strings.HasPrefix(last, "OK") {
		return !strings.HasPrefix(above, "Ran ") || strings.HasPrefix(above, "Ran 0 ")
	}
	return strings.HasPrefix(last, "Tests") && len(lines) == 1
}
