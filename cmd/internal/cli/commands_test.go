package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/agenttest"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		commands = append(commands, allCommands(child)...)
	}
	return commands
}

func TestPromisedCommands(t *testing.T) {
	var lines []string
	for _, cmd := range allCommands(new(app).root()) {
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type())); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	for _, op := range service.Operations(service.Stream) {
		if len(op.Fields()) == 0 {
			lines = append(lines, "request "+op.Name())
		}
		for _, f := range op.Fields() {
			if !f.Shell {
				lines = append(lines, fmt.Sprintf("request %s: %s is %s", op.Name(), f.Key, f.Shape))
			}
		}
	}
	agenttest.Promised(t, "commands.txt", lines)
}

func TestEveryCommandHasAnExampleAndARowInTheManual(t *testing.T) {
	manual := agenttest.Read(t, agenttest.Root(), "docs/command-line.md")
	root := new(app).root()
	for _, cmd := range allCommands(root) {
		assert.Contains(t, cmd.Example, strings.TrimPrefix(cmd.CommandPath(), "foldlog "))
		for _, word := range strings.Fields(cmd.Example) {
			if name, isFlag := strings.CutPrefix(word, "--"); isFlag && name != "" && !cmd.HasSubCommands() && !strings.Contains(cmd.Example, "\n") {
				name, _, _ = strings.Cut(name, "=")
				assert.NotNil(t, cmd.Flag(name), "the example of %s uses --%s", cmd.CommandPath(), name)
			}
		}
		if cmd.Parent() == root {
			assert.Regexp(t, "`"+cmd.Name()+"[ `]", manual, "docs/command-line.md lacks %s", cmd.Name())
		}
	}
}
