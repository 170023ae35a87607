package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/plain"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

// bounds keeps an export small enough to send, whatever the size of the log.
type bounds struct {
	nodes, runPages, crowd, facts, entities int
	// pastEdges bounds the work on the past of one story.
	pastEdges int
	// The sizes are those before compression.
	storyBytes, memoryBytes, contentBytes int
}

var exportBounds = bounds{
	nodes: 5000, runPages: 2, crowd: 500, facts: 2000, entities: 2000, pastEdges: 150_000,
	storyBytes: 48 << 20, memoryBytes: 8 << 20, contentBytes: 8 << 20,
}

// Export writes one self-contained HTML page, and returns in words what it had to leave out.
func Export(ctx context.Context, w io.Writer, source *service.Service, opts Options) (leftOut []string, err error) {
	return exportBounds.export(ctx, w, source, opts)
}

type exporter struct {
	*view
	bounds
	pieces   pieces
	index    []indexed
	stored   []string // the hashes of the content that the stories name
	shortHub int      // crowds that are not listed in full
	shortAge int      // stories whose past does not go back as far as the runs do
}

// indexed is a node of an export, and the number of the piece that has its story.
type indexed struct {
	lineage.Brief
	Piece int `json:"piece"`
}

// exported is all that an export knows about a node.
type exported struct {
	ID fold.ID `json:"id"`
	span
	Versions []version `json:"versions"`
	Crowds   []crowd   `json:"crowds"`
}

func (b bounds) export(ctx context.Context, w io.Writer, source *service.Service, opts Options) ([]string, error) {
	v, err := newView(ctx, source, opts, nil)
	if err != nil {
		return nil, err
	}
	if opts.Start != "" {
		if _, err := v.g.Require(opts.Start); err != nil {
			return nil, err
		}
	}
	e := &exporter{view: v, bounds: b}
	first, err := e.overview(ctx)
	if err != nil {
		return nil, err
	}
	oldest := max(0, len(v.stops)-b.runPages*runsPerPage)
	if err := e.stories(ctx, newPast(v, oldest), first); err != nil {
		return nil, err
	}
	cards, unread := e.recollection.cards()
	if unread != nil && !errors.Is(unread, ledger.ErrDamaged) {
		return nil, unread
	}
	memories, err := e.memories(ctx, cards)
	if err != nil {
		return nil, err
	}
	s := v.summary()
	leave := func(n int, noun, format string) {
		if n > 0 {
			s.LeftOut = append(s.LeftOut, fmt.Sprintf(format, plain.Count(n, noun)))
		}
	}
	nodes := 0
	for _, n := range s.Kinds {
		nodes += n
	}
	leave(nodes-len(e.index), "older node", fmt.Sprintf("%%s, of %d in all", nodes))
	leave(oldest, "older run", "%s on the timeline and the slider")
	leave(e.shortHub, "long list", fmt.Sprintf("all but the newest %d neighbours in %%s", b.crowd))
	leave(e.shortAge, "story", "the earlier past of %s")
	leave(e.contents(), "stored file", "%s")
	leave(memories, "older memory", "%s")
	if unread != nil {
		s.LeftOut = append(s.LeftOut, "the memory, as "+v.portable(unread.Error()))
	}
	e.pieces.add("summary", s)
	if err := cmp.Or(e.pieces.err, v.g.Err()); err != nil {
		return nil, err
	}
	return s.LeftOut, writePage(w, &e.pieces)
}

// overview packs the first page, and returns the nodes that it names.
func (e *exporter) overview(ctx context.Context) (named []lineage.Brief, err error) {
	goals := e.goals()
	waiting, err := e.attention(ctx)
	if err != nil {
		return nil, err
	}
	var tracks []lineage.TrackRecord
	for _, goal := range append([]lineage.Brief{{}}, goals.Items...) {
		track, err := service.Do(ctx, e.on(e.g), service.Stats{Goal: goal.ID})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		tracks = append(tracks, track)
	}
	for page := 0; page == 0 || page < e.runPages && page*runsPerPage < len(e.stops); page++ {
		rows, err := e.runs(page)
		if err != nil {
			return nil, err
		}
		e.pieces.add(fmt.Sprint("runs-", page), rows)
	}
	e.pieces.add("goals", goals)
	e.pieces.add("tracks", tracks)
	e.pieces.add("attention", waiting)
	return slices.Concat(goals.Items, waiting.Approvals.Items, waiting.OpenRuns.Items, waiting.Failures.Items), nil
}

// batchSize is how many stories are told at once.
const batchSize = 32

// wanted yields batches of nodes in the order in which they deserve room: the
// starting node and its story, those that the overview names, and then the newest.
func (e *exporter) wanted(ctx context.Context, named []lineage.Brief) iter.Seq[[]fold.ID] {
	var ids []fold.ID
	if start, _ := e.tell(ctx, e.g, e.opts.Start); start != nil { // stories reports the error
		ids = append(ids, e.opts.Start)
		if start.Run != nil {
			ids = append(ids, start.Run.ID)
		}
		start.eachStep(func(step *lineage.Step) { ids = append(ids, step.ID) })
	}
	for _, b := range named {
		ids = append(ids, b.ID)
	}
	return func(yield func([]fold.ID) bool) {
		var batch []fold.ID
		seen := map[fold.ID]bool{}
		add := func(id fold.ID) bool {
			if _, exists := e.g.Kind(id); exists && !seen[id] {
				seen[id], batch = true, append(batch, id)
			}
			if len(batch) < batchSize && len(seen) < e.nodes {
				return true
			}
			defer func() { batch = nil }()
			return yield(batch) && len(seen) < e.nodes
		}
		for _, id := range ids {
			if !add(id) {
				return
			}
		}
		for node := range e.g.Newest("") {
			if !add(node.ID) {
				return
			}
		}
		yield(batch)
	}
}

func (e *exporter) stories(ctx context.Context, p *past, named []lineage.Brief) error {
	shelf := shelf{pieces: &e.pieces, name: "stories"}
	for batch := range e.wanted(ctx, named) {
		nodes, errs := make([]exported, len(batch)), make([]error, len(batch))
		var telling sync.WaitGroup
		for i, id := range batch {
			telling.Go(func() { nodes[i], errs[i] = e.node(ctx, p, id) })
		}
		telling.Wait()
		if err := cmp.Or(append(errs, ctx.Err())...); err != nil {
			return err
		}
		for _, node := range nodes {
			if shelf.size < e.storyBytes {
				e.index = append(e.index, indexed{node.Versions[0].Story.Node, shelf.put(node)})
				e.note(node, p.oldest)
			}
		}
		if shelf.size >= e.storyBytes {
			break
		}
	}
	shelf.flush()
	slices.SortStableFunc(e.index, func(a, b indexed) int { return b.Origin.Seq - a.Origin.Seq })
	e.pieces.add("index", append([]indexed{}, e.index...))
	return nil
}

// A story that cannot be told this many times would spend its budget on the search for its last change.
const fewestTellings = 32

func (e *exporter) node(ctx context.Context, p *past, id fold.ID) (node exported, err error) {
	present, err := e.tell(ctx, e.g, id)
	if err != nil {
		return node, err
	}
	node = exported{ID: id, span: e.span(present), Crowds: []crowd{}}
	for _, section := range present.Why {
		for _, c := range section.Crowds {
			if section.From == "" {
				node.Crowds = append(node.Crowds, crowd{Role: c.Role, Kind: c.Kind, total: c.Total})
			}
		}
	}
	if present.edges > e.pastEdges/fewestTellings {
		node.Versions = []version{{len(e.stops), present}}
	} else {
		node.Versions, err = p.versions(ctx, present, e.pastEdges)
	}
	if err == nil && len(node.Crowds) > 0 {
		node.Crowds, err = e.crowds(ctx, e.g, id, node.Crowds, e.crowd)
	}
	return node, err
}

// note counts what a node lacks, and remembers the content that it needs.
func (e *exporter) note(node exported, oldest int) {
	if node.Versions[len(node.Versions)-1].From > max(oldest, node.First) {
		e.shortAge++
	}
	for _, c := range node.Crowds {
		if c.total > len(c.Steps) {
			e.shortHub++
		}
	}
	for _, version := range node.Versions {
		for _, a := range version.Story.Artifacts {
			if a.Stored != "" {
				e.stored = append(e.stored, a.Stored)
			}
		}
	}
}

// contents packs stored files while there is room, and counts the others.
func (e *exporter) contents() (left int) {
	room, seen := e.contentBytes, map[string]bool{}
	for _, hash := range e.stored {
		if seen[hash] {
			continue
		} else if seen[hash] = true; room <= 0 {
			left++
			continue
		}
		c := e.content(hash)
		room -= len(c.Text) + len(c.Note)
		e.pieces.add("content-"+hash, c)
	}
	return left
}
