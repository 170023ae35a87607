package ledger

import (
	"context"

	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/ledger/internal/gitops"
	"github.com/foldlog/foldlog/ledger/internal/write"
)

// Sync publishes our commits after the remote's and brings in the remote's; see
// [gitstore.Repo.Sync]. A run that finished without its commit gets it first.
// Others may go on recording meanwhile.
func (l *Ledger) Sync(ctx context.Context, opts gitstore.SyncOptions) (gitstore.Synced, error) {
	err := l.write(ctx, write.AloneInGit, func(t *write.Tx) error {
		unclosed, err := t.Git.UnclosedRuns()
		if len(unclosed) > 0 {
			_, err = gitops.CloseRuns(t, l.by, "", nil)
		}
		return err
	})
	if err != nil {
		return gitstore.Synced{}, err
	}
	defer l.tidy(ctx)
	return l.Repo().Sync(ctx, opts)
}
