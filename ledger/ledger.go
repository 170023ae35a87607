// Package ledger is what an agent loop imports: helpers that record goals,
// runs, patches, evals and decisions, durably and through one write path.
//
// When a helper returns nil, its record is on disk. When it refuses, nothing
// was written. Repeating a call with the same id and content succeeds and
// writes nothing, so a caller that chooses its ids can always retry.
//
// A Ledger is safe for concurrent use, and many processes may write to one repo.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/secrets"
	"github.com/foldlog/foldlog/ledger/internal/gate"
	"github.com/foldlog/foldlog/ledger/internal/record"
	"github.com/foldlog/foldlog/ledger/internal/state"
	"github.com/foldlog/foldlog/ledger/internal/step"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Options configures a [Ledger]. The zero value is the safe one.
type Options struct {
	// Agent is the id that [Init] gives a new agent, and that [New] writes as.
	Agent string
	// SingleFile makes [Init] keep the log in one file, for runtimes that do not read segments.
	SingleFile bool
	// Actor is who writes. The default is the agent.
	Actor Actor
	// Redact replaces a secret with a note of its kind instead of refusing the
	// record, for callers that cannot retry.
	Redact bool
	// UngatedPromotion lets a patch be promoted without a passed eval and an
	// approval, unless the committed policies set a ratchet.
	UngatedPromotion bool
	// Gates judge each write of this ledger, after the committed policies.
	Gates []Gate
	// NoCache folds every line, and neither reads nor writes a checkpoint.
	NoCache bool
	// SegmentBytes is the size at which a segment of the log is sealed. Zero
	// means 8 MiB for the first and 4 MiB for the others.
	SegmentBytes int64
	// LockWait bounds the wait for another foldlog process. Zero means one minute.
	LockWait time.Duration
	// Warn receives what a person should know but that stops nothing. It must not call the ledger.
	Warn func(message string)
	// Progress is told how far a long step has come: a fold, a clone, or the building of a search index.
	Progress func(step string, done, total int64)
}

func (o Options) repo() gitstore.Options {
	return gitstore.Options{SegmentBytes: o.SegmentBytes, LockWait: o.LockWait, Warn: o.Warn, Progress: o.Progress}
}

// Ledger is an open agent. Its own helpers record outside any run.
type Ledger struct {
	Recorder
	store write.Store
	log   *write.Log
	opts  Options
	// source is the ledger that an in-memory fork takes older content from.
	source      *Ledger
	documents   state.Documents
	bodies      step.Bodies
	past        past
	behaviors   behaviors
	projections sync.Map // of each Projection, by its path
}

// Init makes dir a complete, committed agent repo and opens it. It is safe to
// repeat, and safe in an existing git repository.
func Init(ctx context.Context, dir string, opts Options) (*Ledger, error) {
	if err := new(secrets.Guard).Name("the agent's id", opts.Agent); err != nil {
		return nil, err
	}
	repo, err := gitstore.Init(ctx, dir, gitstore.Layout{Agent: opts.Agent, SingleFile: opts.SingleFile}, opts.repo())
	if err != nil {
		return nil, err
	}
	return New(ctx, repo, opts)
}

// Open opens the agent repo in dir and folds its log.
func Open(ctx context.Context, dir string, opts Options) (*Ledger, error) {
	repo, err := gitstore.Open(dir, opts.repo())
	if err != nil {
		return nil, err
	}
	return New(ctx, repo, opts)
}

// New opens a ledger over any store, such as [eventlog.NewMemory], and takes
// over the closing of it. A wrapped store keeps its rules and commits; see [eventlog.Store].
func New(ctx context.Context, store eventlog.Store, opts Options) (*Ledger, error) {
	return open(ctx, store, opts, nil)
}

// open is New, with the rules for a store that keeps none.
func open(ctx context.Context, store eventlog.Store, opts Options, rules *gate.Rules) (*Ledger, error) {
	l := &Ledger{store: write.Resolve(ctx, store), opts: opts}
	if l.store.Home != nil {
		l.opts.Agent = l.store.Home.AgentID()
	}
	actor := cmp.Or(opts.Actor, Actor{Kind: "agent", ID: cmp.Or(l.opts.Agent, "agent")})
	if err := actor.Validate(); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	writing := write.Options{Redact: opts.Redact, UngatedPromotion: opts.UngatedPromotion, Gates: opts.Gates, Rules: rules}
	writing.Folding.Progress = func(done, total int64) { l.Progress("folding", done, total) }
	if cache := l.CacheDir(); cache != "" {
		writing.Folding.Cache = filepath.Join(cache, "graph")
	}
	log, g, err := write.Open(ctx, l.store, writing)
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	for _, warning := range g.Warnings() {
		l.warn(warning)
	}
	l.log = log
	l.Recorder = Recorder{ledger: l, by: record.Author{Actor: actor}}
	l.documents.Content, l.bodies.Content = l.Content, l.Content
	return l, nil
}

func (l *Ledger) warn(message string) {
	if l.opts.Warn != nil {
		l.opts.Warn(message)
	}
}

// Graph returns the graph with all that any writer has recorded so far. It is
// frozen: later records do not change it. While this ledger is writing or
// committing, Graph does not wait, and returns the last graph that is durable.
func (l *Ledger) Graph(ctx context.Context) (*fold.Graph, error) { return l.log.Graph(ctx) }

// Store returns the store that the ledger was opened over, for reading its events.
func (l *Ledger) Store() eventlog.Reader { return l.store.Store }

// Repo returns the agent repo, which has the identity, skills and executor. It is nil over any other store.
func (l *Ledger) Repo() *gitstore.Repo { return l.store.Repo }

// CacheDir returns a local folder for files that can always be rebuilt, or the empty string if there is none.
func (l *Ledger) CacheDir() string {
	if l.store.Cache == nil || l.opts.NoCache {
		return ""
	}
	return l.store.Cache.CacheDir()
}

// Warn passes on to [Options.Warn] what a package that is built on the ledger has to say.
func (l *Ledger) Warn(message string) { l.warn(message) }

// Progress passes on to [Options.Progress] how far the building of something in [Ledger.CacheDir] has come.
func (l *Ledger) Progress(step string, done, total int64) {
	if l.opts.Progress != nil {
		l.opts.Progress(step, done, total)
	}
}

// Close releases the ledger. Open runs stay open, and graphs stay readable.
func (l *Ledger) Close() error { return l.log.Close() }
