package briefing

import (
	"context"
	"errors"
	"os"
	"path"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/pgstore"
)

// sharedAgent returns the identity and skills that the last load shared, verified
// as a repo's are. An agent that was never loaded has none.
func sharedAgent(ctx context.Context, store *pgstore.Store) (gitstore.Agent, error) {
	dir, err := os.MkdirTemp("", "foldlog-agent-")
	if err != nil {
		return gitstore.Agent{}, err
	}
	defer os.RemoveAll(dir)
	if err := writeSelf(ctx, store, dir); err != nil {
		return gitstore.Agent{}, err
	}
	repo, err := gitstore.Open(dir, gitstore.Options{})
	if errors.Is(err, eventlog.ErrNotFound) {
		return gitstore.Agent{}, nil
	}
	if err != nil {
		return gitstore.Agent{}, err
	}
	defer repo.Close()
	return repo.Agent()
}

// writeSelf writes the store's manifest, identity and skills into a folder, which no row's path can leave.
func writeSelf(ctx context.Context, store *pgstore.Store, dir string) error {
	files, err := store.Shared(ctx)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range files {
		name := path.Clean(f.Path)
		if name != layout.Manifest && name != layout.IdentityFile && !layout.Under(layout.IdentityDir, name) && !layout.Under(layout.Skills, name) {
			continue
		}
		if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, f.Data, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
