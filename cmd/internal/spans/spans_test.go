package spans_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/foldlog/foldlog/cmd/internal/spans"
	"github.com/foldlog/foldlog/cmd/internal/steps"
	"github.com/foldlog/foldlog/eventlog"
)

func export(pairs ...string) string {
	var list []string
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, pair[0], pair[1]))
	}
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"5B8EFFF798038103D269B633813FC60C","spanId":"EEE19B7EC3C1B174","attributes":[` + strings.Join(list, ",") + `]}]}]}]}`
}

// Each tells the same call: the second of a conversation, after a tool's result.
var dialects = map[string]string{
	"GenAI": export("gen_ai.operation.name", "chat", "gen_ai.request.model", "small", "gen_ai.response.model", "small-1",
		"gen_ai.usage.input_tokens", "100", "gen_ai.usage.output_tokens", "20", "gen_ai.usage.cache_read.input_tokens", "60",
		"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Rain?"}]},{"role":"assistant","parts":[{"type":"tool_call","name":"sky"}]},{"role":"tool","parts":[{"type":"tool_call_response","response":"wet"}]}]`,
		"gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"reasoning","content":"hm"},{"type":"text","content":"Yes."}]}]`),
	"OpenInference": export("openinference.span.kind", "LLM", "llm.model_name", "small-1",
		"llm.token_count.prompt", "100", "llm.token_count.completion", "20", "llm.token_count.prompt_details.cache_read", "60",
		"llm.input_messages.0.message.role", "user", "llm.input_messages.0.message.contents.0.message_content.text", "Rain?", "llm.input_messages.1.message.role", "assistant",
		"llm.input_messages.2.message.role", "tool", "llm.input_messages.2.message.content", "wet", "llm.output_messages.0.message.role", "assistant", "llm.output_messages.0.message.content", "Yes."),
	"OpenLLMetry, with a count that leaves out the cache": export("llm.request.type", "chat", "gen_ai.request.model", "small-1",
		"gen_ai.usage.prompt_tokens", "40", "gen_ai.usage.completion_tokens", "20", "gen_ai.usage.cache_read_input_tokens", "60",
		"gen_ai.prompt.0.role", "user", "gen_ai.prompt.0.content", "Rain?", "gen_ai.prompt.1.role", "assistant", "gen_ai.prompt.2.role", "tool", "gen_ai.prompt.2.content", "wet",
		"gen_ai.completion.0.role", "assistant", "gen_ai.completion.0.content", "Yes."),
	"Vercel": export("ai.operationId", "ai.streamText.doStream", "ai.model.id", "small-1", "ai.usage.inputTokens", "100", "ai.usage.outputTokens", "20", "ai.usage.cachedInputTokens", "60",
		"ai.prompt.messages", `[{"role":"user","content":"Rain?"},{"role":"assistant","content":[]},{"role":"tool","content":[{"type":"tool-result","toolName":"sky","output":{"value":"wet"}}]}]`,
		"ai.response.text", "Yes."),
}

func TestDialects(t *testing.T) {
	for name, body := range dialects {
		read, err := spans.Request{Body: []byte(body), JSON: true}.Decode()
		require.NoError(t, err, name)
		s := read[0]
		assert.Equal(t, steps.Reply, s.Kind, name)
		assert.Equal(t, "eee19b7ec3c1b174 small-1 Rain? wet Yes. 100 20 60",
			fmt.Sprint(s.ID, " ", s.Model, " ", s.Request, " ", s.Input, " ", s.Text, " ", s.Usage.InputTokens, s.Usage.OutputTokens, s.Usage.CacheReadTokens), name)
	}
}

func TestFiles(t *testing.T) {
	one := dialects["GenAI"]
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(one)
	require.NoError(t, err)
	old := strings.NewReplacer("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans").Replace(one)
	path := filepath.Join(t.TempDir(), "traces")
	for text, want := range map[string]int{"\n" + one: 1, "\ufeff" + one + "\r\n\r\n" + one + "\r\n": 2, wide: 1, old: 1} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		read, err := spans.ReadFile(path)
		require.NoError(t, err)
		assert.Len(t, read, want)
	}
	for text, want := range map[string]string{"": "has no spans", `{"data":[]}`: "has no spans", one + "\n" + one[:40]: "request 2: it is not JSON", "[]": "a JSON object"} {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		_, err := spans.ReadFile(path)
		assert.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, eventlog.ErrInvalid)
	}
}

func FuzzDecode(f *testing.F) {
	for _, body := range dialects {
		f.Add([]byte(body), true, false)
	}
	f.Add([]byte("\x0a\x04\x12\x02\x12\x00"), false, true)
	f.Add([]byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"traceId":"5b8efff798038103d269b633813fc60c","eventName":"gen_ai.user.message",`+
		`"body":{"stringValue":"{\"content\":\"Hello\"}"}}]}]}]}`), true, true)
	f.Fuzz(func(t *testing.T, body []byte, json, logs bool) {
		request := spans.Request{Body: body, JSON: json, Logs: logs}
		read, err := request.Decode()
		if err != nil {
			require.ErrorIs(t, err, eventlog.ErrInvalid)
		}
		require.LessOrEqual(t, len(read), request.Parts(), "the estimate bounds what is made")
	})
}
