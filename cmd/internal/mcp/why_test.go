package mcp_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/foldlog/foldlog/internal/agenttest"
)

func TestAModelAsksWhyWithinItsProject(t *testing.T) {
	a, shop := newAgent(t), t.TempDir()
	agenttest.Git(t, shop, "init", "-q")
	agenttest.Write(t, shop, "cart.py", "total = price * count\n")
	a.foldlog("run", "start", "--task", "Multiply by the quantity")
	a.foldlog("record", "patch", "--id", "multiply", "--title", "Multiply", "--project", shop)
	c := a.connect("--project", shop)
	assert.Contains(t, c.call("why", `{"path":"cart.py:1"}`), "asked    Multiply by the quantity")
	assert.Contains(t, c.call("blame", `{"path":"cart.py"}`), "multiply  Multiply by the quantity")
	c.refused("blame", fmt.Sprintf(`{"path":%q}`, filepath.Join(a.dir, "AGENT.md")), "outside the project")
}
