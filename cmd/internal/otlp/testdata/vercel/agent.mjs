// A real Vercel AI SDK agent with a mock model. Its spans go, one request each, where OTEL_EXPORTER_OTLP_ENDPOINT says.
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry, stepCountIs, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

const provider = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter())] });
provider.register();
registerTelemetry(new OpenTelemetry());

const usage = { inputTokens: { total: 70, noCache: 70 }, outputTokens: { total: 9, text: 9 } };
const lookUp = (order) => ({ type: "tool-call", toolCallId: order, toolName: "track", input: JSON.stringify({ order }) });
const model = new MockLanguageModelV4({
  doGenerate: [
    { content: [lookUp("A7"), lookUp("B0")], finishReason: { unified: "tool-calls" }, usage, warnings: [] },
    { content: [{ type: "text", text: "A7 has shipped." }], finishReason: { unified: "stop" }, usage, warnings: [] },
  ],
});
const track = tool({
  inputSchema: z.object({ order: z.string() }),
  execute: async ({ order }) => {
    if (order === "B0") throw new Error("no such order");
    return "shipped";
  },
});

await generateText({ model, tools: { track }, prompt: "Where are my orders?", stopWhen: stepCountIs(3) });
await provider.shutdown();
