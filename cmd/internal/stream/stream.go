// Package stream serves record --stdin: one JSON request a line, and one JSON reply a line.
package stream

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/remedy"
	"github.com/foldlog/foldlog/ledger"
)

// maxBytes bounds one request. It leaves room for escapes around the largest event.
const maxBytes = 8 << 20

var errLongRequest = remedy.Run(form.Invalid("the line is over %d MiB, and an event may be 1 MiB", maxBytes>>20),
	"store large content", "foldlog", "attach", "ID", "--kind", "KIND", "--file", "FILE")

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

// input is a line, or why there is none.
type input struct {
	line []byte
	err  error
}

// Serve answers each line of in with one line, until in or ctx ends. A refused line does not end it.
func Serve(ctx context.Context, s *service.Service, in io.Reader, out *bufio.Writer) error {
	if _, err := s.Open(ctx); err != nil {
		return err
	}
	ops, replies := service.Operations(service.Stream), screen.Encoder(out)
	inputs := make(chan input)
	go readLines(in, inputs) // so that a signal ends the wait for a line
	for {
		var next input
		select {
		case next = <-inputs:
		case <-ctx.Done():
			return nil
		}
		var err error
		switch {
		case errors.Is(next.err, io.EOF):
			return nil
		case errors.Is(next.err, errLongRequest):
			err = replies.Encode(refuse(next.err, nil))
		case next.err != nil:
			return next.err
		case !envelope.Blank(envelope.TrimBOM(next.line)):
			err = replies.Encode(answer(ctx, s, ops, next.line))
		}
		if unread, ok := errors.AsType[*json.MarshalerError](err); ok { // some results are read as they are encoded
			err = replies.Encode(refuse(unread.Err, nil))
		}
		if err := errors.Join(err, out.Flush()); err != nil {
			return err
		}
	}
}

// answer returns the reply to one line.
func answer(ctx context.Context, s *service.Service, ops []*service.Operation, line []byte) any {
	object, err := form.Object(line)
	if err != nil {
		return refuse(err, nil)
	}
	op, err := service.Pick(ops, object)
	if err != nil {
		return refuse(err, nil)
	}
	request := op.New()
	scoped, err := s.Decode(op.Name(), op.About, request, object)
	if err != nil {
		return refuse(err, nil)
	}
	result, err := op.Do(ctx, scoped, request)
	switch {
	case err != nil:
		return refuse(err, result)
	case op.Reads:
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

func readLines(in io.Reader, inputs chan<- input) {
	reader := bufio.NewReaderSize(in, 64<<10)
	for {
		line, err := readLine(reader)
		inputs <- input{line, err}
		if err != nil && !errors.Is(err, errLongRequest) {
			return
		}
	}
}

// readLine reads a line of any length in bounded memory, keeping it only if it is short enough.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		size += len(part)
		if size <= maxBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > maxBytes:
			return nil, errLongRequest
		case errors.Is(err, io.EOF) && size > 0:
			return line, nil
		default:
			return line, err
		}
	}
}
