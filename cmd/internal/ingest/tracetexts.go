package ingest

import (
	"cmp"
	"context"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/internal/rawjson"
)

// exchange is the excerpts of a model call's input and output.
type exchange struct{ input, output string }

// hear keeps what spans tell of the trace as a whole, and of model calls that may be still to come.
func (t *trace) hear(spans []steps.Span) {
	for _, s := range spans {
		if s.End.After(t.last) {
			t.last = s.End
		}
		if s.Agent && (t.lastAgent == nil || s.End.After(t.lastAgent.End)) {
			t.lastAgent = &s
		}
		isAnswer := (s.Kind == steps.Reply || s.Aside) && s.Text != "" && s.Outcome != steps.Failed
		if isAnswer && !s.Time.Before(t.answer.Time) {
			t.answer = steps.Step{Time: s.Time, Text: excerpt(s.Text, outputRunes)}
		}
		if s.Aside {
			t.logged[s.ID] = t.exchangeOf(s)
		}
	}
}

// exchangeOf returns a span's texts, or else those that log records gave for it.
func (t *trace) exchangeOf(s steps.Span) exchange {
	logged := t.logged[s.ID]
	return exchange{cmp.Or(excerpt(s.Input, inputRunes), logged.input), cmp.Or(excerpt(s.Text, outputRunes), logged.output)}
}

// fillIn gives a model call that was recorded without its texts those of a log record that came later.
func (t *trace) fillIn(ctx context.Context, s steps.Span) error {
	call, known := t.graph(ctx).Node(t.id("model"))
	var props rawjson.Object
	logged := t.logged[s.ID]
	if call.Text("prompt_summary") == "" && logged.input != "" {
		props = props.Text("prompt_summary", logged.input)
	}
	if call.Text("output_summary") == "" && logged.output != "" {
		props = props.Text("output_summary", logged.output)
	}
	if !known || props == nil {
		return nil
	}
	r, err := t.recorder(ctx)
	if err != nil {
		return err
	}
	return update(ctx, r, call.ID, props)
}
