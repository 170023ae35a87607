package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// inNewAgent runs a program in a new agent repo, with foldlog on its PATH.
func inNewAgent(t *testing.T, program string, args ...string) string {
	dir := agenttest.New(t, ledger.Options{}).Repo().Dir()
	cmd := exec.Command(agenttest.Need(t, program), args...)
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FOLDLOG_") })
	cmd.Env = append(cmd.Env, pythonPath()...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// fenced returns the first block of a language in a page.
func fenced(t *testing.T, page, language string) string {
	match := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(page)
	require.NotNil(t, match, "no %s block", language)
	return match[1]
}

// pythonPath lets Python find the client in the checkout. .ci/languages tests both clients as they are installed.
func pythonPath() []string {
	return []string{"PYTHONPATH=" + filepath.Join(agenttest.Root(), "clients", "python", "src"), "PYTHONDONTWRITEBYTECODE=1"}
}

func TestPythonExample(t *testing.T) {
	t.Parallel()
	docs := filepath.Join(agenttest.Root(), "docs")
	output := inNewAgent(t, "python3", filepath.Join(docs, "examples", "record.py"))
	assert.Equal(t, fenced(t, agenttest.Read(t, docs, "any-language.md"), "text"), output)
}

// The limits are those of the Agent Skills specification.
func TestSkill(t *testing.T) {
	t.Parallel()
	page := agenttest.Read(t, agenttest.Root(), "docs/skills/foldlog/SKILL.md")
	parts := strings.SplitN(page, "---\n", 3)
	require.Empty(t, parts[0])
	var front struct{ Name, Description, License, Compatibility string }
	decoder := yaml.NewDecoder(strings.NewReader(parts[1]))
	decoder.KnownFields(true)
	require.NoError(t, decoder.Decode(&front))
	assert.Equal(t, "foldlog", front.Name, "it must be its folder's name")
	assert.NotEmpty(t, front.Description)
	assert.LessOrEqual(t, len(front.Description), 1024)
	assert.LessOrEqual(t, len(front.Compatibility), 500)

	output := inNewAgent(t, "bash", "-euc", fenced(t, page, "bash")+"foldlog context")
	for _, told := range []string{`promoted "Stream rows"`, `because "it runs out of memory instead"`, `lesson "Exports over 1M rows`} {
		assert.Contains(t, output, told)
	}
}
