package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/gitstore"
	"github.com/foldlog/foldlog/internal/durable"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/layout"
	"github.com/foldlog/foldlog/internal/packs"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/internal/runcommit"
	"github.com/foldlog/foldlog/internal/storeapi"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/memory"
	"github.com/foldlog/foldlog/pgstore"
)

// Published is what [Publish] added to the repo.
type Published struct {
	Agent     string `json:"agent"`
	Events    int    `json:"events"`
	Facts     int    `json:"facts"`
	Artifacts int    `json:"artifacts"`
	Runs      int    `json:"runs"`   // each has its boundary commit
	Commit    string `json:"commit"` // empty if there was nothing to publish
	// Unloaded lists the shared files that the repo has committed otherwise than the store has them.
	Unloaded []string `json:"unloaded"`
}

// publishBytes is how much of the log is appended before its runs are committed.
const publishBytes = 256 << 10

// publisher is one publish, with the repo's lock. It takes none of the store's.
type publisher struct {
	ledger   *ledger.Ledger
	writer   storeapi.Committer
	store    *pgstore.Store
	progress func(step string, done, total int64)
	Published
}

// Publish appends the store's new lines to the repo, with one boundary commit
// for each finished run and one more for what follows the last. It keeps no
// state of its own, so after a kill the next goes on from what the repo holds.
// Progress may be nil.
func Publish(ctx context.Context, store *pgstore.Store, to *ledger.Ledger, progress func(step string, done, total int64)) (Published, error) {
	if err := sameAgent(to.Repo(), store); err != nil {
		return Published{}, err
	}
	published, err := publish(ctx, store, to, progress)
	if !errors.Is(err, eventlog.ErrConflict) {
		return published, err
	}
	followed, failure := to.Repo().FollowPurge(ctx, store, store) // the two may differ because the store was purged
	if !followed || failure != nil {
		return published, cmp.Or(failure, err)
	}
	return publish(ctx, store, to, progress)
}

func publish(ctx context.Context, store *pgstore.Store, to *ledger.Ledger, progress func(step string, done, total int64)) (Published, error) {
	w, err := to.Repo().Lock(ctx)
	if err != nil {
		return Published{}, err
	}
	p := &publisher{ledger: to, writer: w.(storeapi.Committer), store: store, progress: progress, Published: Published{Agent: store.AgentID(), Unloaded: []string{}}}
	before, err := to.Repo().Status()
	if err == nil {
		err = p.copy(ctx)
	}
	if err = errors.Join(err, w.Unlock()); err != nil {
		return Published{}, err
	}
	defer memory.Open(to).Close() // the commit brings its digest up to date
	if p.Commit, err = to.Commit(ctx); err != nil {
		return Published{}, err
	}
	g, err := to.Graph(ctx)
	if err != nil {
		return Published{}, err
	}
	for run := range g.FinishedRuns() {
		if run.Finished.Seq <= g.Events()-p.Events-before.UncommittedEvents {
			break
		}
		p.Runs++
	}
	return p.Published, nil
}

// PublishNew is [Publish] into a folder that holds no agent yet. One that is absent or empty becomes whole or stays as it was.
func PublishNew(ctx context.Context, store *pgstore.Store, dir string, opts ledger.Options, progress func(step string, done, total int64)) (Published, error) {
	var published Published
	fill := func(dir string) error {
		if err := Create(ctx, store, dir, gitstore.Options{Warn: opts.Warn}); err != nil {
			return err
		}
		l, err := ledger.Open(ctx, dir, opts)
		if err != nil {
			return err
		}
		published, err = Publish(ctx, store, l, progress)
		return errors.Join(err, l.Close())
	}
	err := durable.Folder(dir, fill)
	if errors.Is(err, durable.ErrNotEmpty) { // such as a clone of an empty remote
		err = fill(dir)
	}
	return published, err
}

// copy leaves the last of what it writes uncommitted.
func (p *publisher) copy(ctx context.Context) error {
	events, facts, err := compareBoth(ctx, p.writer, p.store)
	if err != nil {
		return err
	}
	if n := events.unloaded + facts.unloaded; n > 0 {
		err := fmt.Errorf("%w: the repo has %s that the store lacks, so nothing was changed", eventlog.ErrConflict, plain.Count(n, "line"))
		return remedy.Run(err, "bring them in, before a worker records", "foldlog", "store", "load")
	}
	// Workers go on meanwhile. A fact may cite an event, and an event needs its
	// content and its pack, so the ends are fixed in that order.
	lastFact, err := p.store.Read(ctx, eventlog.Facts, facts.shared, skip)
	if err != nil {
		return err
	}
	lastEvent, err := p.store.Read(ctx, eventlog.Events, events.shared, skip)
	if err != nil {
		return err
	}
	p.Events, p.Facts = lastEvent.Line-events.shared.Line, lastFact.Line-facts.shared.Line
	if err := p.copyRules(ctx); err != nil {
		return err
	} else if err := p.copyContent(ctx); err != nil {
		return err
	} else if err := p.copyStream(ctx, events, p.Events); err != nil {
		return err
	}
	return p.copyStream(ctx, facts, p.Facts)
}

// copyRules writes what workers declared, and any pack that the repo lacks: the new lines may use its words.
func (p *publisher) copyRules(ctx context.Context) error {
	ours, err := committed(p.ledger.Repo())
	if err != nil {
		return err
	}
	theirs, err := p.store.Shared(ctx)
	if err != nil {
		return err
	}
	for _, f := range theirs {
		data, has := ours[f.Path]
		if delete(ours, f.Path); has && bytes.Equal(data, f.Data) {
			continue
		} else if !f.Declared && (has || path.Dir(f.Path) != packs.Dir) {
			p.Unloaded = append(p.Unloaded, f.Path)
		} else if err := checkPath(f.Path, layout.Rules); err != nil {
			return err
		} else if err := p.writer.Put(f.Path, f.Data); err != nil {
			return err
		}
	}
	p.Unloaded = slices.AppendSeq(p.Unloaded, maps.Keys(ours))
	slices.Sort(p.Unloaded)
	return nil
}

func (p *publisher) copyContent(ctx context.Context) error {
	names, err := p.store.Attached(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := checkPath(name, layout.ContentDir); err != nil {
			return err
		} else if _, err := os.Lstat(filepath.Join(p.ledger.Repo().Dir(), filepath.FromSlash(name))); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data, err := p.store.ReadFile(name)
		if err == nil {
			err = errors.Join(p.writer.Put(name, data), ctx.Err())
		}
		if p.Artifacts++; err != nil {
			return err
		}
	}
	return nil
}

// copyStream appends count lines. A long log goes in pieces, so that segments
// are sealed and git's objects packed as they would have been over time.
func (p *publisher) copyStream(ctx context.Context, o overlap, count int) error {
	if count == 0 {
		return nil
	}
	end, total := o.repoEnd, count
	var chunk []byte
	for line, err := range lines(ctx, p.store, o.stream, o.shared, nil) {
		if err != nil {
			return err
		}
		chunk = append(chunk, line...)
		if count--; count == 0 {
			_, err = p.writer.Append(ctx, o.stream, end, chunk)
			return err
		} else if len(chunk) < publishBytes || !endsPair(line) {
			continue
		} else if end, err = p.writer.Append(ctx, o.stream, end, chunk); err != nil {
			return err
		}
		if bytes.Contains(chunk, []byte(envelope.RunFinished)) { // closing reads all that is uncommitted
			if err := p.closeRuns(ctx); err != nil {
				return err
			}
		}
		if chunk = chunk[:0]; p.progress != nil {
			p.progress("publishing", int64(total-count), int64(total))
		}
	}
	return eventlog.ErrReplaced
}

func endsPair(line []byte) bool {
	var parser envelope.Parser
	var e envelope.Event
	return parser.Parse(line, &e) == nil && e.IsOps()
}

func (p *publisher) closeRuns(ctx context.Context) error {
	g, err := p.ledger.Graph(ctx)
	if err != nil {
		return err
	}
	_, err = runcommit.Close(ctx, p.writer, g, "", nil)
	_ = p.ledger.Repo().Tidy(ctx) // it only saves space
	return err
}
