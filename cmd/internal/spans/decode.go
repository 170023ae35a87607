// Package spans reads OTLP requests, and tells their spans as steps. It knows
// the GenAI conventions, OpenInference, OpenLLMetry and the Vercel AI SDK. They
// all still change, so it accepts every spelling and requires none.
package spans

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/envelope"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// Request is an export request before it is decoded.
type Request struct {
	Body []byte
	JSON bool // or else protobuf
	Logs bool // or else traces
}

// Decode returns the request's spans, or what its log records add to spans.
func (r Request) Decode() ([]steps.Span, error) {
	spans, err := r.decode()
	if err != nil {
		return nil, fmt.Errorf("%w OTLP request: %w", eventlog.ErrInvalid, err)
	}
	return spans, nil
}

func (r Request) decode() ([]steps.Span, error) {
	var traces ptrace.Unmarshaler = &ptrace.ProtoUnmarshaler{}
	var logs plog.Unmarshaler = &plog.ProtoUnmarshaler{}
	if r.JSON {
		traces, logs = &ptrace.JSONUnmarshaler{}, &plog.JSONUnmarshaler{}
		if err := rawjson.Validate(r.Body, envelope.MaxDepth); err != nil {
			return nil, err
		}
		if !rawjson.IsObject(bytes.TrimSpace(r.Body)) {
			return nil, errors.New("it must be a JSON object")
		}
		r.Body = withTodaysKeys(r.Body)
	}
	if r.Logs {
		decoded, err := logs.UnmarshalLogs(r.Body)
		if err != nil {
			return nil, err
		}
		return fromLogs(decoded), nil
	}
	decoded, err := traces.UnmarshalTraces(r.Body)
	if err != nil {
		return nil, err
	}
	return fromTraces(decoded), nil
}

// withTodaysKeys renames the keys of older exports. Within a string the quotes would be escaped, so no text is touched.
func withTodaysKeys(body []byte) []byte {
	if rawjson.Member(bytes.TrimSpace(body), "batches") != nil {
		body = bytes.Replace(body, []byte(`"batches"`), []byte(`"resourceSpans"`), 1)
	}
	if old := []byte(`"instrumentationLibrarySpans"`); bytes.Contains(body, old) {
		body = bytes.ReplaceAll(body, old, []byte(`"scopeSpans"`))
	}
	return body
}

func fromTraces(traces ptrace.Traces) (spans []steps.Span) {
	for _, resource := range traces.ResourceSpans().All() {
		service := serviceOf(resource.Resource())
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if !span.TraceID().IsEmpty() && !span.SpanID().IsEmpty() {
					spans = append(spans, read(span, service))
				}
			}
		}
	}
	return spans
}

func serviceOf(resource pcommon.Resource) string {
	service := attributes{resource.Attributes()}.text("service.name")
	if strings.HasPrefix(service, "unknown_service") { // what an SDK says by default
		return ""
	}
	return service
}

// Parts estimates how many things decoding would make. Each takes up to some hundred bytes, however few it came in.
func (r Request) Parts() int {
	if r.JSON {
		return bytes.Count(r.Body, []byte("{"))
	}
	return nestedMessages(r.Body, 0) / 2 // a message's strings count too
}

// nestedMessages counts the protobuf fields that have a length, and those in them, as far as the bytes make sense.
func nestedMessages(b []byte, depth int) (n int) {
	const deepest = 128 // the decoder gives up sooner
	for len(b) > 0 && depth < deepest {
		tag, width := binary.Uvarint(b)
		if width <= 0 {
			break
		}
		b = b[width:]
		value, width := binary.Uvarint(b)
		switch tag & 7 {
		case 1:
			width = 8
		case 2:
			if width <= 0 || value > uint64(len(b)-width) {
				return n
			}
			n += 1 + nestedMessages(b[width:width+int(value)], depth+1)
			width += int(value)
		case 3, 4: // the bounds of a group have no content
			continue
		case 5:
			width = 4
		}
		if width <= 0 || width > len(b) {
			break
		}
		b = b[width:]
	}
	return n
}
