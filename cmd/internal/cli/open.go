package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
)

func (a *app) options() (ledger.Options, error) {
	opts := ledger.Options{NoCache: a.noCache, Redact: a.redact, Warn: a.warn, Progress: a.progress.update}
	var err error
	if actor := cmp.Or(a.actor, os.Getenv("FOLDLOG_ACTOR")); actor != "" {
		opts.Actor, err = eventlog.ParseActor(actor)
	}
	return opts, err
}

func (a *app) namedDir() string { return cmp.Or(a.dir, os.Getenv("FOLDLOG_REPO")) }

func (a *app) repoDir() (string, error) {
	if dir := a.namedDir(); dir != "" {
		return dir, nil
	}
	return gitstore.Find(".")
}

// open returns the ledger that the flags name. Main closes it.
func (a *app) open(ctx context.Context) (*ledger.Ledger, error) {
	if a.ledger != nil {
		return a.ledger, nil
	}
	defer a.progress.stop()
	defer a.openMemory()
	opts, err := a.options()
	if err != nil {
		return nil, err
	}
	if a.log != "" {
		a.ledger, err = a.openLog(ctx, opts)
	} else if a.storeURL() != "" {
		a.ledger, err = a.openStore(ctx, opts)
	} else {
		a.ledger, err = a.openRepo(ctx, opts)
	}
	return a.ledger, err
}

func (a *app) openRepo(ctx context.Context, opts ledger.Options) (*ledger.Ledger, error) {
	dir, err := a.repoDir()
	if err != nil {
		return nil, err
	}
	return ledger.Open(ctx, dir, opts)
}

// openMemory costs nothing until the memory is used, and has every run that finishes update the digest.
func (a *app) openMemory() {
	if a.ledger != nil {
		a.memory = memory.Open(a.ledger)
	}
}

func (a *app) openLog(ctx context.Context, opts ledger.Options) (*ledger.Ledger, error) {
	path, source := a.log, a.stdin
	if info, err := os.Stat(path); path != "-" && err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		pipe, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		path, source = "-", pipe
	}
	if path == "-" { // a tail is found from the end, so the log has to be a file
		file, err := os.CreateTemp("", "foldlog-*.jsonl")
		if err != nil {
			return nil, err
		}
		a.spooled, path = file.Name(), file.Name()
		_, err = io.Copy(file, source)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	store, err := eventlog.OpenLog(path, a.warn)
	if err != nil {
		return nil, err
	}
	return ledger.New(ctx, store, opts)
}

// graph returns the graph to read, as of --at.
func (a *app) graph(ctx context.Context) (*fold.Graph, error) {
	l, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	g, err := l.Graph(ctx)
	if err != nil || a.at == "" {
		return g, err
	}
	return g.At(a.at)
}

// reading makes a command that answers from the graph.
func (a *app) reading(s spec, run func(ctx context.Context, g *fold.Graph, args []string) error) *cobra.Command {
	s.reads = true
	return a.command(s, func(ctx context.Context, args []string) error {
		g, err := a.graph(ctx)
		if err != nil {
			return err
		}
		return cmp.Or(run(ctx, g, args), g.Err())
	})
}

// writing makes a command that works on the ledger.
func (a *app) writing(s spec, run func(ctx context.Context, l *ledger.Ledger, args []string) error) *cobra.Command {
	return a.command(s, func(ctx context.Context, args []string) error {
		l, err := a.open(ctx)
		if err != nil {
			return err
		}
		return run(ctx, l, args)
	})
}

func (a *app) session(l *ledger.Ledger) *request.Session {
	return &request.Session{Ledger: l, Memory: a.memory, Run: ledger.ID(cmp.Or(a.run, os.Getenv("FOLDLOG_RUN")))}
}

func (a *app) close() (err error) {
	if a.memory != nil {
		_ = a.memory.Close() // only a cache
	}
	if a.ledger != nil {
		err = a.ledger.Close()
	}
	if a.spooled != "" {
		_ = os.Remove(a.spooled)
	}
	return err
}
