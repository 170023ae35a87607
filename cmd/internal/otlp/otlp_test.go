package otlp_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/foldlog/foldlog/cmd/internal/otlp"
	"github.com/foldlog/foldlog/cmd/internal/service"
	"github.com/foldlog/foldlog/eventlog"
	"github.com/foldlog/foldlog/fold"
	"github.com/foldlog/foldlog/internal/agenttest"
	"github.com/foldlog/foldlog/ledger"
)

// receiver is a server on loopback.
type receiver struct {
	*testing.T
	ledger *ledger.Ledger
	url    string
	stop   func()
}

func serve(t *testing.T, l *ledger.Ledger, token string) receiver {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.NoError(t, otlp.Serve(ctx, listener, service.Over(l, service.Config{}), token))
	}()
	r := receiver{t, l, "http://" + listener.Addr().String(), func() { cancel(); <-done }}
	t.Cleanup(r.stop)
	return r
}

func inRepo(t *testing.T) receiver {
	return serve(t, agenttest.New(t, ledger.Options{Redact: true}), "")
}

func (r receiver) post(path string, body []byte, headers ...string) (int, string) {
	request, err := http.NewRequest(http.MethodPost, r.url+path, bytes.NewReader(body))
	require.NoError(r, err)
	request.Close = true
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(r, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (r receiver) send(spans ...string) {
	r.Helper()
	status, body := r.post("/v1/traces", export(spans...))
	require.Equal(r, "200 {}", fmt.Sprint(status, " ", body))
}

func export(spans ...string) []byte {
	return []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`)
}

const traceID = "5b8efff798038103d269b633813fc60c"

func attributes(pairs ...string) string {
	var list []string
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, pair[0], pair[1]))
	}
	return `"attributes":[` + strings.Join(list, ",") + `]`
}

// span starts id seconds into the trace. Its parent is 0 for the root.
func span(id, parent int, more string, pairs ...string) string {
	parentID := ""
	if parent != 0 {
		parentID = fmt.Sprintf("%016x", parent)
	}
	return fmt.Sprintf(`{"traceId":%q,"spanId":"%016x","parentSpanId":%q,"name":"span","startTimeUnixNano":"%d000000000","endTimeUnixNano":"1790000100000000000",%s%s}`,
		traceID, id, parentID, 1790000000+id, more, attributes(pairs...))
}

func chat(id, parent, tokens int) string {
	return span(id, parent, "", "gen_ai.operation.name", "chat", "gen_ai.request.model", "small", "gen_ai.usage.input_tokens", fmt.Sprint(tokens), "gen_ai.response.id", fmt.Sprint("reply", id),
		"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Is it raining?"}]}]`)
}

const failed = `"status":{"code":2,"message":"no such city"},`

// tally sums up the nodes that stand.
func (r receiver) tally() string {
	g := agenttest.Graph(r.T, r.ledger)
	kinds, in, out := map[string]int{}, int64(0), int64(0)
	for node := range g.Newest("") {
		in += node.Usage().InputTokens
		out += node.Usage().OutputTokens
		if origin, _ := g.Origin(node.ID); !node.Tombstoned && (origin.RunID != "" || node.Kind == fold.KindRun) {
			kinds[node.Kind]++
		}
	}
	return fmt.Sprintf("%d runs, %d open; %d model calls, %d in, %d out; %d tool calls, %d failed",
		kinds["run"], len(slices.Collect(g.OpenRuns())), kinds["model_call"], in, out, kinds["tool_call"], kinds["failure"])
}

func (r receiver) newest(kind string) fold.Node {
	for node := range agenttest.Graph(r.T, r.ledger).Newest(kind) {
		return node
	}
	return fold.Node{}
}

// nested has a root that repeats its children's tokens, a call that three
// instrumentations wrap, and a tool under a model call that itself calls a model.
var nested = []string{
	span(1, 0, "", "gen_ai.operation.name", "invoke_agent", "gen_ai.usage.input_tokens", "107"),
	chat(2, 1, 100), span(3, 2, "", "http.method", "POST"), chat(4, 3, 100), chat(5, 4, 100),
	span(6, 5, failed, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "weather"),
	span(7, 6, "", "http.method", "GET"), chat(8, 7, 7),
}

const nestedTally = "1 runs, 0 open; 2 model calls, 107 in, 0 out; 1 tool calls, 1 failed"

func TestSpansCountOnceInAnyOrder(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		l, err := ledger.New(t.Context(), eventlog.NewMemory(), ledger.Options{})
		require.NoError(t, err)
		r, spans := serve(t, l, ""), slices.Concat(nested, nested)
		random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
		for batch := range slices.Chunk(spans, 1+random.IntN(4)) {
			r.send(batch...)
		}
		r.stop()
		require.Equal(t, nestedTally, r.tally(), "seed %d", seed)
		require.Equal(t, ledger.Done, r.newest("task").Status(), "seed %d", seed)
	}
}

func TestARestartBetweenAnyTwoSpansChangesNothing(t *testing.T) {
	l := agenttest.New(t, ledger.Options{})
	var r receiver
	for range 2 {
		for _, s := range slices.Backward(nested) { // as exporters send them: when they end
			r = serve(t, l, "")
			r.send(s)
			r.stop()
		}
		assert.Equal(t, nestedTally, r.tally())
	}
}

func TestALateSpanJoinsItsRunAndIsCommitted(t *testing.T) {
	r := inRepo(t)
	r.send(nested[0], chat(2, 1, 10))
	assert.Contains(t, agenttest.Git(t, r.ledger.Repo().Dir(), "log", "-1", "--format=%s"), ": completed")
	r.send(chat(3, 1, 5))
	assert.Equal(t, "1 runs, 0 open; 2 model calls, 15 in, 0 out; 0 tool calls, 0 failed", r.tally())
	assert.Empty(t, agenttest.Git(t, r.ledger.Repo().Dir(), "status", "--porcelain"))
}

func TestATraceWithNoAgentsWorkLeavesNothing(t *testing.T) {
	r := inRepo(t)
	r.send(span(1, 0, "", "http.method", "GET"), span(2, 1, "", "db.system", "postgresql"))
	assert.Zero(t, agenttest.Graph(t, r.ledger).Events())
}

func TestEvaluations(t *testing.T) {
	r := inRepo(t)
	event := `"events":[{"name":"gen_ai.evaluation.result",` + attributes("gen_ai.evaluation.name", "relevance", "gen_ai.evaluation.score.value", "0.99") + `}],`
	r.send(span(2, 1, event, "gen_ai.operation.name", "chat", "gen_ai.response.id", "reply"))
	scored := r.newest("eval")
	assert.Equal(t, "relevance Started 0.99", scored.Title()+" "+string(scored.Status())+" "+scored.Text("score"), "a number is no verdict")

	logs := func(response string) []byte {
		return []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"eventName":"gen_ai.evaluation.result",` +
			attributes("gen_ai.evaluation.name", "safety", "gen_ai.evaluation.score.label", "fail", "gen_ai.response.id", response) + `}]}]}]}`)
	}
	_, body := r.post("/v1/logs", logs("reply"))
	assert.Equal(t, "{}", body)
	judged := r.newest("eval")
	assert.Equal(t, ledger.Failed, judged.Status())
	assert.Equal(t, r.newest("model_call").ID, slices.Collect(agenttest.Graph(t, r.ledger).Out(judged.ID))[0].To)
	_, body = r.post("/v1/logs", logs("another"))
	assert.Equal(t, "1", gjson.Get(body, "partialSuccess.rejectedLogRecords").Str)
}

func TestUnderARequestsSpanTheAgentSaysHowItWent(t *testing.T) {
	request := span(1, 0, "", "http.method", "POST")
	r := inRepo(t)
	r.send(chat(3, 2, 10), span(2, 1, failed, "gen_ai.operation.name", "invoke_agent"))
	r.send(request)
	assert.Equal(t, "1 runs, 0 open; 1 model calls, 10 in, 0 out; 0 tool calls, 1 failed", r.tally())
	assert.Contains(t, agenttest.Git(t, r.ledger.Repo().Dir(), "log", "-1", "--format=%s"), "failed: no such city")

	r = inRepo(t)
	r.send(chat(2, 1, 10), span(3, 1, "", "openinference.span.kind", "LLM", "output.value", "Yes."), request)
	assert.Equal(t, "Yes.", r.newest("task").Text("status_reason"))
}

func TestMessagesInLogRecordsJoinTheirCall(t *testing.T) {
	record := func(event, more string) string {
		return fmt.Sprintf(`{"traceId":%q,"spanId":"%016x","eventName":%q,%s}`, traceID, 1, event, more)
	}
	content := func(text string) string {
		return fmt.Sprintf(`{"kvlistValue":{"values":[{"key":"content","value":{"stringValue":%q}}]}}`, text)
	}
	for _, records := range [][]string{
		{
			record("gen_ai.system.message", `"body":`+content("Be brief.")), record("gen_ai.user.message", `"body":`+content("Hello")),
			record("gen_ai.assistant.message", `"body":`+content("Hi")), record("gen_ai.user.message", `"body":`+content("Is it raining?")),
			record("gen_ai.choice", `"body":{"kvlistValue":{"values":[{"key":"message","value":`+content("Yes.")+`}]}}`),
		},
		{record("gen_ai.client.inference.operation.details", attributes(
			"gen_ai.input.messages", `[{"role":"user","parts":[{"type":"text","content":"Is it raining?"}]}]`,
			"gen_ai.output.messages", `[{"role":"assistant","parts":[{"type":"text","content":"Yes."}]}]`))},
	} {
		for _, order := range []string{"logs span logs", "span logs logs"} {
			r := inRepo(t)
			for signal := range strings.FieldsSeq(order) {
				if signal == "span" {
					r.send(span(1, 0, "", "gen_ai.operation.name", "chat", "gen_ai.usage.input_tokens", "10"))
					continue
				}
				_, body := r.post("/v1/logs", []byte(`{"resourceLogs":[{"scopeLogs":[{"logRecords":[`+strings.Join(records, ",")+`]}]}]}`))
				require.Equal(t, "{}", body)
			}
			call, task := r.newest("model_call"), r.newest("task")
			assert.Equal(t, []string{"Is it raining?", "Yes.", "Is it raining?", "Yes."},
				[]string{call.Text("prompt_summary"), call.Text("output_summary"), task.Title(), task.Text("status_reason")}, order)
			assert.Equal(t, "1 runs, 0 open; 1 model calls, 10 in, 0 out; 0 tool calls, 0 failed", r.tally(), order)
		}
	}
}

func TestSecretsAreRedactedAndARefusalIsAPartialSuccess(t *testing.T) {
	r := inRepo(t)
	dir, key := r.ledger.Repo().Dir(), "ghp_"+"R8mQ2vXk7LpZ4tWn9cYb3HsJ6dFg1AeU5oNi"
	agenttest.Write(t, dir, ".agent/policies.toml", "[[rule]]\naction = 'create_node'\nkind = 'model_call'\neffect = 'deny'\n")
	_, err := r.ledger.Commit(t.Context(), ".agent")
	require.NoError(t, err)
	status, body := r.post("/v1/traces", export(chat(2, 1, 1), span(3, 1, "", "openinference.span.kind", "TOOL", "tool.name", "env", "output.value", key)))
	assert.Equal(t, http.StatusOK, status)
	assert.Equal(t, "1", gjson.Get(body, "partialSuccess.rejectedSpans").Str)
	assert.Equal(t, "env", r.newest("tool_call").Text("tool"))
	assert.NotContains(t, agenttest.Read(t, dir, "state/events.jsonl"), key)
}

func TestAnotherRuntimesLeaseIsAskedToBeRetried(t *testing.T) {
	r := inRepo(t)
	lease := filepath.Join(r.ledger.Repo().Dir(), ".agent", "lease")
	require.NoError(t, os.WriteFile(lease, []byte(`{"worker_id":"other","pid":1,"expires_at_ms":99999999999999}`), 0o644))
	status, _ := r.post("/v1/traces", export(nested...))
	assert.Equal(t, http.StatusServiceUnavailable, status)
	require.NoError(t, os.Remove(lease))
	r.send(nested...)
	assert.Equal(t, nestedTally, r.tally())
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func within(content []byte, tags ...byte) []byte {
	for _, tag := range slices.Backward(tags) {
		content = append(binary.AppendUvarint([]byte{tag}, uint64(len(content))), content...)
	}
	return content
}

func TestRefusals(t *testing.T) {
	r := serve(t, agenttest.New(t, ledger.Options{}), "open-sesame")
	const kind, protobuf = "Content-Type", "application/x-protobuf"
	good := export(nested...)
	deep := within(nil, append([]byte{0x0a, 0x12, 0x12, 0x4a, 0x12}, bytes.Repeat([]byte{0x2a, 0x0a}, 5000)...)...)
	for name, row := range map[string]struct {
		status  int
		path    string
		body    []byte
		headers []string
	}{
		"a wrong token":     {401, "traces", good, []string{"Authorization", "Bearer open"}},
		"a web page":        {403, "traces", good, []string{"Origin", "https://example.com"}},
		"a form":            {415, "traces", good, []string{kind, "text/plain"}},
		"another packing":   {415, "traces", good, []string{"Content-Encoding", "br"}},
		"another path":      {404, "profiles", good, nil},
		"cut JSON":          {400, "traces", good[:200], nil},
		"a list":            {400, "traces", []byte("[]"), nil},
		"deep JSON":         {400, "traces", bytes.Repeat([]byte("["), 1<<20), nil},
		"JSON as protobuf":  {400, "traces", good, []string{kind, protobuf}},
		"deep protobuf":     {400, "traces", deep, []string{kind, protobuf}},
		"not gzip":          {400, "traces", good, []string{"Content-Encoding", "gzip"}},
		"large when opened": {413, "traces", gzipped(make([]byte, 40<<20)), []string{"Content-Encoding", "gzip"}},
		"many empty spans":  {413, "traces", within(bytes.Repeat([]byte{0x12, 0}, 2<<20), 0x0a, 0x12), []string{kind, protobuf}},
		"metrics":           {200, "metrics", good, nil},
		"nothing":           {200, "traces", nil, []string{kind, protobuf}},
	} {
		status, body := r.post("/v1/"+row.path, row.body, append([]string{"Authorization", "Bearer open-sesame"}, row.headers...)...)
		assert.Equal(t, row.status, status, "%s: %s", name, body)
	}
	assert.Zero(t, agenttest.Graph(t, r.ledger).Events())

	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(good)
	require.NoError(t, err)
	encoded, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	require.NoError(t, err)
	status, body := r.post("/v1/traces", gzipped(encoded), "Authorization", "Bearer open-sesame", kind, protobuf, "Content-Encoding", "gzip")
	assert.Equal(t, "200 ", fmt.Sprint(status, " ", body))
	assert.Equal(t, nestedTally, r.tally())
}

func TestRealExporters(t *testing.T) {
	const agent = "1 runs, 0 open; 2 model calls, 200 in, 40 out; 2 tool calls, 1 failed"
	const call = "1 runs, 0 open; 1 model calls, 100 in, 20 out; 0 tool calls, 0 failed"
	for name, want := range map[string]string{"vercel": agent, "vercel-legacy": agent, "otel": call, "openinference": call, "openllmetry": call} {
		for ext, media := range map[string]string{".json": "application/json", ".pb": "application/x-protobuf"} {
			body, err := os.ReadFile(agenttest.Outside(t, "otlp/"+name+ext))
			require.NoError(t, err)
			r := inRepo(t)
			r.post("/v1/traces", body, "Content-Type", media)
			assert.Equal(t, want, r.tally(), name+ext)
		}
	}
}
