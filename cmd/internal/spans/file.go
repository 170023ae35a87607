package spans

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/internal/rawjson"
)

const maxFileBytes = 512 << 20

// ReadFile returns the spans of a file: one request for traces in protobuf, or
// any number of requests in JSON, as the Collector's file exporter writes them.
func ReadFile(path string) ([]steps.Span, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%w file: %s is over the limit of %d MiB; split it by lines", eventlog.ErrInvalid, path, maxFileBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// Protobuf starts with a newline's byte, which JSON may too.
	spans, notProtobuf := Request{Body: data}.Decode()
	if len(spans) == 0 {
		spans, err = readJSON(data)
	}
	if err != nil && notProtobuf != nil && bytes.HasPrefix(data, []byte("\n")) && !bytes.HasPrefix(bytes.TrimSpace(data), []byte(`{"`)) {
		err = errors.Join(notProtobuf, err)
	}
	if err == nil && len(spans) == 0 {
		err = fmt.Errorf("%w OTLP request: it has no spans under resourceSpans, and no messages or evaluations under resourceLogs", eventlog.ErrInvalid)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return spans, nil
}

func readJSON(data []byte) (spans []steps.Span, _ error) {
	requests := json.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	for number := 1; ; number++ {
		var body json.RawMessage
		err := requests.Decode(&body)
		if errors.Is(err, io.EOF) {
			return spans, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%w OTLP request %d: it is not JSON: %w", eventlog.ErrInvalid, number, err)
		}
		more, err := Request{Body: body, JSON: true, Logs: rawjson.IsObject(body) && rawjson.Member(body, "resourceLogs") != nil}.Decode()
		if err != nil {
			return nil, fmt.Errorf("request %d: %w", number, err)
		}
		spans = append(spans, more...)
	}
}
