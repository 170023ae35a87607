package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/foldlog/foldlog/cmd/internal/request"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/ledger"
)

type accepted struct {
	request.Reply
	Revision int `json:"revision,omitempty"`
}

type refusal struct {
	Error    string    `json:"error"`
	Code     int       `json:"code"`
	Approval ledger.ID `json:"approval,omitempty"` // the request, if the write is held
}

var errLongRequest = fmt.Errorf("%w request: the line is over %d MiB, and an event may be 1 MiB; store large content as an artifact",
	ledger.ErrInvalid, request.MaxBytes>>20)

// stream answers each line of stdin with one line. A refused line does not end it.
func (a *app) stream(ctx context.Context, session *request.Session) error {
	type input struct {
		line []byte
		err  error
	}
	inputs := make(chan input)
	go func() { // so that a signal ends the wait for a line
		reader := bufio.NewReaderSize(a.stdin, 64<<10)
		for {
			line, err := readLine(reader)
			inputs <- input{line, err}
			if err != nil && !errors.Is(err, errLongRequest) {
				return
			}
		}
	}()
	replies := json.NewEncoder(a.jsonOut())
	replies.SetEscapeHTML(false)
	for {
		var in input
		select {
		case in = <-inputs:
		case <-ctx.Done():
			return nil
		}
		if errors.Is(in.err, io.EOF) {
			return nil
		} else if in.err != nil && !errors.Is(in.err, errLongRequest) {
			return in.err
		} else if in.err == nil && envelope.Blank(envelope.TrimBOM(in.line)) {
			continue
		}
		reply, err := answer(ctx, session, in.line, in.err)
		if err != nil {
			refused := refusal{Error: err.Error(), Code: request.Code(err)}
			if held, ok := errors.AsType[*ledger.HeldError](err); ok {
				refused.Approval = held.Request
			}
			err = replies.Encode(refused)
		} else {
			err = replies.Encode(accepted{reply, reply.Revision})
		}
		if err = errors.Join(err, a.out.Flush()); err != nil {
			return err
		}
	}
}

func answer(ctx context.Context, session *request.Session, line []byte, err error) (request.Reply, error) {
	var r *request.Request
	if err == nil {
		r, err = request.Parse(line)
	}
	if err != nil {
		return request.Reply{}, err
	}
	return session.Do(ctx, r)
}

// readLine reads a line of any length in bounded memory, keeping it only if it is short enough.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for size := 0; ; {
		part, err := r.ReadSlice('\n')
		if size += len(part); size <= request.MaxBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > request.MaxBytes:
			return nil, errLongRequest
		case errors.Is(err, io.EOF) && size > 0:
			return line, nil
		default:
			return line, err
		}
	}
}
