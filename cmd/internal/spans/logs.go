package spans

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/foldlog/foldlog/cmd/internal/steps"
)

// aside is what the log records of one request say about one span.
type aside struct {
	steps.Span
	history []message // the older events have one message each
}

// fromLogs returns what log records add to spans: evaluations, and the messages of model calls.
func fromLogs(logs plog.Logs) (spans []steps.Span) {
	var asides []*aside
	bySpan := map[[3]string]*aside{}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				a := attributes{record.Attributes()}
				event := cmp.Or(record.EventName(), a.text("event.name"))
				if !strings.HasPrefix(event, "gen_ai.") {
					continue
				}
				s := steps.Span{Aside: true, Name: serviceOf(resource.Resource()), Response: a.text("gen_ai.response.id")}
				s.Session, s.ID = record.TraceID().String(), record.SpanID().String()
				s.Time = timeOf(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
				key := [3]string{s.Session, s.ID, s.Response}
				if bySpan[key] == nil {
					bySpan[key] = &aside{Span: s}
					asides = append(asides, bySpan[key])
				}
				bySpan[key].read(event, a, record.Body())
			}
		}
	}
	for _, s := range asides {
		if s.history != nil {
			s.Request, s.Input = newsIn(s.history)
		}
		if s.Scores != nil || s.Session != "" && s.Input+s.Text != "" {
			spans = append(spans, windowed(s.Span))
		}
	}
	return spans
}

func (s *aside) read(event string, a attributes, body pcommon.Value) {
	switch event {
	case evaluationEvent:
		s.Scores = append(s.Scores, a.score("gen_ai.evaluation."))
	case "gen_ai.client.inference.operation.details":
		s.Request, s.Input = a.input()
		s.Text = a.output()
	case "gen_ai.user.message", "gen_ai.assistant.message", "gen_ai.tool.message":
		s.history = append(s.history, message{strings.Split(event, ".")[1], wordsOf(parse(body.AsString()))})
	case "gen_ai.choice":
		s.Text = wordsOf(parse(body.AsString()).Get("message"))
	}
}

// wordsOf returns the content of a message in a log record's body, or else the tools that it calls.
func wordsOf(m gjson.Result) string {
	var tools []string
	for _, call := range m.Get("tool_calls").Array() {
		tools = append(tools, call.Get("function.name").Str)
	}
	return cmp.Or(textOf(m.Get("content")), steps.Calling(tools...))
}
