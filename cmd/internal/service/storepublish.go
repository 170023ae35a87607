package service

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
)

type publishStore struct{}

type published struct {
	fleet.Published
	store   string
	newRepo string // its folder, if one was made
}

func (publishStore) about() About {
	return About{Usage: "store publish", Help: "Write the store's new lines to the repo, one commit for each finished run", Example: "--store postgres://worker@db.example.com/agents"}
}

func (publishStore) do(ctx context.Context, c *call) (p published, err error) {
	store, err := c.connectToKnown(ctx)
	if err != nil {
		return p, err
	}
	defer store.Close()
	p.store = store.String()
	err = c.adoptRepo(ctx)
	if errors.Is(err, ledger.ErrNotFound) && c.namedDir() != "" {
		opts, _ := c.options() // opening the repo has checked them
		p.newRepo = c.namedDir()
		p.Published, err = fleet.PublishNew(ctx, store, p.newRepo, opts, c.Progress)
		return p, err
	}
	if err != nil {
		return p, err
	}
	p.Published, err = fleet.Publish(ctx, store, c.ledger, c.Progress)
	if err == nil && len(p.Unloaded) > 0 {
		c.warn("the workers do not have the repo's version of " + some(p.Unloaded) + "; `foldlog store load` shares it")
	}
	return p, err
}

func (publishStore) print(out *screen.Screen, p published) {
	if p.newRepo != "" {
		out.Note("made a new repo in " + p.newRepo)
	}
	if p.Commit == "" {
		out.Line("Nothing to publish: the repo has all that %s has.", p.store)
		return
	}
	out.Line("Published %s, with %s, up to commit %s.", amounts(p.Events, p.Facts, p.Artifacts), plain.Count(p.Runs, "finished run"), screen.Commit(p.Commit))
}
