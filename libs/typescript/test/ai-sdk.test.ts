/** The adapter, with the real AI SDK, a scripted model and a real memrepo. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  customProvider,
  generateText,
  type LanguageModel,
  type ModelMessage,
  stepCountIs,
  streamText,
  ToolLoopAgent,
  tool,
} from "ai";
import { Memrepo, type MemrepoError, type Session } from "memrepo-client";
import { type MemoryOptions, withMemory } from "memrepo-client/ai-sdk";
import { z } from "zod";
import { type Reply, say, scripted, sentTo, use } from "./scripted.js";
import { all, listen, memrepo, proxy, saidBy, someone, stopped, stored, texts } from "./support.js";

const weather = tool({ inputSchema: z.object({}), execute: async () => ({ celsius: 3 }) });

/** Return options under which any failure of memrepo fails the test, however slow the machine is. */
function strictly<Who>(who: Who) {
  return { ...who, timeoutMs: 60_000, onError: assert.ifError };
}

/** Return a user who has an entry in MEMORY.md, in each of two projects, and in two notes that only recall finds. */
async function known() {
  const ada = someone();
  await using session = await memrepo.openSession(ada);
  await session.remember("Wants short answers");
  await session.remember("Installs packages with bun", { project: "web" });
  await session.remember("Installs packages with uv", { project: "api" });
  await session.remember("A team lunch must have a vegan dish", { path: "food" });
  await session.remember("Books an aisle seat on a flight", { path: "travel" });
  return strictly({ ...ada, project: "web" });
}

type Way = (options: MemoryOptions, model: LanguageModel, prompt: string) => Promise<string>;
const own = { tools: { weather }, stopWhen: stepCountIs(5) };
const agent = (options: MemoryOptions, model: LanguageModel) =>
  new ToolLoopAgent({
    model,
    instructions: "Be kind.",
    tools: { weather },
    prepareCall: (call) => withMemory(memrepo, options, call),
  });
const WAYS: Record<string, Way> = {
  generateText: async (options, model, prompt) =>
    (await generateText(await withMemory(memrepo, options, { model, system: "Be kind.", prompt, ...own }))).text,
  streamText: async (options, model, prompt) =>
    streamText(await withMemory(memrepo, options, { model, system: "Be kind.", prompt, ...own })).text,
  "an agent": async (options, model, prompt) => (await agent(options, model).generate({ prompt })).text,
  "an agent's stream": async (options, model, prompt) => (await agent(options, model).stream({ prompt })).text,
};

for (const [name, run] of Object.entries(WAYS)) {
  test(`${name} does the whole loop`, async () => {
    const ada = await known();
    const prompt = "Book the team lunch. We deploy on Tuesdays.";
    const model = scripted(use("memory_remember", { text: "Deploys on Tuesdays" }), use("weather"), say("It is done."));
    let session: Session | undefined;
    assert.equal(await run({ ...ada, onSession: (opened) => (session = opened) }, model, prompt), "It is done.");

    const { messages, tools } = sentTo(model);
    assert.deepEqual(messages.toSpliced(1, 1), [
      { role: "system", text: "Be kind." },
      { role: "user", text: prompt },
    ]);
    assert.match(messages[1].text, /memory_remember.*short answers.*with bun.*vegan dish/s);
    assert.doesNotMatch(messages[1].text, /with uv|aisle/);
    assert(tools.includes("weather") && tools.includes("memory_search"));

    assert(session);
    assert.deepEqual(await texts(memrepo.drive(session.drive), "projects/web.md"), [
      "Installs packages with bun",
      "Deploys on Tuesdays",
    ]);
    assert.equal((await memrepo.getSession(session.id)).ended, true);
    const kept = await stored(ada);
    assert.deepEqual([saidBy("user", kept), saidBy("assistant", kept)], [[prompt], ["It is done."]]);
    assert.equal(saidBy("tool", kept).length, 4);
    assert.match(saidBy("tool", kept).join("\n"), /call memory_remember.*Tuesdays.*result weather.*celsius/s);
    assert(kept.every((message) => message.at));
  });
}

/** Return a function that takes the next turn of one chat, as a stateless server does, and returns what the model saw. */
function chat(options: MemoryOptions) {
  const messages: ModelMessage[] = [];
  return async (content: string, more: Partial<MemoryOptions> = {}) => {
    messages.push({ role: "user", content });
    const [model, before] = [scripted(say("Noted.")), structuredClone(messages)];
    await generateText(await withMemory(memrepo, { ...options, external_id: "chat", ...more }, { model, messages }));
    assert.deepEqual(messages, before);
    messages.push({ role: "assistant", content: "Noted." });
    return sentTo(model);
  };
}

test("a chat is one session that recalls on each turn, and whose prompt only grows", async () => {
  const ada = await known();
  const turn = chat(ada);
  const said = ["Book the team lunch", "And my flight, with a seat", "Yes, do that"];
  const [first, second] = [(await turn(said[0])).messages, (await turn(said[1])).messages];
  const third = (await turn(said[2], { end: true })).messages;
  assert.doesNotMatch(JSON.stringify(first), /aisle/);
  assert.match(second[3].text, /^And my flight.*aisle seat/s);
  assert.deepEqual([second.slice(0, 2), third.slice(0, 4)], [first, second]);
  assert.deepEqual(saidBy("user", await stored(ada)), said);
  const sessions = await all(memrepo.userSessions(ada.org, ada.user));
  assert.deepEqual([sessions.length, sessions[0].external_id, sessions[0].ended], [2, "chat", true]);
});

test("a dream learns from a turn, at the time that the caller gave", async () => {
  const ada = strictly(someone());
  const at = `${new Date(Date.now() - 8 * 3_600_000 + 1000).toISOString().slice(0, 19)}-08:00`;
  await chat(ada)("From now on, answer in British English.", { at });
  assert.equal((await stored(ada))[0].at, at);
  const drive = memrepo.drive((await memrepo.getUser(ada.org, ada.user)).drive);
  await drive.getDream((await drive.startDream()).id, { waitMs: 60_000 });
  assert.match((await chat(ada)("Hello")).messages[0].text, /British English/);
});

test("a turn that moves a chat to another project teaches only that project", async () => {
  const ada = strictly(someone());
  const turn = chat(ada);
  await turn("Hello", { project: "web" });
  await turn("From now on, install packages with uv.", { project: "api" });
  const drive = memrepo.drive((await memrepo.getUser(ada.org, ada.user)).drive);
  await drive.getDream((await drive.startDream()).id, { waitMs: 60_000 });
  const { hits } = await drive.search("uv", { project: "*" });
  assert.deepEqual(
    hits.map(({ path }) => path),
    ["projects/api.md"],
  );
});

test("what is said while memory is off gets no memory, and is not sent later", async () => {
  const ada = await known();
  const turn = chat(ada);
  await turn("Before");
  await memrepo.setUser(ada.org, ada.user, { personal: false });
  const { messages, tools } = await turn("While it is off");
  assert.deepEqual([messages.map(({ role }) => role), tools], [["user", "assistant", "user"], []]);
  await memrepo.setUser(ada.org, ada.user, { personal: true });
  await turn("After");
  assert.deepEqual(saidBy("user", await stored(ada)), ["Before", "After"]);
});

for (const external_id of ["chat", undefined]) {
  test(`each message of a turn is stored once, and none from while memory was off (${external_id})`, async () => {
    const ada = { ...strictly(someone()), external_id };
    const messages: ModelMessage[] = [];
    const turn = async (typed: string[], ...replies: Reply[]) => {
      messages.push(...typed.map((content) => ({ role: "user" as const, content })));
      const call = generateText(await withMemory(memrepo, ada, { model: scripted(...replies), messages }));
      if (replies.length) messages.push(...(await call).response.messages);
      else await assert.rejects(call, /no more replies/);
    };
    await turn(["One", "Two"], say("Hello."));
    await turn(["Three"]);
    await turn(["Four"], say("Hello."));
    await memrepo.setUser(ada.org, ada.user, { personal: false });
    await turn(["While it is off"]);
    await memrepo.setUser(ada.org, ada.user, { personal: true });
    await turn(["Five"], say("Hello."));
    const kept = (await stored(ada)).filter(({ role }) => role === "user");
    assert.deepEqual(saidBy("user", kept).sort(), ["Five", "Four", "One", "Three", "Two"]);
    assert.deepEqual(
      saidBy(
        "user",
        kept.filter(({ at }) => !at),
      ),
      ["One"],
    );
  });
}

test("an automation's call is left as it is, and a read-only one gets no tool that saves", async () => {
  const ada = await known();
  const call = { model: scripted(say("Hello.")), prompt: "Hello" };
  assert.equal(await withMemory(memrepo, { ...ada, origin: "automation" }, call), call);
  await generateText(await withMemory(memrepo, { ...ada, access: "read" }, call));
  assert.deepEqual(sentTo(call.model).tools, ["memory_list", "memory_read", "memory_search", "memory_recall"]);
  assert.deepEqual(await stored(ada), []);
});

test("a call goes on without a memrepo that is down, hangs or refuses the key, and says so", async (t) => {
  const warn = t.mock.method(console, "warn", () => {});
  const clients = [{ url: await stopped() }, { url: await listen(t, () => {}) }, { credential: "wrong" }];
  for (const options of clients) {
    const timeoutMs = options.url ? 300 : 60_000;
    const call = { model: scripted(say("Hello.")), prompt: "Hello" };
    const reader = { ...someone(), access: "read", timeoutMs } as const;
    const { text } = await generateText(await withMemory(new Memrepo(options), reader, call));
    assert.equal(text, "Hello.");
  }
  const codes = warn.mock.calls.map((call) => /\((\w+)\)/.exec(call.arguments[0])?.[1]);
  assert.deepEqual(codes, ["unreachable", "unreachable", "unauthenticated"]);
  const call = { model: scripted(), prompt: "Hello" };
  await assert.rejects(withMemory(new Memrepo(clients[2]), strictly(someone()), call), /unauthenticated/);
});

test("a call gets its answer though memrepo fails during it, and the transcript follows once it is back", async (t) => {
  const ada = someone();
  await (await memrepo.openSession(ada)).tools();
  let isDown = false;
  const { url } = await proxy(t, ({ response }) => isDown && response.writeHead(503).end());
  const errors: string[] = [];
  const onError = (error: Error) => errors.push((error as MemrepoError).code);
  const model = scripted(use("memory_search", { query: "bun" }), say("I could not look."));
  const options = await withMemory(new Memrepo({ url }), { ...ada, onError }, { model, prompt: "Hello" });
  isDown = true;
  assert.equal((await generateText(options)).text, "I could not look.");
  assert.match(sentTo(model, 1).messages.at(-1)?.text ?? "", /Memory is not available/);
  assert.deepEqual(errors, ["unavailable"]);
  isDown = false;
  const signal = AbortSignal.timeout(20_000);
  while (!(await all(memrepo.userSessions(ada.org, ada.user)))[0].ended) await sleep(200, null, { signal });
  assert.deepEqual(saidBy("assistant", await stored(ada)), ["I could not look."]);
});

for (const wasOn of [true, false]) {
  test(`a turn that begins while memrepo is down is sent once it is back, if memory was on (${wasOn})`, async (t) => {
    const ada = someone();
    if (!wasOn) await memrepo.setUser(ada.org, ada.user, { personal: false });
    let isDown = true;
    const { url, count } = await proxy(t, ({ response }) => isDown && response.writeHead(503).end());
    const call = { model: scripted(say("Noted.")), prompt: "From now on, use tabs." };
    await generateText(await withMemory(new Memrepo({ url }), { ...ada, onError() {} }, call));
    assert.deepEqual(sentTo(call.model), { messages: [{ role: "user", text: call.prompt }], tools: [] });
    if (!wasOn) await memrepo.setUser(ada.org, ada.user, { personal: true });
    isDown = false;
    const signal = AbortSignal.timeout(20_000);
    while (!count("/end")) await sleep(100, null, { signal });
    const kept = (await stored(ada)).map(({ text }) => text);
    assert.deepEqual(kept, wasOn ? [call.prompt, "Noted."] : []);
  });
}

test("a turn that is sent late joins its chat, unless that is in another project", async (t) => {
  const ada = { ...someone(), external_id: "chat" };
  const session = await memrepo.openSession({ ...ada, project: "https://git.example/acme/web" });
  let isDown = true;
  const { url, count, targets } = await proxy(t, ({ response }) => isDown && response.writeHead(503).end());
  const errors: string[] = [];
  const onError = (error: Error) => errors.push((error as MemrepoError).code);
  for (const project of ["api", "web"]) {
    const call = { model: scripted(say("Noted.")), prompt: `This is about ${project}.` };
    const options = { ...ada, project: `https://ada:hunter2@git.example/acme/${project}.git`, onError };
    await generateText(await withMemory(new Memrepo({ url }), options, call));
  }
  isDown = false;
  const signal = AbortSignal.timeout(20_000);
  while (count("/messages") < 2 || errors.length < 3) await sleep(100, null, { signal });
  assert.deepEqual(errors, ["unavailable", "unavailable", "invalid"]);
  assert.deepEqual(saidBy("user", await stored(ada)), ["This is about web."]);
  assert.equal((await memrepo.getSession(session.id)).project?.id, "git.example/acme/web");
  assert.doesNotMatch(targets.join(), /hunter2/);
});

test("the user's words are kept when the model fails", async () => {
  const ada = strictly(someone());
  const call = { model: scripted(), prompt: "From now on, use tabs." };
  await assert.rejects(generateText(await withMemory(memrepo, ada, call)), /no more replies/);
  assert.deepEqual(saidBy("user", await stored(ada)), [call.prompt]);
});

test("without stopWhen, a call goes on after a memory tool, and stops after one of the caller's", async () => {
  const model = scripted(use("memory_read", { path: "missing.md" }), use("weather"), say("Never reached."));
  const result = await generateText(
    await withMemory(memrepo, strictly(someone()), { model, tools: { weather }, prompt: "Hi" }),
  );
  assert.match(sentTo(model, 1).messages.at(-1)?.text ?? "", /error-text.*not_found/);
  const celsius: number = result.staticToolResults[0].output.celsius;
  assert.deepEqual([result.steps.length, celsius], [2, 3]);
});

test("the caller's callbacks, active tools and choice of a model for a step still hold", async () => {
  const ada = await known();
  const [planned, chosen] = [scripted(), scripted(say("Hello."))];
  let finished = "";
  await generateText(
    await withMemory(memrepo, ada, {
      model: planned,
      prompt: "Hello",
      tools: { weather, hidden: weather },
      toolChoice: "auto",
      activeTools: ["weather"],
      prepareStep: ({ stepNumber }) => (stepNumber === 0 ? { model: chosen } : {}),
      onFinish({ text }) {
        finished = text;
      },
    }),
  );
  const { messages, tools } = sentTo(chosen);
  assert.match(messages[0].text, /short answers/);
  assert.deepEqual(
    ["weather", "hidden", "memory_read"].map((name) => tools.includes(name)),
    [true, false, true],
  );
  assert.deepEqual([finished], saidBy("assistant", await stored(ada)));
});

test("a model may be a name, or come from an older provider", async (t) => {
  const ada = await known();
  const named = scripted(say("Hello."));
  globalThis.AI_SDK_DEFAULT_PROVIDER = customProvider({ languageModels: { "acme/small": named } });
  t.after(() => (globalThis.AI_SDK_DEFAULT_PROVIDER = undefined));
  await generateText(await withMemory(memrepo, ada, { model: "acme/small", prompt: "Hello" }));
  assert.match(sentTo(named).messages[0].text, /short answers/);

  const doGenerate = async () => ({
    content: say("Hello."),
    finishReason: "stop",
    usage: { inputTokens: 7 },
    warnings: [],
  });
  const older = { specificationVersion: "v2", provider: "acme", modelId: "old", supportedUrls: {}, doGenerate };
  const result = await generateText(await withMemory(memrepo, ada, { model: older as never, prompt: "Hello" }));
  assert.deepEqual([result.finishReason, result.usage.inputTokens], ["stop", 7]);
});

test("a call that waits for a tool's approval goes on in the same session, and the reason is the user's", async () => {
  const ada = { ...strictly(someone()), external_id: "chat" };
  const tools = { deploy: tool({ inputSchema: z.object({}), needsApproval: true, execute: async () => "Deployed" }) };
  const model = scripted(use("deploy"), say("Understood."));
  const messages: ModelMessage[] = [{ role: "user", content: "Ship it" }];
  const asked = await generateText(await withMemory(memrepo, ada, { model, tools, messages }));
  const request = asked.content.find((part) => part.type === "tool-approval-request");
  assert(request);
  const reason = "Never deploy on a Friday.";
  messages.push(...asked.response.messages, {
    role: "tool",
    content: [{ type: "tool-approval-response", approvalId: request.approvalId, approved: false, reason }],
  });
  await generateText(await withMemory(memrepo, ada, { model, tools, messages }));
  const kept = await stored(ada);
  assert.deepEqual(saidBy("user", kept), ["Ship it", reason]);
  assert.equal(saidBy("tool", kept).filter((text) => text.includes(reason)).length, 1);

  // The same answer from a program is not the user's.
  const bo = strictly(someone());
  const automatic = JSON.parse(
    JSON.stringify(messages).replace('"type":"tool-approval-request"', '$&,"isAutomatic":true'),
  );
  await generateText(
    await withMemory(memrepo, bo, { model: scripted(say("Understood.")), tools, messages: automatic }),
  );
  assert.deepEqual(saidBy("user", await stored(bo)), []);
});
