package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/foldlog/foldlog/cmd/internal/agents"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/cmd/internal/why"
	"github.com/foldlog/foldlog/internal/plain"
)

type importTranscripts struct {
	Files []string `key:"file,required"`

	agent agents.Reader
}

func (r importTranscripts) about() About {
	p := r.agent.Profile()
	return About{
		Usage: "import " + p.ID + " FILE...", Help: "Record what is new in " + p.Name + " transcripts, or folders of them", Example: "session.jsonl",
		needs: needsLedger, redacts: true,
	}
}

func (r importTranscripts) do(ctx context.Context, c *call) ([]agents.Imported, error) {
	files, err := agents.Transcripts(r.agent, r.Files)
	if err != nil {
		return nil, err
	}
	reports := []agents.Imported{}
	err = agents.Import(ctx, c.ledger, r.agent, files, func(report agents.Imported) {
		reports = append(reports, report)
		c.Progress("importing", int64(len(reports)), int64(len(files)))
		if report.Unreadable > 0 {
			c.warn(fmt.Sprintf("%s: skipped %s that could not be read as JSON, the first at line %d", report.File, plain.Count(report.Unreadable, "line"), report.FirstUnreadable))
		}
	})
	if g, unread := c.ledger.Graph(ctx); unread == nil {
		c.graph = g
		why.Prepare(c.whySource())
	}
	return reports, partial(err)
}

func (importTranscripts) print(out *screen.Screen, reports []agents.Imported) {
	for _, report := range reports {
		out.Line("%s: %s", report.File, plain.Count(report.Lines, "line"))
		out.Table("  ", importedRows(report))
	}
}

func importedRows(r agents.Imported) (rows [][]string) {
	for _, run := range r.Runs {
		state := ""
		if run.Open {
			state = ", left open for the hooks"
		} else if run.Commit != "" {
			state = ", committed as " + screen.Commit(run.Commit)
		}
		rows = append(rows, []string{"run", string(run.ID) + state})
	}
	switch {
	case len(r.Added) > 0:
		rows = append(rows, []string{"added", screen.Counts(r.Added)})
	case r.Events > 0:
		rows = append(rows, []string{"added", plain.Count(r.Events, "event") + " about what was already there"})
	default:
		rows = append(rows, []string{"added", "nothing new"})
	}
	if len(r.Unknown) > 0 {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(r.Unknown)) {
			kinds = append(kinds, fmt.Sprint(kind, " (", r.Unknown[kind], ")"))
		}
		rows = append(rows, []string{"skipped", plain.Count(total(r.Unknown), "line") + " of unknown type: " + strings.Join(kinds, ", ")})
	}
	return rows
}
