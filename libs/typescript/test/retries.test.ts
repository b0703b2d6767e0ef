/** What the client does when the network or the server fails, and when a token expires. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Memrepo, type Session } from "memrepo-client";
import { all, failure, listen, loseResponse, memrepo, proxy, someone, stopped, stored, texts } from "./support.js";

test("a request whose response is lost is applied once", async (t) => {
  const ada = someone();
  const { url } = await proxy(t, (passing) => passing.count === 1 && loseResponse(passing));
  const client = new Memrepo({ url });
  const session = await client.openSession(ada);
  // Without its key, a second attempt at either write would be refused as `exists`.
  assert.equal((await session.write("a.md", "- One\n")).changed, true);
  assert.equal((await session.callTool("memory_write", { path: "b.md", content: "- Two\n" })).isError, false);
  await session.addMessages([{ role: "user", content: "Hello" }]);
  assert.equal((await stored(ada)).length, 1);
  assert.equal((await all(memrepo.userSessions(ada.org, ada.user))).length, 1);
  await client.deleteSession(session.id);
});

test("a caller's own idempotency key holds across calls", async () => {
  const session = await memrepo.openSession(someone());
  const save = (content: string) => session.write("a.md", content, { idempotencyKey: "turn 1" });
  assert.deepEqual(await save("- One\n"), await save("- One\n"));
  await failure("mismatch", () => save("- Two\n"));
});

test("a request that would be applied twice is repeated only if it surely did nothing", async (t) => {
  const { drive } = await memrepo.openSession(someone());
  const { url, seen } = await proxy(t, (passing) =>
    passing.count === 1 ? passing.response.writeHead(429).end() : loseResponse(passing),
  );
  const error = await failure("unreachable", () => new Memrepo({ url }).drive(drive).startDream());
  assert.deepEqual([seen.length, error.maybeApplied], [2, true]);
});

test("a refused connection is retried until the deadline, and nothing was applied", async () => {
  let attempts = 0;
  const counting = (url: string, init: RequestInit) => {
    attempts++;
    return fetch(url, init);
  };
  const client = new Memrepo({ url: await stopped(), retryMs: 2000, fetch: counting });
  const error = await failure("unreachable", () => client.drive("d").startDream());
  assert.match(error.message, /No answer from http:\/\/127.0.0.1:\d+: connect ECONNREFUSED/);
  assert.deepEqual([attempts > 1, error.maybeApplied], [true, false]);
});

test("Retry-After is waited for, or ends the retries if it is too far off", async (t) => {
  const inAnHour = new Date(Date.now() + 3_600_000).toUTCString();
  const times: number[] = [];
  const { url, seen } = await proxy(t, ({ count, response }) => {
    times.push(performance.now());
    return response.writeHead(503, { "Retry-After": count === 1 ? "1" : inAnHour }).end("<html>");
  });
  const error = await failure("unavailable", () => new Memrepo({ url }).getOrg("acme"));
  assert.equal(seen.length, 2);
  assert(times[1] - times[0] >= 1000 && (error.retryAfterMs ?? 0) > 3_000_000);
});

test("a server that stalls before or within its response is given up on", async (t) => {
  for (const url of [await listen(t, () => {}), await listen(t, (_, __, response) => response.write("{"))]) {
    const client = new Memrepo({ url, timeoutMs: 200, retryMs: 0 });
    const error = await failure("unreachable", () => client.drive("d").remember("Uses bun"));
    assert.match(error.message, /nothing came for 200 ms/);
    assert.equal(error.maybeApplied, true);
  }
});

test("a signal aborts a request, and the wait before a retry", async (t) => {
  for (const status of [undefined, 503]) {
    const controller = new AbortController();
    const url = await listen(t, (_, __, response) => {
      if (status) response.writeHead(status, { "Retry-After": "3600" }).end();
      setTimeout(() => controller.abort(new Error("Enough")), 100);
    });
    const patient = new Memrepo({ url, timeoutMs: Infinity, retryMs: Infinity });
    await assert.rejects(patient.withOptions({ signal: controller.signal }).getOrg("acme"), { message: "Enough" });
  }
});

test("what is not memrepo is named, and a redirect is not followed", async (t) => {
  const elsewhere = await proxy(t);
  const answers: [number, string][] = [
    [200, "<html>"],
    [200, "{}"],
    [404, "null"],
    [307, ""],
  ];
  for (const [status, body] of answers) {
    const url = await listen(t, (_, __, response) => response.writeHead(status, { Location: elsewhere.url }).end(body));
    await failure("bad_answer", () => new Memrepo({ url }).openSession(someone()));
  }
  assert.deepEqual(elsewhere.seen, []);
});

test("an expired token is renewed once for all, and undoes no change to the session", async () => {
  const url = process.env.SHORT_TOKENS_URL;
  assert(url);
  let openings = 0;
  const counting = (target: string, init: RequestInit) => {
    openings += Number(target.endsWith("/v1/sessions"));
    return fetch(target, init);
  };
  const client = new Memrepo({ url, fetch: counting });
  const ada = someone();
  const open = (user = "ada") => client.openSession({ ...ada, user, access: "write", project: "web" });
  const [busy, lowered, deleted, off] = [await open(), await open(), await open(), await open("bea")];
  await lowered.setAccess("read");
  await lowered.setProject("api");
  await client.deleteSession(deleted.id);
  await client.setUser(ada.org, "bea", { personal: false });
  const sandbox = (session: Session) => new Memrepo({ url, credential: session.token }).drive(session.drive);
  await sleep(Date.parse(off.opened.expires_at as string) - Date.now() + 1100);
  await failure("token_expired", () => sandbox(busy).read());

  openings = 0;
  await Promise.all(["One", "Two", "Three"].map((text) => busy.remember(text, { scope: "user" })));
  assert.equal(openings, 1);
  assert.equal((await texts(sandbox(busy))).length, 3);
  await failure("forbidden", () => lowered.remember("No"));
  assert.equal((await client.getSession(lowered.id)).project?.id, "api");
  await failure("not_found", () => deleted.read());
  await failure("memory_off", () => off.read());
});
