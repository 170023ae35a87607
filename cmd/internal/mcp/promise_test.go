package mcp_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestPromisedTools(t *testing.T) {
	var lines []string
	for name, tool := range newAgent(t).connect().tools {
		text, err := json.Marshal(tool)
		require.NoError(t, err)
		listed := gjson.ParseBytes(text)
		// One line, as a new required argument breaks callers.
		lines = append(lines, fmt.Sprintf("%s requires [%s]", name, strings.Trim(listed.Get("inputSchema.required").Raw, "[]")))
		lines = append(lines, properties(name+" takes ", listed.Get("inputSchema"))...)
		lines = append(lines, properties(name+" returns ", listed.Get("outputSchema"))...)
	}
	agenttest.Promised(t, "mcp-tools.txt", lines)
}

func properties(prefix string, schema gjson.Result) (lines []string) {
	for key, property := range schema.Get("properties").Map() {
		lines = append(lines, strings.TrimSpace(prefix+key+" "+strings.ReplaceAll(property.Get("type").Raw, `"`, "")))
		for _, value := range property.Get("enum").Array() {
			lines = append(lines, prefix+key+" = "+value.String())
		}
		lines = append(append(lines, properties(prefix+key+".", property)...), properties(prefix+key+"[].", property.Get("items"))...)
	}
	return lines
}
