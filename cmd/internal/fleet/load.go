package fleet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/pgstore"
)

// Loaded is what [Load] added to the store.
type Loaded struct {
	Agent     string   `json:"agent"`
	Events    int      `json:"events"`
	Facts     int      `json:"facts"`
	Artifacts int      `json:"artifacts"`
	Changed   []string `json:"changed"` // shared files
	Removed   []string `json:"removed"`
	// Uncommitted lists the shared files whose edits were left out.
	Uncommitted []string `json:"uncommitted"`
}

// loadBytes is how much is sent to the server at a time.
const loadBytes = 4 << 20

// Load gives the store the lines and content that only the repo has, and makes
// the repo's committed rules, identity and skills those of every worker. It is
// one transaction, and may be repeated while workers record.
func Load(ctx context.Context, from *ledger.Ledger, store *pgstore.Store) (loaded Loaded, err error) {
	repo := from.Repo()
	if err := sameAgent(repo, store); err != nil {
		return loaded, err
	}
	if _, err := from.Graph(ctx); err != nil { // a damaged line could never be taken out again
		return loaded, err
	}
	files, err := committed(repo)
	if err != nil {
		return loaded, remedy.Run(fmt.Errorf("only what is committed can be shared, and %w", err), "commit it", "foldlog", "init", repo.Dir())
	}
	if err := ledger.CheckRules(files); err != nil {
		return loaded, fmt.Errorf("nothing was loaded, since it would stop every worker: %w", err)
	}
	for range 2 { // again if a worker, or another load, came between the comparison and the lock
		var p loadPlan
		p, err = planLoad(ctx, repo, store, files)
		if err == nil {
			err = store.Atomically(ctx, func(w eventlog.Writer) (err error) {
				loaded, err = p.apply(ctx, w.(storeapi.Sharer))
				return err
			})
		}
		if !errors.Is(err, eventlog.ErrReplaced) {
			break
		}
	}
	if err != nil {
		return Loaded{}, err
	}
	loaded.Changed, loaded.Removed, loaded.Uncommitted = append([]string{}, loaded.Changed...), append([]string{}, loaded.Removed...), uncommitted(repo, files)
	return loaded, nil
}

// loadPlan is what can be worked out before the workers are made to wait.
type loadPlan struct {
	repo          *gitstore.Repo
	events, facts overlap
	stored        []string // the content that the store has
	files         map[string][]byte
}

func planLoad(ctx context.Context, repo *gitstore.Repo, store *pgstore.Store, files map[string][]byte) (p loadPlan, err error) {
	p = loadPlan{repo: repo, files: files}
	p.events, p.facts, err = compareBoth(ctx, repo, store)
	if err == nil {
		p.stored, err = store.Attached(ctx)
	}
	return p, err
}

func (p loadPlan) apply(ctx context.Context, w storeapi.Sharer) (loaded Loaded, err error) {
	loaded.Agent = p.repo.AgentID()
	if loaded.Events, err = loadStream(ctx, p.repo, w, p.events); err != nil {
		return loaded, err
	}
	if loaded.Facts, err = loadStream(ctx, p.repo, w, p.facts); err != nil {
		return loaded, err
	}
	if loaded.Artifacts, err = loadContent(ctx, p.repo, w, p.stored); err != nil {
		return loaded, err
	}
	loaded.Changed, loaded.Removed, err = w.Share(ctx, p.files)
	return loaded, err
}

func loadStream(ctx context.Context, repo *gitstore.Repo, w storeapi.Sharer, o overlap) (added int, err error) {
	if o.unloaded == 0 {
		return 0, nil
	}
	end, seen := o.shared, 0
	var chunk []byte
	for line, err := range lines(ctx, repo, o.stream, eventlog.Cursor{}, nil) {
		seen++
		if err == nil && seen > o.shared.Line {
			chunk = append(chunk, line...)
			if len(chunk) >= loadBytes {
				end, err = w.Append(ctx, o.stream, end, chunk)
				chunk = chunk[:0]
			}
		}
		if err != nil {
			return 0, err
		}
	}
	end, err = w.Append(ctx, o.stream, end, chunk)
	return end.Line - o.shared.Line, err
}

func loadContent(ctx context.Context, repo *gitstore.Repo, w storeapi.Sharer, stored []string) (added int, err error) {
	end, err := w.Read(ctx, eventlog.Facts, eventlog.Cursor{}, skip)
	if err != nil {
		return 0, err
	}
	err = fs.WalkDir(os.DirFS(repo.Dir()), layout.ContentDir, func(name string, entry fs.DirEntry, err error) error {
		if name == layout.ContentDir && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		hash, isContent := layout.ContentHash(name)
		_, has := slices.BinarySearch(stored, name)
		if err != nil || has || !isContent || !entry.Type().IsRegular() {
			return err
		}
		data, err := repo.ReadFile(name)
		if err != nil {
			return err
		}
		if fmt.Sprintf("%x", sha256.Sum256(data)) != hash {
			err := fmt.Errorf("%s is %w: it does not match its hash", name, eventlog.ErrDamaged)
			return remedy.Run(err, "bring back what was committed", "git", "restore", name)
		}
		if err := w.Put(name, data); err != nil {
			return err
		}
		added++
		_, err = w.Append(ctx, eventlog.Facts, end, nil) // sends it, so that only one is held in memory
		return err
	})
	return added, err
}

// uncommitted lists the shared files that the work tree has otherwise than HEAD.
func uncommitted(repo *gitstore.Repo, files map[string][]byte) []string {
	names := []string{}
	for _, top := range sharedPaths {
		_ = fs.WalkDir(os.DirFS(repo.Dir()), top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || name == layout.Lease || name == layout.Head || strings.HasPrefix(entry.Name(), ".") {
				return nil
			}
			work, err := repo.ReadFile(name)
			if was, ok := files[name]; err == nil && (!ok || strings.ReplaceAll(string(work), "\r\n", "\n") != strings.ReplaceAll(string(was), "\r\n", "\n")) {
				names = append(names, name)
			}
			return nil
		})
	}
	return names
}
