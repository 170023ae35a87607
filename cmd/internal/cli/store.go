package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// storeURL returns the shared store to work on, or the empty string for the repo.
func (a *app) storeURL() string {
	if url := cmp.Or(a.store, os.Getenv("FOLDLOG_STORE")); url != "none" {
		return url
	}
	return ""
}

// gitOnly lists the commands that have no meaning over a store. Those marked
// true make a repo of their own, so only the flag, and not the variable, is a mistake.
var gitOnly = map[string]bool{
	"init": true, "demo": true, "restore": true, "setup": true,
	"commit": false, "sync": false, "fork": false, "switch": false, "branches": false, "merge": false,
	"check": false, "repair": false, "snapshot": false, "segments": false, "prune": false,
}

// checkStoreUse refuses, before anything is written, what cannot be done where the flags point.
func (a *app) checkStoreUse(cmd *cobra.Command) error {
	if a.storeURL() == "" {
		if a.agent != "" {
			return usage("--agent names an agent in a shared store; add --store, or name a repo with -C")
		}
		return nil
	} else if a.log != "" && a.store != "" {
		return usage("--log cannot go with --store")
	}
	what := strings.TrimPrefix(cmd.CommandPath(), "foldlog ")
	top, _, _ := strings.Cut(what, " ")
	if top == "setup" && a.store != "" {
		return usage("a store's URL is never written into settings; set FOLDLOG_STORE where the coding agent starts")
	}
	makesRepo, needsGit := gitOnly[top]
	for _, flag := range [...]string{"sync", "include"} {
		if cmd.Flags().Changed(flag) {
			return fmt.Errorf("%w: --%s is for an agent's git repo, and this is a shared store; `foldlog store publish` makes the run's commit, "+
				"and `foldlog store load` shares files", ledger.ErrInvalid, flag)
		}
	}
	if !needsGit || makesRepo && a.store == "" {
		return nil
	}
	return fmt.Errorf("%w: `%s` is for an agent's git repo, and this is a shared store; add `--store none` to use the repo, "+
		"which `foldlog store publish` brings up to date", ledger.ErrInvalid, what)
}

// connect opens the agent that is named, else that of the repo at hand, else the database's only one.
func (a *app) connect(ctx context.Context) (*pgstore.Store, error) {
	return pgstore.Open(ctx, a.storeURL(), a.storeAgent(), pgstore.Options{RetryFor: a.retryFor, Warn: a.warn})
}

// storeAgent returns the agent to work on, as far as that is known without the server.
func (a *app) storeAgent() string {
	agent := cmp.Or(a.agent, os.Getenv("FOLDLOG_AGENT"))
	if dir, err := a.repoDir(); agent == "" && err == nil {
		if repo, err := gitstore.Open(dir, gitstore.Options{}); err == nil {
			agent = repo.AgentID()
			_ = repo.Close()
		}
	}
	return agent
}

func (a *app) openStore(ctx context.Context, opts ledger.Options) (*ledger.Ledger, error) {
	store, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	if !store.Existed() && !a.loadNewborn(ctx, store, opts) {
		return nil, errors.Join(unknownAgent(ctx, store), store.Close())
	}
	return ledger.New(ctx, store, opts)
}

// loadNewborn spares a repo with no history its first load. A history, which stays for good, is only loaded when asked.
func (a *app) loadNewborn(ctx context.Context, store *pgstore.Store, opts ledger.Options) bool {
	l, err := a.openRepo(ctx, opts)
	if err != nil {
		return false
	}
	defer l.Close()
	if g, err := l.Graph(ctx); err != nil || g.Events() > 0 {
		return false
	}
	_, err = fleet.Load(ctx, l, store)
	return err == nil
}

// unknownAgent keeps a mistyped name from starting a new agent that obeys no policy.
func unknownAgent(ctx context.Context, store *pgstore.Store) error {
	holds := ""
	if agents, _ := store.Agents(ctx); len(agents) > 0 {
		holds = ", which holds " + some(agents)
	}
	return fmt.Errorf("agent %q %w in %s%s; `foldlog store load` in its repo adds it", store.AgentID(), ledger.ErrNotFound, store, holds)
}

// sharedStore returns the store beneath the open ledger, if it is a shared one.
func (a *app) sharedStore() (*pgstore.Store, bool) {
	store, ok := a.ledger.Store().(*pgstore.Store)
	return store, ok
}

func (a *app) storeCommand() *cobra.Command {
	return a.parent("store", "Move an agent between its repo and a shared PostgreSQL store",
		a.onStore(spec{
			use: "load", short: "Bring the repo's history, rules, identity and skills into the store",
			example: "store load --store postgres://worker@db.example.com/agents",
		}, a.load),
		a.onStore(spec{
			use: "publish", short: "Write the store's new lines to the repo, one commit for each finished run",
			example: "store publish --store postgres://worker@db.example.com/agents",
		}, a.publish),
		a.command(spec{
			use: "cat PATH", short: "Print a shared skill, rule or identity file, for a worker with no repo",
			example: "store cat .agent/policies.toml", args: cobra.ExactArgs(1),
		}, a.catShared))
}

var errNoStore = fmt.Errorf("%w: name the store with --store URL or $FOLDLOG_STORE", request.ErrUsage)

func (a *app) catShared(ctx context.Context, args []string) error {
	if a.storeURL() == "" {
		return errNoStore
	}
	store, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	if !store.Existed() {
		return unknownAgent(ctx, store)
	}
	data, err := store.ReadFile(path.Clean(filepath.ToSlash(args[0])))
	if err != nil {
		return err
	}
	return result(a, map[string]string{"path": args[0], "text": string(data)}, func() { a.printContent(data) })
}

// transfer is work on both the store and the repo.
type transfer func(context.Context, *pgstore.Store, ledger.Options) error

func (a *app) onStore(s spec, run transfer) *cobra.Command {
	return a.command(s, func(ctx context.Context, _ []string) error { return a.withStore(ctx, run) })
}

func (a *app) withStore(ctx context.Context, run transfer) error {
	opts, err := a.options()
	if err != nil {
		return err
	} else if a.storeURL() == "" {
		return errNoStore
	} else if _, err := a.repoDir(); err != nil {
		return err
	}
	store, err := a.connect(ctx)
	if err != nil {
		return err
	}
	return errors.Join(run(ctx, store, opts), store.Close())
}

func (a *app) load(ctx context.Context, store *pgstore.Store, opts ledger.Options) (err error) {
	a.ledger, err = a.openRepo(ctx, opts)
	if a.progress.stop(); err != nil {
		return err
	}
	loaded, err := fleet.Load(ctx, a.ledger, store)
	if err != nil {
		return err
	} else if len(loaded.Uncommitted) > 0 {
		a.warn("only what is committed is shared, so edits were left out: " + some(loaded.Uncommitted))
	}
	return result(a, loaded, func() {
		if loaded.Events+loaded.Facts+loaded.Artifacts+len(loaded.Changed)+len(loaded.Removed) == 0 {
			a.printf("Nothing to load: %s has all that the repo has.", store)
			return
		}
		a.printf("Loaded %s of %s into %s.", amounts(loaded.Events, loaded.Facts, loaded.Artifacts), loaded.Agent, store)
		for _, name := range loaded.Changed {
			a.printf("  shared %s", name)
		}
		for _, name := range loaded.Removed {
			a.printf("  removed %s", name)
		}
	})
}

func (a *app) publish(ctx context.Context, store *pgstore.Store, opts ledger.Options) (err error) {
	if !store.Existed() {
		return unknownAgent(ctx, store)
	}
	if a.ledger, err = a.openRepo(ctx, opts); errors.Is(err, eventlog.ErrNotFound) {
		if err = fleet.Create(ctx, store, a.namedDir(), gitstore.Options{Warn: a.warn}); err == nil {
			a.note("made a new repo in " + a.namedDir())
			a.ledger, err = a.openRepo(ctx, opts)
		}
	}
	if err != nil {
		return err
	}
	published, err := fleet.Publish(ctx, store, a.ledger, a.progress.update)
	if a.progress.stop(); err != nil {
		return err
	} else if len(published.Unloaded) > 0 {
		a.warn("the workers do not have the repo's version of " + some(published.Unloaded) + "; `foldlog store load` shares it")
	}
	return result(a, published, func() {
		if published.Commit == "" {
			a.printf("Nothing to publish: the repo has all that %s has.", store)
			return
		}
		a.printf("Published %s, with %s, up to commit %s.",
			amounts(published.Events, published.Facts, published.Artifacts), plain.Count(published.Runs, "finished run"), abbreviate(published.Commit))
	})
}

// updateSharedIdentity is `identity update` while workers record.
func (a *app) updateSharedIdentity(ctx context.Context, approvedBy, reason string) error {
	return a.withStore(ctx, func(ctx context.Context, store *pgstore.Store, opts ledger.Options) (err error) {
		if !store.Existed() {
			return unknownAgent(ctx, store)
		} else if a.ledger, err = a.openRepo(ctx, opts); err != nil {
			return err
		}
		commit, err := fleet.UpdateIdentity(ctx, store, a.ledger, approvedBy, reason)
		if err != nil {
			return err
		}
		return a.printCommit(commit, "")
	})
}

func some(names []string) string { return plain.Clip(strings.Join(names, ", "), 400) }

func amounts(events, facts, artifacts int) string {
	return fmt.Sprintf("%s, %s and %s", plain.Count(events, "event"), plain.Count(facts, "fact"), plain.Count(artifacts, "artifact"))
}

// hidePasswords is for a store's URL that was typed in the wrong place, and that an error quotes.
func hidePasswords(message string) string {
	if !strings.Contains(message, "postgres") {
		return message
	}
	return regexp.MustCompile(`(postgres(?:ql)?:/+[^\s:@/]*:)\S*@`).ReplaceAllString(
		regexp.MustCompile(`([?&](?:ssl)?password=)[^\s&"]*`).ReplaceAllString(message, "${1}xxxxx"), "${1}xxxxx@")
}
