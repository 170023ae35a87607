package ingest

import (
	"path"
	"slices"
	"strings"
)

// among reports whether word is one of those in a list with spaces between.
func among(word, list string) bool {
	return word != "" && slices.Contains(strings.Fields(list), word)
}

// unwrap drops the programs that only run another and exit as it does, and the folder of the one that is left.
func unwrap(args []string) []string {
	for len(args) > 0 {
		name := strings.TrimSuffix(path.Base(args[0]), ".exe")
		switch {
		case strings.Contains(args[0], "="):
			args = args[1:]
		case name == "command" && len(args) > 1 && strings.HasPrefix(args[1], "-"): // only looks it up
			return args
		case among(name, "env sudo nice time command npx bunx uvx xvfb-run xcrun rtk"):
			args = dropFlags(args[1:])
		case name == "timeout":
			args = dropFlags(args[1:])
			args = args[min(1, len(args)):]
		case len(args) > 2 && (among(name, "uv poetry pipenv pdm hatch") && args[1] == "run" ||
			among(name, "bundle pnpm npm yarn") && args[1] == "exec" || strings.HasPrefix(name, "python") && args[1] == "-m"):
			args = dropFlags(args[2:])
		case name == "test" && args[0] != name && !path.IsAbs(args[0]): // a project's script, and not the shell's own
			return append([]string{"test.sh"}, args[1:]...)
		default:
			return append([]string{name}, args[1:]...)
		}
	}
	return nil
}

func dropFlags(args []string) []string {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		if len(args) > 1 && among(args[0], "-C -f --prefix -F --filter --workspace --cwd --dir --with --project --directory --python --extra --group") {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

const taskRunners = "npm pnpm yarn bun composer mise make gmake just task turbo nx poe rake tox nox"

// isSilentCheck reports a check that prints nothing when it passes.
func isSilentCheck(args []string) bool {
	switch args[0] {
	case "go":
		return hasAny(args, "build vet")
	case "cargo":
		return hasAny(args, "fmt") || hasAny(args, "build check clippy") && hasAny(args, "-q --quiet")
	}
	return among(args[0], "tsc vue-tsc nest eslint flake8 staticcheck shellcheck")
}

// isCheck reports a command that tests, builds or lints. It errs towards no.
func isCheck(args []string) bool {
	if hasAny(args, "-h -help --help --version --dry-run --collect-only --co --list -list --listTests --watch --watchAll --init --exit-zero") {
		return false
	}
	name, rest, verb := path.Base(args[0]), dropFlags(args[1:]), ""
	if len(rest) > 0 {
		verb = rest[0]
	}
	if among(name, "cargo ruff black isort prettier deno mix") && slices.Contains(args, "--check") { // a formatter that only looks
		return true
	}
	switch name {
	case "go", "cargo", "dotnet", "swift", "zig", "mix", "deno", "bazel", "stack", "cabal", "flutter", "dart", "sbt", "rails":
		return among(verb, "test build vet check clippy nextest compile lint analyze") && !slices.Contains(args, "-n")
	case "npm", "pnpm", "yarn", "bun", "composer", "mise":
		if among(verb, "run run-script") {
			rest = dropFlags(rest[1:])
		}
		return len(rest) > 0 && (rest[0] == "t" || isTarget(rest[0]) || among(rest[0], "vitest jest mocha tsc eslint playwright") && isCheck(rest))
	case "make", "gmake", "ninja":
		targets := slices.DeleteFunc(slices.Clone(rest), func(arg string) bool {
			return strings.ContainsAny(arg, "=") || strings.Trim(arg, "0123456789") == "" || arg[0] == '-'
		})
		return (len(targets) == 0 || slices.ContainsFunc(targets, isTarget)) && !hasAny(args, "-n -i -v -q --ignore-errors")
	case "just", "task", "turbo", "nx", "poe", "rake", "gradle", "gradlew", "mvn", "mvnw", "xcodebuild":
		return slices.ContainsFunc(rest, isTarget)
	case "golangci-lint":
		return verb == "run"
	case "ruff", "biome", "playwright", "next", "nest", "vite":
		return among(verb, "check lint test build")
	case "cmake":
		return slices.Contains(args, "--build")
	case "node":
		return slices.Contains(args, "--test")
	case "ruby":
		return strings.HasSuffix(verb, "_test.rb") || strings.HasPrefix(path.Base(verb), "test_")
	case "tsc", "vue-tsc":
		return !slices.Contains(args, "-v")
	}
	if script, is := strings.CutSuffix(name, ".sh"); is {
		return isTarget(strings.TrimLeft(strings.TrimPrefix(script, "run"), "-_"))
	}
	return among(name, "pytest py.test unittest tox nox mypy pyright flake8 pylint jest vitest mocha eslint rspec rubocop phpunit pest ctest staticcheck shellcheck gotestsum") ||
		strings.HasPrefix(name, "python") && verb == "manage.py" && len(rest) > 1 && rest[1] == "test"
}

// isTarget reports the name of a script or a make target that checks, such as test or test:unit.
func isTarget(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == ':' || r == '-' || r == '_' })
	return len(words) > 0 && !hasAny(words, "watch setup prepare create generate clean") &&
		(among(words[0], "test tests spec check build compile lint typecheck verify vet ci all") || name == "type-check" || words[len(words)-1] == "test")
}
