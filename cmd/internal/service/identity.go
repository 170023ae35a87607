package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type updateIdentity struct {
	ApprovedBy string `key:"approved-by,required" help:"the person who approved it (<WHO>)"`
	Reason     string `key:"reason,required" help:"why"`
}

func (updateIdentity) about() About {
	return About{
		Usage: "identity update", Help: "Commit an edit under identity/ with its new hash and who approved it",
		Example: `--approved-by maintainer --reason "a narrower remit"`,
	}
}

func (r updateIdentity) do(ctx context.Context, c *call) (committed, error) {
	if c.storeURL() != "" {
		return r.share(ctx, c)
	}
	l, err := c.Ledger(ctx)
	if err != nil {
		return committed{}, err
	}
	commit, err := l.UpdateIdentity(ctx, r.ApprovedBy, r.Reason)
	return committed{commit}, err
}

// share updates the identity while workers record in a store.
func (r updateIdentity) share(ctx context.Context, c *call) (committed, error) {
	store, err := c.connectToKnown(ctx)
	if err != nil {
		return committed{}, err
	}
	defer store.Close()
	if err := c.adoptRepo(ctx); err != nil {
		return committed{}, err
	}
	commit, err := fleet.UpdateIdentity(ctx, store, c.ledger, r.ApprovedBy, r.Reason)
	return committed{commit}, err
}

func (updateIdentity) print(out *screen.Screen, c committed) { out.Line("%s", c.Commit) }
