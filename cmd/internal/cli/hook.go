package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/briefing"
	"github.com/foldlog/foldlog/cmd/internal/hooks"
	"github.com/foldlog/foldlog/cmd/internal/lift"
	"github.com/foldlog/foldlog/cmd/internal/transcript"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

const (
	// hookPatience bounds the wait for the payload, for the search index, and for another writer.
	hookPatience    = 5 * time.Second
	maxPayloadBytes = 64 << 20
	// codexContextBytes stays within the 2,500 tokens or so that Codex takes from a hook.
	codexContextBytes = 9000
)

// perAgent makes a command for each coding agent.
func perAgent(command func(transcript.Agent) *cobra.Command) []*cobra.Command {
	return []*cobra.Command{command(transcript.ClaudeCode), command(transcript.Codex)}
}

func (a *app) hookCommand() *cobra.Command {
	return a.parent("hook", "Record one event of a coding agent; `setup` has the agent call this", perAgent(func(agent transcript.Agent) *cobra.Command {
		return a.command(spec{use: string(agent), short: "Record the " + agent.Name() + " event on stdin; always exits 0", example: "hook " + string(agent) + " < event.json"},
			func(ctx context.Context, _ []string) error { return a.hook(ctx, agent) })
	})...)
}

// isHook reports a command that must exit 0 whatever happens: to the agent, exit 2 is an order to stop.
func isHook(cmd *cobra.Command) bool {
	return cmd != nil && strings.HasPrefix(cmd.CommandPath()+" ", "foldlog hook ")
}

func (a *app) hook(ctx context.Context, agent transcript.Agent) (err error) {
	debug.SetTraceback("crash") // a fault that cannot be recovered from then ends in a signal, and not in exit 2
	signal.Ignore(syscall.SIGPIPE)
	var d transcript.Delivery
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in foldlog itself: %v", fault)
		}
		if err == nil {
			return
		} else if a.findFrom(d.Dir); a.troubleFile() != "" {
			err = errors.Join(err, hooks.Note(a.troubleFile(), strings.TrimSpace(string(agent)+" "+d.Event), err.Error()))
		}
	}()
	payload, err := a.payload()
	if err != nil {
		return err
	} else if d, err = transcript.ParseHook(agent, payload); err != nil || d.Kind == 0 {
		return err
	}
	a.findFrom(d.Dir)
	a.redact, a.retryFor = true, hookPatience
	l, err := a.open(ctx)
	if err != nil {
		return err
	}
	if d.Kind == transcript.SessionStart {
		err = a.brief(ctx, l, agent, d.Session)
	}
	ctx, cancel := context.WithTimeout(ctx, hookPatience)
	defer cancel()
	failure := lift.Hook(ctx, l, agent, d)
	if errors.Is(failure, context.DeadlineExceeded) {
		failure = fmt.Errorf("gave up after %s, so as not to hold up the agent; `foldlog import %s` recovers what was missed: %w", hookPatience, agent, ledger.ErrLocked)
	}
	return errors.Join(err, failure)
}

func (a *app) payload() ([]byte, error) {
	type input struct {
		data []byte
		err  error
	}
	read := make(chan input, 1)
	go func() {
		data, err := io.ReadAll(io.LimitReader(a.stdin, maxPayloadBytes+1))
		if len(data) > maxPayloadBytes {
			err = fmt.Errorf("%w payload: it is over 64 MiB", ledger.ErrInvalid)
		}
		read <- input{data, err}
	}()
	select {
	case in := <-read:
		return in.data, in.err
	case <-time.After(hookPatience):
		return nil, fmt.Errorf("stdin was not closed within %s; a hook takes one JSON object there", hookPatience)
	}
}

// findFrom looks for the agent repo from the agent's project, which a `cd` in the conversation may have left.
func (a *app) findFrom(working string) {
	for _, start := range [...]string{os.Getenv("CLAUDE_PROJECT_DIR"), working} {
		if start != "" && a.namedDir() == "" {
			a.dir, _ = gitstore.Find(start)
		}
	}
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
	return hooks.TroubleFile(local)
}

// hookTrouble returns what has lately gone wrong in hooks, and warns of it.
func (a *app) hookTrouble() []hooks.Trouble {
	file := a.troubleFile()
	recent := append([]hooks.Trouble{}, hooks.Recent(file)...)
	if len(recent) > 0 {
		last := recent[len(recent)-1]
		a.warn(fmt.Sprintf("hooks met trouble %s in the last %d days, most recently at %s in %s: %s\nThe list is in %s; delete that to clear this warning.",
			plain.Count(len(recent), "time"), hooks.Remembered/(24*time.Hour), when(last.TimeMS), last.Hook, cmp.Or(plain.Line(last.Message), "unknown"), file))
	}
	return recent
}

// brief gives a starting agent its context.
func (a *app) brief(ctx context.Context, l *ledger.Ledger, agent transcript.Agent, session string) error {
	g, err := l.Graph(ctx)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(hookPatience)
	text, err := briefing.By(ctx, l, deadline, briefing.DefaultBudget)
	if err == nil && agent == transcript.Codex && len(text) > codexContextBytes { // in a script of three bytes a character
		text, err = briefing.By(ctx, l, deadline, codexContextBytes/3)
	}
	if err != nil {
		return err
	}
	run := fmt.Sprintf("foldlog records this conversation's prompts, tool calls, edits and test results by itself, in the run %s. "+
		"Name that run when you record anything more, and leave it open.\n\n", lift.RunID(g, agent, session))
	type output struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	return errors.Join(printJSON(a, map[string]output{"hookSpecificOutput": {"SessionStart", run + text}}), a.out.Flush())
}
