package service

import (
	"context"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// RecordSpans records what is new among some spans of OpenTelemetry traces. Only the receiver asks for it.
type RecordSpans struct {
	Traces *ingest.Traces
	Spans  []steps.Span
}

func (RecordSpans) about() About { return About{Usage: "otlp", needs: needsLedger} }

func (r RecordSpans) do(ctx context.Context, c *call) (ingest.Report, error) {
	return r.Traces.Record(ctx, c.ledger, r.Spans)
}

func (RecordSpans) print(*screen.Screen, ingest.Report) {}

// CloseTraces commits the runs of the traces that are over; see [ingest.Traces.Close].
type CloseTraces struct {
	Traces            *ingest.Traces
	Silence, Patience time.Duration
}

func (CloseTraces) about() About { return About{Usage: "otlp", needs: needsLedger} }

func (r CloseTraces) do(ctx context.Context, c *call) ([]ingest.ImportedRun, error) {
	return r.Traces.Close(ctx, c.ledger, r.Silence, r.Patience)
}

func (CloseTraces) print(*screen.Screen, []ingest.ImportedRun) {}
