package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
)

// perAgent makes a command for each coding agent.
func perAgent(command func(agents.Agent) *cobra.Command) (commands []*cobra.Command) {
	for _, agent := range agents.All {
		commands = append(commands, command(agent))
	}
	return commands
}

func (a *app) hookCommand() *cobra.Command {
	return a.parent("hook", "Record one event of a coding agent; `setup` has the agent call this", perAgent(func(agent agents.Agent) *cobra.Command {
		p := agent.Profile()
		return a.command(spec{use: p.ID, short: "Record the " + p.Name + " event on stdin; always exits 0", example: "hook " + p.ID + " < event.json"},
			func(ctx context.Context, _ []string) error { return a.hook(ctx, agent) })
	})...)
}

// isHook reports a command that must exit 0 whatever happens: to the agent, exit 2 is an order to stop.
func isHook(cmd *cobra.Command) bool {
	return cmd != nil && strings.HasPrefix(cmd.CommandPath()+" ", "foldlog hook ")
}

func (a *app) hook(ctx context.Context, agent agents.Agent) (err error) {
	debug.SetTraceback("crash") // a fault that cannot be recovered from then ends in a signal, and not in exit 2
	signal.Ignore(syscall.SIGPIPE)
	var d steps.Delivery
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in foldlog itself: %v", fault)
		}
		if err != nil && a.troubleFile() != "" {
			err = errors.Join(err, agents.NoteTrouble(a.troubleFile(), strings.TrimSpace(agent.Profile().ID+" "+d.Event), remedy.Explain(err)))
		}
	}()
	d, err = agents.Receive(agent, a.stdin)
	if a.namedDir() == "" {
		a.dir = agents.FindRepo(agent, d)
	}
	if err != nil || d.Kind == 0 {
		return err
	}
	a.redact, a.retryFor = true, agents.Patience
	l, err := a.open(ctx)
	if err != nil {
		return err
	}
	answer, err := agents.Hook(ctx, l, agent, d)
	if answer.Kept {
		a.note("foldlog: another writer has the log, so this event is kept for the next hook")
	}
	if answer.Output != nil {
		fmt.Fprintf(a.out, "%s\n", answer.Output)
	}
	return errors.Join(err, a.out.Flush())
}

// troubleFile does not need the ledger to open, since that may be the trouble.
func (a *app) troubleFile() string {
	local := ""
	if user, err := os.UserCacheDir(); err == nil && a.storeURL() != "" { // a store's own folder is named by its server
		local = filepath.Join(user, "foldlog", fmt.Sprintf("hooks-%.8x", sha256.Sum256([]byte(a.storeAgent()))))
	} else if a.ledger != nil {
		local = a.ledger.CacheDir()
	}
	if local == "" && a.log == "" {
		if dir, err := a.repoDir(); err == nil {
			local = gitstore.OpenUnchecked(dir, gitstore.Options{}).CacheDir()
		}
	}
	if local == "" {
		return ""
	}
	return agents.TroubleFile(local)
}

// hookTrouble returns what has lately gone wrong in hooks, and warns of it.
func (a *app) hookTrouble() []agents.Trouble {
	file := a.troubleFile()
	recent := append([]agents.Trouble{}, agents.RecentTrouble(file)...)
	if len(recent) > 0 {
		last := recent[len(recent)-1]
		a.warn(fmt.Sprintf("hooks met trouble %s in the last %d days, most recently at %s in %s: %s\nThe list is in %s; delete that to clear this warning.",
			plain.Count(len(recent), "time"), agents.TroubleShownFor/(24*time.Hour), when(last.TimeMS), last.Hook, cmp.Or(plain.Line(last.Message), "unknown"), file))
	}
	return recent
}
