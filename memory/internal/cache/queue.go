package cache

import "database/sql"

// queue holds statements that run on another core, in order, while the caller prepares more.
type queue struct {
	waiting []queued
	running chan error // nil unless a batch is under way
}

type queued struct {
	statement *sql.Stmt
	args      []any
}

const queueBatch = 256

// Queue is [DB.Exec] for a statement whose result is not needed. It runs before any
// later statement, and its failure is noted by then.
func (db *DB) Queue(query string, args ...any) {
	s := db.prepared(query)
	if s == nil {
		return
	}
	q := &db.queue
	q.waiting = append(q.waiting, queued{s, args})
	if len(q.waiting) < queueBatch {
		return
	}
	db.Fail(q.wait())
	batch, done := q.waiting, make(chan error, 1)
	q.waiting = nil
	if db.err == nil {
		q.running = done
		go func() { done <- runAll(batch) }()
	}
}

// drain completes what is queued, or after a failure drops it.
func (db *DB) drain() {
	q := &db.queue
	db.Fail(q.wait())
	if db.err == nil {
		db.err = runAll(q.waiting)
	}
	q.waiting = q.waiting[:0]
}

func (q *queue) wait() error {
	if q.running == nil {
		return nil
	}
	err := <-q.running
	q.running = nil
	return err
}

func runAll(batch []queued) error {
	for _, s := range batch {
		if _, err := s.statement.Exec(s.args...); err != nil {
			return err
		}
	}
	return nil
}
