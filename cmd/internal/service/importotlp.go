package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/ingest"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/spans"
	"github.com/foldlog/foldlog/internal/plain"
)

type importOTLP struct {
	Files []string `key:"file,required"`
}

type importedSpans struct {
	Spans int `json:"spans"`
	ingest.Report
}

func (importOTLP) about() About {
	return About{Usage: "import otlp FILE...", Help: "Record what is new in files of OpenTelemetry traces", Example: "traces.json", needs: needsLedger, redacts: true}
}

// do closes the runs only after the last file, since a trace may be spread over several.
func (r importOTLP) do(ctx context.Context, c *call) (importedSpans, error) {
	const batchSpans = 2048 // few enough that other writers do not wait long for the lock
	traces, all := new(ingest.Traces), importedSpans{Report: ingest.Report{Added: map[string]int{}}}
	var unread error
	for i, file := range r.Files {
		read, err := spans.ReadFile(file)
		unread = errors.Join(unread, err)
		all.Spans += len(read)
		for batch := range slices.Chunk(read, batchSpans) {
			report, err := traces.Record(ctx, c.ledger, batch)
			if err != nil {
				return all, err
			}
			all.add(report)
		}
		c.Progress("importing", int64(i+1), int64(len(r.Files)))
	}
	if all.Spans == 0 {
		return all, unread
	}
	if all.Refused > 0 {
		unread = errors.Join(unread, fmt.Errorf("%s not recorded in full, the first because: %w", plain.Count(all.Refused, "span"), all.Refusal))
	}
	closed, err := traces.Close(ctx, c.ledger, 0, 0)
	all.Runs = append([]ingest.ImportedRun{}, closed...)
	return all, partial(errors.Join(unread, err))
}

func (all *importedSpans) add(report ingest.Report) {
	all.Events += report.Events
	all.Refused += report.Refused
	all.Refusal = cmp.Or(all.Refusal, report.Refusal)
	for kind, n := range report.Added {
		all.Added[kind] += n
	}
}

func (importOTLP) print(out *screen.Screen, all importedSpans) {
	out.Line("%s", plain.Count(all.Spans, "span"))
	out.Table("  ", importedRows(agents.Imported{Report: all.Report}))
}
