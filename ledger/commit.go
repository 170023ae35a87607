package ledger

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Commit commits what was recorded outside any run, the events of runs that
// are still open, and any paths to include. It returns the commit, or the
// empty string if there was nothing to commit.
func (l *Ledger) Commit(ctx context.Context, include ...string) (commit string, err error) {
	defer l.tidy(ctx)
	err = l.write(ctx, write.AloneInGit, func(t *write.Tx) error {
		files, err := gitops.Collect(t, l.by, include)
		if err != nil {
			return err
		}
		l.project(ctx, t)
		commit, err = gitops.Commit(t, l.by, commitMessage(include), files)
		return err
	})
	return commit, err
}

func commitMessage(include []string) string {
	names := make([]string, len(include))
	for i, path := range include {
		names[i] = filepath.Base(path)
	}
	return "commit: " + cmp.Or(plain.Clip(plain.Line(strings.Join(names, ", ")), 200), "records outside a run") + "\n"
}

// Projection makes a file from the streams, such as the digest of the facts.
// It returns nil to leave the file as it is, and must not call the ledger.
type Projection func(ctx context.Context, streams eventlog.Reader) ([]byte, error)

// AddProjection has each finishing run, and [Ledger.Commit], bring a file of the repo up to date, for its commit.
func (l *Ledger) AddProjection(path string, p Projection) { l.projections.Store(path, p) }

// project writes the projections. It only warns of a failure: the file can be
// made again, and the run must close. For the same reason it takes the caller's
// context, which can end, and not the transaction's.
func (l *Ledger) project(ctx context.Context, t *write.Tx) {
	if t.Git == nil {
		return
	}
	for path, p := range l.projections.Range {
		data, err := p.(Projection)(ctx, t.Writer)
		if err == nil && data != nil {
			err = t.Git.Put(path.(string), data)
		}
		if err != nil {
			l.warn(fmt.Sprintf("%s was not brought up to date: %v", path, err))
		}
	}
}

// Snapshot writes the graph as a GASP snapshot, for other runtimes, and returns
// its path in the repo. The next commit includes it.
func (l *Ledger) Snapshot(ctx context.Context) (path string, err error) {
	err = l.write(ctx, write.AloneInGit, func(t *write.Tx) (err error) {
		path, err = gitops.Snapshot(t)
		return err
	})
	return path, err
}

// tidy keeps the repository small. It runs after the lock is released, so it delays no record.
func (l *Ledger) tidy(ctx context.Context) {
	if l.Repo() == nil {
		return
	}
	if err := l.Repo().Tidy(ctx); err != nil && ctx.Err() == nil {
		l.warn("packing the git objects failed, which loses nothing: " + err.Error())
	}
}
