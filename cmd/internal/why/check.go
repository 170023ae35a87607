package why

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/foldlog/foldlog/fold"
)

// Check is a test or build that ran after the edit.
type Check struct {
	Eval    fold.ID     `json:"eval"`
	Command string      `json:"command"`
	Status  fold.Status `json:"status"`
}

// checkAfter returns the last test that can have covered a file and has a result, or else the last such build or lint.
// So a failing test is never hidden by an earlier pass, or by a linter's.
func checkAfter(g *fold.Graph, patch fold.ID, timeMS int64, file string) (check *Check) {
	best := 0
	for edge := range g.Out(patch) {
		origin, _ := g.Origin(edge.To)
		if edge.Rel != fold.ValidatedBy || origin.TimeMS < timeMS {
			continue
		}
		eval, _ := g.Node(edge.To)
		worth := 0
		if eval.Status() == fold.Passed || eval.Status() == fold.Failed {
			worth = 1
			if strings.Contains(eval.Title(), "test") {
				worth = 2
			}
		}
		if worth >= best && !eval.Tombstoned && canCover(eval.Title(), file) {
			best, check = worth, &Check{eval.ID, eval.Title(), eval.Status()}
		}
	}
	return check
}

// languages pairs the extensions of source files with the programs that check only them.
var languages = [][2]string{
	{".go", "go golangci gotestsum staticcheck"},
	{".py", "python pytest unittest tox mypy pyright ruff flake pylint"},
	{".rs", "cargo"},
	{".js .jsx .mjs .ts .tsx .vue .svelte", "npm npx pnpm yarn bun node deno tsc jest vitest eslint"},
	{".java .kt .scala", "mvn mvnw gradle gradlew sbt"},
	{".rb", "rspec rubocop rake rails"},
	{".swift", "swift xcodebuild"},
	{".md .rst .txt", ""},
}

// canCover reports false for a command that names only programs for other languages than the file's, as cargo is for a Python file.
func canCover(command, file string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return !unicode.IsLetter(r) })
	known, foreign := false, false
	for _, language := range languages {
		own := slices.Contains(strings.Fields(language[0]), path.Ext(file))
		named := slices.ContainsFunc(strings.Fields(language[1]), func(program string) bool { return slices.Contains(words, program) })
		if own && named {
			return true
		}
		known, foreign = known || own, foreign || named
	}
	return !known || !foreign
}
