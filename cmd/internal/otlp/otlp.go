// Package otlp receives OpenTelemetry traces over OTLP/HTTP. It answers 200 only once they are durable.
package otlp

import (
	"compress/gzip"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/cmd/internal/spans"
	"github.com/foldlog/foldlog/internal/remedy"
)

// These bound the memory that requests can take.
const (
	maxBodyBytes = 32 << 20 // also after gzip
	maxParts     = 500_000
	atOnce       = 2
)

const (
	// lockPatience is less than the ten seconds after which an exporter gives a request up.
	lockPatience = 5 * time.Second
	// A commit takes as long as some hundred spans, and can wait, since they are durable without it. So only the
	// reply to a small batch waits for its runs' commits, and while requests come, commits get this much of each second.
	smallBatch     = 100
	commitPatience = 50 * time.Millisecond
	// silence ends a run whose trace's root never comes.
	silence = 10 * time.Minute
)

type receiver struct {
	service *service.Service
	token   string
	traces  *ingest.Traces
	slots   chan struct{}
	busy    atomic.Bool // a request has come since the last tick
}

// Serve receives until ctx ends. With a token, each request must bear it.
func Serve(ctx context.Context, listener net.Listener, s *service.Service, token string) error {
	r := &receiver{service: s, token: token, traces: new(ingest.Traces), slots: make(chan struct{}, atOnce)}
	server := &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			patience := time.Second
			if r.busy.Swap(false) {
				patience = commitPatience
			}
			r.closeRuns(ctx, patience)
		case err := <-failed:
			return err
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*lockPatience)
			defer cancel()
			err := server.Shutdown(last)
			r.closeRuns(last, lockPatience)
			return err
		}
	}
}

// closeRuns fails no request: the spans are durable, and the next call tries again.
func (r *receiver) closeRuns(ctx context.Context, patience time.Duration) {
	_, err := service.Do(ctx, r.service, service.CloseTraces{Traces: r.traces, Silence: silence, Patience: patience})
	if err != nil && ctx.Err() == nil && r.service.Warn != nil {
		r.service.Warn("a trace's run is not committed yet: " + remedy.Explain(err))
	}
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	media, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	out := reply{w, media == jsonType}
	signal := strings.TrimPrefix(request.URL.Path, "/v1/")
	switch {
	case request.Header.Get("Origin") != "": // every browser sends it with a POST, and no exporter does
		out.refuse(http.StatusForbidden, "web pages may not post here")
	case r.token != "" && subtle.ConstantTimeCompare([]byte(request.Header.Get("Authorization")), []byte("Bearer "+r.token)) != 1:
		w.Header().Set("WWW-Authenticate", "Bearer")
		out.refuse(http.StatusUnauthorized, "send the receiver's token as Authorization: Bearer TOKEN")
	case signal != "traces" && signal != "logs" && signal != "metrics":
		out.refuse(http.StatusNotFound, "post to /v1/traces or /v1/logs")
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		out.refuse(http.StatusMethodNotAllowed, "only POST is taken")
	case media != jsonType && media != protobufType:
		out.refuse(http.StatusUnsupportedMediaType, "the Content-Type must be "+protobufType+" or "+jsonType)
	case signal == "metrics": // one variable points all of an SDK's exporters here
		out.accept("", 0, nil)
	default:
		r.receive(out, request, signal == "logs")
	}
}

func (r *receiver) receive(out reply, request *http.Request, logs bool) {
	ctx, cancel := context.WithTimeout(request.Context(), lockPatience)
	defer cancel()
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		out.refuse(http.StatusServiceUnavailable, "other requests are being recorded")
		return
	}
	body, status, err := readBody(request)
	if err != nil {
		out.refuse(status, err.Error())
		return
	}
	export := spans.Request{Body: body, JSON: out.json, Logs: logs}
	if export.Parts() > maxParts {
		out.refuse(http.StatusRequestEntityTooLarge, "the request has too many spans and attributes; send smaller batches")
		return
	}
	decoded, err := export.Decode()
	if err != nil {
		out.refuse(http.StatusBadRequest, err.Error())
		return
	}
	report, err := service.Do(ctx, r.service, service.RecordSpans{Traces: r.traces, Spans: decoded})
	if err != nil { // whatever it is, a sender retries this status, and drops its spans after a 500
		out.refuse(http.StatusServiceUnavailable, err.Error())
		return
	}
	r.busy.Store(true)
	if len(decoded) <= smallBatch {
		r.closeRuns(ctx, commitPatience)
	}
	rejected := "rejectedSpans"
	if logs {
		rejected = "rejectedLogRecords"
	}
	out.accept(rejected, report.Refused, report.Refusal)
}

var errTooLarge = fmt.Errorf("the request is over the limit of %d MiB; send smaller batches", maxBodyBytes>>20)

func readBody(request *http.Request) (body []byte, status int, err error) {
	if request.ContentLength > maxBodyBytes {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	var source io.Reader = request.Body
	switch strings.ToLower(request.Header.Get("Content-Encoding")) {
	case "", "identity":
	case "gzip":
		source, err = gzip.NewReader(source)
	default:
		return nil, http.StatusUnsupportedMediaType, errors.New("the Content-Encoding must be gzip, or none")
	}
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(source, maxBodyBytes+1))
	}
	if len(body) > maxBodyBytes {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("the body cannot be read: %w", err)
	}
	return body, http.StatusOK, nil
}
