package mcp_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/cmd/internal/cli"
	"github.com/foldlog/foldlog/internal/agenttest"
)

// TestMain puts the real command on PATH.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"foldlog": func() { os.Exit(cli.Main()) }})
}

// agent is an agent repo, which must pass the seven checks when the test ends.
type agent struct {
	*testing.T
	dir string
	env []string
}

func newAgent(t *testing.T) *agent {
	t.Parallel()
	a := &agent{T: t, dir: t.TempDir()}
	a.foldlog("init", "--agent", "builder")
	t.Cleanup(func() { agenttest.Conforms(t, a.dir) })
	return a
}

func (a *agent) command(args ...string) *exec.Cmd {
	cmd := exec.Command("foldlog", args...)
	cmd.Dir = a.dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FOLDLOG_") }), a.env...)
	return cmd
}

// foldlog runs a command as a person would.
func (a *agent) foldlog(args ...string) string {
	a.Helper()
	var stderr strings.Builder
	cmd := a.command(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(a, err, stderr.String())
	return strings.TrimSpace(string(out))
}

func (a *agent) policies(text string) {
	agenttest.Write(a, a.dir, ".agent/policies.toml", text)
	a.foldlog("commit", "--include", ".agent")
}

func (a *agent) log() string { return agenttest.Read(a, a.dir, "state/events.jsonl") }

// client is a model's connection to a server process.
type client struct {
	*agent
	session *sdk.ClientSession
	process *exec.Cmd
	tools   map[string]*sdk.Tool
}

func (a *agent) connect(flags ...string) *client {
	c := &client{agent: a, process: a.command(append([]string{"mcp"}, flags...)...), tools: map[string]*sdk.Tool{}}
	var err error
	c.session, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(a.Context(), &sdk.CommandTransport{Command: c.process}, nil)
	require.NoError(a, err)
	a.Cleanup(func() { _ = c.session.Close() })
	for tool, err := range c.session.Tools(a.Context(), nil) {
		require.NoError(a, err)
		c.tools[tool.Name] = tool
	}
	return c
}

// try makes a call, and holds its result to the bound and to the tool's output schema.
func (c *client) try(tool, arguments string) (text string, refused bool) {
	c.Helper()
	result, err := c.session.CallTool(c.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if !assert.NoError(c, err) {
		return "", true
	}
	text = result.Content[0].(*sdk.TextContent).Text
	assert.LessOrEqual(c, utf8.RuneCountInString(text), 24_000)
	if schema := c.tools[tool].OutputSchema; schema != nil && !result.IsError {
		assert.NoError(c, resolve(c.T, schema).Validate(result.StructuredContent))
	}
	return text, result.IsError
}

func resolve(t *testing.T, wire any) *jsonschema.Resolved {
	var schema jsonschema.Schema
	text, _ := json.Marshal(wire)
	assert.NoError(t, json.Unmarshal(text, &schema))
	resolved, err := schema.Resolve(nil)
	assert.NoError(t, err)
	return resolved
}

// call wants a call to fit the tool's input schema, and to succeed.
func (c *client) call(tool, arguments string) string {
	c.Helper()
	assert.NoError(c, resolve(c.T, c.tools[tool].InputSchema).Validate(gjson.Parse(arguments).Value()))
	text, refused := c.try(tool, arguments)
	assert.False(c, refused, "%s %.200s: %s", tool, arguments, text)
	return text
}

// refused wants a call to fail with advice that a model can follow.
func (c *client) refused(tool, arguments, advice string) string {
	c.Helper()
	text, refused := c.try(tool, arguments)
	assert.True(c, refused, "%s %.200s: %s", tool, arguments, text)
	assert.Contains(c, text, advice)
	assert.NotRegexp(c, "`foldlog| --[a-z]", text, "it speaks of the command line")
	return text
}

func get(text, path string) string { return gjson.Get(text, path).String() }

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}
