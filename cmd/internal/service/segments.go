package service

import (
	"context"
	"errors"

	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type enableSegments struct{}

func (enableSegments) about() About {
	return About{Usage: "segments enable", Help: "Continue the log in numbered files; runtimes without the extension see only the first", git: needsRepo}
}

func (enableSegments) do(ctx context.Context, c *call) (committed, error) {
	repo, err := c.unfolded()
	if err != nil {
		return committed{}, err
	}
	commit, err := repo.EnableSegments(ctx)
	return committed{commit}, errors.Join(err, repo.Close())
}

func (enableSegments) print(out *screen.Screen, c committed) {
	c.printOr(out, "segments are enabled already")
}
