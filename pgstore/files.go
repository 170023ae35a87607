package pgstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/storeapi"
)

var (
	_ storeapi.Rulekeeper    = (*writer)(nil)
	_ storeapi.Sharer        = (*writer)(nil)
	_ storeapi.SharedStore   = (*Store)(nil)
	_ eventlog.ContentReader = (*Store)(nil)
	_ storeapi.Home          = (*Store)(nil)
	_ storeapi.Cache         = (*Store)(nil)
)

// File is a file that the workers share: a rule, a skill, or part of the identity.
type File struct {
	Path string // in the agent's repo
	Data []byte
	// Declared marks a file that a worker added, and that the repo may not have yet.
	Declared bool
}

func checkPath(name string) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("%w path %q", eventlog.ErrInvalid, name)
	}
	return nil
}

// present keeps an empty file from being stored as null, which marks a removed one.
func present(data []byte) []byte { return append([]byte{}, data...) }

func (s *Store) queueFiles(batch *pgx.Batch, revision int64, files []File) {
	for _, f := range files {
		batch.Queue(`INSERT INTO foldlog.files (agent, path, revision, data, declared) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			s.agent, f.Path, revision, f.Data, f.Declared)
	}
}

// Shared returns the files that the workers share, by path. Attached content is not among them.
func (s *Store) Shared(ctx context.Context) ([]File, error) {
	return s.shared(ctx, s.run, "", math.MaxInt64)
}

func (s *Store) shared(ctx context.Context, run runner, prefix string, revision int64) (files []File, err error) {
	err = run(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT * FROM (
			SELECT DISTINCT ON (path) path, data, declared FROM foldlog.files
			WHERE agent = $1 AND revision BETWEEN 1 AND $2 AND starts_with(path, $3) ORDER BY path, revision DESC
		) newest WHERE data IS NOT NULL ORDER BY path`, s.agent, revision, prefix)
		files, err = pgx.CollectRows(rows, pgx.RowToStructByPos[File])
		return err
	})
	return files, err
}

// Attached lists the paths of the attached content, in order.
func (s *Store) Attached(ctx context.Context) (paths []string, err error) {
	err = s.run(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, `SELECT path FROM foldlog.files WHERE agent = $1 AND revision = 0 ORDER BY path`, s.agent)
		paths, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return paths, err
}

// ReadFile returns attached content or a shared file. An absent one is both [fs.ErrNotExist] and [eventlog.ErrNotFound].
func (s *Store) ReadFile(name string) (data []byte, err error) {
	if err := checkPath(name); err != nil {
		return nil, err
	}
	if data, ok := s.waiting.Load(name); ok {
		return present(data.([]byte)), nil
	}
	err = s.run(context.Background(), func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT data FROM foldlog.files WHERE agent = $1 AND path = $2 ORDER BY revision DESC LIMIT 1`, s.agent, name).Scan(&data)
	})
	if errors.Is(err, pgx.ErrNoRows) || err == nil && data == nil {
		return nil, fmt.Errorf("%s %w in the store (%w)", name, eventlog.ErrNotFound, fs.ErrNotExist)
	}
	return data, err
}

// Rules returns the shared files under .agent/ and their revision. If that is
// the known one it returns no files, and costs no round trip.
func (w *writer) Rules(known string) (revision string, files map[string][]byte, err error) {
	at := w.tenure.state.revision
	revision = strconv.FormatInt(at, 10)
	if revision == known {
		return revision, nil, nil
	}
	rules, err := w.store.shared(context.Background(), w.run, layout.Rules+"/", at)
	if err != nil {
		return "", nil, err
	}
	files = map[string][]byte{}
	for _, f := range rules {
		files[f.Path] = f.Data
	}
	return revision, files, nil
}

// Declare adds one file to the rules, durably and for every worker.
func (w *writer) Declare(ctx context.Context, name string, data []byte) error {
	if err := checkPath(name); err != nil {
		return err
	}
	return w.commit(ctx, change{files: []File{{Path: name, Data: present(data), Declared: true}}})
}

func (w *writer) forgetContent() {
	if w.content != nil {
		w.content = nil
		w.store.waiting.Clear()
	}
}

// Put has the next Append store content under artifacts/sha256/, in the same transaction as its lines.
func (w *writer) Put(name string, data []byte) error {
	if checkPath(name) != nil || !layout.Under(layout.ContentDir, name) {
		return fmt.Errorf("%w path %q: the store keeps content only under %s", eventlog.ErrInvalid, name, layout.ContentDir)
	}
	data = present(data)
	w.content = append(w.content, File{Path: name, Data: data})
	w.store.waiting.Store(name, data)
	return nil
}

// Share makes these the shared files, all at once, and returns the paths that
// it added or changed and those that it removed. Declared files are not
// removed, and every earlier version stays in the database.
func (w *writer) Share(ctx context.Context, files map[string][]byte) (changed, removed []string, err error) {
	old, err := w.store.shared(ctx, w.run, "", w.tenure.state.revision)
	if err != nil {
		return nil, nil, err
	}
	var c change
	fresh := maps.Clone(files)
	for _, f := range old {
		if data, kept := files[f.Path]; kept && bytes.Equal(data, f.Data) {
			delete(fresh, f.Path)
			if f.Declared { // from now on it is the repo's to change
				c.files = append(c.files, File{Path: f.Path, Data: f.Data})
			}
		} else if !kept && !f.Declared {
			c.files, removed = append(c.files, File{Path: f.Path}), append(removed, f.Path)
		}
	}
	changed = slices.Sorted(maps.Keys(fresh))
	for _, name := range changed {
		if err := checkPath(name); err != nil {
			return nil, nil, err
		}
		c.files = append(c.files, File{Path: name, Data: present(files[name])})
	}
	if len(c.files) == 0 {
		return nil, nil, nil
	}
	return changed, removed, w.commit(ctx, c)
}
