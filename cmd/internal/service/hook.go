package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
)

type hook struct{ agent agents.Agent }

type hookAnswer agents.Answer

// WriteJSON writes what the agent expects, which may be nothing.
func (a hookAnswer) WriteJSON(w io.Writer) (err error) {
	if a.Output != nil {
		_, err = fmt.Fprintf(w, "%s\n", a.Output)
	}
	return err
}

func (r hook) about() About {
	p := r.agent.Profile()
	return About{Usage: "hook " + p.ID, Help: "Record the " + p.Name + " event on stdin; always exits 0", Example: "< event.json", redacts: true}
}

// do notes whatever goes wrong for status to show, since nobody reads what a hook prints.
func (r hook) do(ctx context.Context, c *call) (_ hookAnswer, err error) {
	event := ""
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in foldlog itself: %v", fault)
		}
		if err != nil && c.troubleFile() != "" {
			err = errors.Join(err, agents.NoteTrouble(c.troubleFile(), screen.Join(" ", r.agent.Profile().ID, event), remedy.Explain(err)))
		}
	}()
	delivery, err := agents.Receive(r.agent, c.Stdin)
	event = delivery.Event
	if c.namedDir() == "" {
		c.Dir = agents.FindRepo(r.agent, delivery)
	}
	if err != nil || delivery.Kind == 0 {
		return hookAnswer{}, err
	}
	c.RetryFor = agents.Patience
	l, err := c.Ledger(ctx)
	if err != nil {
		return hookAnswer{}, err
	}
	if delivery.Kind == steps.SessionStart {
		c.catchUp(ctx)
	}
	answer, err := agents.Hook(ctx, l, r.agent, delivery)
	return hookAnswer(answer), partial(err)
}

func (hook) print(out *screen.Screen, answer hookAnswer) {
	if answer.Kept {
		out.Note("foldlog: the log is busy, so this event is kept for the next hook")
	}
	out.JSON(answer)
}

// troubleFile does not need the ledger to open, since that may be the trouble.
func (c *call) troubleFile() string {
	if user, err := os.UserCacheDir(); err == nil && c.storeURL() != "" { // a store's own folder is named by its server
		return agents.TroubleFile(filepath.Join(user, "foldlog", fmt.Sprintf("hooks-%.8x", sha256.Sum256([]byte(c.storeAgent())))))
	}
	local := ""
	if c.ledger != nil {
		local = c.ledger.CacheDir()
	}
	if local == "" && c.Log == "" {
		if dir, err := c.repoDir(); err == nil {
			local = gitstore.OpenUnchecked(dir, gitstore.Options{}).CacheDir()
		}
	}
	if local == "" {
		return ""
	}
	return agents.TroubleFile(local)
}

// hookTrouble returns what has lately gone wrong in hooks, and warns of it.
func (c *call) hookTrouble() []agents.Trouble {
	file := c.troubleFile()
	recent := append([]agents.Trouble{}, agents.RecentTrouble(file)...)
	if len(recent) > 0 {
		last := recent[len(recent)-1]
		c.warn(fmt.Sprintf("hooks met trouble %s in the last %d days, most recently at %s in %s: %s\nThe list is in %s; delete that to clear this warning.",
			plain.Count(len(recent), "time"), agents.TroubleShownFor/(24*time.Hour), screen.Time(last.TimeMS), last.Hook, cmp.Or(plain.Line(last.Message), "unknown"), file))
	}
	return recent
}

// clients returns the coding agents that are set up here, and warns of any whose hooks cannot start.
func (c *call) clients(repo string) []agents.Client {
	clients := agents.Clients(c.graph, repo)
	for _, client := range clients {
		if client.Missing {
			missing := fmt.Errorf("the hooks of %s start %s, which is not found", agents.Named(client.ID).Profile().Name, client.Program)
			c.warn(remedy.Line(remedy.Run(missing, "give them this program", "foldlog", "setup", client.ID)))
		}
	}
	return clients
}

func describeClient(client agents.Client) string {
	p := agents.Named(client.ID).Profile()
	if client.RecordedMS == 0 {
		return p.Name + ", nothing recorded yet. " + p.FirstUse
	}
	return p.Name + ", last recorded " + screen.Time(client.RecordedMS)
}
