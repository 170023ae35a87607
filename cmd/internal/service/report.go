package service

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/foldlog/foldlog/cmd/internal/report"
	"github.com/foldlog/foldlog/cmd/internal/screen"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/memory"
)

// Report asks what happened in a period, by default the last seven days.
type Report struct {
	period
	All      bool `key:"all,shell" help:"list everything, and shorten no text"`
	Markdown bool `key:"markdown,shell" help:"print Markdown"`
}

func (Report) about() About {
	return reading(Stream, "report", "Tell what happened in the last week, and what waits for you", "--since 30d")
}

func (r Report) do(ctx context.Context, c *call) (*report.Report, error) {
	if r.Markdown && !c.scope.Printed {
		return nil, Usage("choose one of --json and --markdown")
	}
	span, err := r.span(c.moment)
	if err != nil {
		return nil, err
	}
	now := cmp.Or(c.moment, time.Now())
	span.Since = cmp.Or(span.Since, cmp.Or(span.Until, now).AddDate(0, 0, -7))
	var failed error
	facts := func(filter memory.Filter) []memory.Fact {
		list, err := c.memory.List(ctx, filter)
		failed = cmp.Or(failed, err)
		return list
	}
	made, err := report.Make(c.graph, span, now, report.Sources{
		Prices:  c.prices(),
		Learned: facts(memory.Filter{Since: span.Since, Until: span.Until}),
		FactsOf: func(run fold.ID) []memory.Fact { return facts(memory.Filter{Run: run}) },
	})
	return made, errors.Join(err, failed)
}

func (r Report) print(out *screen.Screen, made *report.Report) {
	if r.Markdown {
		out.Text(made.Markdown(r.All))
	} else {
		out.Text(made.String(r.All))
	}
}
