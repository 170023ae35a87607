package service

import (
	"context"

	"github.com/foldlog/foldlog/cmd/internal/screen"
)

type writeSnapshot struct{}

type snapshotFile struct {
	Path string `json:"path"`
}

func (writeSnapshot) about() About {
	return inRepo(Shell, "snapshot", "Write a GASP snapshot of the graph, for other runtimes", "")
}

func (writeSnapshot) do(ctx context.Context, c *call) (snapshotFile, error) {
	path, err := c.ledger.Snapshot(ctx)
	return snapshotFile{path}, err
}

func (writeSnapshot) print(out *screen.Screen, f snapshotFile) { out.Line("%s", f.Path) }
