package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/moment"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
	"github.com/foldlog/foldlog/pgstore"
)

// noStore, as a store's URL, means the repo.
const noStore = "none"

// Ledger returns the service's ledger, and opens it if need be.
func (s *Service) Ledger(ctx context.Context) (*ledger.Ledger, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.ledger != nil {
		return s.ledger, nil
	}
	defer s.Progress("", 1, 1) // no bar is left on the screen of a call that goes on
	open := s.openRepo
	if s.Log != "" {
		open = s.openLog
	} else if s.storeURL() != "" {
		open = s.openStore
	}
	l, err := open(ctx)
	if err == nil {
		s.adopt(l)
	}
	return l, err
}

// adopt also opens the memory, which costs nothing until it is used, and has every run that finishes update the digest.
func (s *session) adopt(l *ledger.Ledger) { s.ledger, s.memory = l, memory.Open(l) }

// Graph returns the graph that the scope names.
func (s *Service) Graph(ctx context.Context) (*fold.Graph, error) {
	g, _, err := s.view(ctx)
	return g, err
}

// view returns that graph, with the goals that commits name, and the moment that it is of.
func (s *Service) view(ctx context.Context) (*fold.Graph, time.Time, error) {
	l, err := s.Ledger(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	if s.scope.Graph != nil {
		return s.scope.Graph, time.Time{}, nil
	}
	g, err := l.Graph(ctx)
	if err != nil {
		return nil, time.Time{}, err
	}
	past, then, err := moment.Graph(l.WithTrailers(ctx, g), s.scope.At)
	if err == nil && !then.IsZero() && hidesEarlierRuns(g, past, then) {
		s.warn("work from before " + s.scope.At + " was imported or synced later, and is left out; report, stats and recall count it with --until")
	}
	return past, then, err
}

func (s *session) options() (opts ledger.Options, err error) {
	opts = ledger.Options{NoCache: s.NoCache, Redact: s.Redact, Warn: s.warn, Progress: s.Progress}
	actor := s.Actor
	if actor == "" {
		actor = s.inheritedActor()
	}
	if actor != "" {
		opts.Actor, err = eventlog.ParseActor(actor)
	}
	return opts, err
}

// inheritedActor reads the environment, which an MCP host passes on from the person who started it.
func (s *session) inheritedActor() string {
	actor := os.Getenv("FOLDLOG_ACTOR")
	if s.Caller == Model && actor != "" && !strings.HasPrefix(actor, "agent:") {
		s.warn("$FOLDLOG_ACTOR is " + actor + ", and is ignored: a model writes as the agent")
		return ""
	}
	return actor
}

func (s *session) openRepo(ctx context.Context) (*ledger.Ledger, error) {
	opts, err := s.options()
	if err != nil {
		return nil, err
	}
	dir, err := s.repoDir()
	if err != nil {
		return nil, err
	}
	return ledger.Open(ctx, dir, opts)
}

// unfolded opens the repo without folding its log.
func (s *session) unfolded() (*gitstore.Repo, error) {
	dir, err := s.repoDir()
	if err != nil {
		return nil, err
	}
	return gitstore.Open(dir, gitstore.Options{Warn: s.warn, Progress: s.Progress})
}

func (s *session) openLog(ctx context.Context) (*ledger.Ledger, error) {
	opts, err := s.options()
	if err != nil {
		return nil, err
	}
	path, err := s.logFile()
	if err != nil {
		return nil, err
	}
	store, err := eventlog.OpenLog(path, s.warn)
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, store, opts)
}

// logFile copies a log that comes through a pipe, since a tail is found from the end.
func (s *session) logFile() (string, error) {
	source := s.Stdin
	if s.Log != "-" {
		info, err := os.Stat(s.Log)
		if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
			return s.Log, nil // opening it says what is wrong, if anything is
		}
		pipe, err := os.Open(s.Log)
		if err != nil {
			return "", err
		}
		defer pipe.Close()
		source = pipe
	}
	var err error
	if s.spool, err = os.MkdirTemp("", "foldlog-"); err != nil {
		return "", err
	}
	file, err := os.Create(filepath.Join(s.spool, "stdin"))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, source)
	return file.Name(), errors.Join(err, file.Close())
}

// storeURL returns the shared store to work on, or the empty string for the repo.
func (s *session) storeURL() string {
	if url := cmp.Or(s.Store, os.Getenv("FOLDLOG_STORE")); url != noStore {
		return url
	}
	return ""
}

// admitPlace refuses, before anything is written, what cannot be done where the service points.
func (s *Service) admitPlace(about About) error {
	shared := s.storeURL() != ""
	switch {
	case about.needs != needsGraph && (s.Log != "" || s.scope.At != "" && !about.recalls):
		return Usage("at and log are for operations that read the log")
	case !shared && s.Agent != "":
		err := Usage("an agent is named only in a shared store")
		return remedy.Repeat(remedy.Repeat(err, "use a store", "store", "URL"), "name a repo", "directory", "DIR")
	case (shared || s.Log != "") && (s.Sync || s.Branch != ""):
		return Usage("sync and branch are for an agent's git repo, and not for a shared store or a bare log")
	case shared && s.Log != "" && s.Store != "":
		return Usage("a bare log cannot go with a store")
	case shared && (about.git == needsRepo || about.git == makesRepo && s.Store != ""):
		err := fmt.Errorf("%w: `%s` is for an agent's git repo, and this is a shared store", ledger.ErrInvalid, strings.Join(about.Command(), " "))
		err = remedy.Repeat(err, "use the repo", "store", noStore)
		return remedy.Run(err, "bring the repo up to date", "foldlog", "store", "publish")
	}
	return nil
}

// connect opens the agent that is named, else that of the repo at hand, else the database's only one.
func (s *session) connect(ctx context.Context) (*pgstore.Store, error) {
	if s.storeURL() == "" {
		return nil, remedy.Repeat(Usage("no store is named, and $FOLDLOG_STORE is not set"), "name one", "store", "URL")
	}
	return pgstore.Open(ctx, s.storeURL(), s.storeAgent(), pgstore.Options{RetryFor: s.RetryFor, Warn: s.warn})
}

// storeAgent returns the agent to work on, as far as that is known without the server.
func (s *session) storeAgent() string {
	if agent := cmp.Or(s.Agent, os.Getenv("FOLDLOG_AGENT")); agent != "" {
		return agent
	}
	repo, err := s.unfolded()
	if err != nil {
		return ""
	}
	defer repo.Close()
	return repo.AgentID()
}

func (s *session) openStore(ctx context.Context) (*ledger.Ledger, error) {
	opts, err := s.options()
	if err != nil {
		return nil, err
	}
	store, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if !store.Existed() && !s.loadNewborn(ctx, store) {
		return nil, errors.Join(requireAgent(ctx, store), store.Close())
	}
	return ledger.New(ctx, store, opts)
}

// loadNewborn spares a repo with no history its first load. A history stays for good, so it is only loaded when asked.
func (s *session) loadNewborn(ctx context.Context, store *pgstore.Store) bool {
	l, err := s.openRepo(ctx)
	if err != nil {
		return false
	}
	defer l.Close()
	g, err := l.Graph(ctx)
	if err != nil || g.Events() > 0 {
		return false
	}
	_, err = fleet.Load(ctx, l, store)
	return err == nil
}

// requireAgent keeps a mistyped name from starting a new agent that obeys no policy.
func requireAgent(ctx context.Context, store *pgstore.Store) error {
	if store.Existed() {
		return nil
	}
	holds := ""
	if agents, _ := store.Agents(ctx); len(agents) > 0 {
		holds = ", which holds " + some(agents)
	}
	err := fmt.Errorf("agent %q %w in %s%s", store.AgentID(), ledger.ErrNotFound, store, holds)
	return remedy.Run(err, "add it from its repo", "foldlog", "store", "load")
}

func some(names []string) string { return plain.Clip(strings.Join(names, ", "), 400) }

// connectToKnown is connect for an agent that the store must already hold.
func (s *session) connectToKnown(ctx context.Context) (*pgstore.Store, error) {
	store, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := requireAgent(ctx, store); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// adoptRepo makes the repo the service's ledger, although a store is named.
func (s *session) adoptRepo(ctx context.Context) error {
	l, err := s.openRepo(ctx)
	if err == nil {
		s.adopt(l)
	}
	return err
}
