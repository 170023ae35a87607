package memory

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
	"github.com/foldlog/foldlog/internal/standing"
	"github.com/foldlog/foldlog/memory/internal/cache"
	"github.com/foldlog/foldlog/memory/internal/fulltext"
)

// A thread is all the versions of one fact, entity or relation. A mark is a
// value that a line can be looked up by, in one of the roles below.
const factsSchema = fulltext.Schema + `
CREATE TABLE lines(seq INTEGER PRIMARY KEY, id TEXT UNIQUE, class INTEGER, state TEXT, thread TEXT, kind TEXT, ts INTEGER, expires INTEGER);
CREATE TABLE texts(seq INTEGER PRIMARY KEY, json BLOB);
CREATE INDEX threads ON lines(thread);
CREATE INDEX newest ON lines(class, ts) WHERE class < 2;
CREATE INDEX expiring ON lines(expires) WHERE expires != 0;
CREATE TABLE marks(role INTEGER, value TEXT, seq INTEGER, PRIMARY KEY(role, value, seq)) WITHOUT ROWID;`

type role int

const (
	markTag    role = iota
	markName        // an entity's key, label or alias
	markSource      // the run or event that a line is derived from
	markText        // a checksum of a fact's text
	markFrom
	markTo
	markTerms  // an entity's key, label or alias, as search terms
	markMerged // on the retraction of an entity that was merged, the thread of the one that took it in
)

// progress is how far the index has come. It is saved with the rows.
type progress struct {
	Cursor eventlog.Cursor
	Beyond stretch // what an update that was cut short took in after the cursor
	Lines  int64
	Counts Counts
	Size   fulltext.Size
	// Awaited has, by id, the lines that supersede one that has not come.
	Awaited map[string]int64
}

// stretch identifies a run of lines by their count and checksum.
type stretch struct {
	Lines int64
	Sum   uint32
}

// reporter is told how far the building of an index has come, every reportEvery rows.
type reporter func(step string, done, total int64)

const (
	reportEvery   = 256
	indexingFacts = "indexing the memory"
	indexingNodes = "indexing the graph"
)

// index is the facts stream as tables, within one transaction.
type index struct {
	progress
	db     *cache.DB
	corpus *fulltext.Corpus
	now    time.Time
	past   past
	doubts *standing.Doubts // nil where no fact is returned

	// These serve an update.
	names        names
	marks        []mark // not yet in their table
	added, saved int64  // lines of this update
}

func (m *Memory) begin(db *cache.DB, write bool) *index {
	x := &index{db: db, progress: cache.Begin[progress](db, write), now: cmp.Or(m.past.time, time.Now()), past: m.past}
	x.corpus = fulltext.Open(db, &x.Size, m.languages())
	return x
}

// indexed runs f on an index that has all of the stream.
func (m *Memory) indexed(ctx context.Context, stream eventlog.Reader, f func(*index) error) error {
	return m.facts.Use(ctx, func(db *cache.DB) error {
		x := m.begin(db, false)
		behind, err := isBehind(ctx, stream, x.Cursor)
		if err != nil {
			return err
		}
		if behind || !db.Made() || x.Beyond.Lines > 0 {
			if err := m.begin(db, true).update(ctx, stream, m.ledger.Progress); err != nil {
				return err
			}
			x = m.begin(db, false)
		}
		return f(x)
	})
}

var errBehind = errors.New("the stream has more")

func isBehind(ctx context.Context, stream eventlog.Reader, at eventlog.Cursor) (bool, error) {
	end, err := stream.Read(ctx, eventlog.Facts, at, func(eventlog.Part) error { return errBehind })
	if errors.Is(err, errBehind) || errors.Is(err, eventlog.ErrReplaced) {
		return true, nil
	}
	return end != at, err
}

// update takes in the lines after the cursor, or all of them if the stream was replaced, and commits.
// It saves the lines so far now and then, and when its context ends, so that repeated short calls complete the index.
func (x *index) update(ctx context.Context, stream eventlog.Reader, report reporter) error {
	defer report(indexingFacts, 1, 1)
	for attempt := 0; ; attempt++ {
		end, err := x.takeIn(ctx, stream, report)
		if errors.Is(err, eventlog.ErrReplaced) && attempt < 3 {
			x.db.Empty()
			x.progress, x.names, x.marks = progress{}, nil, nil
			x.corpus.Discard()
			continue
		}
		if err == nil {
			x.Cursor, x.Beyond = end, stretch{}
		} else if !errors.Is(err, ctx.Err()) {
			return err
		}
		x.flush()
		cache.Commit(x.db, x.progress)
		return cmp.Or(x.db.Err(), err)
	}
}

// takeIn indexes the lines after the cursor, skipping those that a cancelled call has already indexed.
func (x *index) takeIn(ctx context.Context, stream eventlog.Reader, report reporter) (eventlog.Cursor, error) {
	var seen stretch
	var done int64
	end, err := stream.Read(ctx, eventlog.Facts, x.Cursor, func(part eventlog.Part) error {
		total := done + part.Size + part.Ahead
		return eachLine(part, func(data []byte) error {
			seen = stretch{seen.Lines + 1, crc32.Update(seen.Sum, crc32.IEEETable, data)}
			if seen.Lines > x.Beyond.Lines {
				if x.past.has(data) {
					x.add(data)
				}
				x.Beyond = seen
				x.saveIfDue()
			} else if seen.Lines == x.Beyond.Lines && seen != x.Beyond {
				return eventlog.ErrReplaced
			}
			done += int64(len(data))
			if seen.Lines%reportEvery == 0 {
				report(indexingFacts, done, total)
			}
			return errors.Join(x.db.Err(), ctx.Err())
		})
	})
	if err == nil && seen != x.Beyond {
		err = eventlog.ErrReplaced
	}
	return end, err
}

// eachLine visits the JSON objects of a part. Any other line but a blank one is damage.
func eachLine(part eventlog.Part, visit func(data []byte) error) error {
	r := bufio.NewReaderSize(part, int(min(part.Size, 256<<10)))
	for number := part.Line + 1; ; number++ {
		data, err := r.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		data = bytes.TrimSpace(envelope.TrimBOM(data))
		if len(data) > 0 {
			cause := rawjson.Validate(data, envelope.MaxDepth)
			if cause == nil && !rawjson.IsObject(data) {
				cause = errors.New("it is not a JSON object")
			}
			if cause != nil {
				return &eventlog.DamageError{File: part.Name, Line: number, Cause: fmt.Errorf("not a fact: %w", cause)}
			}
			if err := visit(data); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}

// find returns the lines that meet a condition on "it", with any ORDER BY and LIMIT.
func (x *index) find(where string, args ...any) (lines []*line) {
	for scan := range x.db.Rows("SELECT it.seq, it.id, it.state, it.thread, json FROM lines AS it CROSS JOIN texts USING (seq) WHERE "+where, args...) {
		var at line
		var data []byte
		scan(&at.seq, &at.ID, &at.Status, &at.thread, &data)
		if rawjson.Validate(data, envelope.MaxDepth) != nil {
			x.db.Fail(cache.ErrCorrupt)
			break
		}
		l := decode(data)
		l.seq, l.ID, l.Status, l.thread = at.seq, at.ID, at.Status, at.thread
		lines = append(lines, l)
	}
	return lines
}

func first(lines []*line) *line {
	if len(lines) == 0 {
		return nil
	}
	return lines[0]
}

func (x *index) byID(id string) *line { return first(x.find("id = ?", id)) }

// at returns the line in a row. The number came from the index, so a missing row is corruption.
func (x *index) at(seq int64) *line {
	l := first(x.find("it.seq = ?", seq))
	if l == nil {
		x.db.Fail(cache.ErrCorrupt)
		return &line{}
	}
	return l
}

const hasMark = "it.seq IN (SELECT seq FROM marks WHERE role = ? AND value = ?)"

// marked returns the lines that have a mark, oldest first.
func (x *index) marked(r role, value string) []*line {
	return x.find(hasMark+" ORDER BY it.seq", r, value)
}

// versions returns the lines of a thread, oldest first.
func (x *index) versions(thread string) []*line {
	return x.find("thread = ? ORDER BY it.seq", thread)
}

// heads returns the versions that nothing has superseded, newest first. More than one is a conflict.
func (x *index) heads(thread string) []*line {
	return x.find("thread = ? AND state IN ('live', 'ended') ORDER BY it.seq DESC", thread)
}

func (x *index) countLive(thread string) int {
	return cache.One[int](x.db, "SELECT count(*) FROM lines WHERE thread = ? AND state = 'live'", thread)
}
