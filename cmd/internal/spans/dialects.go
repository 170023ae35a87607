package spans

import (
	"cmp"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/ledger"
)

// In each list of keys here, the GenAI conventions come first, then OpenInference, OpenLLMetry and the Vercel AI SDK's own.

// read tells one span.
func read(span ptrace.Span, service string) steps.Span {
	a := attributes{span.Attributes()}
	s := steps.Span{Parent: span.ParentSpanID().String(), End: timeOf(span.EndTimestamp()), Scores: scores(span)}
	s.Session, s.ID, s.Time = span.TraceID().String(), span.SpanID().String(), timeOf(span.StartTimestamp())
	s.Kind, s.Agent = a.role()
	s.Name = cmp.Or(a.text("gen_ai.agent.name", "gen_ai.workflow.name", "agent.name", "traceloop.workflow.name", "ai.telemetry.functionId"), service, span.Name())
	s.Conversation = a.text("gen_ai.conversation.id", "session.id", "traceloop.association.properties.session_id")
	switch {
	case s.Kind == steps.Reply:
		s.Model = a.text("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "embedding.model_name", "ai.response.model", "ai.model.id")
		s.Response, s.Usage = a.text("gen_ai.response.id", "ai.response.id"), a.usage()
		s.Request, s.Input = a.input()
		s.Text = a.output()
	case s.Kind == steps.Call:
		s.Tool = cmp.Or(a.text("gen_ai.tool.name", "tool.name", "traceloop.entity.name", "ai.toolCall.name"), span.Name())
		s.Input = a.text("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "gen_ai.memory.query.text", "input.value", "traceloop.entity.input", "ai.toolCall.args")
		s.Text = a.text("gen_ai.tool.call.result", "output.value", "traceloop.entity.output", "ai.toolCall.result")
	case s.Agent:
		s.Request, _ = a.input()
		s.Text = a.output()
	}
	s.Outcome = steps.Succeeded
	if span.Status().Code() == ptrace.StatusCodeError {
		s.Outcome, s.Text = steps.Failed, cause(span)
	}
	return windowed(s)
}

// windowed bounds a span's texts.
func windowed(s steps.Span) steps.Span {
	s.Request, s.Input, s.Text = steps.Window(s.Request), steps.Window(s.Input), steps.Window(s.Text)
	return s
}

// role says what a span is by its attributes, and never by its name.
func (a attributes) role() (kind steps.Kind, agent bool) {
	for _, key := range [...]string{"gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type", "ai.operationId"} {
		word := strings.ToLower(a.text(key))
		if key == "ai.operationId" {
			word = word[strings.LastIndexByte(word, '.')+1:]
		}
		switch word {
		case "chat", "generate_content", "text_completion", "embeddings", "llm", "embedding", "completion", "dogenerate", "dostream", "doembed":
			return steps.Reply, false
		case "execute_tool", "retrieval", "tool", "retriever", "reranker", "toolcall",
			"create_memory", "update_memory", "upsert_memory", "search_memory", "delete_memory":
			return steps.Call, false
		case "invoke_agent", "invoke_workflow", "plan", "agent_step", "agent", "chain", "workflow", "task", "session",
			"generatetext", "streamtext", "generateobject", "streamobject":
			return 0, true
		}
	}
	// Some instrumentations name no operation.
	if a.text("gen_ai.operation.name", "openinference.span.kind", "ai.operationId") == "" && a.text("gen_ai.request.model", "gen_ai.response.model") != "" {
		return steps.Reply, false
	}
	return 0, false
}

func (a attributes) usage() ledger.Usage {
	u := ledger.Usage{
		InputTokens:  a.count("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt", "ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"),
		OutputTokens: a.count("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion", "ai.usage.outputTokens", "ai.usage.completionTokens"),
		CacheReadTokens: a.count("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read", "gen_ai.usage.cache_read_input_tokens",
			"ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"),
		CacheWriteTokens: a.count("gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens", "llm.token_count.prompt_details.cache_write",
			"gen_ai.usage.cache_creation_input_tokens", "ai.usage.inputTokenDetails.cacheWriteTokens"),
	}
	// The input should include the cache. If it is less, the sender passed on a provider's count that does not.
	if cached := u.CacheReadTokens + u.CacheWriteTokens; u.InputTokens < cached {
		u.InputTokens += cached
	}
	if cost := a.number("llm.cost.total"); cost != nil && *cost >= 0 {
		u.Cost = cost
	}
	return u
}

// cause says why a span failed.
func cause(span ptrace.Span) string {
	thrown := ""
	for _, event := range span.Events().All() {
		if event.Name() == "exception" {
			thrown = attributes{event.Attributes()}.text("exception.message", "exception.type")
		}
	}
	return cmp.Or(span.Status().Message(), thrown, attributes{span.Attributes()}.text("error.type"), "it gave no reason")
}

func scores(span ptrace.Span) (found []steps.Score) {
	for _, event := range span.Events().All() {
		if event.Name() == evaluationEvent {
			found = append(found, attributes{event.Attributes()}.score("gen_ai.evaluation."))
		}
	}
	a := attributes{span.Attributes()}
	for i := 0; a.text(fmt.Sprint("evaluations.", i, ".evaluation.name")) != ""; i++ {
		score := a.score(fmt.Sprint("evaluations.", i, ".evaluation."))
		score.Error = "" // that would be the span's own
		found = append(found, score)
	}
	return found
}
