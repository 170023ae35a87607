package ingest

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/foldlog/foldlog/cmd/internal/edits"
)

// effects is what a script does besides checking: to the work tree, to the history, and to the output of its checks.
type effects struct {
	acts   bool // it runs more than checks and programs that only look
	works  bool // and more than probes, whose failure says little about the work
	writes bool // it may change a file

	commits, amends bool
	switches        bool     // it has git bring in other work, as merge and stash do
	restores        bool     // it has git bring back older content
	undoes          []string // the paths whose uncommitted changes it throws away
	// documents are the texts that it writes to files from here-documents.
	documents []edits.Edit
	dirs      []string // where it changes to, or points git at

	speakers int      // how many of its checks print something even when they pass
	tests    int      // how many of those run tests
	echoes   []string // the lines that it prints by itself, with $ for what only running would tell
	// delegates says that a check is a task runner or a script, which may go on after a summary.
	delegates bool
	// diverted says that a check's output is not shown as it was printed, and sifted that only some of its lines are.
	diverted, sifted bool
	head             int // the fewest lines that head lets through
}

// unknownEffects are those of a script that cannot be read.
var unknownEffects = effects{acts: true, works: true, writes: true}

func (e effects) plus(next effects) effects {
	if e.head == 0 || next.head > 0 && next.head < e.head {
		e.head = next.head
	}
	return effects{
		acts: e.acts || next.acts, works: e.works || next.works, writes: e.writes || next.writes,
		commits: e.commits || next.commits, amends: e.amends || next.amends, switches: e.switches || next.switches, restores: e.restores || next.restores,
		undoes: slices.Concat(e.undoes, next.undoes), dirs: slices.Concat(e.dirs, next.dirs), documents: slices.Concat(e.documents, next.documents),
		tests: e.tests + next.tests, speakers: e.speakers + next.speakers, echoes: slices.Concat(e.echoes, next.echoes),
		delegates: e.delegates || next.delegates, diverted: e.diverted || next.diverted, sifted: e.sifted || next.sifted, head: e.head,
	}
}

const (
	lookers = "ls cat head tail wc grep egrep fgrep rg ag tree stat file which type command test [ diff cmp sort uniq cut tr jq du df ps lsof " +
		"pgrep date sleep basename dirname realpath readlink nl column"
	gitLookers = "status diff log show blame grep ls-files ls-tree rev-parse rev-list cat-file describe merge-base shortlog reflog " +
		"show-ref for-each-ref check-ignore config remote branch"
)

func hasAny(args []string, list string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return among(arg, list) })
}

// effectsOf judges a program that is not git, and no part of the shell.
func effectsOf(args []string, checks bool) (e effects) {
	name := args[0]
	switch {
	case checks:
		e.writes = slices.ContainsFunc(args, func(arg string) bool {
			return arg == "-u" || strings.Contains(arg, "fix") || strings.Contains(arg, "write") || strings.Contains(arg, "update")
		})
		e.delegates = among(name, taskRunners) || strings.HasSuffix(name, ".sh")
		if !isSilentCheck(args) {
			e.speakers = 1
		}
		if e.speakers == 1 && slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "test") }) {
			e.tests = 1
		}
	case among(name, lookers):
	case name == "find" && !hasAny(args, "-delete -exec -execdir"):
	case name == "sed" && len(args) > 1 && args[1] == "-n" && !hasAny(args, "-i"):
	default:
		e.acts, e.writes = name != "tee", true
		e.works = e.acts && !isProbe(args)
		if name == "rm" {
			e.undoes = operands(args[1:])
		}
	}
	return e
}

// isProbe reports a program that mostly asks a question: a search, a request, or an interpreter whose code is in the command.
func isProbe(args []string) bool {
	if among(strings.TrimRight(args[0], "0123456789."), "python node bun deno ruby perl php Rscript") {
		return len(args) == 1 || among(args[1], "- -c -e -r eval")
	}
	return among(args[0], "fd ast-grep curl kill pkill") || args[0] == "gh" && hasAny(args, "api view list diff token")
}

func operands(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

func effectsOfGit(args []string) (e effects) {
	for ; len(args) > 1 && (args[0] == "-C" || args[0] == "-c"); args = args[2:] {
		if args[0] == "-C" {
			e.dirs = append(e.dirs, args[1])
		}
	}
	args = dropFlags(args)
	if len(args) == 0 || among(args[0], gitLookers) {
		return e
	}
	verb, rest := args[0], args[1:]
	e.acts, e.works, e.commits = true, true, verb == "commit"
	e.amends = e.commits && slices.Contains(rest, "--amend")
	e.writes = among(verb, "apply mv rm")
	switch {
	case among(verb, "stash merge rebase pull cherry-pick revert am bisect"):
		e.switches = true
	case verb == "reset" && slices.Contains(rest, "--hard"):
		e.writes, e.restores = true, true
		if targets := operands(rest); len(targets) == 0 || targets[0] == "HEAD" {
			e.undoes = []string{"."}
		}
	case verb == "clean", verb == "checkout" && !hasAny(rest, "-b -B"), verb == "restore" && (!hasAny(rest, "--staged -S") || hasAny(rest, "--worktree -W")):
		e.writes, e.restores = true, true
		if verb != "clean" && !hasAny(rest, "--ours --theirs") {
			e.undoes = operands(rest)
		}
	}
	return e
}

// filterOf says what a program in a pipe does to the output that passes through it.
func filterOf(statement *syntax.Stmt) (e effects) {
	cmd, simple := statement.Cmd.(*syntax.CallExpr)
	if !simple || len(cmd.Args) == 0 || redirectsOutput(statement) {
		return effects{diverted: true}
	}
	args := literals(cmd.Args)
	switch path.Base(args[0]) {
	case "tail", "tee", "cat":
	case "head":
		e.head = 10
		for _, arg := range args[1:] {
			if arg != "-n" {
				e.head, _ = strconv.Atoi(strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "n"))
				e.sifted = e.sifted || e.head <= 0 || len(args) > 2 && strings.HasPrefix(arg, "-")
			}
		}
	case "grep", "egrep", "rg": // with -o it prints parts of lines
		e.sifted, e.diverted = true, slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "o") })
	default:
		e.diverted = true
	}
	return e
}

// redirectsOutput reports a statement that sends its output, or its errors, to a file.
func redirectsOutput(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, isOutput)
}

func isOutput(r *syntax.Redirect) bool {
	return slices.Contains([]syntax.RedirOperator{syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob}, r.Op)
}

func writesFile(statement *syntax.Stmt) bool {
	return slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return isOutput(r) && literal(r.Word.Parts) != "/dev/null" })
}

// documentOf returns what a statement such as `cat > FILE <<END` writes, or nil.
func documentOf(statement *syntax.Stmt) []edits.Edit {
	cmd, simple := statement.Cmd.(*syntax.CallExpr)
	if !simple || len(cmd.Args) != 1 || literal(cmd.Args[0].Parts) != "cat" {
		return nil
	}
	file, text, kind := "", "", edits.Overwrite
	for _, r := range statement.Redirs {
		if r.Hdoc != nil {
			text = literal(r.Hdoc.Parts)
		} else if isOutput(r) && r.N == nil {
			file = literal(r.Word.Parts)
		}
		if r.Op == syntax.AppOut {
			kind = edits.Exact
		}
	}
	if text == "" || file == "" || strings.Contains(file, "$") {
		return nil
	}
	return []edits.Edit{{Path: file, Kind: kind, Hunks: edits.Replace("", text)}}
}
