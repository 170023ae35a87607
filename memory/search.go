package memory

import (
	"cmp"
	"context"
	"errors"

	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/memory/internal/cache"
	"github.com/foldlog/foldlog/memory/internal/fulltext"
)

// NodeHit is a node of the graph that answers a query.
type NodeHit struct {
	ID      fold.ID     `json:"id"`
	Kind    string      `json:"kind"`
	Status  fold.Status `json:"status"`
	Title   string      `json:"title"`
	Score   float64     `json:"score"`
	Snippet string      `json:"snippet"`
	Origin  fold.Origin `json:"origin"`
}

// The texts are not stored, since the graph has them.
const nodesSchema = fulltext.Schema + `
CREATE TABLE nodes(row INTEGER PRIMARY KEY, id TEXT UNIQUE, kind TEXT, tombstoned INTEGER);`

// nodesProgress names the prefix of the log that the index of nodes has.
type nodesProgress struct {
	Events   int
	Checksum uint64 // of those events
	Rows     int64
	Size     fulltext.Size
}

func (p nodesProgress) isPrefixOf(g *fold.Graph) bool {
	return p.Events <= g.Events() && g.Prefix(p.Events).Checksum() == p.Checksum
}

var errPast = errors.New("the index is ahead of the graph")

// Search ranks the nodes of a graph against a query, as [Memory.Recall] does
// facts. The graph is the ledger's, now or at some earlier point.
func (m *Memory) Search(ctx context.Context, g *fold.Graph, q Query) (hits []NodeHit, err error) {
	q.Top, err = q.top()
	if err != nil {
		return nil, err
	}
	now, err := m.ledger.Graph(ctx)
	if err != nil {
		return nil, err
	}
	search := func(db *cache.DB) error {
		p := cache.Begin[nodesProgress](db, false)
		if !db.Made() || p.Events != g.Events() || !p.isPrefixOf(g) {
			if err := m.indexNodes(ctx, db, g, now); err != nil {
				return err
			}
			p = cache.Begin[nodesProgress](db, false)
		}
		hits = findNodes(fulltext.Open(db, &p.Size, m.languages()), g, q)
		return g.Err()
	}
	if err = m.nodes.Use(ctx, search); errors.Is(err, errPast) {
		scratch := &cache.Cache{Schema: nodesSchema}
		err = errors.Join(scratch.Use(ctx, search), scratch.Close())
	}
	return hits, err
}

// These bound the events of one transaction. A call that is stopped, or killed, loses no more.
// Each commit rewrites much of the file, so they grow further apart as a call goes on.
const fewestEvents, mostEvents = 20_000, 160_000

// indexNodes brings the index to a graph, which is now or a past state of it.
func (m *Memory) indexNodes(ctx context.Context, db *cache.DB, g, now *fold.Graph) error {
	defer m.ledger.Progress(indexingNodes, 1, 1)
	p := cache.Begin[nodesProgress](db, true)
	if p.Events > g.Events() && p.isPrefixOf(now) {
		return errPast
	}
	if !p.isPrefixOf(g) {
		db.Empty()
		p = nodesProgress{}
	}
	corpus, start := fulltext.Open(db, &p.Size, m.languages()), p.Events
	var ids names
	if start == 0 {
		ids = names{}
	}
	for {
		m.ledger.Progress(indexingNodes, int64(p.Events), int64(g.Events()))
		if err := p.advance(ctx, corpus, ids, g.Prefix(p.Events+min(max(fewestEvents, p.Events-start), mostEvents))); err != nil {
			return err
		}
		if p.Events == g.Events() {
			cache.Commit(db, p)
			return db.Err()
		}
		cache.Save(db, p)
	}
}

// advance indexes the nodes that a graph has changed since p.
func (p *nodesProgress) advance(ctx context.Context, corpus *fulltext.Corpus, ids names, g *fold.Graph) error {
	db, before := corpus.DB, g.Prefix(p.Events)
	touched, _ := g.Touched(p.Events)
	for _, id := range touched {
		node, ok := g.Node(id)
		if err := errors.Join(ctx.Err(), db.Err()); err != nil {
			return err
		}
		if !ok {
			continue
		}
		d := nodeDoc(node)
		var was fold.Node
		indexed := false
		if !ids.add(string(id)) {
			was, indexed = before.Node(id)
		}
		if !indexed {
			p.Rows++ // as SQLite numbers the rows, since none is ever deleted
			db.Insert("INSERT OR FAIL INTO nodes(id, kind, tombstoned) VALUES %s", string(id), kindKey(node.Kind), node.Tombstoned)
			corpus.Add(p.Rows, d)
			continue
		}
		if was.Kind != node.Kind || was.Tombstoned != node.Tombstoned {
			db.Exec("UPDATE OR FAIL nodes SET kind = ?, tombstoned = ? WHERE id = ?", kindKey(node.Kind), node.Tombstoned, string(id))
		}
		if old := nodeDoc(was); old != d {
			row := cache.One[int64](db, "SELECT row FROM nodes WHERE id = ?", string(id))
			corpus.Remove(row, old)
			corpus.Add(row, d)
		}
	}
	corpus.Flush()
	p.Events, p.Checksum = g.Events(), g.Checksum()
	return cmp.Or(g.Err(), db.Err())
}

func findNodes(corpus *fulltext.Corpus, g *fold.Graph, q Query) []NodeHit {
	if q.Kind != "" {
		return findWhere(corpus, g, q, "kind = ?", kindKey(q.Kind))
	}
	calls := []any{kindKey(fold.KindModelCall), kindKey(fold.KindToolCall)}
	return rankWithCalls(g, findWhere(corpus, g, q, "kind NOT IN (?, ?)", calls...), findWhere(corpus, g, q, "kind IN (?, ?)", calls...), q)
}

func findWhere(corpus *fulltext.Corpus, g *fold.Graph, q Query, where string, args ...any) []NodeHit {
	c, db := condition{"(? OR NOT tombstoned)", []any{q.All}}, corpus.DB
	c.and(where, args...)
	nodeAt := func(row int64) fold.Node {
		node, ok := g.Node(fold.ID(cache.One[string](db, "SELECT id FROM nodes WHERE row = ?", row)))
		if !ok {
			db.Fail(cmp.Or(g.Err(), cache.ErrCorrupt))
		}
		return node
	}
	hits := []NodeHit{}
	scope := fulltext.Scope{Table: "nodes", Where: c.sql, Args: c.args, Load: func(row int64) fulltext.Doc { return nodeDoc(nodeAt(row)) }}
	for _, match := range corpus.Find(fulltext.Question{Text: q.Text}, q.Top, scope) {
		node := nodeAt(match.Row)
		origin, _ := g.Origin(node.ID)
		hits = append(hits, NodeHit{node.ID, node.Kind, node.Status(), node.Title(), match.Score, match.Snippet, origin})
	}
	return hits
}

func nodeDoc(node fold.Node) fulltext.Doc {
	title, text := words.OfNode(node)
	return fulltext.Doc{Title: title, Text: text}
}
