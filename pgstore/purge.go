package pgstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/scrub"
)

// lastPurge selects the id of an agent's last purge. It is a file of a revision that nothing else reads.
const lastPurge = `coalesce((SELECT data FROM foldlog.files WHERE agent = $1 AND path = '.purged' AND revision = -1), '')`

// Purge takes texts out of the agent's lines, content and shared files, in one
// transaction. It needs the role that owns the schema, and asks no policy.
func (s *Store) Purge(ctx context.Context, spec eventlog.PurgeSpec) (eventlog.Purged, error) {
	if spec.Push {
		return eventlog.Purged{}, fmt.Errorf("%w: a store has no remote to push a purge to", eventlog.ErrInvalid)
	}
	scrubber, err := scrub.New(spec.Texts, spec.IDs)
	if err != nil {
		return eventlog.Purged{}, err
	}
	if !spec.DryRun {
		if err := s.checkOwner(ctx); err != nil {
			return eventlog.Purged{}, err
		}
	}
	p := &purge{store: s, scrub: scrubber, content: map[string][]byte{}, seen: map[string]bool{}, shared: map[fileKey][]byte{}}
	scrubber.Read = p.readContent
	// Most of the work is done before the workers have to wait.
	if err := cmp.Or(p.catchUp(ctx, s), scrubber.CheckIDs()); err != nil {
		return eventlog.Purged{}, err
	}
	var id string
	if !spec.DryRun {
		err = s.Atomically(ctx, func(w eventlog.Writer) (err error) {
			if err := p.catchUp(ctx, w); err != nil || !p.changes() {
				return err
			}
			id, err = p.write(ctx, w.(*writer), spec.Actor)
			return err
		})
		if err != nil {
			return eventlog.Purged{}, err
		}
		s.purged.Store(cmp.Or(id, s.lastPurged()))
		p.sweep(ctx)
	}
	if err := p.scrubQueue(spec.DryRun); err != nil {
		return eventlog.Purged{}, err
	}
	if p.changes() {
		scrubber.Leave("database", s.place, "its write-ahead log, replicas and backups keep the old rows until they expire")
		scrubber.Leave("repo", s.agent, "a repo that was loaded or published keeps the texts until it publishes again or is purged")
	}
	report := scrubber.Report()
	report.ID = id
	return report, nil
}

func (s *Store) checkOwner(ctx context.Context) error {
	var owns bool
	err := s.run(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM pg_class
			WHERE oid IN ('foldlog.lines'::regclass, 'foldlog.files'::regclass)`).Scan(&owns)
	})
	if err == nil && !owns {
		return fmt.Errorf("%w: only the role that owns the tables in %s can purge them", eventlog.ErrDenied, s.place)
	}
	return err
}

type fileKey struct {
	path     string
	revision int64
}

// purge is what a purge changes, as far as it has read.
type purge struct {
	store   *Store
	scrub   *scrub.Scrubber
	streams [len(streamNames)]purgedStream
	seen    map[string]bool    // the paths of content
	content map[string][]byte  // the new data, by its old path
	shared  map[fileKey][]byte // the new data of each revision that changes
	failed  error              // of reading content
}

type purgedStream struct {
	end  eventlog.Cursor
	kept eventlog.Cursor // before the first line that changes
	rest []byte          // the lines from there on, as they become; nil while none has changed
}

func (p *purge) changes() bool {
	return p.streams[events].rest != nil || p.streams[facts].rest != nil || len(p.content)+len(p.shared) > 0
}

func (p *purge) readContent(hash string) []byte {
	data, err := p.store.ReadFile(layout.Content(hash))
	if !errors.Is(err, fs.ErrNotExist) {
		p.failed = cmp.Or(p.failed, err)
	}
	return data
}

// catchUp scrubs what the store has gained. Lines are read first and scrubbed last, so that all that they name is known.
func (p *purge) catchUp(ctx context.Context, from eventlog.Reader) error {
	names := [...]eventlog.Stream{events: eventlog.Events, facts: eventlog.Facts}
	var news [len(names)]bytes.Buffer
	for id, stream := range names {
		end, err := from.Read(ctx, stream, p.streams[id].end, func(part eventlog.Part) error {
			_, err := io.Copy(&news[id], part)
			return err
		})
		if err != nil {
			return err
		}
		p.streams[id].end = end
		p.scrub.Survey(string(stream), news[id].Bytes())
	}
	if err := cmp.Or(p.scrubContent(ctx), p.scrubShared(ctx)); err != nil {
		return err
	}
	for id, stream := range names {
		st := &p.streams[id]
		for line := range bytes.Lines(news[id].Bytes()) {
			now := p.scrub.Unit(string(stream), line)
			if st.rest == nil && bytes.Equal(now, line) {
				st.kept = st.kept.Advance(line)
			} else {
				st.rest = append(st.rest, now...)
			}
		}
	}
	return p.failed
}

func (p *purge) scrubContent(ctx context.Context) error {
	paths, err := p.store.Attached(ctx)
	for _, path := range paths {
		hash, ok := layout.ContentHash(path)
		if !ok || p.seen[path] {
			continue
		}
		p.seen[path] = true
		if _, data := p.scrub.Content(hash); data != nil {
			p.content[path] = data
		}
	}
	return cmp.Or(err, ctx.Err())
}

// scrubShared scrubs every revision of the shared files.
func (p *purge) scrubShared(ctx context.Context) error {
	type row struct {
		Path     string
		Revision int64
		Data     []byte
	}
	var files []row
	err := p.store.run(ctx, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, `SELECT path, revision, data FROM foldlog.files WHERE agent = $1 AND revision > 0 ORDER BY revision`, p.store.agent)
		files, err = pgx.CollectRows(rows, pgx.RowToStructByPos[row])
		return err
	})
	identity := map[string][]byte{}
	for i, f := range files {
		if layout.Under(layout.IdentityDir, f.Path) {
			identity[f.Path] = f.Data
		}
		if f.Data == nil {
			delete(identity, f.Path)
		}
		if i+1 == len(files) || files[i+1].Revision != f.Revision {
			p.scrub.Identity(identity)
		}
	}
	for _, f := range files {
		if now := p.scrub.File(f.Path, f.Data); !bytes.Equal(now, f.Data) {
			p.shared[fileKey{f.Path, f.Revision}] = now
		}
	}
	return err
}

// write replaces the rows, inside the caller's transaction, and returns the id of the purge's event.
func (p *purge) write(ctx context.Context, w *writer, by eventlog.Actor) (string, error) {
	agent := p.store.agent
	id, line := scrub.NewEvent(by)
	p.streams[events].rest = append(p.streams[events].rest, line...)
	triggers := func(batch *pgx.Batch, verb string) {
		batch.Queue(`ALTER TABLE foldlog.lines ` + verb + ` TRIGGER append_only`)
		batch.Queue(`ALTER TABLE foldlog.files ` + verb + ` TRIGGER append_only`)
	}
	var batch pgx.Batch
	triggers(&batch, "DISABLE")
	for stream, st := range p.streams {
		batch.Queue(`DELETE FROM foldlog.lines WHERE agent = $1 AND stream = $2 AND number > $3`, agent, streamNames[stream], st.kept.Line)
		w.tenure.state.heads[stream] = st.kept
	}
	batch.Queue(`DELETE FROM foldlog.files WHERE agent = $1 AND (revision = 0 AND path = ANY ($2) OR revision = -1)`, agent, slices.Collect(maps.Keys(p.content)))
	p.store.queueFiles(&batch, -1, []File{{Path: ".purged", Data: []byte(id)}})
	for path, data := range p.content {
		hash, _ := layout.ContentHash(path)
		now, _ := p.scrub.Content(hash)
		p.store.queueFiles(&batch, 0, []File{{Path: layout.Content(now), Data: data}})
	}
	for key, data := range p.shared {
		batch.Queue(`UPDATE foldlog.files SET data = $4 WHERE agent = $1 AND path = $2 AND revision = $3`, agent, key.path, key.revision, data)
	}
	triggers(&batch, "ENABLE")
	if err := w.run(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() }); err != nil {
		return "", err
	}
	const chunkBytes = 4 << 20
	for stream, st := range p.streams {
		for rest := st.rest; len(rest) > 0; {
			end := min(chunkBytes, len(rest)) - 1
			end += 1 + bytes.IndexByte(rest[end:], '\n')
			if err := w.commit(ctx, change{stream: streamID(stream), lines: rest[:end]}); err != nil {
				return "", err
			}
			rest = rest[end:]
		}
	}
	return id, nil
}

// sweep removes the dead rows from the tables' files, and their samples from the statistics.
func (p *purge) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	_, err := p.store.pool.Exec(ctx, `VACUUM (FULL, ANALYZE) foldlog.lines, foldlog.files`)
	if err != nil {
		p.scrub.Leave("dead rows", p.store.place, "the tables could not be vacuumed: "+p.store.explain(err).Error())
	}
}

// scrubQueue scrubs the events that this machine's hooks have yet to record, and drops its caches.
func (p *purge) scrubQueue(dryRun bool) error {
	cache := p.store.CacheDir()
	if cache == "" {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(cache, layout.HookQueue))
	for _, entry := range entries {
		path := filepath.Join(cache, layout.HookQueue, entry.Name())
		data, _ := os.ReadFile(path) // a hook may have recorded it
		if now := p.scrub.Local(path, data); !dryRun && !bytes.Equal(now, data) {
			if err := durable.WriteFile(path, now, 0o600); err != nil {
				return err
			}
		}
	}
	if dryRun {
		return nil
	}
	return layout.DropCaches(cache)
}

func (s *Store) lastPurged() string {
	id, _ := s.purged.Load().(string)
	return id
}

// dropCachesIfPurged empties a cache folder that was filled before the agent's last purge.
func (s *Store) dropCachesIfPurged(dir string) {
	id := s.lastPurged()
	if id == "" {
		return
	}
	note := filepath.Join(dir, "purged")
	if seen, _ := os.ReadFile(note); string(seen) >= id { // ids rise with time, and this handle may be an old one
		return
	}
	if err := errors.Join(layout.DropCaches(dir), os.WriteFile(note, []byte(id), 0o600)); err != nil {
		s.warn("dropping the caches from before a purge: %v", err)
	}
}
