package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	tracesInABatch = 16
	turnsInATrace  = 10
	// A turn is a model call, the HTTP request beneath it, and a tool call. With the root, a batch has about the 512 spans that SDKs send.
	spansInABatch = tracesInABatch * (1 + 3*turnsInATrace)
)

// traces sends batches to the receiver, one after another, as an exporter does.
func (b *bench) traces() {
	const batches = 40
	dir := filepath.Join(b.dir, "traces")
	run("", b.bin, "init", dir)
	prose := generator{random: rand.New(rand.NewPCG(b.seed, 3))}
	var bodies [][]byte
	for range batches {
		bodies = append(bodies, must(new(ptrace.ProtoMarshaler).MarshalTraces(prose.traces())))
	}
	receiver := exec.Command(b.bin, "-C", dir, "otlp", "0")
	out := must(receiver.StdoutPipe())
	check(receiver.Start())
	url := strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
	took := timed(func() {
		for _, body := range bodies {
			response, err := http.Post(url+"/v1/traces", "application/x-protobuf", bytes.NewReader(body))
			check(err)
			check(response.Body.Close())
			if response.StatusCode != http.StatusOK {
				log.Fatalf("the receiver answered %s", response.Status)
			}
		}
	})
	check(receiver.Process.Signal(os.Interrupt))
	check(receiver.Wait())
	calls := gjson.GetBytes(run(dir, b.bin, "status", "--json").output, "kinds.model_call").Int()
	if calls != batches*tracesInABatch*turnsInATrace {
		log.Fatalf("the receiver recorded %d model calls", calls)
	}
	rate := batches * spansInABatch / took.Seconds()
	row(fmt.Sprintf("`otlp`, in batches of %d spans", spansInABatch), fmt.Sprintf("%.0f spans/s", rate), "5,000 spans/s", rate/5000, atLeast(1))
}

// traces makes one batch. As in real traces, each model call repeats the conversation so far.
func (g generator) traces() ptrace.Traces {
	batch := ptrace.NewTraces()
	list := batch.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for range tracesInABatch {
		var trace pcommon.TraceID
		binary.BigEndian.PutUint64(trace[:], g.random.Uint64())
		add := func(parent pcommon.SpanID, attributes ...string) (id pcommon.SpanID) {
			binary.BigEndian.PutUint64(id[:], g.random.Uint64())
			span := list.AppendEmpty()
			span.SetTraceID(trace)
			span.SetSpanID(id)
			span.SetParentSpanID(parent)
			span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now()))
			span.SetEndTimestamp(span.StartTimestamp())
			for i := 0; i < len(attributes); i += 2 {
				span.Attributes().PutStr(attributes[i], attributes[i+1])
			}
			return id
		}
		message := func(role string) string {
			return fmt.Sprintf(`{"role":%q,"parts":[{"type":"text","content":%q}]}`, role, g.text(20))
		}
		root, history := add(pcommon.SpanID{}, "gen_ai.operation.name", "invoke_agent"), message("user")
		for range turnsInATrace {
			reply := message("assistant")
			call := add(root, "gen_ai.operation.name", "chat", "gen_ai.request.model", "small-1", "gen_ai.usage.input_tokens", "1200", "gen_ai.usage.output_tokens", "80",
				"gen_ai.input.messages", "["+history+"]", "gen_ai.output.messages", "["+reply+"]")
			add(call, "http.request.method", "POST")
			add(root, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "search", "gen_ai.tool.call.arguments", g.text(5), "gen_ai.tool.call.result", g.text(20))
			history += "," + reply + "," + message("tool")
		}
	}
	return batch
}
