/** The event stream and webhooks. */

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import type { IncomingHttpHeaders } from "node:http";
import { test } from "node:test";
import { Memrepo, type StreamedEvent, verifyWebhook } from "memrepo-client";
import { all, failure, listen, memrepo, proxy, someone } from "./support.js";

async function take(count: number, events: AsyncIterable<StreamedEvent>): Promise<StreamedEvent[]> {
  const taken: StreamedEvent[] = [];
  for await (const event of events) if (taken.push(event) === count) break;
  return taken;
}

test("a stream that is cut in the middle of each second event misses and repeats nothing", async (t) => {
  const session = await memrepo.openSession(someone());
  const after = await memrepo.eventPosition();
  const revisions = [];
  for (const text of ["One", "Two", "Three", "Four"]) revisions.push((await session.remember(text)).revision);
  const { url, seen } = await proxy(t, async ({ count, forward, response }) => {
    if (count > 3) return false;
    const answer = await forward();
    let text = "";
    for await (const chunk of answer) {
      text += chunk;
      if (text.split("data: ").length > 2) break;
    }
    const cut = text.indexOf("data: ", text.indexOf("data: ") + 1) + 20;
    // The stream ends cleanly or breaks, in turn.
    response.writeHead(200, answer.headers).write(text.slice(0, cut), () => {
      setTimeout(() => (count % 2 ? response.end() : response.destroy()), 100);
    });
    return true;
  });
  const events = await take(4, new Memrepo({ url }).events({ session: session.id, after }));
  assert.deepEqual(
    events.map((event) => event.data.revision),
    revisions,
  );
  assert(seen.length >= 4);
  assert.deepEqual(await take(1, memrepo.events({ session: session.id, after: events[2].position })), [events[3]]);
});

test("a silent stream is resumed from its last keep-alive, and leaving the loop closes it", async (t) => {
  const positions: unknown[] = [];
  let closed: Promise<unknown> | undefined;
  const url = await listen(t, ({ headers }, _, response) => {
    const position = headers["last-event-id"];
    positions.push(position);
    closed = once(response, "close");
    response.writeHead(200, { "Memrepo-Position": position ?? "1" });
    response.write(position === "2" ? 'id: 3\ndata: {"type": "new.kind"}\n\n' : ": at 2\n\n");
  });
  const events = await take(1, new Memrepo({ url, timeoutMs: 500 }).events());
  assert.deepEqual(events, [{ type: "new.kind", position: "3" }]);
  assert.equal(positions.at(-1), "2");
  await closed;
});

test("a stream that cannot be had is an error", async (t) => {
  await failure("invalid", () => take(1, memrepo.events({ after: "nonsense" })));
  const page = await listen(t, (_, __, response) => response.end("<html>"));
  await failure("bad_answer", () => take(1, new Memrepo({ url: page }).events()));
  const empty = await listen(t, (_, __, response) => response.writeHead(200, { "Memrepo-Position": "1" }).end());
  await failure("unreachable", () => take(1, new Memrepo({ url: empty, retryMs: 300 }).events()));
});

test("a webhook's delivery is verified, and a changed or old one is refused", async (t) => {
  const ada = someone();
  const deliveries = new EventEmitter();
  const url = await listen(t, ({ headers }, body, response) => {
    response.writeHead(body.includes(ada.org) ? 500 : 204).end();
    if (body.includes(ada.org)) deliveries.emit("delivery", body, headers);
  });
  const { id, secret } = await memrepo.createWebhook(url.replace("127.0.0.1", "localhost"), {
    types: ["memory.updated"],
  });
  const delivered = once(deliveries, "delivery");
  const { revision } = await (await memrepo.openSession(ada)).remember("Uses bun");
  const [body, headers] = (await delivered) as [Buffer, IncomingHttpHeaders];

  const event = verifyWebhook(secret, body, headers);
  assert.equal(event.data.revision, revision);
  assert.deepEqual(verifyWebhook(secret, body.toString(), new Headers(headers as Record<string, string>)), event);
  await failure("unauthenticated", () => verifyWebhook(secret, body.toString().replace("ada", "bea"), headers));
  await failure("unauthenticated", () => verifyWebhook(`whsec_${btoa("another secret")}`, body, headers));
  await failure("unauthenticated", () => verifyWebhook(secret, body, {}));
  await failure("invalid", () => verifyWebhook(secret, event as never, headers));
  await failure("not_configured", () => verifyWebhook("", body, headers));
  const later = Date.now() + 600_000;
  const clock = t.mock.method(Date, "now", () => later);
  await failure("unauthenticated", () => verifyWebhook(secret, body, headers));
  clock.mock.restore();

  await once(deliveries, "delivery");
  assert.equal((await all(memrepo.webhookFailures(id)))[0].event, event.id);
  assert.equal((await memrepo.retryWebhook(id)).id, id);
  assert.deepEqual((await memrepo.getWebhook(id)).types, ["memory.updated"]);
  assert((await all(memrepo.webhooks())).some((webhook) => webhook.id === id));
  await memrepo.deleteWebhook(id);
  await failure("not_found", () => memrepo.getWebhook(id));
});
