package cache

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// queue holds statements that run on another core, in order, while the caller prepares more.
type queue struct {
	tables  []table // rows that wait for others to share a statement with
	waiting []job
	batches chan []job // nil unless a worker runs
	failure chan error // the worker sends one result, and ends
}

type job func() error

// table is an INSERT, and the values of its waiting rows.
type table struct {
	insert    string
	one, many *sql.Stmt
	columns   int
	values    []any
}

const (
	rowsPerInsert = 64
	jobsPerBatch  = 256
	// batchesAhead lets the caller go on while the worker commits.
	batchesAhead = 64
)

// Queue is [DB.Exec] for a statement whose result is not needed. It runs before any
// later statement, and its failure is noted by the next that is not queued.
func (db *DB) Queue(query string, args ...any) { db.queueExec(db.prepared(query), args) }

// Insert queues one row for an INSERT whose %s stands for its rows. Rows go in many at a time,
// so a row is sure to be there only for statements that are not queued, and after [Save].
//
// A statement that may have to be undone by itself makes FTS5 write out all that
// it holds. One that says OR FAIL or OR IGNORE, and gives no rowid, does not.
func (db *DB) Insert(insert string, values ...any) {
	t := db.table(insert, len(values))
	t.values = append(t.values, values...)
	if len(t.values) < rowsPerInsert*t.columns {
		return
	}
	if t.many == nil {
		t.many = db.prepared(t.statement(rowsPerInsert))
	}
	db.queueExec(t.many, t.values)
	t.values = make([]any, 0, len(t.values))
}

func (db *DB) table(insert string, columns int) *table {
	q := &db.queue
	for i := range q.tables {
		if q.tables[i].insert == insert {
			return &q.tables[i]
		}
	}
	q.tables = append(q.tables, table{insert: insert, columns: columns})
	return &q.tables[len(q.tables)-1]
}

func (t *table) statement(rows int) string {
	row := "(?" + strings.Repeat(", ?", t.columns-1) + ")"
	return fmt.Sprintf(t.insert, row+strings.Repeat(", "+row, rows-1))
}

// queueRows queues the rows that are too few to share a statement.
func (db *DB) queueRows() {
	for i := range db.queue.tables {
		t := &db.queue.tables[i]
		if t.one == nil && len(t.values) > 0 {
			t.one = db.prepared(t.statement(1))
		}
		for row := range slices.Chunk(t.values, t.columns) {
			db.queueExec(t.one, row)
		}
		t.values = nil
	}
}

func (db *DB) queueExec(s *sql.Stmt, args []any) {
	db.queueJob(func() error {
		_, err := s.Exec(args...)
		return err
	})
}

func (db *DB) queueJob(j job) {
	if db.err != nil {
		return
	}
	q := &db.queue
	q.waiting = append(q.waiting, j)
	if len(q.waiting) == jobsPerBatch {
		db.handOver()
	}
}

// handOver gives the waiting jobs to the worker, which it starts if need be.
func (db *DB) handOver() {
	q := &db.queue
	if q.batches == nil {
		q.batches, q.failure = make(chan []job, batchesAhead), make(chan error, 1)
		go work(q.batches, q.failure)
	}
	select {
	case q.batches <- q.waiting:
	case err := <-q.failure:
		db.Fail(err)
		q.batches = nil
	}
	q.waiting = nil
}

func work(batches <-chan []job, failure chan<- error) {
	for batch := range batches {
		if err := runAll(batch); err != nil {
			failure <- err
			return
		}
	}
	failure <- nil
}

// drain completes what is queued, or after a failure drops what the worker does not have.
func (db *DB) drain() {
	db.queueRows()
	q := &db.queue
	if q.batches != nil {
		close(q.batches)
		db.Fail(<-q.failure)
		q.batches = nil
	}
	if db.err == nil {
		db.err = runAll(q.waiting)
	}
	q.waiting = q.waiting[:0]
}

func runAll(batch []job) error {
	for _, j := range batch {
		if err := j(); err != nil {
			return err
		}
	}
	return nil
}

var errOvertaken = errors.New("another process has changed the cache")

// Save is a queued [Commit], after which the caller goes on writing. If another
// process gets in between, [Cache.Use] starts the caller's work again from what that one saved.
func Save[T any](db *DB, state T) {
	data, err := json.Marshal(state)
	db.Fail(err)
	db.queueRows()
	db.Queue("UPDATE state SET json = ?", data)
	db.Queue("COMMIT")
	db.resume(data)
}

// resume queues the start of a transaction that writes, which fails unless the saved state is still the given one.
func (db *DB) resume(state []byte) {
	db.Queue("BEGIN IMMEDIATE")
	isSame := db.prepared("SELECT json = ? FROM state")
	db.queueJob(func() error {
		same := false
		if err := isSame.QueryRow(state).Scan(&same); err != nil || same {
			return err
		}
		return errOvertaken
	})
	db.handOver()
}
