package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordObservation struct {
	titled
	Observes ledger.ID `key:"observes" model:"" help:"the <ID> of what it is about; the run by default"`
	created
}

func (recordObservation) about() About {
	return recording(Model, "record observation", "Record something that the agent noticed", `--title "Memory climbs to 2 GB" --observes "$failure"`)
}

func (r recordObservation) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordObservation(ctx, ledger.Observation{ID: r.ID, Title: r.Title, Summary: r.Summary, Observes: r.Observes, Metadata: r.Metadata}))
}
