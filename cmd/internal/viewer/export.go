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
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/ledger"
	"github.com/foldlog/foldlog/lineage"
)

// bounds keeps an export small enough to send, whatever the size of the log.
type bounds struct {
	nodes, runPages, crowd, facts, entities int
	// rows bounds each list of the overview, and goals those that have their track record.
	rows, goals int
	// pastEdges bounds the work on the past of one story.
	pastEdges int
	// The sizes are those before compression.
	storyBytes, memoryBytes, contentBytes int
}

var exportBounds = bounds{
	nodes: 5000, runPages: 2, crowd: 500, facts: 2000, entities: 2000, rows: 500, goals: 100, pastEdges: 150_000,
	storyBytes: 48 << 20, memoryBytes: 8 << 20, contentBytes: 8 << 20,
}

// Export writes one self-contained HTML page, and returns in words what it had to leave out.
func Export(ctx context.Context, w io.Writer, source *service.Service, opts Options) (leftOut []string, err error) {
	return exportBounds.export(ctx, w, source, opts)
}

type exporter struct {
	*view
	bounds
	pieces     pieces
	index      []indexed
	languages  []string // that the search index has stems for
	namedMemos []string // the facts and entities that links lead to
	shortLists int      // lists of the overview that are not whole
	stored     []string // the hashes of the content that the stories name
	shortHub   int      // crowds that are not listed in full
	shortAge   int      // stories whose past does not go back as far as the runs do
}

// indexed is a node of an export, and the number of the piece that has its story.
type indexed struct {
	row
	Piece int `json:"piece"`
	// Patch is that of an edit, which a search for the edit's words finds too.
	Patch fold.ID `json:"patch,omitempty"`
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
	e := &exporter{view: v, bounds: b, languages: words.Configured(v.ledger.Store(), v.ledger.Warn)}
	first, err := e.firstPage()
	if err != nil {
		return nil, err
	}
	oldest := max(0, len(v.stops)-b.runPages*runsPerPage)
	if err := e.storiesAndPeriods(ctx, oldest, first); err != nil {
		return nil, err
	}
	cards, unread := e.cards()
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
	s.Project, s.Kinds = "", map[string]int{}
	for _, node := range e.index {
		s.Kinds[node.Kind]++
	}
	leave(e.shortLists, "list", "the end of %s on the overview")
	leave(oldest, "older run", "%s on the timeline and the slider")
	leave(e.shortHub, "long list", fmt.Sprintf("all but the newest %d neighbours in %%s", b.crowd))
	leave(e.shortAge, "story", "the earlier past of %s")
	leave(e.contents(ctx), "stored file", "%s")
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

// batchSize is how many stories are told at once.
const batchSize = 32

// wanted yields batches of nodes in the order in which they deserve room: the
// starting node and its story, those that the overview names, and then the newest.
func (e *exporter) wanted(ctx context.Context, named []fold.ID) iter.Seq[[]fold.ID] {
	var ids []fold.ID
	if start, _ := e.tell(ctx, e.g, e.opts.Start); start != nil { // stories reports the error
		ids = append(ids, e.opts.Start)
		if start.Run != nil {
			ids = append(ids, start.Run.ID)
		}
		start.eachStep(func(step *lineage.Step) { ids = append(ids, step.ID) })
	}
	ids = append(ids, named...)
	return func(yield func([]fold.ID) bool) {
		var batch []fold.ID
		seen := map[fold.ID]bool{}
		add := func(id fold.ID) bool {
			_, exists := e.g.Kind(id)
			if exists && !seen[id] {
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

func (e *exporter) stories(ctx context.Context, p *past, named []fold.ID) error {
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
				e.index = append(e.index, indexed{row: e.rowOf(node.ID), Piece: shelf.put(node)})
				e.note(node, p.oldest)
			}
		}
		if shelf.size >= e.storyBytes {
			break
		}
	}
	shelf.flush()
	slices.SortStableFunc(e.index, func(a, b indexed) int { return b.Origin.Seq - a.Origin.Seq })
	searched := newConcordance(e.languages)
	for i, entry := range e.index {
		node, _ := e.g.Node(entry.ID)
		title, text := words.OfNode(node)
		searched.add(i, title, text)
		if node.Kind == fold.KindToolCall || node.Kind == fold.KindModelCall {
			e.index[i].Patch = fold.ID(node.Text("metadata", "patch"))
		}
	}
	e.pieces.add("index", append([]indexed{}, e.index...))
	e.pieces.add("node-words", searched)
	return nil
}

// fewestTellings is how many times a story must fit into its budget for its past to be searched. With fewer, the search would find no change.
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

// note counts what a node lacks, and remembers the content and the facts that it needs.
func (e *exporter) note(node exported, oldest int) {
	if node.Versions[len(node.Versions)-1].From > max(oldest, node.First) {
		e.shortAge++
	}
	for _, c := range node.Crowds {
		if c.total > len(c.Steps) {
			e.shortHub++
		}
	}
	if step := node.Versions[0].Story.Step; step != nil {
		e.stored = append(e.stored, step.Bodies...)
	}
	for _, version := range node.Versions {
		version.Story.eachStep(func(step *lineage.Step) {
			if step.Kind == "fact" {
				e.namedMemos = append(e.namedMemos, string(step.ID))
			}
		})
		for _, a := range version.Story.Artifacts {
			if a.Stored != "" {
				e.stored = append(e.stored, a.Stored)
			}
		}
	}
}

// contents packs stored files while there is room, and counts the others.
func (e *exporter) contents(ctx context.Context) (left int) {
	room, seen := e.contentBytes, map[string]bool{}
	for _, hash := range e.stored {
		if seen[hash] {
			continue
		}
		seen[hash] = true
		if room <= 0 {
			left++
			continue
		}
		c := e.content(ctx, hash)
		room -= len(c.Text) + len(c.Note)
		e.pieces.add("content-"+hash, c)
	}
	return left
}
