/**
 * Gives a call of the Vercel AI SDK (`ai` 6 or 7) memory. If memrepo is off or fails, the call goes on without it.
 *
 * The prompt and the transcript pass through a middleware on the model. So the caller's messages and callbacks are left
 * alone, and `generateText`, `streamText` and agents all work the same way.
 */

import {
  dynamicTool,
  gateway,
  jsonSchema,
  type LanguageModel,
  type LanguageModelMiddleware,
  type ModelMessage,
  type StopCondition,
  type streamText,
  type ToolSet,
  wrapLanguageModel,
} from "ai";
import type { Memrepo } from "./client.js";
import { isTransient } from "./connection.js";
import { MemrepoError } from "./errors.js";
import type { Session, SessionOptions } from "./session.js";
import type { MemoryTool } from "./tools.js";

/** What was recalled is not in the caller's history. So many of the last user messages get their entries again. */
const RECALLED_TURNS = 3;
const MAX_STEPS = 20;
const RETRY_MS = 500;

export interface MemoryOptions extends Omit<SessionOptions, "interface" | "checkout_path" | "reset_recall"> {
  /** Whether the model's answer ends the session. By default it does, unless there is an `external_id` to resume. */
  end?: boolean;
  /** When the user's last message was said, with the user's offset from UTC. Now by default. */
  at?: string;
  /** The longest that the call waits for one request to memrepo. 5,000 by default. */
  timeoutMs?: number;
  /** Receives the session once it is open, for its `id` or its `cards`. */
  onSession?: (session: Session) => void;
  /** Receives each failure that the call went on after. By default it is logged with `console.warn`. */
  onError?: (error: Error) => void;
}

/** The options of an AI SDK call that the adapter reads. It passes all others through. */
export interface ModelCall {
  model: LanguageModel;
  prompt?: string | ModelMessage[];
  messages?: ModelMessage[];
  tools?: object;
  activeTools?: readonly PropertyKey[];
  stopWhen?: unknown;
  prepareStep?: unknown;
}

type Settings<Tools extends ToolSet> = Parameters<typeof streamText<Tools>>[0];
type Hinted = `on${string}` | "prepareStep" | "stopWhen" | "toolChoice" | "activeTools";
/** Gives the SDK's own types to the callbacks and names that a caller writes in place. */
type Hints<Tools extends ToolSet> = Partial<Pick<Settings<Tools>, Extract<keyof Settings<Tools>, Hinted>>>;

type Model = ReturnType<typeof wrapLanguageModel>;
type Prompt = Parameters<Model["doGenerate"]>[0]["prompt"];
type Part = { type: string; [field: string]: unknown };
type Attempt = <T>(work: Promise<T>) => Promise<T | undefined>;

/** The start of a git remote, through its user and password. */
const LOGIN = /^([\w+.-]+:\/\/)?(?:[^/@:]*:(?!\d*\/)[^@]*|[^/]*)@(?:[^/]*@)?/;

/** Every session has the same tools, so each client asks for them once. */
const toolLists = new WeakMap<Memrepo, MemoryTool[]>();

/** Open or resume a session, and return the options for one call with the user's memory. */
export async function withMemory<Call extends ModelCall, Tools extends ToolSet = ToolSet>(
  memrepo: Memrepo,
  options: MemoryOptions,
  // With a runtime context, the callbacks have other types than those of the hints.
  hinted: Call & { tools?: Tools } & (NoInfer<Hints<Tools>> | { runtimeContext?: object }),
): Promise<NoInfer<Call>> {
  const call: Call = hinted;
  const { end = !options.external_id, at, timeoutMs = 5000, ...others } = options;
  const { onSession, onError = warn, ...opening } = others;
  const attempt: Attempt = (work) =>
    work.catch((error) => {
      if (error?.code !== "memory_off") onError(error);
      return undefined;
    });
  const given = call.messages ?? call.prompt ?? [];
  const messages: ModelMessage[] = typeof given === "string" ? [{ role: "user", content: given }] : given;
  const said = messages.filter(({ role }) => role === "user").map(textOf);

  // The first message is the task on every turn, so the system prompt stays the same and the provider's cache holds.
  const task = opening.task ?? said[0];
  const impatient = memrepo.withOptions({ timeoutMs, retryMs: RETRY_MS });
  const named = { ...opening, external_id: opening.external_id ?? crypto.randomUUID(), interface: "mcp" } as const;
  const opened = impatient.openSession({ ...named, task, reset_recall: true });
  const began = now();
  const session = await attempt(opened);
  // A message belongs to the project that the session had at its time, and the opening may have changed that.
  const typed = typedNow(messages, at ?? (session ? now() : began), opening.external_id ? "session" : "any");
  if (!session) {
    const mayWrite = opening.origin === "user" && (opening.access ?? "write") === "write";
    if (!(mayWrite && (await opened.then(() => false, isTransient)))) return call;
    // The turn is sent once memrepo is back, and the server tells by its time whether memory was off. The user has
    // waited for memrepo once, and does not wait again.
    const late = new Transcript(memrepo, attempt(openLate(memrepo, named)), attempt, 0);
    late.add(typed);
    return withMiddleware(call, recorderOf(late, end));
  }
  onSession?.(session);
  if (!session.prompt) {
    if (end) await attempt(session.end());
    return call;
  }

  const transcript = new Transcript(memrepo, Promise.resolve(session), attempt, timeoutMs);
  transcript.add(typed);
  const [listed = [], recalled = new Map()] = await Promise.all([
    toolLists.get(memrepo) ?? attempt(session.tools()),
    attempt(recallFor(session, said.slice(-RECALLED_TURNS), task)),
  ]);
  if (listed.length) toolLists.set(memrepo, listed);
  const tools = toolsOf(session, listed, attempt);
  const memory = session.prompt;
  return {
    ...withMiddleware(call, {
      ...recorderOf(transcript, end),
      transformParams: async ({ params }) => ({ ...params, prompt: withContext(params.prompt, memory, recalled) }),
    }),
    tools: { ...tools, ...call.tools },
    activeTools: call.activeTools && [...call.activeTools, ...Object.keys(tools)],
    stopWhen: call.stopWhen ?? unlessOnlyCalled(tools),
  };
}

/** Open the session of a turn that is over. If it exists, change nothing in it, since later turns may have set it. */
async function openLate(memrepo: Memrepo, options: SessionOptions & { external_id: string }): Promise<Session> {
  const { org, user, origin, external_id, project } = options;
  const find = async (query: { project?: string }) =>
    (await memrepo.userSessions(org, user, { external_id, ...query }).next()).value;
  const known = await find({});
  if (!known) return memrepo.openSession({ ...options, task: undefined });
  // Only the server knows which spellings of a git remote are one project. A login must not go into the query.
  if (project && project !== known.project?.id && !(await find({ project: project.replace(LOGIN, "$1x:x@") }))) {
    throw new MemrepoError("invalid", "A turn from an outage is not sent, since its session is in another project.");
  }
  return memrepo.openSession({ org, user, origin, external_id });
}

/** Return the call with the middleware on its model, and on any model that its `prepareStep` chooses. */
function withMiddleware<Call extends ModelCall>(call: Call, middleware: LanguageModelMiddleware): Call {
  const wrap = (model: LanguageModel) => wrapped(model, middleware);
  const prepareStep = call.prepareStep as ((step: unknown) => Promise<Partial<ModelCall> | undefined>) | undefined;
  const model = wrap(call.model);
  return {
    ...call,
    model,
    prepareStep:
      prepareStep &&
      (async (step: unknown) => {
        const changes = await prepareStep(step);
        return changes?.model && changes.model !== model ? { ...changes, model: wrap(changes.model) } : changes;
      }),
  };
}

/**
 * Return the user's words that this call answers: their last messages, or their reasons for allowing or denying tools.
 *
 * Only the last message is known to be from now. The others may be left from a call that failed, so they go without a
 * time, and the server leaves out those that it has, or that may be from a time without memory.
 */
function typedNow(messages: ModelMessage[], at: string, unanswered: "session" | "any"): object[] {
  const spoken = messages.filter(({ role }) => role !== "system");
  const last = spoken.at(-1);
  if (last?.role !== "tool") {
    const typed = spoken.slice(spoken.findLastIndex(({ role }) => role !== "user") + 1);
    return typed.map((message, index) => ({ ...(index === typed.length - 1 && { at }), ...message, unanswered }));
  }
  const ofModel = spoken.flatMap(({ role, content }) => (role === "assistant" ? (content as Part[]) : []));
  const asked = ofModel.filter((part) => part.type === "tool-approval-request" && !part.isAutomatic);
  return last.content.flatMap((part) =>
    part.type === "tool-approval-response" && part.reason && asked.some((one) => one.approvalId === part.approvalId)
      ? [{ id: part.approvalId, role: "user", content: part.reason, at }]
      : [],
  );
}

/** Sends a turn's messages in order, with the client's full retries, while the call goes on. */
class Transcript {
  #sending: Promise<unknown> = Promise.resolve();
  #isLate = false;

  constructor(
    private readonly memrepo: Memrepo,
    /** Undefined if it could not be opened. */
    private readonly session: Promise<Session | undefined>,
    private readonly attempt: Attempt,
    private readonly timeoutMs: number,
  ) {}

  add(messages: object[]): void {
    this.#queue(async ({ id, prompt }) => prompt && this.memrepo.addMessages(id, messages));
  }

  end(): void {
    this.#queue(({ id }) => this.memrepo.endSession(id));
  }

  #queue(send: (session: Session) => Promise<unknown>): void {
    this.#sending = Promise.all([this.session, this.#sending]).then(([open]) => open && this.attempt(send(open)));
    // If `onError` throws, `flush` rethrows that. Until then it must not count as unhandled, which ends a process.
    this.#sending.catch(() => {});
  }

  /** Wait until all is sent, since a serverless runtime may stop after the answer. One wait that times out is the last. */
  async flush(): Promise<void> {
    if (this.#isLate) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<true>((resolve) => {
      timer = setTimeout(resolve, this.timeoutMs, true);
    });
    this.#isLate = await Promise.race([late, this.#sending.then(() => false)]).finally(() => clearTimeout(timer));
  }
}

/** Return what memory holds on each of the user's messages, by the message's text. */
async function recallFor(session: Session, said: string[], task: string | undefined): Promise<Map<string, string>> {
  const recalled = new Map<string, string>();
  for (const text of new Set(said)) {
    if (text.trim() && text !== task) recalled.set(text, (await session.recall(text)).context);
  }
  return recalled;
}

function toolsOf(session: Session, listed: MemoryTool[], attempt: Attempt): ToolSet {
  const offered = listed.filter((tool) => session.opened.access === "write" || tool.annotations.readOnlyHint);
  const toolOf = ({ name, description, inputSchema }: MemoryTool) =>
    dynamicTool({
      description,
      inputSchema: jsonSchema(inputSchema),
      async execute(input) {
        const result = await attempt(session.callTool(name, input));
        if (!result || result.isError) throw new Error(result?.text ?? "Memory is not available. Go on without it.");
        return result.text;
      },
    });
  return Object.fromEntries(offered.map((tool) => [tool.name, toolOf(tool)]));
}

/** The SDK stops after one step by default. Go on if that step only used memory, or the user would get no answer. */
function unlessOnlyCalled(tools: ToolSet): StopCondition<ToolSet> {
  return ({ steps }) => steps.length >= MAX_STEPS || !steps.at(-1)?.toolCalls.every((call) => call.toolName in tools);
}

function recorderOf(transcript: Transcript, end: boolean): LanguageModelMiddleware {
  /** Add a step to the transcript: the tool results that the model was given, and its reply. */
  const record = async (prompt: Prompt, reply: Part[]) => {
    const results = prompt.slice(prompt.findLastIndex(({ role }) => role !== "tool") + 1);
    const content = reply.flatMap(asMessagePart);
    const messages = content.length ? [...results, { role: "assistant", content }] : results;
    transcript.add(messages.map((message) => ({ ...message, at: now() })));
    if (end && !reply.some((part) => part.type === "tool-call" && !part.providerExecuted)) transcript.end();
    await transcript.flush();
  };
  return {
    async wrapGenerate({ doGenerate, params }) {
      const result = await doGenerate();
      await record(params.prompt, result.content);
      return result;
    },
    async wrapStream({ doStream, params }) {
      const result = await doStream();
      const reply: Part[] = [];
      type StreamPart = typeof result.stream extends ReadableStream<infer Item> ? Item : never;
      const recorder = new TransformStream<StreamPart, StreamPart>({
        transform(part, controller) {
          const last = reply.at(-1);
          if (part.type === "text-delta" && last?.type === "text") last.text += part.delta;
          else if (part.type === "text-delta") reply.push({ type: "text", text: part.delta });
          else if (part.type === "tool-call" || part.type === "tool-result") reply.push(part);
          controller.enqueue(part);
        },
        flush: () => record(params.prompt, reply),
      });
      return { ...result, stream: result.stream.pipeThrough(recorder) };
    },
  };
}

/** Return the prompt with the memory after the caller's instructions, and each recall after the message that led to it. */
function withContext(prompt: Prompt, memory: string, recalled: Map<string, string>): Prompt {
  const left = new Map(recalled);
  // From the end, so that a message that the user has repeated gets its entries once, where it was last said.
  const messages = prompt.toReversed().map((message) => {
    const text = message.role === "user" && left.get(textOf(message));
    if (!text) return message;
    left.delete(textOf(message));
    return { ...message, content: [...message.content, { type: "text" as const, text }] };
  });
  const start = prompt.findIndex(({ role }) => role !== "system");
  return messages.reverse().toSpliced(start < 0 ? prompt.length : start, 0, { role: "system", content: memory });
}

/** Return a part of a model's reply as it would be in a `ModelMessage`, or nothing if a transcript does not keep it. */
function asMessagePart({ type, text, toolCallId, toolName, input, result }: Part): Part[] {
  if (type === "text") return [{ type, text }];
  if (type === "tool-call") return [{ type, toolCallId, toolName, input }];
  if (type === "tool-result") return [{ type, toolCallId, toolName, output: { type: "json", value: result } }];
  return [];
}

function textOf({ content }: { content: string | { type: string; text?: string }[] }): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" && part.text ? [part.text] : [])).join("\n");
}

function wrapped(given: LanguageModel, middleware: LanguageModelMiddleware): LanguageModel {
  // A name, such as "anthropic/…", is looked up where the SDK itself would look.
  const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
  const model = (typeof given === "string" ? provider.languageModel(given) : given) as Model;
  const result = wrapLanguageModel({ model, middleware });
  // Version 6 labels an older provider's model as its own without converting it, and would then misread its replies.
  const isVersion6 = (result.specificationVersion as string) === "v3";
  return isVersion6 ? { ...result, specificationVersion: model.specificationVersion } : result;
}

function now(): string {
  return new Date().toISOString();
}

function warn(error: Error): void {
  console.warn(`memrepo: ${error.message} The call goes on without it.`);
}
