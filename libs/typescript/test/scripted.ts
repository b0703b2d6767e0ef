/** A scripted language model, which both versions of the AI SDK take. */

import { simulateReadableStream } from "ai";
import { MockLanguageModelV3 } from "ai/test";

type Generated = Awaited<ReturnType<MockLanguageModelV3["doGenerate"]>>;
type Streamed = Awaited<ReturnType<MockLanguageModelV3["doStream"]>>["stream"];
type StreamPart = Streamed extends ReadableStream<infer Part> ? Part : never;
export type Reply = Generated["content"];

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

export function say(text: string): Reply {
  return [{ type: "text", text }];
}

export function use(toolName: string, input: object = {}): Reply {
  return [{ type: "tool-call", toolCallId: crypto.randomUUID(), toolName, input: JSON.stringify(input) }];
}

/** Return a model that gives these replies in turn, whole or as a stream of words. */
export function scripted(...replies: Reply[]): MockLanguageModelV3 {
  const next = (): Generated => {
    const content = replies.shift();
    if (!content) throw new Error("The script has no more replies.");
    const unified = content.some((part) => part.type === "tool-call") ? "tool-calls" : "stop";
    return { content, finishReason: { unified, raw: unified }, usage, warnings: [] };
  };
  return new MockLanguageModelV3({
    doGenerate: async () => next(),
    async doStream() {
      const { content, finishReason } = next();
      const chunks: StreamPart[] = [...content.flatMap(inPieces), { type: "finish", finishReason, usage }];
      return { stream: simulateReadableStream({ chunks }) };
    },
  });
}

function inPieces(part: Reply[number], index: number): StreamPart[] {
  if (part.type !== "text" && part.type !== "reasoning") return [part];
  const id = String(index);
  const deltas = part.text.split(/(?= )/).map((delta) => ({ type: `${part.type}-delta` as const, id, delta }));
  return [{ type: `${part.type}-start`, id }, ...deltas, { type: `${part.type}-end`, id }];
}

/** Return what the model was sent in its first call: each message's role with its text, and the names of the tools. */
export function sentTo(model: MockLanguageModelV3, call = 0) {
  const { prompt, tools = [] } = [...model.doGenerateCalls, ...model.doStreamCalls][call];
  const messages = prompt.map(({ role, content }) => ({
    role,
    text:
      typeof content === "string"
        ? content
        : content.map((part) => (part.type === "text" ? part.text : JSON.stringify(part))).join(""),
  }));
  return { messages, tools: tools.map((tool) => tool.name) };
}
