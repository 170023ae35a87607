package service

import (
	"context"

	"github.com/foldlog/foldlog/ledger"
)

type recordHypothesis struct {
	titled
	Explains   ledger.ID `key:"explains" model:"" help:"the <ID> of the failure"`
	Confidence *float64  `key:"confidence" model:"" help:"a <number> from 0 to 1"`
	created
}

func (recordHypothesis) about() About {
	return recording(Model, "record hypothesis", "Record a possible explanation", `--title "Rows are buffered" --explains "$failure" --confidence 0.8`)
}

func (r recordHypothesis) do(ctx context.Context, c *call) (Reply, error) {
	return reply(c.recorder.RecordHypothesis(ctx, ledger.Hypothesis{
		ID: r.ID, Title: r.Title, Summary: r.Summary, Explains: r.Explains, Confidence: r.Confidence, Metadata: r.Metadata,
	}))
}
