package fold

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold/internal/index"
)

// Options configures a [Folder]. The zero value folds every line and writes nothing.
type Options struct {
	// Cache is a folder for checkpoints. They only save time: one that is
	// stale, damaged or cannot be written is passed over.
	Cache string
	// Progress is told how many of the bytes to fold are done.
	Progress func(done, total int64)
}

// Folder keeps a graph up to date with a log. It is not safe for concurrent
// use; the graphs that it returns are.
type Folder struct {
	log     eventlog.Reader
	opts    Options
	builder *builder // nil before the first Update, and after a failure
	cursor  eventlog.Cursor
	frozen  *Graph
	staged  bool   // the builder holds events that the log may not
	logged  uint32 // how many events the log is known to hold
	saved   int    // how many unsaved events the last Save wrote
}

// NewFolder returns a folder that has read nothing yet.
func NewFolder(log eventlog.Reader, opts Options) *Folder { return &Folder{log: log, opts: opts} }

// Log folds a whole log.
func Log(ctx context.Context, log eventlog.Reader) (*Graph, error) {
	return NewFolder(log, Options{}).Update(ctx)
}

// Update folds what the log has gained, or all of it if it was replaced.
// Damage is an error, never a partial graph.
func (f *Folder) Update(ctx context.Context) (*Graph, error) { return f.UpdateFrom(ctx, f.log) }

// UpdateFrom is Update through another view of the same log, such as its [eventlog.Writer].
func (f *Folder) UpdateFrom(ctx context.Context, log eventlog.Reader) (*Graph, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for attempt := 0; ; attempt++ {
		if f.builder == nil || f.staged || f.builder.Err() != nil {
			f.load(ctx)
		}
		before := f.builder.Counts()
		end, err := f.builder.foldLog(ctx, log, f.cursor, 0, f.opts.Progress)
		if err == nil {
			err = f.builder.Err()
		}
		if err == nil {
			f.cursor, f.logged = end, f.builder.Counts().Events
			return f.freeze(), nil
		}
		replaced := errors.Is(err, eventlog.ErrReplaced)
		if replaced || f.builder.Counts() != before {
			f.builder = nil
		}
		if !replaced || attempt == 5 {
			return nil, err
		}
	}
}

// End returns the cursor after the last event that the log is known to hold.
func (f *Folder) End() eventlog.Cursor { return f.cursor }

// Stage folds lines that the caller is about to append, and returns the graph
// with them. Unless [Folder.Appended] follows, the next update forgets them.
func (f *Folder) Stage(lines []byte) (*Graph, error) {
	k := blockPool.Get().(*block)
	defer blockPool.Put(k)
	k.parse(lines, false)
	f.staged = true
	at := place{file: "a new record"}
	if err := f.builder.applyBlock(k, &at, 0); err != nil {
		return nil, err
	}
	return f.freeze(), f.builder.Err()
}

// Appended confirms that the staged lines are in the log, which now ends at end.
func (f *Folder) Appended(end eventlog.Cursor) {
	f.builder.reach(end.Segment, f.logged) // one append goes into one segment
	f.cursor, f.staged, f.logged = end, false, f.builder.Counts().Events
}

func (f *Folder) freeze() *Graph {
	b := f.builder
	counts := b.Counts()
	if f.frozen == nil || f.frozen.t != b.tables || f.frozen.limit != counts {
		frozen := b.clone()
		f.frozen = &Graph{t: b.tables, limit: counts, totals: func() totals { return frozen }}
	}
	return f.frozen
}

// sampleBytes is how much of a long fold is enough to tell how large its tables will be.
const sampleBytes = 4 << 20

func (b *builder) foldLog(ctx context.Context, log eventlog.Reader, from eventlog.Cursor, limit uint32, progress func(done, total int64)) (eventlog.Cursor, error) {
	var done int64
	sampling := b.Unsaved() == 0
	end, err := log.Read(ctx, eventlog.Events, from, func(part eventlog.Part) error {
		total := done + part.Size + part.Ahead
		b.reach(part.Segment, b.Counts().Events)
		return b.foldPart(ctx, part, limit, func(bytes int) {
			done += int64(bytes)
			if sampling && done >= sampleBytes {
				sampling = false
				b.mu.Lock()
				b.Expect(float64(total) / float64(done))
				b.mu.Unlock()
			}
			if progress != nil {
				progress(done, total)
			}
		})
	})
	if err == nil {
		b.reach(end.Segment, b.Counts().Events)
	}
	return end, err
}

// savedState is what a checkpoint holds beside the index.
type savedState struct {
	Cursor    eventlog.Cursor
	Totals    totals
	Landmarks landmarks
}

// load starts again, from the longest checkpoint that the log still begins with.
func (f *Folder) load(ctx context.Context) {
	f.builder, f.cursor, f.staged, f.saved = newBuilder(index.New()), eventlog.Cursor{}, false, 0
	if f.opts.Cache == "" {
		return
	}
	var state savedState
	ix, raw := index.Open(f.opts.Cache, func(raw []byte) bool {
		state = savedState{}
		if json.Unmarshal(raw, &state) != nil {
			return false
		}
		_, err := f.log.Read(ctx, eventlog.Events, state.Cursor, func(eventlog.Part) error { return errEnough })
		return err == nil || errors.Is(err, errEnough)
	})
	ix.Rebuild = func(events uint32) (*index.Index, error) { return refold(f.log, events, state.Totals.Checksum) }
	f.builder = newBuilder(ix)
	if raw != nil {
		f.builder.totals, f.builder.landmarks, f.cursor = state.Totals, state.Landmarks, state.Cursor
	}
}

// refold folds the first events of the log again, in place of a damaged checkpoint that had the given checksum.
func refold(log eventlog.Reader, events uint32, checksum uint64) (*index.Index, error) {
	fresh := newBuilder(index.New())
	_, err := fresh.foldLog(context.Background(), log, eventlog.Cursor{}, events, nil)
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if fresh.Checksum != checksum {
		return nil, errors.New("the log changed while its checkpoint was rebuilt; try again")
	}
	return fresh.Index, nil
}

// saveAfter is the fewest new events that are worth a checkpoint. Fewer are quicker to fold again.
const saveAfter = 32

// Save writes a checkpoint, if enough has been folded since the last one.
func (f *Folder) Save() error {
	b := f.builder
	// A long-lived folder rewrites all that it has folded, so it waits for a share of that.
	if b == nil || f.staged || b.Unsaved() < f.saved+max(saveAfter, f.saved/16) {
		return nil
	}
	state, err := json.Marshal(savedState{Cursor: f.cursor, Totals: b.totals, Landmarks: b.landmarks})
	if err != nil {
		return err
	}
	f.saved = b.Unsaved()
	return b.Save(state)
}
