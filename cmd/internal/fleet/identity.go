package fleet

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// UpdateIdentity approves an edit of the repo's identity, and shares it. Its
// decision has to be in the edit's commit, and so is written to the repo first.
// The workers wait from the publish before it to the load after it, or the two would diverge.
func UpdateIdentity(ctx context.Context, store *pgstore.Store, l *ledger.Ledger, approvedBy, reason string) (commit string, err error) {
	if files, err := committed(l.Repo()); err != nil {
		return "", err
	} else if err := ledger.CheckRules(files); err != nil {
		return "", err
	} else if _, err := Publish(ctx, store, l, nil); err != nil { // most of the work, with nobody waiting
		return "", err
	}
	var refusal error
	err = store.Atomically(ctx, func(w eventlog.Writer) error {
		if _, err := Publish(ctx, store, l, nil); err != nil {
			return err
		}
		// Even a refusal can record something: a request for approval.
		commit, refusal = l.UpdateIdentity(ctx, approvedBy, reason)
		ctx := context.WithoutCancel(ctx)
		files, err := committed(l.Repo())
		if err != nil {
			return err
		}
		p, err := planLoad(ctx, l.Repo(), store, files)
		if err == nil {
			_, err = p.apply(ctx, w.(storeapi.Sharer))
		}
		return err
	})
	if err != nil && commit != "" {
		err = fmt.Errorf("the identity is committed as %.10s but not shared: %w", commit, err)
		return "", remedy.Run(err, "share it (if that is refused, undo the commit and repeat this call)", "foldlog", "store", "load")
	}
	if err != nil {
		return "", err
	}
	return commit, refusal
}
