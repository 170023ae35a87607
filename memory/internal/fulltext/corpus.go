// Package fulltext ranks documents against a question. SQLite's FTS5 finds the
// likely ones by terms that package words makes, and a closer reading orders them.
package fulltext

import (
	"maps"
	"slices"

	"github.com/foldlog/foldlog/internal/words"
	"github.com/foldlog/foldlog/memory/internal/cache"
)

// Schema makes the tables of a corpus. FTS5 can count a term's documents only
// by visiting them all, so the counts have a table of their own.
const Schema = `
CREATE VIRTUAL TABLE docs USING fts5(head, body, content='', tokenize=ascii);
CREATE VIRTUAL TABLE comparable USING fts5(body, content='', tokenize=ascii, detail=none, columnsize=0);
INSERT INTO docs(docs, rank) VALUES ('hashsize', 33554432);
CREATE TABLE terms(term TEXT PRIMARY KEY, docs INTEGER) WITHOUT ROWID;`

// Doc is what is searched.
type Doc struct {
	Title  string
	Labels string // tags and other names
	Text   string
	TimeMS int64 // when it was written; 0 if that is not known
	// Comparable lets [Corpus.Similar] find it. Such a document cannot be removed.
	Comparable bool
}

// Size is what a corpus must be told again when it is next opened.
type Size struct{ Docs, Words int }

// Corpus is the documents in one database, within one transaction.
type Corpus struct {
	DB       *cache.DB
	Size     *Size
	Splitter words.Splitter

	counts  map[string]*count // not yet flushed
	changes int
}

// Open returns the corpus in a database. The languages must be those that it was built with.
func Open(db *cache.DB, size *Size, languages []string) *Corpus {
	return &Corpus{DB: db, Size: size, Splitter: words.Splitter{Languages: languages}}
}

type count struct{ docs, lastChange int }

// Add indexes a document under a number that no other has.
func (c *Corpus) Add(row int64, d Doc) {
	head, body := c.count(d, 1)
	c.DB.Queue("INSERT INTO docs(rowid, head, body) VALUES (?, ?, ?)", row, head, body)
	if d.Comparable {
		c.DB.Queue("INSERT INTO comparable(rowid, body) VALUES (?, ?)", row, body)
	}
}

// Remove takes out a document, which must be as it was added.
func (c *Corpus) Remove(row int64, d Doc) {
	head, body := c.count(d, -1)
	c.DB.Queue("INSERT INTO docs(docs, rowid, head, body) VALUES ('delete', ?, ?, ?)", row, head, body)
}

func (c *Corpus) count(d Doc, sign int) (head, body string) {
	if len(c.counts) > 500_000 {
		c.Flush()
	}
	if c.counts == nil {
		c.counts = map[string]*count{}
	}
	c.changes++
	c.Size.Docs += sign
	terms := func(text string) string {
		joined := make([]byte, 0, len(text))
		for w := range c.Splitter.Split(text) {
			joined = append(append(joined, w.Term...), ' ')
			n := c.counts[w.Term]
			if n == nil {
				n = new(count)
				c.counts[w.Term] = n
			}
			if n.lastChange != c.changes {
				*n = count{n.docs + sign, c.changes}
			}
			if !w.Part {
				c.Size.Words += sign
			}
		}
		return string(joined)
	}
	return terms(d.Title + "\n" + d.Labels), terms(d.Text)
}

// Flush completes the changes, before their transaction commits.
func (c *Corpus) Flush() {
	for _, term := range slices.Sorted(maps.Keys(c.counts)) {
		if n := c.counts[term].docs; n != 0 {
			c.DB.Insert("INSERT INTO terms VALUES %s ON CONFLICT DO UPDATE SET docs = docs + excluded.docs", term, n)
		}
	}
	c.counts = nil
}

// Discard drops the changes that are not flushed, after the tables were emptied.
func (c *Corpus) Discard() { c.counts = nil }

func (c *Corpus) docsWith(term string) int {
	return cache.One[int](c.DB, "SELECT docs FROM terms WHERE term = ?", term)
}
