package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/foldlog/foldlog/internal/agenttest"
)

const module = "github.com/foldlog/foldlog/"

// layers gives each public package those that it may link, directly or through an internal one.
var layers = map[string][]string{
	"eventlog":    {},
	"fold":        {"eventlog"},
	"lineage":     {"eventlog", "fold"},
	"gitstore":    {"eventlog"},
	"conformance": {"eventlog", "fold", "gitstore"},
	"ledger":      {"eventlog", "fold", "lineage", "gitstore"},
	"memory":      {"eventlog", "fold", "lineage", "gitstore", "ledger"},
	"pgstore":     {"eventlog"},
	"briefing":    {"eventlog", "fold", "gitstore", "ledger", "lineage", "memory", "pgstore"},
	"fixtures":    {},
}

// goList runs go list with a format that begins with the import path, and returns the rest of each line by the package's folder.
func goList(t *testing.T, args ...string) map[string]string {
	cmd := exec.Command(agenttest.Need(t, "go"), append([]string{"list"}, args...)...)
	cmd.Dir = agenttest.Root()
	out, err := cmd.Output()
	require.NoError(t, err)
	packages := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		packages[strings.TrimPrefix(path, module)] = rest
	}
	require.Contains(t, packages, "ledger")
	return packages
}

func top(folder string) string {
	name, _, _ := strings.Cut(folder, "/")
	return name
}

func TestImportsRunOneWay(t *testing.T) {
	for folder, deps := range goList(t, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...") {
		layer := top(folder)
		if layer == "internal" || layer == "cmd" || layer == "docs" {
			continue
		}
		allowed, known := layers[layer]
		assert.True(t, known, "%s has no place among the layers", folder)
		for dep := range strings.FieldsSeq(deps) {
			if own, ok := strings.CutPrefix(dep, module); ok && top(own) != "internal" && top(own) != layer {
				assert.Contains(t, allowed, top(own), "%s links %s", folder, own)
			}
			if slices.Contains([]string{"ledger", "lineage"}, layer) {
				assert.NotRegexp(t, `sqlite|database/sql$|jackc/|lib/pq|modelcontextprotocol|mcp`, dep, "%s links it", folder)
			}
		}
	}
}

func TestDirectImports(t *testing.T) {
	for folder, imports := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		for path := range strings.FieldsSeq(imports) {
			if strings.HasPrefix(path, "github.com/go-git/") {
				assert.Equal(t, "gitstore", top(folder), "%s imports %s", folder, path)
			}
			if own, ok := strings.CutPrefix(path, module); ok && folder == "cmd/foldlog" {
				assert.Equal(t, "cmd/internal/cli", own)
			}
		}
	}
}

func TestTheApplicationRunsOneWay(t *testing.T) {
	waysIn := []string{"cli", "stream", "mcp", "viewer", "otlp"}
	for folder, imports := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		name, inApplication := strings.CutPrefix(folder, "cmd/internal/")
		for path := range strings.FieldsSeq(imports) {
			own := strings.TrimPrefix(path, module)
			switch {
			case inApplication && slices.Contains(waysIn, name):
				assert.NotContains(t, []string{"gitstore", "pgstore", "conformance"}, own, "%s goes round the service", folder)
			case inApplication && name != "bench" && name != "clientgen":
				assert.NotContains(t, waysIn, strings.TrimPrefix(own, "cmd/internal/"), "%s imports a way in", folder)
				assert.NotEqual(t, "cmd/internal/service", own, "%s is beneath the service", folder)
			case top(folder) == "internal" && !strings.HasSuffix(folder, "test") && own != path:
				assert.Contains(t, []string{"internal", "eventlog", "fold"}, top(own), "%s imports %s", folder, own)
			}
		}
	}
}
