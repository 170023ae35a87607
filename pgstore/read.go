package pgstore

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/storeapi"
)

// streamID indexes streamNames.
type streamID int

const (
	events streamID = iota
	facts
)

var streamNames = [...]string{"events", "facts"}

func identify(stream eventlog.Stream) (streamID, error) {
	switch stream {
	case eventlog.Events:
		return events, nil
	case eventlog.Facts:
		return facts, nil
	}
	return 0, fmt.Errorf("%w stream %q", eventlog.ErrInvalid, stream)
}

// Read implements [eventlog.Reader]. It takes no lock, and costs one round trip when nothing is new.
func (s *Store) Read(ctx context.Context, stream eventlog.Stream, from eventlog.Cursor, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	storeapi.Reveal[eventlog.Store](ctx, s)
	id, err := identify(stream)
	if err != nil {
		return from, err
	}
	var head eventlog.Cursor
	var first page
	err = s.run(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var batch pgx.Batch
		s.queuePage(&batch, id, from, firstPageLines, &first)
		s.queueHead(&batch, id, &head)
		return conn.SendBatch(ctx, &batch).Close()
	})
	if err != nil {
		return from, err
	}
	return s.read(ctx, s.run, id, from, head, first, visit)
}

// read visits the lines between two cursors. It starts with a page that was fetched already, if that fits.
func (s *Store) read(ctx context.Context, run runner, id streamID, from, head eventlog.Cursor, first page, visit func(eventlog.Part) error) (eventlog.Cursor, error) {
	if from != head {
		if from.Segment != 0 || from.Line >= head.Line {
			return from, eventlog.ErrReplaced
		}
		r := &pager{ctx: ctx, store: s, run: run, id: id, head: head, page: first}
		if first.from != from || len(first.text) == 0 {
			r.page = page{end: from}
			if err := r.next(firstPageLines); err != nil {
				return from, err
			}
		}
		// Each row's checksum covers all lines up to it. If the next row does not continue
		// the cursor's checksum, the cursor has seen other lines than the store's.
		if r.end == from && from.Line > 0 {
			return from, eventlog.ErrReplaced
		}
		if err := visit(eventlog.Part{Reader: r, Name: r.name(), Line: from.Line, Size: head.Offset - from.Offset}); err != nil {
			return from, err
		}
	}
	if id == events {
		s.caughtUp.Store(&head)
	}
	return head, nil
}

func (s *Store) queueHead(batch *pgx.Batch, id streamID, head *eventlog.Cursor) {
	batch.Queue(`SELECT number, size, crc FROM foldlog.lines WHERE agent = $1 AND stream = $2 ORDER BY number DESC LIMIT 1`,
		s.agent, streamNames[id]).QueryRow(func(row pgx.Row) error {
		*head = eventlog.Cursor{}
		if err := row.Scan(&head.Line, &head.Offset, &head.Sum); !errors.Is(err, pgx.ErrNoRows) {
			return err
		}
		return nil
	})
}

// A stream is read in pages, so that no connection waits on a visitor, and a read goes on where a lost one stopped.
const (
	firstPageLines = 256 // fetched before anyone has asked for them
	pageLines      = 4096
	pageBytes      = 2 << 20
)

// page is the lines after a cursor, as far as they match their numbers and checksums.
type page struct {
	from, end eventlog.Cursor
	text      []byte
}

func (s *Store) queuePage(batch *pgx.Batch, id streamID, from eventlog.Cursor, lines int, p *page) {
	batch.Queue(`SELECT number, size, crc, line FROM foldlog.lines
		WHERE agent = $1 AND stream = $2 AND number > $3 AND number <= $4 AND size - octet_length(line) < $5 ORDER BY number`,
		s.agent, streamNames[id], from.Line, from.Line+lines, from.Offset+pageBytes).Query(func(rows pgx.Rows) error {
		*p = page{from: from, end: from, text: p.text[:0]}
		var stored eventlog.Cursor
		var line pgtype.DriverBytes
		for rows.Next() {
			if err := rows.Scan(&stored.Line, &stored.Offset, &stored.Sum, &line); err != nil {
				return err
			}
			if p.end.Advance(line) != stored {
				break
			}
			p.text, p.end = append(p.text, line...), stored
		}
		return nil
	})
}

// pager reads a stream up to the head that it had when the read began.
type pager struct {
	ctx   context.Context
	store *Store
	run   runner
	id    streamID
	head  eventlog.Cursor
	page
	taken int // of the page's text
}

func (r *pager) name() string { return "the store's " + streamNames[r.id] }

func (r *pager) next(lines int) error {
	from := r.end
	r.taken = 0
	return r.run(r.ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var batch pgx.Batch
		r.store.queuePage(&batch, r.id, from, min(lines, r.head.Line-from.Line), &r.page)
		return conn.SendBatch(ctx, &batch).Close()
	})
}

var errTampered = errors.New("its row in foldlog.lines is missing or was changed; restore the database, or load the repo into a new one")

func (r *pager) Read(b []byte) (int, error) {
	if r.taken == len(r.text) {
		if r.end == r.head {
			return 0, io.EOF
		}
		if err := r.next(pageLines); err != nil {
			r.taken = len(r.text)
			return 0, err
		}
		if len(r.text) == 0 {
			return 0, &eventlog.DamageError{File: r.name(), Line: r.end.Line + 1, Cause: errTampered}
		}
	}
	n := copy(b, r.text[r.taken:])
	r.taken += n
	return n, nil
}
