package ingest

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script is what a piece of shell does, and what its exit code can prove.
type script struct {
	checks bool   // it runs a test, a build or a linter
	hidden string // how a check could fail and the script still exit 0
	shared bool   // something other than a check could be what failed
	// blames lists words that show in the output when a step of preparation, such as cd, is what failed.
	blames []string
	// lenient is set when it ends in a program, such as grep, whose exit 1 an agent may report as success.
	lenient bool

	// unproven counts the checks whose result neither the exit code nor a later check can vouch for.
	unproven int
	// unseen says that the output of such a check is not shown either.
	unseen bool
	effects

	errexit, strict   bool // set -e and set -o pipefail are in force after it
	sets, setsErrexit bool // it changes either of those; it changes the first
	leaves            bool // it may exit before what follows
	discards          bool // the exit code says nothing of what follows
}

// readScript judges a command. One that does not parse is taken to do nothing.
func readScript(command string) script { return script{}.parse(command, 0) }

// maxNesting bounds shells within shells, and the brackets that the parser would recurse into.
const (
	maxNesting  = 3
	maxBrackets = 2000
)

func (outer script) parse(command string, depth int) script {
	if depth > maxNesting || strings.Count(command, "(")+strings.Count(command, "{") > maxBrackets {
		return script{shared: true, effects: unknownEffects}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return script{shared: true, effects: unknownEffects}
	}
	return outer.list(file.Stmts, depth)
}

// options returns an empty script that runs with the options that s leaves.
func (s script) options() script { return script{errexit: s.errexit, strict: s.strict} }

// doubt marks a script whose set command may not have run. The exit code then proves nothing about what follows.
func (s script) doubt() script {
	s.discards = s.discards || s.sets
	return s
}

// hide notes that the exit code does not show whether the script's checks passed, and why.
func (s script) hide(why string) script {
	if s.checks && s.hidden == "" {
		s.hidden, s.unproven = why, 1
	}
	s.unseen = s.unseen || s.diverted
	return s
}

// join returns s followed by next, where a failure of either is that of the whole.
func (s script) join(next script) script {
	if s.leaves || s.discards {
		next = next.hide("the script may exit before it, or with another code")
	}
	next.hidden, next.shared = cmp.Or(s.hidden, next.hidden), next.shared || s.discards
	next.sets, next.setsErrexit = s.sets || next.sets, s.setsErrexit || next.setsErrexit
	next.blames, next.unseen = append(s.blames, next.blames...), s.unseen || next.unseen
	next.checks, next.shared, next.unproven = s.checks || next.checks, s.shared || next.shared, s.unproven+next.unproven
	next.leaves, next.discards, next.effects = s.leaves || next.leaves, s.discards || next.discards, s.plus(next.effects)
	return next
}

func (outer script) list(statements []*syntax.Stmt, depth int) script {
	s := outer.options()
	for i, statement := range statements {
		next := s.statement(statement, depth)
		_, chain := statement.Cmd.(*syntax.BinaryCmd)
		if _, simple := statement.Cmd.(*syntax.CallExpr); !simple || statement.Background {
			next = next.doubt()
		}
		switch last := i == len(statements)-1; {
		case !last && (!next.errexit || chain): // set -e lets the start of a chain fail
			next = next.hide("a later command sets the exit code")
			next.shared = next.errexit || next.leaves
		case last && !s.errexit && !next.checks:
			next.shared = true
		}
		s = s.join(next)
	}
	return s
}

func (outer script) statement(statement *syntax.Stmt, depth int) (s script) {
	switch cmd := statement.Cmd.(type) {
	case *syntax.CallExpr:
		s = outer.call(cmd, depth)
	case *syntax.BinaryCmd:
		s = outer.binary(cmd, depth)
	case *syntax.Block:
		s = outer.list(cmd.Stmts, depth)
	case *syntax.Subshell:
		s = outer.list(cmd.Stmts, depth)
		s.errexit, s.strict = outer.errexit, outer.strict
	case *syntax.TimeClause:
		s = outer.options()
		if cmd.Stmt != nil {
			s = outer.statement(cmd.Stmt, depth)
		}
	case *syntax.DeclClause:
		s = outer.within(cmd, depth)
	case *syntax.FuncDecl, nil:
		s = outer.options()
	default:
		s = outer.within(cmd, depth)
		s.shared = true
	}
	s.writes, s.documents = s.writes || writesFile(statement), append(s.documents, documentOf(statement)...)
	if s.checks && (statement.Background || redirectsOutput(statement)) {
		s.diverted, s.unseen, s.speakers, s.tests = true, s.hidden != "", 0, 0
	}
	if statement.Background || statement.Negated {
		s = s.hide("it is negated, or left in the background")
		s.shared = true
	}
	return s
}

// within judges the commands inside a loop, a condition or a substitution.
func (outer script) within(node syntax.Node, depth int) script {
	s := outer.options()
	syntax.Walk(node, func(inner syntax.Node) bool {
		statement, is := inner.(*syntax.Stmt)
		if is {
			s = s.join(s.statement(statement, depth).hide("it runs inside a loop, a condition or a substitution"))
		}
		return !is
	})
	s.shared, s.unseen = s.checks, s.checks // the output of one round says nothing of the others
	return s.doubt()
}

func (outer script) binary(cmd *syntax.BinaryCmd, depth int) script {
	tested := outer
	tested.errexit = false // set -e is ignored on the left of && and ||
	left := tested.statement(cmd.X, depth)
	if cmd.Op != syntax.AndStmt {
		left = left.doubt()
	}
	if _, simple := cmd.X.Cmd.(*syntax.CallExpr); left.setsErrexit && !simple {
		left = left.hide("set -e is ignored there")
		left.discards = true
	}
	if !left.setsErrexit {
		left.errexit = outer.errexit
	}
	right := left.statement(cmd.Y, depth)
	if cmd.Op != syntax.AndStmt {
		right = right.doubt()
	}
	if left.checks && (cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll) {
		left.effects = left.plus(filterOf(cmd.Y))
	}
	switch {
	case cmd.Op == syntax.AndStmt:
	case cmd.Op == syntax.OrStmt:
		left, right = left.hide("|| hides its exit code"), right.hide("after || it may not have run")
		right.shared, right.echoes, left.undoes, right.undoes = true, nil, nil, nil // what it echoes is news of a failure
	case !outer.strict:
		left = left.hide("a pipe hides its exit code")
		left.shared, right.shared = false, right.shared || !right.checks
	}
	return left.join(right)
}

func (outer script) call(cmd *syntax.CallExpr, depth int) script {
	s := outer.within(cmd, depth)
	args := unwrap(literals(cmd.Args))
	if len(args) == 0 {
		return s
	}
	own := s.options()
	switch name := args[0]; name {
	case "sh", "bash", "zsh":
		if n := len(args); n == 3 && (args[1] == "-c" || args[1] == "-lc") {
			own = script{}.parse(args[2], depth+1)
			own.errexit, own.strict = s.errexit, s.strict
		} else {
			own.checks = n > 1 && isCheck(args[1:])
			own.shared, own.effects = !own.checks, effectsOf(args, own.checks)
		}
	case "set":
		own.sets = true
		for i, arg := range args[1:] {
			on := strings.HasPrefix(arg, "-")
			if named := i+2 < len(args) && strings.HasSuffix(arg, "o"); named && args[i+2] == "pipefail" {
				own.strict = on
			} else if named && args[i+2] == "errexit" {
				own.errexit, own.setsErrexit = on, true
			}
			if (on || strings.HasPrefix(arg, "+")) && strings.Contains(arg, "e") {
				own.errexit, own.setsErrexit = on, true
			}
		}
	case "cd", "pushd":
		own.dirs, own.blames = args[1:], []string{name + ":"}
	case "source", ".":
		own.shared = len(args) != 2 || !strings.HasSuffix(args[1], "/activate")
		if !own.shared {
			own.blames = []string{"/activate"}
		}
	case "echo":
		own.echoes = []string{strings.Join(args[1:], " ")}
	case "printf", "true", "pwd", "unset", ":":
	case "exit", "return", "exec":
		own.leaves, own.shared = true, true
	case "trap":
		own.discards, own.shared = true, true
	case "git":
		own.shared, own.lenient, own.effects = true, hasAny(args, "diff grep"), effectsOfGit(args[1:])
	default:
		own.checks, own.lenient = isCheck(args), among(name, "grep rg egrep fgrep find diff test [")
		own.shared, own.effects = !own.checks, effectsOf(args, own.checks)
	}
	return s.join(own)
}

func literals(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		texts = append(texts, literal(word.Parts))
	}
	return texts
}

// literal returns a word without its quotes. What only running would tell becomes $.
func literal(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(part.Value)
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(literal(part.Parts))
		default:
			b.WriteByte('$')
		}
	}
	return b.String()
}
