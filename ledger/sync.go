package ledger

import (
	"context"

	"github.com/foldlog/foldlog/gitstore"
)

// Sync publishes our commits after the remote's and brings in the remote's; see
// [gitstore.Repo.Sync]. A run that finished without its commit gets it first.
// Others may go on recording meanwhile.
func (l *Ledger) Sync(ctx context.Context, opts gitstore.SyncOptions) (gitstore.Synced, error) {
	err := l.inRepo(ctx, func(t *tx, _ repoWriter) error {
		_, err := t.closeRuns("", nil)
		return err
	})
	if err != nil {
		return gitstore.Synced{}, err
	}
	defer l.tidy(ctx)
	return l.repo.Sync(ctx, opts)
}
