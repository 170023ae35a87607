package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/pgstore"
)

// sharedPaths is what a worker needs of the repo, beside the streams.
var sharedPaths = []string{layout.Manifest, layout.IdentityFile, layout.IdentityDir, layout.Skills, layout.Rules}

// committed reads the shared files from HEAD. As in a repo, an uncommitted edit binds nobody.
func committed(repo *gitstore.Repo) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, path := range sharedPaths {
		found, err := repo.Committed(path)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, found)
	}
	return files, nil
}

// checkPath keeps a row of the database from naming a file of the repo that is not the store's to write.
func checkPath(name string, under ...string) error {
	if !filepath.IsLocal(name) || !fs.ValidPath(name) || strings.Contains(name, `\`) || strings.Contains(strings.ToLower(name)+"/", "/.git/") ||
		!slices.ContainsFunc(under, func(top string) bool { return strings.HasPrefix(name+"/", top+"/") }) {
		return fmt.Errorf("%w file in the store: %q has no place in an agent repo", eventlog.ErrInvalid, name)
	}
	return nil
}

// writeShared writes the shared files that a folder lacks, the manifest last: with it the folder is an agent.
func writeShared(ctx context.Context, store *pgstore.Store, dir string) error {
	files, err := store.Shared(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(files, func(f pgstore.File) bool { return f.Path == layout.Manifest }); i >= 0 {
		files = slices.Concat(files[:i], files[i+1:], files[i:i+1])
	}
	for _, f := range files {
		if err := checkPath(f.Path, sharedPaths...); err != nil {
			return err
		}
		path := filepath.Join(dir, filepath.FromSlash(f.Path))
		there, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = durable.WriteFile(path, f.Data, 0o644)
		} else if err == nil && !bytes.Equal(there, f.Data) {
			err = fmt.Errorf("%s %w, and is not the store's; name an empty folder", path, eventlog.ErrExists)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Create makes dir the repo of the store's agent, with an empty log for [Publish] to fill.
func Create(ctx context.Context, store *pgstore.Store, dir string, opts gitstore.Options) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	} else if err := writeShared(ctx, store, dir); err != nil {
		return err
	}
	repo, err := gitstore.Init(ctx, dir, gitstore.Layout{Agent: store.AgentID()}, opts)
	if err != nil {
		return err
	}
	return repo.Close()
}
