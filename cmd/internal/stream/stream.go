// Package stream serves record --stdin: one JSON request a line, and one JSON reply a line.
package stream

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/ledger"
)

// read is the reply to an operation that changes nothing. That of a write is its result itself.
type read struct {
	Result any `json:"result"`
}

type refusal struct {
	Error    string            `json:"error"`
	Code     int               `json:"code"`
	Remedies []eventlog.Remedy `json:"remedies,omitempty"`
	Approval ledger.ID         `json:"approval,omitempty"` // the request, if the write is held
	Result   any               `json:"result,omitempty"`   // what there is to show all the same
}

// A batch holds the lock against other writers, so it is kept short.
const (
	maxBatch     = 512
	maxBatchTime = 20 * time.Millisecond
)

// Serve answers each line of in with one line, until in or ctx ends. A refused line does not end it.
func Serve(ctx context.Context, s *service.Service, in io.Reader, out *bufio.Writer) error {
	if _, err := s.Open(ctx); err != nil {
		return err
	}
	encoder := screen.Encoder(out)
	arrivals := make(chan arrival)
	go readRequests(s, in, arrivals) // so that a signal ends the wait for a line
	for {
		var next arrival
		select {
		case next = <-arrivals:
		case <-ctx.Done():
			return nil
		}
		for waiting := next.requests; len(waiting) > 0 && ctx.Err() == nil; {
			replies := answerFirst(ctx, s, waiting)
			waiting = waiting[len(replies):]
			if err := errors.Join(encode(encoder, replies), out.Flush()); err != nil {
				return err
			}
		}
		if errors.Is(next.end, io.EOF) {
			return nil
		}
		if next.end != nil {
			return next.end
		}
	}
}

func encode(encoder *json.Encoder, replies []any) error {
	for _, reply := range replies {
		err := encoder.Encode(reply)
		if unread, ok := errors.AsType[*json.MarshalerError](err); ok { // some results are read as they are encoded
			err = encoder.Encode(refuse(unread.Err, nil))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// answerFirst answers at least the first of some requests. Records that follow each other share one fsync.
func answerFirst(ctx context.Context, s *service.Service, requests []request) []any {
	count := 0
	for count < min(len(requests), maxBatch) && requests[count].err == nil && requests[count].op.Batches() {
		count++
	}
	if count < 2 {
		return []any{requests[0].answer(ctx)}
	}
	var replies []any
	err := s.Batch(ctx, func(ctx context.Context) {
		start := time.Now()
		for _, r := range requests[:count] {
			replies = append(replies, r.answer(ctx))
			if time.Since(start) > maxBatchTime {
				return
			}
		}
	})
	switch {
	case err == nil:
		return replies
	case len(replies) > 0 && errors.Is(err, ledger.ErrLocked): // a shared store's lock was lost, which a single write survives
		return []any{requests[0].answer(ctx)}
	}
	// Even a refusal may rest on a record that was not written.
	return slices.Repeat([]any{refuse(err, nil)}, max(1, len(replies)))
}

func (r request) answer(ctx context.Context) any {
	if r.err != nil {
		return refuse(r.err, nil)
	}
	result, err := r.op.Do(ctx, r.scoped, r.value)
	switch {
	case err != nil:
		return refuse(err, result)
	case r.op.Reads:
		return read{result.Value}
	}
	return result.Value
}

func refuse(err error, partial *service.Answer) refusal {
	r := refusal{Error: err.Error(), Code: service.Code(err), Remedies: eventlog.Remedies(err)}
	if held, ok := errors.AsType[*ledger.HeldError](err); ok {
		r.Approval = held.Request
	}
	if partial != nil {
		r.Result = partial.Value
	}
	return r
}
