package stream

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"

	"github.com/foldlog/foldlog/cmd/internal/form"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/remedy"
)

// maxBytes bounds one request. It leaves room for escapes around the largest event.
const maxBytes = 8 << 20

var errLongRequest = remedy.Run(form.Invalid("the line is over %d MiB, and an event may be 1 MiB", maxBytes>>20),
	"store large content", "foldlog", "attach", "ID", "--kind", "KIND", "--file", "FILE")

// request is one line, decoded, or why it could not be.
type request struct {
	op     *service.Operation
	value  reflect.Value
	scoped *service.Service
	err    error
}

// arrival is the requests that could be read without waiting, and then the end of the input, if it has come.
type arrival struct {
	requests []request
	end      error
}

// readRequests decodes requests while earlier ones are carried out.
func readRequests(s *service.Service, in io.Reader, arrivals chan<- arrival) {
	ops, reader := service.Operations(service.Stream), bufio.NewReaderSize(in, 64<<10)
	var next arrival
	for next.end == nil {
		line, err := readLine(reader)
		switch {
		case errors.Is(err, errLongRequest):
			next.requests = append(next.requests, request{err: err})
		case err != nil:
			next.end = err
		case !envelope.Blank(envelope.TrimBOM(line)):
			next.requests = append(next.requests, decode(s, ops, line))
		}
		if next.end != nil || !holdsLine(reader) {
			arrivals <- next
			next.requests = nil
		}
	}
}

func holdsLine(r *bufio.Reader) bool {
	buffered, _ := r.Peek(r.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

func decode(s *service.Service, ops []*service.Operation, line []byte) request {
	object, err := form.Object(line)
	if err != nil {
		return request{err: err}
	}
	op, err := service.Pick(ops, object)
	if err != nil {
		return request{err: err}
	}
	r := request{op: op, value: op.New()}
	r.scoped, r.err = s.Decode(op.Name(), op.About, r.value, object)
	return r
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
