package service

import (
	"context"
	"fmt"

	"github.com/foldlog/foldlog/cmd/internal/fleet"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/internal/plain"
)

type loadStore struct{}

type loaded struct {
	fleet.Loaded
	store string
}

func (loadStore) about() About {
	return About{Usage: "store load", Help: "Bring the repo's history, rules, identity and skills into the store", Example: "--store postgres://worker@db.example.com/agents"}
}

func (loadStore) do(ctx context.Context, c *call) (loaded, error) {
	store, err := c.connect(ctx)
	if err != nil {
		return loaded{}, err
	}
	defer store.Close()
	if err := c.adoptRepo(ctx); err != nil {
		return loaded{}, err
	}
	result, err := fleet.Load(ctx, c.ledger, store)
	if err == nil && len(result.Uncommitted) > 0 {
		c.warn("only what is committed is shared, so edits were left out: " + some(result.Uncommitted))
	}
	return loaded{result, store.String()}, err
}

func (loadStore) print(out *screen.Screen, l loaded) {
	if l.Events+l.Facts+l.Artifacts+len(l.Changed)+len(l.Removed) == 0 {
		out.Line("Nothing to load: %s has all that the repo has.", l.store)
		return
	}
	out.Line("Loaded %s of %s into %s.", amounts(l.Events, l.Facts, l.Artifacts), l.Agent, l.store)
	for _, name := range l.Changed {
		out.Line("  shared %s", name)
	}
	for _, name := range l.Removed {
		out.Line("  removed %s", name)
	}
}

func amounts(events, facts, artifacts int) string {
	return fmt.Sprintf("%s, %s and %s", plain.Count(events, "event"), plain.Count(facts, "fact"), plain.Count(artifacts, "artifact"))
}
