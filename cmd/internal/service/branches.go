package service

import (
	"context"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/gitstore"
)

// Branches asks for the repo's branches.
type Branches struct{}

func (Branches) about() About {
	return About{Usage: "branches", Help: "List the branches with their last runs", Caller: Stream, Reads: true, git: needsRepo}
}

func (Branches) do(_ context.Context, c *call) ([]gitstore.Branch, error) {
	repo, err := c.unfolded()
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	return repo.Branches()
}

func (Branches) print(out *screen.Screen, branches []gitstore.Branch) {
	var rows [][]string
	for _, b := range branches {
		name, last := b.Name, "no run yet"
		var notes []string
		if b.Current {
			name += " *"
		} else if b.Dir != "" {
			notes = append(notes, "in "+b.Dir)
		}
		if b.LastRun != "" {
			last = b.LastRun + ": " + screen.Short(b.Outcome)
		}
		if b.ForkedFrom != "" {
			notes = append(notes, "forked from "+b.ForkedFrom)
		}
		rows = append(rows, []string{name, screen.Commit(b.Commit), last, strings.Join(notes, ", ")})
	}
	out.Table("", rows)
}
